//! Drafts an API's tools from its description in Swagger 2.0 or OpenAPI 3.

mod api;
mod body;
mod document;
mod names;
mod param;
mod parameters;
mod schema;
mod text;
mod tool;

use std::collections::BTreeSet;

use toolbooth_util::text::{listed, nearest, quoted};
use url::Url;

use api::Api;
use document::{Document, Operation};
use tool::Tool;

/// The most tools that OpenAI's API and VS Code take in one request.
const MAX_TOOLS: usize = 128;

pub struct Options<'a> {
    /// The name of the API in the config.
    pub name: &'a str,
    /// The base URL, in place of the description's own.
    pub url: Option<&'a str>,
    /// Where the description was downloaded from.
    pub source: Option<&'a Url>,
    /// An operation is imported if it has one of these tags or ids. With none, all are.
    pub tags: &'a [String],
    pub operations: &'a [String],
    /// The names of the built-in tools.
    pub reserved: &'a [&'a str],
}

pub struct Import {
    pub toml: String,
    pub tools: usize,
    /// Each operation that was left out, with the reason.
    pub left_out: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn import(text: &str, options: &Options) -> Result<Import, String> {
    let document = Document::parse(text)?;
    let (operations, mut left_out) = document.operations();
    let api = Api::new(&document, &operations, options)?;
    // All operations are named, so that a tool's name does not depend on which others are chosen.
    let names = names::of_tools(&operations, options.reserved);
    check_choice(&operations, &names, options)?;
    let is_all = options.tags.is_empty() && options.operations.is_empty();
    let is_chosen = |(operation, name): &(&Operation, &String)| {
        is_all
            || operation.tags().any(|tag| options.tags.iter().any(|it| it == tag))
            || options.operations.iter().any(|it| it == *name || Some(&**it) == operation.id())
    };
    let (mut toml, mut tools) = (api.text.clone(), 0);
    for (operation, name) in operations.iter().zip(&names).filter(is_chosen) {
        match Tool::new(&document, operation, &api) {
            Ok(tool) => (toml, tools) = (toml + &tool.text(name, options.name), tools + 1),
            Err(reason) => left_out.push(format!("{name} ({}): {reason}", operation.label())),
        }
    }
    if tools == 0 {
        let reasons: String = left_out.iter().map(|line| format!("\n  {line}")).collect();
        return Err(format!("it has no operation that can be imported{reasons}"));
    }
    if !left_out.is_empty() {
        toml += "\n# These operations were left out.\n";
        toml.extend(left_out.iter().map(|line| text::comment(line)));
    }
    let mut warnings = api.warnings;
    if tools > MAX_TOOLS {
        warnings.push(format!(
            "{tools} tools are more than the {MAX_TOOLS} that some clients take; choose fewer with \
             --tag or --operation, or serve them in [toolsets]"
        ));
    }
    Ok(Import { toml, tools, left_out, warnings })
}

/// Refuses a tag or an id that no operation has.
fn check_choice(all: &[Operation], names: &[String], options: &Options) -> Result<(), String> {
    let tags: BTreeSet<_> = all.iter().flat_map(Operation::tags).collect();
    let ids = all.iter().filter_map(Operation::id).chain(names.iter().map(String::as_str));
    for (noun, chosen, known) in
        [("tag", options.tags, tags), ("operation", options.operations, ids.collect())]
    {
        let Some(unknown) = chosen.iter().find(|it| !known.contains(it.as_str())) else { continue };
        let help = match nearest(unknown, known.iter().copied()) {
            Some(near) => format!("; did you mean {}?", quoted(near)),
            None if (1..=100).contains(&known.len()) => format!("; it has {}", listed(known)),
            None => String::new(),
        };
        return Err(format!("it has no {noun} {}{help}", quoted(unknown)));
    }
    Ok(())
}
