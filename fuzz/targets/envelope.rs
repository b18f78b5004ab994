//! Input: a body as it comes from the wire.

#![no_main]

use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolbooth::rpc::{self, Id, Json, Message, Payload};
use toolbooth_util::number;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let parsed = rpc::parse(bytes, 8);
    let text = std::str::from_utf8(bytes).unwrap_or_default();
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_json = serde_json::from_str::<&RawValue>(text).is_ok();
    // JSON such as 1e999 has no `Value`.
    let expected = serde_json::from_str::<Value>(text).ok();
    let is_refused = parsed.as_ref().is_err_and(|error| error.code == rpc::code::PARSE_ERROR);
    assert!(is_json || is_refused);
    if expected.is_some() {
        assert_eq!(is_refused, depth(serde_json::from_str(text).unwrap()) > rpc::MAX_DEPTH);
    }
    if is_json && !is_refused {
        splits_alike(Json::check(text).unwrap());
    }
    let replies: Vec<_> = match parsed {
        Err(error) => vec![rpc::failure(Id::NULL, &error), rpc::refusal(&error)],
        Ok(Payload::Single(message)) => vec![answer(message, text, expected.as_ref())],
        Ok(Payload::Batch(messages)) => {
            assert!((1..=8).contains(&messages.len()));
            let item = |at: usize| expected.as_ref().map(|items| &items[at]);
            messages.into_iter().zip(0..).map(|(one, at)| answer(one, text, item(at))).collect()
        }
    };
    let line = rpc::join(&replies);
    assert!(!line.contains(&b'\n') && !line.contains(&b'\r'));
    assert_eq!(serde_json::from_slice::<Vec<&RawValue>>(&line).unwrap().len(), replies.len());

    match (number::parse(text), expected) {
        (Ok(value), Some(expected)) => agree(&value, &expected),
        (Ok(_), None) => assert!(is_json),
        (Err(error), Some(_)) => assert!(error.to_string().contains("nested too deeply")),
        (Err(_), None) => {}
    }
});

fn answer(message: Message, text: &str, expected: Option<&Value>) -> Vec<u8> {
    let read = |json: Json| json.read::<Value>().unwrap();
    let (id, reply) = match message {
        Message::Request(request) => {
            if let Some(expected) = expected {
                assert_eq!(expected["jsonrpc"], "2.0");
                assert_eq!(expected["method"], *request.method);
                assert_eq!(expected["params"], json!(request.params.map(read)));
                assert_eq!(expected.get("id"), request.id.map(read).as_ref());
            }
            let id = request.id.unwrap_or(Id::NULL);
            (id, rpc::success(id, &request.method))
        }
        Message::Response(id, _) => {
            (id, rpc::success_with(id, &json!({}), [("a", "1"), ("b", "2")]))
        }
        Message::Invalid(id, error) => (id, rpc::failure(id, &error)),
    };
    let echo =
        rpc::Object::parse(Json::check(std::str::from_utf8(&reply).unwrap()).unwrap(), "a reply")
            .unwrap();
    let echo = echo.member("id").unwrap().unwrap().text();
    assert!(echo == id.text() && (id == Id::NULL || text.contains(echo)));
    reply
}

/// At every level, the parts are the very text that serde_json finds.
fn splits_alike(json: Json) {
    let expected: Vec<&RawValue> = match json.text().as_bytes()[0] {
        b'[' => json.read().unwrap(),
        b'{' => {
            number::members(json.text()).unwrap().into_iter().flat_map(<[_; 2]>::from).collect()
        }
        _ => Vec::new(),
    };
    assert!(json.parts().map(Json::text).eq(expected.into_iter().map(RawValue::get)));
    json.parts().for_each(splits_alike);
}

/// Of the text, since a `Value` forgets the first of two members with one name.
fn depth(raw: &RawValue) -> usize {
    let inner: Vec<&RawValue> = match raw.get().as_bytes()[0] {
        b'[' => serde_json::from_str(raw.get()).unwrap(),
        b'{' => {
            number::members::<String>(raw.get()).unwrap().into_iter().map(|pair| pair.1).collect()
        }
        _ => return 0,
    };
    1 + inner.into_iter().map(depth).max().unwrap_or(0)
}

/// Both readers see the same, but that a number may have become its text.
fn agree(exact: &Value, plain: &Value) {
    match (exact, plain) {
        (Value::Array(exact), Value::Array(plain)) => {
            assert_eq!(exact.len(), plain.len());
            exact.iter().zip(plain).for_each(|(exact, plain)| agree(exact, plain));
        }
        (Value::Object(exact), Value::Object(plain)) => {
            assert!(exact.keys().eq(plain.keys()));
            exact.values().zip(plain.values()).for_each(|(exact, plain)| agree(exact, plain));
        }
        (Value::String(text), Value::Number(plain)) => {
            assert_eq!(text.parse().ok(), plain.as_f64())
        }
        (Value::Number(exact), Value::Number(plain)) => {
            assert!(exact.is_f64() || exact.as_i64().unwrap().abs() < 1 << 53);
            assert_eq!(exact.as_f64(), plain.as_f64());
        }
        _ => assert_eq!(exact, plain),
    }
}
