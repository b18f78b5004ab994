use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        r#"[\[\]{}"\\aあ\n]{0,80}"#.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("id|method|jsonrpc|params|x", inner), 0..4)
                .prop_map(|members| Value::Object(members.into_iter().collect())),
        ]
    })
}

fn spelled_id() -> impl Strategy<Value = String> {
    prop_oneof![
        Just("null".to_owned()),
        r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,5})?([eE][+-]?[0-9]{1,3})?",
        any::<String>().prop_map(|text| json!(text).to_string()),
        r#""(\\u00[4-7][0-9]){1,3}""#,
    ]
}

fn single(text: &str) -> Message<'_> {
    match parse(text.as_bytes(), 10) {
        Ok(Payload::Single(message)) => message,
        other => panic!("{text} gave {other:?}"),
    }
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn an_id_comes_back_as_it_was_spelled(id in spelled_id(), space in "[ \t\r\n]{0,2}") {
        let text = format!(r#"{space}{{"id":{space}{id}{space},"method":"m","jsonrpc":"2.0"}}"#);
        let Message::Request(request) = single(&text) else { panic!("not a request: {text}") };
        let reply = String::from_utf8(success(request.id.unwrap(), &1)).unwrap();
        prop_assert_eq!(reply, format!(r#"{{"jsonrpc":"2.0","id":{id},"result":1}}"#));
    }

    #[test]
    fn method_and_params_survive(method in any::<String>(), value in json_value()) {
        let text = json!({"jsonrpc": "2.0", "method": method, "params": [value]}).to_string();
        let Message::Request(request) = single(&text) else { panic!("not a request: {text}") };
        prop_assert_eq!(request.id, None);
        prop_assert_eq!(request.method, method);
        prop_assert_eq!(request.params.unwrap().text(), json!([value]).to_string());
    }

    #[test]
    fn json_without_the_version_is_an_invalid_request(value in json_value()) {
        let text = json!([value]).to_string();
        let Ok(Payload::Batch(messages)) = parse(text.as_bytes(), 10) else { panic!("{text}") };
        let [Message::Invalid(id, error)] = &messages[..] else { panic!("{messages:?}") };
        let reply: Value = serde_json::from_slice(&failure(*id, error)).unwrap();
        prop_assert_eq!(&reply["error"]["code"], code::INVALID_REQUEST);
    }

    #[test]
    fn damage_is_a_parse_error_exactly_when_it_breaks_the_json(
        value in json_value(),
        at in any::<prop::sample::Index>(),
        byte in any::<u8>(),
    ) {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "m", "params": [value]});
        let mut bytes = request.to_string().into_bytes();
        *at.get_mut(&mut bytes) = byte;
        let refused = parse(&bytes, 10).is_err_and(|error| error.code == code::PARSE_ERROR);
        prop_assert_eq!(refused, serde_json::from_slice::<Value>(&bytes).is_err());
    }
}

#[test]
fn nesting_is_limited_exactly() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(parse(nested(MAX_DEPTH).as_bytes(), 10).is_ok());
    let error = parse(nested(MAX_DEPTH + 1).as_bytes(), 10).unwrap_err();
    assert_eq!(error.message, "Parse error: nesting is deeper than 64 levels");
}
