//! Input: a condition, or two decimals with a tab between them.

#![no_main]

#[path = "../../src/declared/comparison.rs"]
mod comparison;

use minijinja::value::Rest;
use minijinja::{Environment, Error, ErrorKind, State, Value, context};

libfuzzer_sys::fuzz_target!(|text: &str| match text.split_once('\t') {
    Some((left, right)) => decimals(left, right),
    // A product of text can fill the memory, and rewriting only ever sees that sign as any other.
    None if text.contains('*') || text.contains(comparison::FUNCTION) => {}
    None => condition(text),
});

/// With Jinja's own comparisons behind the calls, the rewritten condition means the same.
fn condition(text: &str) {
    let mut environment = Environment::empty();
    environment.add_function(comparison::FUNCTION, as_jinja_does);
    environment.add_filter("default", minijinja::filters::default);
    environment.add_test("none", minijinja::tests::is_none);
    environment.add_test("in", minijinja::tests::is_in);
    // Without brackets, Jinja takes a stray character after a string for the end.
    let bracketed = format!("({text})");
    let compiled = [text, &bracketed].map(|text| environment.compile_expression(text));
    let [Ok(original), Ok(_)] = compiled else { return };
    // A variable of this name cannot begin an argument, so it is not supported.
    if original.undeclared_variables(false).contains("not") {
        return;
    }
    let Some(rewritten) = comparison::rewritten(text) else { return assert!(text.contains("in")) };
    let data = context! { a => 1, b => 2.5, s => "text", row => context! { or => 3, n => () } };
    let Ok(expected) = original.eval(&data) else { return };
    if let Ok(actual) = environment.compile_expression(&rewritten).expect(&rewritten).eval(&data) {
        assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{rewritten}");
    }
}

fn as_jinja_does(state: &State, terms: Rest<Value>) -> Result<bool, Error> {
    let chain = terms.iter().enumerate().map(|(at, term)| match at % 2 {
        0 => format!("terms[{at}] "),
        _ => format!("{term} "),
    });
    let chain = state.env().compile_expression_owned(chain.collect::<String>())?;
    Ok(chain.eval(context! { terms => terms.0 })?.is_true())
}

/// Decimals that come as text are ordered as they are on paper.
fn decimals(left: &str, right: &str) {
    let scaled = |text: &str| {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_decimal = text.parse::<f64>().is_ok() && fraction.len() <= 19;
        format!("{whole}{fraction:0<19}").parse::<i128>().ok().filter(|_| is_decimal)
    };
    let Some(exact) = scaled(left).zip(scaled(right)) else { return };
    let number = right.parse::<i64>().map(Value::from).ok();
    for right in number.into_iter().chain([right.into()]) {
        for (operator, expected) in [("<", exact.0 < exact.1), ("<=", exact.0 <= exact.1)] {
            let terms = Rest(vec![left.into(), operator.into(), right.clone()]);
            assert_eq!(comparison::compare(terms).unwrap(), expected, "{left} {operator} {right}");
        }
    }
}
