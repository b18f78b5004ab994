//! The parameters, templates and results that the tools and prompts declared in the config share.

mod answers;
pub(crate) mod condition;
mod results;
mod row;
mod rules;
mod template;
mod variables;

use regex_lite::Regex;
use toolbooth_config::{self as config, Diagnostic, ParamType, Report, Short, Text, in_file_order};
use toolbooth_registry::{Kind, Param, Registry, Spec, Tool, Writes};
use toolbooth_util::text::suggestion;

pub use answers::{Answers, Rows};
pub use condition::Condition;
pub use results::ROWS_RESULT;
pub use row::{CellType, Row};
pub use rules::Rules;
pub use template::Template;

const MAX_NAME: usize = 64;

/// Returns the declared tools to serve, which excludes writes if the server is read-only.
pub fn tools(config: &config::Config) -> impl Iterator<Item = &(Text, config::Tool)> + Clone {
    config.tools.iter().filter(|(_, tool)| !(tool.writes && config.read_only))
}

pub fn tool_spec(name: &Text, tool: &config::Tool, report: &mut Report) -> Spec {
    let asks_first = tool.confirm.as_ref().is_none_or(|confirm| confirm.get_ref().0 != false);
    let title = tool.title.as_ref().and_then(|title| {
        report.record(match title.get_ref().trim() {
            "" => Err(Diagnostic::at(title, "the title is blank").help("write one, or remove it")),
            text => Ok(text.to_owned()),
        })
    });
    Spec {
        title,
        result: Some(results::fields(tool)),
        writes: tool.writes.then(|| Writes { asks_first, ..Writes::default() }),
        ..spec(name, &tool.description, &tool.params, &tool.scopes, report)
    }
}

/// Builds a spec. Invalid constraints are reported and skipped, so that the rest is still checked.
pub fn spec(
    name: &Text,
    description: &str,
    params: &config::Params,
    scopes: &[Text],
    report: &mut Report,
) -> Spec {
    let params = in_file_order(params.iter().map(|(name, declared)| (name.clone(), declared)));
    let params = params
        .iter()
        .map(|(name, declared)| {
            check_name(name, report);
            param(name, declared, report)
        })
        .collect();
    let scopes = scopes.iter().map(Text::to_string).collect();
    Spec { params, scopes, ..Spec::new(name.get_ref(), description.trim()) }
}

pub fn add_tool(
    registry: &mut Registry,
    name: &Text,
    tool: impl Tool + 'static,
    report: &mut Report,
) {
    match registry.tool(name.get_ref()) {
        Some(_) => {
            report.add(Diagnostic::at(name, format!("`{name}` is the name of a built-in tool")))
        }
        None => registry.add(tool),
    }
}

/// Reports each unused parameter, since callers would take it for a filter that has an effect.
pub fn require_use(params: &config::Params, is_used: impl Fn(&str) -> bool, report: &mut Report) {
    for name in params.keys().filter(|name| !is_used(name.get_ref())) {
        let message = format!("the parameter `{name}` is never used");
        report.add(Diagnostic::at(name, message).help("use it, or remove it"));
    }
}

/// Builds the diagnostic for an undeclared parameter. `written` is its source, such as `:orderId`.
pub fn unknown_parameter<T>(
    place: &config::Spanned<T>,
    spec: &Spec,
    name: &str,
    written: &str,
) -> Diagnostic {
    let message = format!("`{}` uses `{written}`, which is not one of its parameters", spec.name);
    Diagnostic::at(place, message)
        .focus(written)
        .help(suggestion(name, spec.params.iter().map(|param| &*param.name)))
}

/// The length is the most that the APIs of models take.
fn check_name(name: &Text, report: &mut Report) {
    let text = name.get_ref();
    if !text.starts_with(|c: char| c.is_ascii_alphabetic())
        || !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        || text.len() > MAX_NAME
    {
        let message = format!(
            "a parameter's name is an ASCII letter, then letters, digits and `_`, {MAX_NAME} at most"
        );
        report.add(Diagnostic::at(name, message));
    }
}

fn members(owner: &Text, declared: &config::Param, kind: &Kind, report: &mut Report) -> Vec<Param> {
    if !declared.properties.is_empty() && *kind.item() != Kind::Object {
        report.add(Diagnostic::at(owner, "`properties` is for an object, or an array of objects"));
    }
    if declared.join.as_ref().is_some_and(|join| join.get_ref().is_empty() || kind.item() == kind) {
        report.add(Diagnostic::at(owner, "`join` is a text such as \",\", and is for an array"));
    }
    let member = |(name, declared): (Text, &config::Param)| {
        if !is_member_name(name.get_ref()) {
            let message = format!(
                "a property's name is 1 to {MAX_NAME} ASCII letters, digits, `_`, `-` and `.`"
            );
            report.add(Diagnostic::at(&name, message));
        }
        if declared.claim.is_some() || declared.join.is_some() {
            report.add(Diagnostic::at(&name, "`claim` and `join` are for a whole parameter"));
        }
        param(&name, declared, report)
    };
    in_file_order(declared.properties.iter().map(|(name, it)| (name.clone(), &**it)))
        .into_iter()
        .map(member)
        .collect()
}

/// Whether the API of every model takes this as the name of an object's property.
pub fn is_member_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

fn param(name: &Text, declared: &config::Param, report: &mut Report) -> Param {
    let text = name.get_ref();
    let kind = kind(declared).map_err(|message| Diagnostic::at(name, message));
    let kind = report.record(kind).unwrap_or(Kind::String);
    let mut param = Param {
        properties: members(name, declared, &kind, report),
        optional: declared.optional,
        secret: declared.secret,
        claim: declared.claim.as_ref().map(Text::to_string),
        ..Param::new(text, kind, &declared.description)
    };
    let is_optional = declared.optional || declared.default.is_some();
    if let Some(claim) = declared.claim.as_ref().filter(|_| is_optional) {
        let message = "a parameter with a `claim` cannot be optional or have a default";
        let help = "a caller without the claim must get nothing";
        report.add(Diagnostic::at(claim, message).help(help));
    }
    constrain(&mut param, declared, report);
    if let Some(default) = &declared.default {
        let checked = param.check(default.get_ref().0.clone());
        let checked = checked.map_err(|error| format!("bad default: {}", error.message));
        param.default = report.record(checked.map_err(|message| Diagnostic::at(default, message)));
        param.optional = true;
    }
    param
}

fn kind(declared: &config::Param) -> Result<Kind, &'static str> {
    let items = declared.items.as_ref().map(|items| match items {
        Short::Text(kind) => kind.as_str(),
        Short::Full(items) => &items.kind,
    });
    let array = |kind| Ok(Kind::Array(Box::new(kind)));
    match (declared.kind, items) {
        (ParamType::String, None) => Ok(Kind::String),
        (ParamType::Integer, None) => Ok(Kind::Integer),
        (ParamType::Number, None) => Ok(Kind::Number),
        (ParamType::Boolean, None) => Ok(Kind::Boolean),
        (ParamType::Date, None) => Ok(Kind::Date),
        (ParamType::Object, None) => Ok(Kind::Object),
        (ParamType::Json, None) => Ok(Kind::Json),
        (ParamType::Array, Some("object")) => array(Kind::Object),
        (ParamType::Array, Some("string")) => array(Kind::String),
        (ParamType::Array, Some("integer")) => array(Kind::Integer),
        (ParamType::Array, Some("number")) => array(Kind::Number),
        (ParamType::Array, Some("boolean")) => array(Kind::Boolean),
        (ParamType::Array, Some("date")) => array(Kind::Date),
        (ParamType::Array, _) => {
            Err("an array needs `items`: string, integer, number, boolean, date or object")
        }
        (_, Some(_)) => Err("`items` is for a parameter of type array"),
    }
}

/// Applies the constraints. One that does not suit the type is an error, as it cannot be enforced.
fn constrain(param: &mut Param, declared: &config::Param, report: &mut Report) {
    let item = param.kind.item().clone();
    [param.minimum, param.maximum] = [&declared.minimum, &declared.maximum].map(|bound| {
        let bound = bound.as_ref()?;
        report.record(match item {
            Kind::Integer | Kind::Number => Ok(bound.get_ref().clone()),
            _ => Err(Diagnostic::at(bound, "`minimum` and `maximum` are for integers and numbers")),
        })
    });
    if let (Some(minimum), Some(maximum)) = (&declared.minimum, &declared.maximum)
        && minimum.get_ref().as_f64() > maximum.get_ref().as_f64()
    {
        report.add(Diagnostic::at(maximum, "`maximum` is below `minimum`"));
    }
    param.pattern = declared.pattern.as_ref().and_then(|pattern| {
        report.record(match item {
            Kind::String | Kind::Date => Regex::new(pattern.get_ref())
                .map_err(|error| Diagnostic::at(pattern, format!("bad pattern: {error}"))),
            _ => Err(Diagnostic::at(pattern, "`pattern` is for strings")),
        })
    });
    if let Some(choices) = &declared.choices {
        let converted = choices.get_ref().iter().map(|choice| item.convert(choice.0.clone()));
        param.choices = converted.collect::<Option<_>>().unwrap_or_default();
        if param.choices.is_empty() {
            let message = format!("`enum` needs one or more values, each {}", item.noun());
            report.add(Diagnostic::at(choices, message));
        }
    }
}
