//! Comparisons in a rule. Jinja orders values of different types by their type, so `'3.5' < 100` is
//! false; but a long decimal reaches a rule as text, and a rule must never pass by accident.

use std::cmp::Ordering;

use minijinja::value::{Rest, ValueKind};
use minijinja::{Error, ErrorKind, Value};
use regex_lite::Regex;

/// No parameter's name begins like this.
pub const FUNCTION: &str = "_compare";
const OPERATORS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
/// What binds more loosely than a comparison, and so ends one.
const BOUNDS: [&str; 10] = ["and", "or", "if", "else", ",", ":", "=", ")", "]", "}"];

/// A well-formed expression, with each `a < b` turned into a call of [`compare`].
pub fn rewritten(expression: &str) -> String {
    let token = Regex::new(r#"(?s)"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|[=!<>]=|\.?\w+|."#)
        .expect("the pattern is valid");
    // For each open bracket: where its current operand began, and whether a call is open there.
    let (mut out, mut levels) = (String::new(), vec![(0, false)]);
    for token in token.find_iter(expression).map(|token| token.as_str()).chain([")"]) {
        let Some((start, is_open)) = levels.last_mut() else { break };
        if OPERATORS.contains(&token) {
            if !std::mem::replace(is_open, true) {
                out.insert_str(*start, &format!(" {FUNCTION}("));
            }
            out += &format!(", '{token}', ");
            continue;
        }
        let is_bound = BOUNDS.contains(&token) || token == "not" && out[*start..].trim().is_empty();
        if is_bound && std::mem::take(is_open) {
            out += ") ";
        }
        out += token;
        match token {
            "(" | "[" | "{" => levels.push((out.len(), false)),
            ")" | "]" | "}" => drop(levels.pop()),
            _ if is_bound => *start = out.len(),
            _ => {}
        }
    }
    format!("({out}")
}

/// Takes operands with an operator between each two.
pub fn compare(terms: Rest<Value>) -> Result<bool, Error> {
    let each = terms
        .windows(3)
        .step_by(2)
        .map(|step| holds(&step[0], step[1].as_str().unwrap_or_default(), &step[2]));
    Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().all(|holds| holds))
}

fn holds(left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    let is_equality = matches!(operator, "==" | "!=");
    let are_texts = [left, right].map(Value::kind) == [ValueKind::String; 2];
    let order = match (number(left), number(right)) {
        _ if left.is_undefined() || right.is_undefined() => {
            return Err(ErrorKind::UndefinedError.into());
        }
        // The codes `007` and `7` differ.
        (Some(left), Some(right)) if !(is_equality && are_texts) => left.cmp(&right),
        _ if is_equality => return Ok((left == right) == (operator == "==")),
        _ if are_texts => left.cmp(right),
        _ => return Err(ErrorKind::InvalidOperation.into()),
    };
    Ok(match order {
        Ordering::Less => matches!(operator, "<" | "<=" | "!="),
        Ordering::Equal => matches!(operator, "==" | "<=" | ">="),
        Ordering::Greater => matches!(operator, ">" | ">=" | "!="),
    })
}

/// SQLite has 0 and 1 for false and true.
fn number(value: &Value) -> Option<Value> {
    match value.as_str() {
        Some(text) => text.parse::<i128>().map(Value::from).ok().or_else(|| {
            text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from)
        }),
        None if value.kind() == ValueKind::Bool => Some(u8::from(value.is_true()).into()),
        None => value.is_number().then(|| value.clone()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_comparison_is_right_or_fails() {
        let mut environment = minijinja::Environment::new();
        environment.add_function(super::FUNCTION, super::compare);
        for (expression, expected) in [
            ("'3.3333333333333333' < 100", Some(true)),
            ("'10' > '9' and '2026-01-02' < '2026-01-10'", Some(true)),
            ("'9007199254740993' == 9007199254740993", Some(true)),
            ("'9007199254740993' <= 9007199254740992", Some(false)),
            ("'007' == '7' or none == 0", Some(false)),
            ("1 == true and none != 'a' and 2.0 >= 2", Some(true)),
            ("not 1 + 1 > 3 and (1 < 2) and 'a<b' not in ['<', 1 > 2]", Some(true)),
            ("('a' if 1 > 2 else 'it\\'s') | length == 4", Some(true)),
            ("none is not none and none > 1", Some(false)),
            ("{'or': 1}.or >= 1", Some(true)),
            ("none > 1", None),
            ("'many' < 1", None),
        ] {
            let rewritten = super::rewritten(expression);
            let value = environment.compile_expression(&rewritten).unwrap().eval(());
            assert_eq!(value.ok().map(|value| value.is_true()), expected, "{rewritten}");
        }
    }
}
