//! What an operator can see: the log, the metrics and the audit trail.

mod audit;
mod audit_output;
mod line_queue;
mod logging;
mod metrics;
mod progress;
mod spans;
mod stderr;
mod trace;

use std::time::Instant;

pub use audit::{Entry, QueuedLine, Subject};
pub use audit_output::Audit;
pub use line_queue::Serving;
pub use logging::{mute, start_logging};
pub use metrics::Metrics;
pub use progress::ProgressLine;
pub use stderr::print_to_stderr;
pub use trace::Trace;

use crate::registry::{Context, Source, Span, Tracer};

/// Tracks one tool call, and logs and counts it when dropped. This way a call that is abandoned
/// halfway is recorded too.
pub struct CallRecord<'a> {
    metrics: &'a Metrics,
    trace: &'a Trace<'a>,
    tool: &'a str,
    started: Instant,
    /// There are spans only if traces are on. The source's starts once the call has got that far.
    source_span: Option<Box<dyn Span>>,
    call_span: Option<Box<dyn Span>>,
    pub outcome: &'static str,
    /// Why the call failed, if that is the server's fault. It holds no argument's value.
    pub detail: Option<String>,
}

impl<'a> CallRecord<'a> {
    /// Starts the record. `tool` must be a name from the registry, never the caller's own text.
    pub fn start(metrics: &'a Metrics, trace: &'a Trace<'a>, tool: &'a str) -> Self {
        metrics.call_started();
        Self {
            metrics,
            trace,
            tool,
            started: Instant::now(),
            source_span: None,
            call_span: None,
            outcome: "CANCELLED",
            detail: None,
        }
    }

    pub fn start_span(&mut self, tracer: &dyn Tracer) {
        let tool = Some(self.tool).filter(|tool| *tool != Metrics::UNKNOWN_TOOL);
        self.call_span = Some(spans::of_call(tracer, self.trace, tool));
    }

    /// Gives the call's context the span under which the tool runs.
    pub fn enter_source(&mut self, tracer: &dyn Tracer, source: Option<&Source>, cx: &Context) {
        let Some(call) = &self.call_span else { return };
        self.source_span = source.map(|source| spans::of_source(tracer, &**call, source));
        cx.set_traceparent(self.source_span.as_ref().unwrap_or(call).traceparent());
    }
}

impl Drop for CallRecord<'_> {
    fn drop(&mut self) {
        let time = self.started.elapsed();
        self.metrics.call_ended(self.tool, self.outcome, time);
        for span in self.source_span.iter_mut().chain(&mut self.call_span) {
            span.set("toolbooth.outcome", self.outcome);
            spans::error_type(self.outcome).into_iter().for_each(|error| span.fail(error));
        }
        let own = self.call_span.as_ref().map(|span| span.traceparent());
        log::log!(
            target: "toolbooth::call",
            if self.detail.is_some() { log::Level::Error } else { log::Level::Info },
            tool = self.tool,
            outcome = self.outcome,
            duration_ms = time.as_micros() as f64 / 1000.0,
            request_id = &*self.trace.request_id,
            traceparent = self.trace.parent.as_deref().or(own).unwrap_or_default(),
            detail = self.detail.as_deref().unwrap_or_default();
            "call"
        );
    }
}
