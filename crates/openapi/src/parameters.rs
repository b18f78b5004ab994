//! The parameters of an operation's path, query and headers.

use serde_json::Value;
use toolbooth_util::json::{items, members};

use super::api::Api;
use super::document::{Document, Operation};
use super::param::{Param, Reader};
use super::schema::Schema;
use super::tool::Tool;

/// The headers that the client or the API's credential sets, and a model must not.
const OWN_HEADERS: &str = "accept accept-encoding authorization connection content-length \
    content-type cookie host proxy-authorization transfer-encoding user-agent";

/// Returns an operation's parameters, with those of its path that it does not replace.
pub fn of<'a>(document: &'a Document, operation: &Operation<'a>) -> Result<Vec<&'a Value>, String> {
    let (mut all, mut places) = (Vec::new(), std::collections::HashMap::new());
    for listed in items(&operation.item["parameters"]).chain(items(&operation.value["parameters"]))
    {
        let parameter = document.resolve(listed)?;
        let name = match parameter["in"] == "header" {
            true => name_of(parameter).to_lowercase(),
            false => name_of(parameter).to_owned(),
        };
        match *places.entry((parameter["in"].as_str(), name)).or_insert(all.len()) {
            at if at < all.len() => all[at] = parameter,
            _ => all.push(parameter),
        }
    }
    Ok(all)
}

pub fn name_of(parameter: &Value) -> &str {
    parameter["name"].as_str().unwrap_or_default()
}

/// Reads a parameter, which in Swagger is its own schema.
pub fn read(document: &Document, parameter: &Value) -> Result<Param, String> {
    let content = members(&parameter["content"]).next().map(|it| &it.1["schema"]);
    let schema = Schema::new(document, content.or(parameter.get("schema")).unwrap_or(parameter))?;
    let param =
        Reader::new(document, true).read(name_of(parameter), &parameter["description"], &schema)?;
    let is_json = content.is_some() && (param.is_array || param.kind == "object");
    let mut param = if is_json { param.into_json_text() } else { param };
    param.is_required = parameter["required"] == true || parameter["in"] == "path";
    Ok(param)
}

impl Tool {
    /// Returns the path, with a placeholder for each of its parameters.
    pub fn add_parameters(
        &mut self,
        document: &Document,
        operation: &Operation,
        parameters: &[&Value],
        api: &Api,
    ) -> Result<String, String> {
        let path = self.add_path(document, operation.path, parameters)?;
        for parameter in parameters.iter().filter(|it| !api.is_credential(it)) {
            let (name, is_required) = (name_of(parameter), parameter["required"] == true);
            let added = match parameter["in"].as_str() {
                Some("query") => self.add_to_query(document, parameter),
                Some("header") => self.add_header(document, parameter),
                Some("cookie") => Err("it is a cookie".into()),
                _ => Ok(()),
            };
            added.or_else(|reason| self.leave_out(name, is_required, &reason))?;
        }
        Ok(path)
    }

    fn add_path(
        &mut self,
        document: &Document,
        path: &str,
        all: &[&Value],
    ) -> Result<String, String> {
        // Some files tell two operations of one path apart by a fragment, which is never sent.
        let path = path.split('#').next().unwrap_or_default();
        let (mut rest, query) = path.split_once('?').unwrap_or((path, ""));
        if !rest.starts_with('/')
            || path.contains(|c: char| c.is_control())
            || query.contains(['{', '%'])
        {
            return Err("its path is not one that OpenAPI allows".into());
        }
        let (mut written, mut declared) = (String::new(), Vec::<(&str, String)>::new());
        while let Some((before, after)) = rest.split_once('}') {
            let (before, name) = before.rsplit_once('{').ok_or("its path has a stray brace")?;
            let (is_reserved, name) = (name.starts_with('+'), name.trim_start_matches('+'));
            if declared.iter().all(|it| it.0 != name) {
                let parameter = all.iter().find(|it| it["in"] == "path" && name_of(it) == name);
                let parameter = parameter.copied().unwrap_or(&Value::Null);
                let mut param =
                    read(document, parameter).map_err(|it| format!("in its path, {it}"))?;
                if param.kind == "object"
                    || parameter["style"].as_str().is_some_and(|it| it != "simple")
                {
                    return Err("its path has an object, or a label or matrix parameter".into());
                }
                param.is_required = true;
                param.join = param.is_array.then(|| separator(parameter, true).unwrap_or(","));
                let keeps_slashes = is_reserved
                    || ["allowReserved", "x-multi-segment"].iter().any(|it| parameter[it] == true);
                let placeholder = self.declare(name, "path", param)?;
                declared
                    .push((name, placeholder.replace('{', if keeps_slashes { "{+" } else { "{" })));
            }
            written += &before.replace('{', "%7B");
            written.extend(declared.iter().filter(|it| it.0 == name).map(|it| &*it.1));
            rest = after;
        }
        written += &rest.replace('{', "%7B");
        Ok(if query.is_empty() { written } else { format!("{written}?{query}") })
    }

    fn add_to_query(&mut self, document: &Document, parameter: &Value) -> Result<(), String> {
        let (name, mut param) = (name_of(parameter), read(document, parameter)?);
        // In the default style, the members of an object are parameters by themselves.
        let is_spread = parameter["style"].as_str().is_none_or(|it| it == "form")
            && parameter["explode"] != false;
        let is_flat = param.properties.iter().all(|it| it.1.kind != "object");
        if is_spread && is_flat && !param.is_array && !param.properties.is_empty() {
            for (name, mut member) in std::mem::take(&mut param.properties) {
                member.is_required &= param.is_required;
                self.add_pair(name.clone(), &name, member)?;
            }
            return Ok(());
        }
        let sent = encode(name, &mut param, parameter, document.is_swagger)?;
        self.add_pair(sent, name, param)
    }

    fn add_pair(&mut self, sent: String, name: &str, param: Param) -> Result<(), String> {
        if sent.is_empty() || self.query.iter().any(|it| it.0 == sent) {
            return Err("its name is empty, or is that of another".into());
        }
        let placeholder = self.declare(name, "query", param)?;
        self.query.push((sent, placeholder));
        Ok(())
    }

    fn add_header(&mut self, document: &Document, parameter: &Value) -> Result<(), String> {
        let name = name_of(parameter);
        if OWN_HEADERS.split(' ').any(|own| own.eq_ignore_ascii_case(name)) {
            return Ok(());
        }
        let mut param = read(document, parameter)?;
        if !is_header_name(name) || param.kind == "object" {
            return Err("it is not a plain header".into());
        }
        param.join = param.is_array.then(|| separator(parameter, true).unwrap_or(","));
        let placeholder = self.declare(name, "header", param)?;
        self.headers.push((name.into(), placeholder));
        Ok(())
    }
}

pub fn is_header_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Sets how a member of a query or a form is written, and returns its name there.
pub fn encode(
    name: &str,
    param: &mut Param,
    style: &Value,
    is_swagger: bool,
) -> Result<String, String> {
    match (style["style"] == "deepObject", param.kind) {
        (true, _) if param.is_array && !name.ends_with("[]") => return Ok(format!("{name}[]")),
        (true, _) => {}
        (false, "object") => return Err("it is an object in a style other than deepObject".into()),
        (false, _) => param.join = separator(style, is_swagger).filter(|_| param.is_array),
    }
    Ok(name.into())
}

/// Returns what joins the items of a list, or `None` if its name is repeated for each.
fn separator(style: &Value, is_joined_by_default: bool) -> Option<&'static str> {
    let explode = style["explode"].as_bool();
    match style["collectionFormat"].as_str().or(style["style"].as_str()) {
        _ if explode == Some(true) => None,
        Some("multi") => None,
        Some("ssv" | "spaceDelimited") => Some(" "),
        Some("pipes" | "pipeDelimited") => Some("|"),
        Some("tsv") => Some("\t"),
        _ => (is_joined_by_default || explode == Some(false)).then_some(","),
    }
}
