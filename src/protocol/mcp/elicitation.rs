//! Asks the user a call's questions. In MCP 2026-07-28 the request ends and the client resends it
//! with the answer. In older revisions the server sends a request. Either way the call runs again.

use serde_json::{Map, Value, json};

use super::progress::Progress;
use super::request_state::State;
use super::use_once::{self, Verified};
use super::{Call, Incomplete};
use crate::protocol::{CallError, Outgoing, Refusal, RequestScope, Status};
use crate::registry::{
    CONFIRMATION, CallOptions, ErrorKind, Question, Response, ToolError, UserAnswer,
};
use crate::rpc::{self, Error, Json, Object};

const MISSING_CAPABILITY: i32 = -32021;
/// Limits the questions in one call, which would never end if the facts changed after each answer.
const MAX_QUESTIONS: usize = 16;

/// Runs `attempt` with the call's arguments until it needs no more answers. `subject` is the name
/// or URI that the request is about.
pub async fn run<T>(
    call: &Call<'_>,
    subject: &str,
    attempt: impl AsyncFn(&RequestScope<'_>, Map<String, Value>, CallOptions) -> Result<T, CallError>,
) -> Result<Result<T, CallError>, Incomplete> {
    let progress = Progress::wanted_by(call);
    let (mut answers, verified) = answers_in_request(call, subject)?;
    let used = match verified {
        Some(verified) => {
            match Box::pin(use_once::mark_used(call.scope, &mut answers, verified)).await {
                Ok(used) => Some(used),
                Err(error) => return Ok(Err(error)),
            }
        }
        None => None,
    };
    let mut later = None;
    loop {
        let progress = progress.as_ref().map(Progress::reporter);
        let options = CallOptions {
            progress,
            answers: answers.clone(),
            ..CallOptions::until(call.cancel.clone())
        };
        let scope = later.as_ref().unwrap_or(call.scope);
        let question = match attempt(scope, call.arguments()?, options).await {
            Err(CallError::Tool(ToolError { kind: ErrorKind::NeedsInput(asked), .. })) => *asked,
            Err(refused @ CallError::Refused(_)) => {
                if let Some(used) = used {
                    Box::pin(used.refund(call.scope)).await;
                }
                return Ok(Err(refused));
            }
            result => return Ok(result),
        };
        if answers.len() >= MAX_QUESTIONS {
            let message = format!("The user was asked {MAX_QUESTIONS} times, and that is enough.");
            return Ok(Err(ToolError::failed(message).into()));
        }
        if call.revision.is_stateless() {
            return Err(input_required(call, subject, question, answers));
        }
        if !call.can_ask || call.scope.peer.outbox.is_none() {
            return Ok(Err(ToolError::failed(cannot_ask(&question)).into()));
        }
        let response = Box::pin(elicit(call, &question)).await?;
        answers.push(question.answered(response));
        // The config or the caller's scopes may have changed while the user was answering.
        later = Some(call.scope.dispatcher.authorize(call.scope.peer)?);
    }
}

pub fn missing_capability(message: String, required: Value) -> Incomplete {
    let error = Error::new(MISSING_CAPABILITY, message);
    Refusal(Status::BadRequest, error.with_data(json!({"requiredCapabilities": required}))).into()
}

fn input_required(
    call: &Call,
    subject: &str,
    question: Question,
    answers: Vec<UserAnswer>,
) -> Incomplete {
    if !call.can_ask {
        return missing_capability(cannot_ask(&question), json!({"elicitation": {"form": {}}}));
    }
    let request = json!({"method": "elicitation/create", "params": params(call, &question)});
    let marked_in = use_once::marking_place(call.scope).to_owned();
    let state = State { answers, asked: question.key.clone(), digest: question.digest, marked_in };
    let life = call.scope.service.limits.confirm_time;
    let state = call.scope.dispatcher.signer.sign(state, &binding(call, subject), life);
    let result = json!({"inputRequests": {question.key: request}, "requestState": state});
    Incomplete::InputRequired(result)
}

/// Returns the answers that a 2026-07-28 request carries in `requestState` and `inputResponses`.
fn answers_in_request(
    call: &Call,
    subject: &str,
) -> Result<(Vec<UserAnswer>, Option<Verified>), Error> {
    if !call.revision.is_stateless() {
        return Ok((Vec::new(), None));
    }
    let responses = call.params.object("inputResponses").map_err(Error::invalid_params)?;
    let responses = responses.unwrap_or_default();
    let response = |key: &str| {
        let result = responses.get(key).and_then(|raw| raw.map(response_in).transpose());
        result.map_err(|cause| Error::invalid_params(format!("in `inputResponses`: {cause}")))
    };
    let Some(signed) = call.params.string("requestState").map_err(Error::invalid_params)? else {
        // With no state, nothing proves what the user saw, so these answers cannot confirm a write.
        let unbound = responses.names().take(MAX_QUESTIONS).filter_map(|key| {
            Some(UserAnswer { key: key.into(), digest: None, response: response(key).ok()?? })
        });
        return Ok((unbound.collect(), None));
    };
    let verified = call.scope.dispatcher.signer.verify(&signed, &binding(call, subject));
    let (State { mut answers, asked, digest, marked_in }, serial) =
        verified.map_err(Error::invalid_params)?;
    if let Some(response) = response(&asked)? {
        answers.push(UserAnswer { key: asked, digest: Some(digest), response });
    }
    Ok((answers, Some(Verified { serial, marked_in })))
}

/// Returns the text that binds a signed state to this caller, method, subject and arguments.
fn binding(call: &Call, subject: &str) -> String {
    let mut arguments = Value::from(call.arguments().unwrap_or_default());
    arguments.sort_all_objects();
    json!([call.scope.caller.id, call.method, subject, arguments]).to_string()
}

async fn elicit(call: &Call<'_>, question: &Question) -> Result<Response, Incomplete> {
    let RequestScope { dispatcher, peer, service, .. } = call.scope;
    let (_permit, _waiting) = (call.scope.acquire_stream()?, peer.wait_for_client());
    let Some(mut asked) = dispatcher.in_flight.ask(peer) else { return Ok(Response::Unanswered) };
    let request = rpc::request(&asked.id, "elicitation/create", params(call, question));
    if !peer.send(Outgoing::Message(request)).await {
        return Ok(Response::Unanswered);
    }
    let answer = tokio::select! {
        biased;
        () = call.cancel.cancelled() => None,
        answer = &mut asked.answer => answer.ok(),
        () = peer.input_closed().cancelled() => None,
        () = dispatcher.closing.cancelled() => None,
        () = dispatcher.until_revoked(peer) => None,
        () = tokio::time::sleep(service.limits.confirm_time) => None,
    };
    let Some(result) = answer else {
        // Tell the client to close its dialog.
        let notice = rpc::notification("notifications/cancelled", &json!({"requestId": asked.id}));
        peer.send(Outgoing::Message(notice)).await;
        return Ok(Response::Unanswered);
    };
    let response = result.and_then(|result| response_in(Json::check(&result).ok()?).ok());
    Ok(response.unwrap_or(Response::Unanswered))
}

fn params(call: &Call, question: &Question) -> Value {
    let mut params = json!({"message": question.message, "requestedSchema": question.schema});
    if call.revision.has_elicitation_modes() {
        params["mode"] = "form".into();
    }
    params
}

fn response_in(result: Json) -> Result<Response, String> {
    let result = Object::parse(result, "a response")?;
    match &*result.required_string("action")? {
        "accept" => {
            let form = result.get("content")?.map(Json::read).transpose();
            let form = form.map_err(|_| "`content` must be an object")?;
            Ok(Response::Accepted(form.unwrap_or_default()))
        }
        "decline" => Ok(Response::Declined),
        "cancel" => Ok(Response::Unanswered),
        _ => Err("`action` must be accept, decline or cancel".into()),
    }
}

fn cannot_ask(question: &Question) -> String {
    let cause = "this client cannot ask: that takes MCP 2025-06-18 or later, with elicitation";
    match &*question.key {
        CONFIRMATION => format!(
            "The user has to confirm this change, but {cause}. Nothing was changed. The operator \
             can set `confirm = false` on this tool, to rely on the client's own dialog."
        ),
        _ => format!("The user has to answer a question, but {cause}."),
    }
}
