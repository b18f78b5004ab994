//! Deserializes the config file. serde stops at its first error, so each error is reported, the
//! entry is repaired or removed, and deserialization is tried again.

use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue, Deserializer};
use toolbooth_util::text::{nearest, suggestion};

use super::diagnostic::{Diagnostic, Report};
use super::file::File;

/// Parses the file. Also returns the names of removed entries, which others may still refer to.
pub fn file(text: &str, report: &mut Report) -> (File, Vec<String>) {
    // Repairs need a copy of the parsed file, which a valid one can do without.
    if let Ok(file) = toml::from_str(text) {
        return (file, Vec::new());
    }
    let root = report.record(DeTable::parse(text).map_err(|error| syntax_error(&error, 0)));
    root.map(|root| typed(root, report)).unwrap_or_default()
}

/// Does the same as [`file`], for TOML that is already parsed.
pub fn typed(mut root: Spanned<DeTable>, report: &mut Report) -> (File, Vec<String>) {
    let mut dropped = Vec::new();
    loop {
        let error = match File::deserialize(Deserializer::from(root.clone())) {
            Ok(file) => return (file, dropped),
            Err(error) => error,
        };
        let span = error.span().unwrap_or(root.span());
        // serde has no structured form of this error. It quotes the name, then the known ones.
        let names: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
        if let [key, known @ ..] = &names[..]
            && error.message().starts_with("unknown field")
        {
            let help = suggestion(key, known.iter().copied());
            report.add(Diagnostic::over(span.clone(), format!("unknown key `{key}`")).help(help));
            if rename(root.get_mut(), &span, nearest(key, known.iter().copied())) {
                continue;
            }
        } else {
            let message = without_value(error.message()).replace("missing field", "missing key");
            report.add(Diagnostic::over(span.clone(), message));
        }
        match drop_entry(root.get_mut(), &span) {
            Some(name) => dropped.push(name),
            None => return (File::default(), dropped),
        }
    }
}

/// Removes the value that serde quotes in a type error, because it may be a password.
fn without_value(message: &str) -> String {
    let kinds =
        [("string \"", "a string"), ("integer `", "an integer"), ("floating point `", "a number")];
    let shortened = kinds.iter().find_map(|(opening, noun)| {
        let (_, expected) = message.strip_prefix("invalid ")?.rsplit_once(", expected")?;
        Some(format!("{}{noun}, expected{expected}", message.split_once(opening)?.0))
    });
    shortened.unwrap_or_else(|| message.to_owned())
}

/// `start` is the position of the file that has the error.
pub fn syntax_error(error: &toml::de::Error, start: usize) -> Diagnostic {
    let span = error.span().unwrap_or_default();
    let diagnostic = Diagnostic::over(start + span.start..start + span.end, error.message());
    match ["escape", "unicode value"].iter().any(|word| error.message().contains(word)) {
        true => diagnostic.help(r"put text with backslashes in single quotes: 'C:\docs'"),
        false => diagnostic,
    }
}

/// Renames the key at `span`, or removes it if `name` is `None`. Returns whether it was found.
fn rename(table: &mut DeTable, span: &Range<usize>, name: Option<&str>) -> bool {
    let Some(key) = table.keys().find(|key| key.span() == *span).cloned() else {
        return table.iter_mut().any(|(_, value)| rename_within(value.get_mut(), span, name));
    };
    if let Some((value, name)) = table.remove(&key).zip(name) {
        table.entry(Spanned::new(span.clone(), name.to_owned().into())).or_insert(value);
    }
    true
}

fn rename_within(value: &mut DeValue, span: &Range<usize>, name: Option<&str>) -> bool {
    match value {
        DeValue::Table(table) => rename(table, span, name),
        DeValue::Array(items) => {
            items.iter_mut().any(|item| rename_within(item.get_mut(), span, name))
        }
        _ => false,
    }
}

/// Removes the entry (such as one tool) that contains `span`, or else its whole section.
fn drop_entry(root: &mut DeTable, span: &Range<usize>) -> Option<String> {
    let section = holder(root, span)?;
    if let DeValue::Table(entries) = root.get_mut(&section)?.get_mut()
        && let Some(entry) = holder(entries, span)
    {
        entries.remove(&entry);
        return Some(entry.into_inner().into_owned());
    }
    root.remove(&section);
    Some(section.into_inner().into_owned())
}

fn holder<'a>(table: &DeTable<'a>, span: &Range<usize>) -> Option<Spanned<DeString<'a>>> {
    let (key, _) = table.iter().find(|(key, value)| key.span() == *span || holds(value, span))?;
    Some(key.clone())
}

/// Returns whether a value contains `span`. A table's span is only its header, so this recurses.
fn holds(value: &Spanned<DeValue>, span: &Range<usize>) -> bool {
    value.span().contains(&span.start)
        || match value.get_ref() {
            DeValue::Table(table) => holder(table, span).is_some(),
            DeValue::Array(items) => items.iter().any(|item| holds(item, span)),
            _ => false,
        }
}
