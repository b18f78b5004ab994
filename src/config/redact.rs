//! Keeps a password that is written into the config out of the errors that show its lines.

use regex_lite::{Captures, Regex};

/// The text with every value that may hold a secret starred out, and each byte offset unchanged.
/// It goes by the look of a line, since the file may not parse.
pub fn redacted(text: &str) -> String {
    let pattern = |source| Regex::new(source).expect("the pattern is valid");
    let secret_table = pattern(r"^\[+\s*(apis|keys)\b");
    let secret_line = pattern(
        r#"(?i)://.*@|\btb_\w{20}|^(apis|keys)\b|\b(postgres|headers|url|sha256|password|secret|token|key|authorization)["']?\s*=[^=]"#,
    );
    // These say nothing secret, and are often what an error is about.
    let open_line = pattern(r"^(params|sql|lookup|description|scopes|examples|request)\b");
    let starred = pattern(r#"(\$\{\w+\})|[^\s"'=\[\]{},]"#);
    let mut in_secret_table = false;
    let lines = text.split_inclusive('\n').map(|line| {
        let start = line.trim_start();
        if start.starts_with('[') {
            in_secret_table = secret_table.is_match(start);
            return line.to_owned();
        }
        if !(in_secret_table || secret_line.is_match(start)) || open_line.is_match(start) {
            return line.to_owned();
        }
        let is_key = |key: &&str| !key.contains(':');
        let key = line.split_once('=').map(|(key, _)| key).filter(is_key).unwrap_or_default();
        let star = |found: &Captures| match found.get(1) {
            Some(variable) => variable.as_str().to_owned(),
            None => "*".repeat(found[0].len()),
        };
        format!("{key}{}", starred.replace_all(&line[key.len()..], star))
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_go_and_keys_variables_and_offsets_stay() {
        let text = "[databases.d]\npostgress = \"postgres://u:pä@h\nsqlite = 'a.db'\n\
                    [apis.a.headers]\nX-Pass = \"ab ${TOKEN}\"\n[tools.t]\nsql = 'where key = 1'";
        let expected = "[databases.d]\npostgress = \"******************\nsqlite = 'a.db'\n\
                        [apis.a.headers]\nX-Pass = \"** ${TOKEN}\"\n[tools.t]\nsql = 'where key = 1'";
        assert_eq!(super::redacted(text), expected);
        assert_eq!(text.len(), expected.len());
    }
}
