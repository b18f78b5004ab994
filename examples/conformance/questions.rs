//! Tools that ask the user. The same code serves every revision: the server chooses between
//! `elicitation/create` and `input_required`, and signs the state.

use serde_json::{Value, json};
use toolbooth::registry::{
    Context, Kind, Output, Param, Question, Registry, Response, Spec, ToolError,
};

use crate::tools::tool;

pub fn add(own: &mut Registry) {
    let name = |key| form(key, "Who are you?", json!({"name": {"type": "string"}}));
    let color = form("step2", "Pick a color.", json!({"color": {"type": "string"}}));
    let go_on = || form("confirm", "Go on?", json!({"ok": {"type": "boolean"}}));
    let interviews = [
        ("test_elicitation_sep1034_defaults", vec![defaults()]),
        ("test_elicitation_sep1330_enums", vec![choices()]),
        ("test_streaming_elicitation", vec![go_on()]),
        ("test_input_required_result_elicitation", vec![name("user_name")]),
        ("test_input_required_result_multi_round", vec![name("step1"), color]),
        ("test_input_required_result_tampered_state", vec![go_on()]),
    ];
    for (name, questions) in interviews {
        own.add(tool(Spec::new(name, "Ask, and repeat the replies."), move |_, cx| {
            questions.iter().try_fold(Output::found(), |output, question| {
                Ok(output.with(&question.key, reply(question.clone(), cx)?))
            })
        }));
    }

    // A state that fails the server's check never gets as far as a tool.
    let stateful = Spec::new("test_input_required_result_request_state", "Ask once.");
    own.add(tool(stateful, move |_, cx| {
        reply(go_on(), cx).map(|_| Output::found().with("message", "state-ok"))
    }));

    let message = Param::new("message", Kind::String, "What to show above the form.");
    let account = Spec::new("test_elicitation", "Ask for an account.").param(message);
    own.add(tool(account, |arguments, cx| {
        let fields = json!({"username": {"type": "string"}, "email": {"type": "string"}});
        let question = form("account", arguments.text("message").unwrap_or_default(), fields);
        Ok(Output::found().with("account", reply(question, cx)?))
    }));
}

/// The first time, `?` ends the call. It runs again from its start once the user has responded.
pub fn reply(question: Question, cx: &Context) -> Result<Value, ToolError> {
    match cx.ask(question)? {
        Response::Accepted(form) => Ok(form.into()),
        Response::Declined => Ok("declined".into()),
        Response::Unanswered => Ok("unanswered".into()),
    }
}

pub fn form(key: &str, message: &str, fields: Value) -> Question {
    Question::new(key, message, json!({"type": "object", "properties": fields}))
}

fn defaults() -> Question {
    let fields = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    form("profile", "Correct what is wrong.", fields)
}

/// Each way in which a form can offer a choice.
fn choices() -> Question {
    let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = json!([{"const": "value1", "title": "Tea"}, {"const": "value2", "title": "Milk"}]);
    let fields = json!({
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["Tea", "Milk"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    form("choices", "Take your pick.", fields)
}
