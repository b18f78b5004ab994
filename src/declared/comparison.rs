//! Comparisons in a rule. Jinja orders values of different types by their type, so `'3.5' < 100` is
//! false; but a long decimal reaches a rule as text, and a rule must never pass by accident.

use std::cmp::{Ordering, Reverse};

use minijinja::value::{Rest, ValueKind};
use minijinja::{Error, ErrorKind, Value};
use regex_lite::Regex;

/// No parameter's name begins like this.
pub const FUNCTION: &str = "_compare";
const OPERATORS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
/// What binds more loosely than a comparison, and so ends one.
const BOUNDS: [&str; 6] = [",", ":", "=", ")", "]", "}"];
const LOOSE_WORDS: [&str; 4] = ["and", "or", "if", "else"];
/// A string, an operator, a number, a word, or any other character.
const TOKEN: &str = r#"(?sxi) "(\\.|[^"\\])*" | '(\\.|[^'\\])*' | [=!<>]=
    | 0x[\da-f_]+ | 0[bo][\d_]+ | \d[\d_]* (\.\d[\d_]* | \.\B)? (\.?e[+-]?[\d_]*)? | \w+ | ."#;

/// What has been read since the last bound, inside one pair of brackets.
#[derive(Default)]
struct Chain {
    start: usize,
    has_operator: bool,
    has_in: bool,
}

/// A well-formed expression, with each `a < b` turned into a call of [`compare`]. `None` if one is
/// chained with `in`: Jinja takes `a in b == c` for `a in b and b == c`, which hardly anyone means.
pub fn rewritten(expression: &str) -> Option<String> {
    let token = Regex::new(TOKEN).expect("the pattern is valid");
    let (mut out, mut chains, mut follows_operand) = (String::new(), vec![Chain::default()], false);
    for token in token.find_iter(expression).map(|token| token.as_str()).chain([")"]) {
        let Some(chain) = chains.last_mut() else { break };
        // Anywhere else such a word is a name, as in `row.or`.
        let is_infix = follows_operand && token.starts_with(char::is_alphabetic);
        let is_bound = match token {
            "not" => out[chain.start..].trim().is_empty(),
            _ => BOUNDS.contains(&token) || is_infix && LOOSE_WORDS.contains(&token),
        };
        if !token.trim().is_empty() && (token != "not" || out.trim_end().ends_with('.')) {
            let ends_operand = |c: char| c.is_alphanumeric() || "_'\")]}".contains(c);
            let is_keyword = is_infix && (is_bound || matches!(token, "in" | "is"));
            follows_operand = token.starts_with(ends_operand) && !is_keyword;
        }
        chain.has_in |= is_infix && token == "in";
        if OPERATORS.contains(&token) {
            if !std::mem::replace(&mut chain.has_operator, true) {
                out.insert_str(chain.start, &format!(" {FUNCTION}("));
            }
            out += &format!(", '{token}', ");
            continue;
        }
        if is_bound && chain.has_operator {
            if chain.has_in {
                return None;
            }
            out += ") ";
        }
        out += token;
        let next = Chain { start: out.len(), ..Chain::default() };
        match token {
            "(" | "[" | "{" => chains.push(next),
            ")" | "]" | "}" => drop(chains.pop()),
            _ if is_bound => *chain = next,
            _ => {}
        }
    }
    Some(format!("({out}"))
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

/// Ordered as on paper, since a double would take 100.000000000000000001 for 100.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Decimal {
    Negative(Reverse<Size>),
    Zero,
    Positive(Size),
}

/// The power of ten, and the digits without zeros at either end.
type Size = (i64, String);

/// SQLite has 0 and 1 for false and true.
fn number(value: &Value) -> Option<Decimal> {
    match value.kind() {
        ValueKind::Bool => decimal(if value.is_true() { "1" } else { "0" }),
        ValueKind::Number | ValueKind::String => decimal(&value.to_string()),
        _ => None,
    }
}

fn decimal(text: &str) -> Option<Decimal> {
    text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let unsigned = text.trim_start_matches(['+', '-']);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let Some(first) = digits.find(|digit| digit != '0') else { return Some(Decimal::Zero) };
    let power = i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64 - first as i64;
    let size = (power, digits.trim_matches('0').to_owned());
    Some(if text.starts_with('-') {
        Decimal::Negative(Reverse(size))
    } else {
        Decimal::Positive(size)
    })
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
            ("{'or': 1}. or == 1 and {'not': 1}.not == 1 and 1 < 2", Some(true)),
            ("2<1or 3<4", Some(true)),
            ("2 < 1. or 0x1f > 1e1and 1 < 2", Some(true)),
            ("(1 in [1]) == true and 1 is in [1] == true", Some(true)),
            ("'100.000000000000000001' > 100", Some(true)),
            ("'-0.10000000000000000002' < '-0.10000000000000000001'", Some(true)),
            ("'0.10' == 0.1 and '-0' == 0 and '1.5e3' == 1500 and '1e-400' > 0", Some(true)),
            ("1 != if", None),
            ("none > 1", None),
            ("'many' < 1", None),
        ] {
            let rewritten = super::rewritten(expression).unwrap();
            let value = environment.compile_expression(&rewritten).unwrap().eval(());
            assert_eq!(value.ok().map(|value| value.is_true()), expected, "{rewritten}");
        }
    }

    #[test]
    fn a_comparison_chained_with_in_is_refused() {
        assert_eq!(super::rewritten("1 < 2 in [2]"), None);
        assert_eq!(super::rewritten("a or [b not in c == true]"), None);
    }
}
