//! An operation's body, as JSON, a form or plain text.

use serde_json::Value;
use toolbooth_util::json::members;

use super::document::{Document, Operation};
use super::param::{Param, Reader};
use super::parameters::{self, name_of};
use super::schema::Schema;
use super::text;
use super::tool::{Tool, as_header, essence, is_json, list_or_table};

const FORM: &str = "application/x-www-form-urlencoded";
const JSON: &str = "application/json";

struct Body<'a> {
    /// Its media type without parameters, and as the description has it.
    media: String,
    declared: &'a str,
    /// The object that has its `schema`, and the `encoding` of a form.
    content: &'a Value,
    description: &'a Value,
    is_required: bool,
}

impl Tool {
    pub fn add_body(
        &mut self,
        document: &Document,
        operation: &Operation,
        parameters: &[&Value],
    ) -> Result<(), String> {
        let consumes = document.media_types(operation, "consumes");
        let fields: Vec<_> =
            parameters.iter().copied().filter(|it| it["in"] == "formData").collect();
        let holder = match parameters.iter().find(|it| it["in"] == "body") {
            Some(parameter) => parameter,
            None => document.resolve(&operation.value["requestBody"])?,
        };
        let mut contents: Vec<_> = members(&holder["content"]).collect();
        if holder["in"] == "body" {
            let types = if consumes.is_empty() { vec![JSON] } else { consumes.clone() };
            contents.extend(types.into_iter().map(|media| (media, holder)));
        }
        let is_required =
            holder["required"] == true || fields.iter().any(|it| it["required"] == true);
        let contents = contents.into_iter().map(|(media, it)| (essence(media), media, it));
        let best = contents.min_by_key(|(media, ..)| {
            // Where both are offered, the schema is that of the merge patch.
            let is_list = media.contains("json-patch");
            (media != JSON, !is_json(media), is_list, media != FORM, !media.starts_with("text/"))
        });
        match best {
            None if fields.is_empty() => Ok(()),
            _ if operation.is_read() && is_required => Err("it is a read that needs a body".into()),
            _ if operation.is_read() => Ok(()),
            None if consumes.iter().any(|it| it.starts_with("multipart/"))
                && consumes.iter().all(|it| essence(it) != FORM) =>
            {
                Err("its body is multipart/form-data".into())
            }
            None => self.add_swagger_form(document, &fields),
            Some((media, declared, content)) => {
                let description = &holder["description"];
                self.add_content(
                    document,
                    &Body { media, declared, content, description, is_required },
                )
            }
        }
    }

    fn add_swagger_form(&mut self, document: &Document, fields: &[&Value]) -> Result<(), String> {
        let mut pairs = Vec::new();
        for field in fields {
            let name = name_of(field);
            let read = parameters::read(document, field)
                .and_then(|mut it| Ok((parameters::encode(name, &mut it, field, true)?, it)));
            match read {
                Ok((sent, param)) => pairs.push((sent, self.declare(name, "form", param)?)),
                Err(reason) => self.leave_out(name, field["required"] == true, &reason)?,
            }
        }
        self.body = Some(("form", list_or_table(&pairs)));
        Ok(())
    }

    fn add_content(&mut self, document: &Document, body: &Body) -> Result<(), String> {
        let (media, schema) = (&*body.media, Schema::new(document, &body.content["schema"])?);
        let (is_form, kind) = (media == FORM, schema.kind());
        let is_text = kind.is_none_or(|it| it == "string")
            && schema.get("format") != "binary"
            && (media.starts_with("text/") || media.ends_with("xml") || media.ends_with("yaml"));
        if !is_json(media) && !is_form && !is_text {
            return Err(format!("its body is {media}"));
        }
        if ![JSON, FORM].contains(&body.declared) && !media.contains('*') {
            self.headers.push(("Content-Type".into(), as_header(body.declared)));
        }
        let key = if is_form { "form" } else { "body" };
        let is_closed = !schema.members().is_empty() || schema.get("additionalProperties") == false;
        if kind == Some("object")
            && (is_closed || schema.get("properties").is_object() && !schema.is_open())
        {
            let pairs = self.add_members(document, body, &schema)?;
            self.body = Some((key, list_or_table(&pairs)));
            return Ok(());
        }
        let read = Reader::new(document, false).read("body", body.description, &schema);
        let mut param =
            read.map_err(|reason| format!("its body cannot be expressed, as {reason}"))?;
        if param.kind == "json" && !is_json(media) {
            param.kind = if is_text { "string" } else { "object" };
        }
        if is_form && (param.is_array || param.kind != "object") {
            return Err("its form has no fields".into());
        }
        param.is_required = body.is_required;
        self.body = Some((key, text::string(&self.declare("body", "request", param)?)));
        Ok(())
    }

    /// Makes a parameter of each top-level property.
    fn add_members<'a>(
        &mut self,
        document: &'a Document,
        body: &Body,
        schema: &Schema<'a>,
    ) -> Result<Vec<(String, String)>, String> {
        let (is_form, mut pairs) = (body.media == FORM, Vec::<(String, String)>::new());
        for member in schema.members() {
            let (name, style) = (member.name, &body.content["encoding"][member.name]);
            let read = |schema: Schema<'a>| -> Result<Option<(String, Param)>, String> {
                if schema.get("readOnly") == true {
                    return Ok(None);
                }
                let mut param =
                    Reader::new(document, is_form).read(name, member.description(), &schema)?;
                // With no style, a form has an object as JSON.
                if is_form
                    && param.kind == "object"
                    && style.get("style").or(style.get("explode")).is_none()
                {
                    param = param.into_json_text();
                }
                param.is_required = member.is_required;
                let sent = if is_form {
                    parameters::encode(name, &mut param, style, false)?
                } else {
                    name.into()
                };
                Ok(Some((sent, param)))
            };
            match member.schema(document).and_then(read) {
                Ok(Some((sent, param))) if pairs.iter().all(|it| it.0 != sent) => {
                    pairs.push((sent, self.declare(name, "body", param)?));
                }
                Ok(_) => {}
                Err(reason) => self.leave_out(name, member.is_required, &reason)?,
            }
        }
        Ok(pairs)
    }
}
