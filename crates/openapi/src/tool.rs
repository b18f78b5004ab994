//! The tool for one operation.

use serde_json::Value;
use toolbooth_util::json::{items, members};
use toolbooth_util::text::quoted;

use super::api::Api;
use super::document::{Document, Operation};
use super::names;
use super::param::Param;
use super::text::{self, add_sentence, prose};

const MAX_DESCRIPTION_BYTES: usize = 500;
const MAX_PARAMS: usize = 500;

#[derive(Default)]
pub struct Tool {
    description: String,
    writes: bool,
    params: Vec<(String, Param)>,
    request: String,
    /// In these, each pair is a name in the request and what fills it, such as `{page}`.
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    /// The key `body` or `form`, and its value in TOML.
    pub body: Option<(&'static str, String)>,
    /// The optional inputs that cannot be expressed, each with the reason.
    left_out: Vec<String>,
}

impl Tool {
    /// An error is the reason why the operation cannot be expressed.
    pub fn new(document: &Document, operation: &Operation, api: &Api) -> Result<Self, String> {
        if !operation.is_read() && !["POST", "PUT", "PATCH", "DELETE"].contains(&&*operation.method)
        {
            return Err(format!("a tool cannot send {}", operation.method));
        }
        let servers = operation.value.get("servers").unwrap_or(&operation.item["servers"]);
        let place = |server: &Value| {
            let url = server["url"].as_str().unwrap_or_default();
            url.rsplit("//").next().unwrap_or_default().trim_end_matches('/').to_owned()
        };
        let is_ours =
            |server: &Value| items(&document.root["servers"]).any(|it| place(it) == place(server));
        if items(servers).next().is_some() && !items(servers).any(is_ours) {
            return Err("it is on another server".into());
        }
        let (description, writes) = (description(operation), !operation.is_read());
        let mut tool = Self { description, writes, ..Self::default() };
        let parameters = super::parameters::of(document, operation)?;
        let path = tool.add_parameters(document, operation, &parameters, api)?;
        tool.request = format!("{} {path}", operation.method);
        tool.add_body(document, operation, &parameters)?;
        if let Some(media) = accepted_type(document, operation)? {
            tool.headers.push(("Accept".into(), media));
        }
        Ok(tool)
    }

    /// Declares a parameter for what the request calls `name`, and returns its placeholder.
    pub fn declare(&mut self, name: &str, place: &str, param: Param) -> Result<String, String> {
        if self.params.len() == MAX_PARAMS {
            return Err(format!("it has more than {MAX_PARAMS} parameters"));
        }
        let own =
            names::of_parameter(name, place, |it| self.params.iter().any(|known| known.0 == it));
        let mut param = param;
        if param.description.is_empty() && own != name {
            param.description = text::line(name, 100);
        }
        self.params.push((own.clone(), param));
        Ok(format!("{{{own}}}"))
    }

    /// Deals with an input that cannot be expressed. The tool can do without an optional one.
    pub fn leave_out(&mut self, name: &str, is_required: bool, reason: &str) -> Result<(), String> {
        let name = quoted(&text::line(name, 100));
        if is_required {
            return Err(format!("it needs {name}, and {reason}"));
        }
        self.left_out.push(format!("{name} was left out, as {reason}."));
        Ok(())
    }

    pub fn text(&self, name: &str, api: &str) -> String {
        let (description, api) = (text::string(&self.description), text::string(api));
        let mut toml = format!("\n[tools.{name}]\ndescription = {description}\napi = {api}\n");
        toml += if self.writes { "writes = true\n" } else { "" };
        toml += &format!("request = {}\n", text::string(&self.request));
        if !self.query.is_empty() {
            toml += &format!("query = {}\n", list_or_table(&self.query));
        }
        toml.extend(self.body.iter().map(|(key, value)| format!("{key} = {value}\n")));
        if !self.headers.is_empty() {
            toml += &format!("headers = {}\n", table(&self.headers));
        }
        toml.extend(self.params.iter().map(|(name, param)| param.text(&format!("params.{name}"))));
        toml.extend(self.left_out.iter().map(|line| text::comment(line)));
        toml
    }
}

/// Returns the members as a list of names, if each has the name of its parameter.
pub fn list_or_table(members: &[(String, String)]) -> String {
    if members.is_empty() || members.iter().any(|(name, value)| *value != format!("{{{name}}}")) {
        return table(members);
    }
    let names: Vec<_> = members.iter().map(|(name, _)| text::string(name)).collect();
    format!("[{}]", names.join(", "))
}

fn table(members: &[(String, String)]) -> String {
    let pair =
        |(name, it): &(String, String)| format!(" {} = {}", text::key(name), text::string(it));
    format!("{{{} }}", members.iter().map(pair).collect::<Vec<_>>().join(","))
}

fn description(operation: &Operation) -> String {
    let [summary, details] =
        ["summary", "description"].map(|key| prose(&operation.value[key], MAX_DESCRIPTION_BYTES));
    let mut text =
        if operation.value["deprecated"] == true { "Deprecated." } else { "" }.to_owned();
    if !details.starts_with(&summary) {
        add_sentence(&mut text, &summary);
    }
    add_sentence(
        &mut text,
        &if summary.is_empty() && details.is_empty() { operation.label() } else { details },
    );
    text::line(&text, MAX_DESCRIPTION_BYTES)
}

/// Returns a media type without its parameters. It has only a media type's characters.
pub fn essence(media: &str) -> String {
    let media = media.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    match media.chars().all(|c| c.is_ascii_alphanumeric() || "/*+-._".contains(c)) {
        true => media,
        false => "an unknown type".into(),
    }
}

/// Returns a media type as a header may have it, with its parameters if they are plain.
pub fn as_header(media: &str) -> String {
    let is_plain = media.chars().all(|c| c.is_ascii_alphanumeric() || "/+-._;= ".contains(c));
    if is_plain { media.into() } else { essence(media) }
}

pub fn is_json(media: &str) -> bool {
    media.ends_with("/json") || media.ends_with("+json") || media.ends_with("/*")
}

/// Returns the media type to ask for, if that is not plain JSON.
fn accepted_type(document: &Document, operation: &Operation) -> Result<Option<String>, String> {
    let successes = members(&operation.value["responses"]).filter(|it| it.0.starts_with('2'));
    let successes: Vec<_> = successes.filter_map(|it| document.resolve(it.1).ok()).collect();
    let mut types = document.media_types(operation, "produces");
    types.extend(successes.iter().flat_map(|it| members(&it["content"])).map(|it| it.0));
    if types.iter().any(|it| essence(it) == "application/json" || it.contains('*')) {
        return Ok(None);
    }
    let is_text = |it: &str| {
        it.starts_with("text/") && it != "text/html" && it != "text/event-stream"
            || ["xml", "yaml", "ndjson"].iter().any(|end| it.ends_with(end))
    };
    let find = |is_wanted: fn(&str) -> bool| types.iter().find(|it| is_wanted(&essence(it)));
    match (find(is_json).or(find(is_text)), types.first()) {
        (None, Some(other)) if operation.method == "GET" => {
            Err(format!("it answers with {}, which is neither JSON nor plain text", essence(other)))
        }
        (readable, other) => Ok(readable.or(other).map(|it| as_header(it))),
    }
}
