//! Proving a config before it is deployed.

use serde_json::{Map, Value, json};

use super::{assemble, block_on, show_progress};
use crate::config::{Config, Example, Fault, Report, Severity};
use crate::observe::Trace;
use crate::protocol::{CallError, Service};
use crate::registry::{Outcome, Tool, json_len};
use crate::sources::api;
use crate::wording::clipped;

pub struct Findings {
    pub report: Report,
    pub tools: Vec<ToolFindings>,
    /// Each collection's name and number of documents.
    pub collections: Vec<(String, usize)>,
    /// The collection, path, and cause and cure of each file that is not indexed.
    pub skipped: Vec<(String, String, String)>,
}

pub struct ToolFindings {
    pub name: String,
    /// What a model is sent for it in every conversation.
    pub definition_bytes: usize,
    /// The size of each example's answer, and whether it was as expected.
    pub examples: Vec<(usize, bool)>,
}

pub fn check(config: &Config) -> anyhow::Result<Findings> {
    let (service, mut report) = assemble(config)?;
    let _progress = show_progress(&service);
    let mut tools = Vec::new();
    block_on(async {
        api::reach(config, &mut report).await;
        for tool in service.registry.tools() {
            tools.push(try_out(&service, tool, config, &mut report).await);
        }
    });
    let indexes = || service.registry.indexes();
    let skipped = indexes().flat_map(|index| {
        index.skipped().into_iter().map(|(path, cause)| (index.name().to_owned(), path, cause))
    });
    let collections = indexes().map(|index| {
        (index.name().to_owned(), index.status().map_or(0, |status| status.documents))
    });
    Ok(Findings { report, tools, collections: collections.collect(), skipped: skipped.collect() })
}

async fn try_out(
    service: &Service,
    tool: &dyn Tool,
    config: &Config,
    report: &mut Report,
) -> ToolFindings {
    tool.ready().await;
    let spec = tool.spec();
    let definition = json!({"name": spec.name, "description": spec.description, "inputSchema": spec.input_schema()});
    let declared = config.tools.iter().filter(|(name, _)| *name.get_ref() == spec.name);
    let mut examples = Vec::new();
    for example in declared.flat_map(|(_, tool)| &tool.examples) {
        let (bytes, surprise) = run(service, &spec.name, example.get_ref()).await;
        examples.push((bytes, surprise.is_none()));
        if let Some(surprise) = surprise {
            report.add(
                Fault::at(example, format!("an example of `{}` failed: {surprise}", spec.name))
                    .severity(Severity::Outage),
            );
        }
    }
    ToolFindings { name: spec.name.clone(), definition_bytes: json_len(&definition), examples }
}

/// The size of the answer, and how it is not as expected.
async fn run(service: &Service, tool: &str, example: &Example) -> (usize, Option<String>) {
    let input = example.args.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect();
    let (output, detail) = match service.call(tool, input, &Trace::default()).await {
        Ok(output) => (output, None),
        Err(CallError::Tool(error)) => (error.clone().into_output(), error.detail),
        Err(CallError::UnknownTool(message)) => return (0, Some(message)),
    };
    let expected: Map<_, _> =
        example.expect.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect();
    let surprise = match (output.outcome, output.fields.get("ignored_arguments")) {
        (Outcome::Error, _) if expected.get("outcome") != Some(&json!("ERROR")) => {
            let message = output.fields.get("message").and_then(Value::as_str).unwrap_or_default();
            Some(
                detail.map_or_else(|| message.to_owned(), |detail| format!("{message} ({detail})")),
            )
        }
        (_, Some(names)) => Some(format!("{names} are not its parameters")),
        _ => difference("", &expected.into(), &output.fields.clone().into()),
    };
    (json_len(&output.fields), surprise)
}

/// An expected table names only the fields that matter. An expected list is the whole list.
fn difference(path: &str, expected: &Value, actual: &Value) -> Option<String> {
    match (expected, actual) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .find_map(|(name, value)| difference(&format!("{path}/{name}"), value, &actual[name])),
        (Value::Array(wanted), Value::Array(items)) if wanted.len() == items.len() => {
            (0..items.len()).find_map(|index| {
                difference(&format!("{path}/{index}"), &wanted[index], &items[index])
            })
        }
        (Value::Number(a), Value::Number(b)) if a.as_f64() == b.as_f64() => None,
        (Value::Number(number), Value::String(text))
            if number.to_string() == *text && actual == &crate::exact::number(text) =>
        {
            None
        }
        _ if expected == actual => None,
        _ => Some(format!(
            "expected {expected} at {path}, got {}",
            clipped(&actual.to_string(), 200)
        )),
    }
}
