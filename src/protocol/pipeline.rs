//! The pipeline of every tool call: authorize, validate, confirm, run under a deadline, limit the
//! result's size, and record. Resources and prompts take the steps that apply to them.

use serde_json::{Map, Value};
use toolbooth_util::text::{clipped, quoted, suggestion};

use super::guard::guarded;
use super::{Encoded, Refusal, RequestScope, Status, truncate};
use crate::access::Permit;
use crate::observe::{CallRecord, Entry, Metrics, Subject, Trace};
use crate::registry::{
    CallOptions, Contents, Context, ErrorKind, Message, Outcome, Prompt, Spec, Tool, ToolError,
};
use crate::rpc;

#[derive(Debug)]
pub enum CallError {
    /// The caller has no such tool or prompt. The message suggests a similar name.
    Unknown(String),
    /// The tool never ran, for a reason other than the tool or its arguments, such as a limit.
    Refused(Refusal),
    Tool(ToolError),
}

impl RequestScope<'_> {
    /// Runs one tool call. Every dialect, transport and command ends up here.
    pub async fn call(
        &self,
        name: &str,
        input: Map<String, Value>,
        options: CallOptions,
        trace: &Trace<'_>,
    ) -> Result<Encoded, CallError> {
        let tool = self.registry().tool(name);
        let label = tool.map_or(Metrics::UNKNOWN_TOOL, |tool| &tool.spec().name);
        let mut record = CallRecord::start(&self.dispatcher.metrics, trace, label);
        self.dispatcher.tracer.iter().for_each(|tracer| record.start_span(&**tracer));
        let mut entry = self.entry(trace, Subject::Tool(clipped(name, 200))).map(Box::new);
        if let Some((entry, tool)) = entry.as_mut().zip(tool) {
            entry.set_arguments(tool.spec().masked(&input));
        }
        let cx = self.context(options);
        let result = match tool.and_then(|tool| Some((tool, self.spec_of(tool)?))) {
            Some((tool, spec)) => {
                self.run(tool, &spec, input, &cx, entry.as_deref_mut(), &mut record).await
            }
            None => Err(self.absent("tool", name, tool.map(Tool::spec), self.tools(), &cx)),
        };
        record.outcome = outcome(result.as_ref().map(|encoded| encoded.output.outcome), &cx);
        if let Err(CallError::Tool(error)) = &result {
            record.detail.clone_from(&error.detail);
        }
        if let Some(mut entry) = entry {
            entry.outcome = record.outcome;
            let output = result.as_ref().ok().map(|encoded| &encoded.output);
            let field = |name| output.filter(|it| it.outcome == Outcome::Done)?.fields.get(name);
            entry.changed = field("changed").and_then(Value::as_u64);
            entry.changed_each = field("changed_each").cloned();
            // The endpoint writes the lines of several requests at once. Any other entry is written
            // when it is dropped.
            let is_http = self.peer.headers.is_some();
            if is_http {
                self.peer.audit_line.set(entry.queue());
            }
        }
        result
    }

    async fn run(
        &self,
        tool: &dyn Tool,
        spec: &Spec,
        input: Map<String, Value>,
        cx: &Context,
        mut entry: Option<&mut Entry<'_>>,
        record: &mut CallRecord<'_>,
    ) -> Result<Encoded, CallError> {
        let _permits = self.acquire_call(&spec.name).map_err(CallError::Refused)?;
        // Arguments that are invalid only for this caller name something forbidden, so note that.
        let is_narrowed = !std::ptr::eq(spec, tool.spec());
        let fits_whole = is_narrowed && tool.spec().validate(input.clone(), &self.caller).is_ok();
        let (arguments, ignored) = spec.validate(input, &self.caller).inspect_err(|_| {
            if fits_whole {
                cx.note_denial()
            }
        })?;
        if let Some(entry) = &mut entry {
            entry.set_arguments(spec.masked(arguments.as_map()));
        }
        if let Some(tracer) = &self.dispatcher.tracer {
            let source = self.registry().sources().find(|it| it.tools.contains(&spec.name));
            record.enter_source(&**tracer, source, cx);
        }
        let output = match spec.writes {
            None => guarded(cx, async { tool.call(arguments, cx).await }).await?,
            Some(_) => Box::pin(super::write::run(tool, arguments, cx, entry)).await?,
        };
        let output =
            output.with_some("ignored_arguments", (!ignored.is_empty()).then_some(ignored));
        Ok(truncate::fit(output, self.service.limits.budget)?)
    }

    /// Reads a resource. Returns `None` if it does not exist or is hidden from the caller.
    pub(super) async fn read_resource(
        &self,
        uri: &str,
        options: CallOptions,
        trace: &Trace<'_>,
    ) -> Result<Option<Contents>, CallError> {
        let mut entry = self.entry(trace, super::audit::resource(uri));
        let cx = self.context(options);
        let mut families = self.registry().resources().map(|resources| resources.family());
        let result = match (self.resources_at(uri), families.find(|family| family.covers(uri))) {
            (Some(resources), _) => {
                let found = self.run_limited(&cx, async { resources.read(uri, &cx).await }).await;
                found.and_then(|found| {
                    let bytes = found.as_ref().map_or(0, Contents::bytes);
                    let is_shared = self.service.limits.is_shared;
                    let admitted = self.dispatcher.backlog.admit(bytes, self.peer, is_shared);
                    admitted.map(|()| found).map_err(CallError::Refused)
                })
            }
            (None, Some(closed)) => self.deny(&closed.scopes, &cx).map(|()| None),
            (None, None) => Ok(None),
        };
        if let Some(entry) = &mut entry {
            let found =
                |found: &Option<_>| found.as_ref().map_or(Outcome::NotFound, |_| Outcome::Found);
            entry.outcome = outcome(result.as_ref().map(found), &cx);
        }
        result
    }

    pub(super) fn prompt(&self, name: &str, trace: &Trace) -> Result<&dyn Prompt, CallError> {
        self.prompts().find(|prompt| prompt.spec().name == name).ok_or_else(|| {
            let closed = self.registry().prompt(name).map(Prompt::spec);
            if closed.is_some() {
                self.record(trace, Subject::Prompt(name.into()), "DENIED");
            }
            let known = self.prompts().map(Prompt::spec);
            self.absent("prompt", name, closed, known, &self.context(CallOptions::default()))
        })
    }

    pub(super) async fn render(
        &self,
        prompt: &dyn Prompt,
        input: Map<String, Value>,
        options: CallOptions,
    ) -> Result<Vec<Message>, CallError> {
        let (arguments, _) = prompt.spec().validate(input, &self.caller)?;
        let cx = self.context(options);
        self.run_limited(&cx, async { prompt.render(arguments, &cx).await }).await
    }

    /// Runs work for a resource or a prompt, under the concurrency limits and the deadline.
    pub(super) async fn run_limited<T>(
        &self,
        cx: &Context,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, CallError> {
        let _permits = self.acquire_call("resources and prompts").map_err(CallError::Refused)?;
        Ok(guarded(cx, work).await?)
    }

    pub(super) fn context(&self, options: CallOptions) -> Context {
        Context::new(self.caller.clone(), self.service.limits.budget, options)
    }

    /// Reserves a call slot in the caller's own quota, and one in the quota of the tool `name`.
    pub(super) fn acquire_call(&self, name: &str) -> Result<[Option<Permit>; 2], Refusal> {
        let most = self.service.limits.calls_at_once;
        let cause = "you have half of limits.calls_at_once under way";
        let own = self.share(|quota| quota.calls.try_acquire(most.div_ceil(2)), cause)?;
        let all = self.dispatcher.loads.of(name).calls.try_acquire(most).ok_or_else(|| {
            Refusal::busy(&format!("{most} calls of {name} are under way (limits.calls_at_once)"))
        })?;
        Ok([own, Some(all)])
    }

    /// Returns the error for a name that the caller cannot see. `closed` is its spec, if it exists.
    fn absent(
        &self,
        kind: &str,
        name: &str,
        closed: Option<&Spec>,
        known: impl Iterator<Item = impl AsRef<Spec>>,
        cx: &Context,
    ) -> CallError {
        if let Some(Err(error)) = closed.map(|spec| self.deny(&spec.required_scopes(), cx)) {
            return error;
        }
        let known: Vec<_> = known.collect();
        let help = suggestion(name, known.iter().map(|spec| &*spec.as_ref().name));
        CallError::Unknown(format!("Unknown {kind} {}: {help}", quoted(name)))
    }

    /// Notes a denial. Only a token holder, who can request the `needed` scopes, gets an error. For
    /// other callers this returns `Ok`, so that they are told that the item does not exist.
    fn deny(&self, needed: &[String], cx: &Context) -> Result<(), CallError> {
        cx.note_denial();
        if self.peer.identity.token_time_left().is_none() || self.caller.has(needed) {
            return Ok(());
        }
        Err(CallError::Refused(Refusal::forbidden(needed)))
    }
}

/// Returns the outcome label for the log, the metrics and the audit trail.
fn outcome(result: Result<Outcome, &CallError>, cx: &Context) -> &'static str {
    match result {
        _ if cx.has_denied() => "DENIED",
        Ok(outcome) => outcome.as_str(),
        Err(CallError::Refused(Refusal(Status::Busy, _))) => "BUSY",
        Err(CallError::Refused(_)) => "RATE_LIMITED",
        Err(CallError::Unknown(_)) => Outcome::Error.as_str(),
        Err(CallError::Tool(error)) => match error.kind {
            ErrorKind::Cancelled => "CANCELLED",
            ErrorKind::NeedsInput(_) => "ASKED",
            ErrorKind::Uncertain => "UNKNOWN",
            _ => Outcome::Error.as_str(),
        },
    }
}

/// Parses the arguments of a call. `name` is the member that held them, for error messages.
pub(super) fn input(raw: Option<rpc::Json>, name: &str) -> Result<Map<String, Value>, rpc::Error> {
    match raw.map_or(Ok(Value::Null), rpc::Json::read) {
        Ok(Value::Object(input)) => Ok(input),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(rpc::Error::invalid_params(format!("`{name}` must be an object"))),
        Err(error) => Err(rpc::Error::invalid_params(format!("in `{name}`: {error}"))),
    }
}

impl From<ToolError> for CallError {
    fn from(error: ToolError) -> Self {
        Self::Tool(error)
    }
}
