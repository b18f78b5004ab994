//! A result for a person at a terminal.

use std::io::{self, Write};

use serde_json::Value;

/// A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// A line for each field. Control characters are made visible, so that no document can steer the
/// terminal.
pub fn readable(value: &Value) -> String {
    crate::wording::escaped(&lines(value).join("\n"), &['\n', '\t']) + "\n"
}

fn lines(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, value)| field(name, value)).collect()
        }
        Value::Array(items) if items.is_empty() => vec!["(none)".to_owned()],
        Value::Array(items) => items.iter().flat_map(|item| indented("- ", lines(item))).collect(),
        Value::String(text) => text.lines().map(str::to_owned).collect(),
        other => vec![other.to_string()],
    }
}

fn field(name: &str, value: &Value) -> Vec<String> {
    match &lines(value)[..] {
        [line] if !value.is_object() && !line.starts_with("- ") => vec![format!("{name}: {line}")],
        lines => [format!("{name}:")].into_iter().chain(indented("  ", lines.to_vec())).collect(),
    }
}

fn indented(first: &str, lines: Vec<String>) -> impl Iterator<Item = String> {
    let margins = [first].into_iter().chain(std::iter::repeat("  "));
    margins.zip(lines).map(|(margin, line)| format!("{margin}{line}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn fields_nest_and_control_characters_are_shown() {
        let result =
            serde_json::json!({"n": 1, "hits": [{"a": "x\u{1b}[2J", "b": "one\ntwo"}], "more": []});
        let expected =
            "n: 1\nhits:\n  - a: x\\u{1b}[2J\n    b:\n      one\n      two\nmore: (none)\n";
        assert_eq!(super::readable(&result), expected);
    }
}
