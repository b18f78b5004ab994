//! The steps of the pipeline that only a write takes.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;

use super::guard::guarded;
use crate::observe::Entry;
use crate::registry::{Arguments, Context, Output, Preview, Response, Tool, ToolError};

/// How long a write may run past its deadline, so that it can report whether it committed.
const GRACE: Duration = Duration::from_secs(2);

/// Confirms the write with the user, records it in the audit trail, and only then runs it.
pub async fn run(
    tool: &dyn Tool,
    arguments: Arguments,
    cx: &Context,
    mut entry: Option<&mut Entry<'_>>,
) -> Result<Output, ToolError> {
    let mut note = |word| entry.iter_mut().for_each(|entry| entry.confirmation = Some(word));
    match cx.confirmation() {
        Some(Response::Declined) => {
            note("declined");
            return Ok(Output::refused("The user said no. Nothing was changed."));
        }
        Some(form @ Response::Accepted(_)) if !form.is_yes() => {
            note("declined");
            return Ok(Output::refused(
                "The form came back without `confirm` set to true, which is a no. Nothing was changed.",
            ));
        }
        Some(Response::Unanswered) => {
            note("unanswered");
            return Ok(Output::refused("The user did not confirm. Nothing was changed."));
        }
        _ => {}
    }
    if tool.spec().writes.is_some_and(|writes| !writes.asks_first) {
        note("off");
    } else {
        match guarded(cx, async { tool.preview(&arguments, cx).await }).await? {
            Preview::Settled(output) => return Ok(output),
            Preview::Change(text) => cx.confirm(&text, &arguments)?,
        }
        note(if cx.confirmation().is_some() { "accepted" } else { "asserted" });
    }
    cx.proceed()?;
    if let Some(entry) = entry {
        entry.announce().await.map_err(|error| {
            ToolError::failed("The audit trail cannot be written, so nothing was changed.")
                .because(format!("cannot write to the audit file: {error}"))
        })?;
        entry.outcome = "UNKNOWN";
    }
    // A cancelled write is not dropped, since nobody would then know whether it had committed.
    let work = AssertUnwindSafe(async { tool.call(arguments, cx).await }).catch_unwind();
    match tokio::time::timeout(cx.time_left() + GRACE, work).await {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => Err(ToolError::uncertain("The tool failed unexpectedly")),
        Err(_) => Err(ToolError::uncertain("The call ran past limits.call_seconds")),
    }
}
