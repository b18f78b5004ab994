//! The one way to a tool: find, validate, run under a deadline, cap the result, record.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Service, cap};
use crate::observe::{CallRecord, Trace};
use crate::registry::{Contents, Context, Outcome, Output, Resource, Tool, ToolError};
use crate::rpc;
use crate::wording::{quoted, suggestion};

#[derive(Debug)]
pub enum CallError {
    /// With a message that suggests the right name.
    UnknownTool(String),
    Tool(ToolError),
}

impl Service {
    /// Runs one tool call. Every dialect, transport and command ends up here.
    pub async fn call(
        &self,
        name: &str,
        input: Map<String, Value>,
        trace: &Trace<'_>,
    ) -> Result<Output, CallError> {
        let tool = self.registry.tool(name);
        let label = tool.map_or("(unknown)", |tool| &tool.spec().name);
        let mut record = CallRecord::start(&self.metrics, trace, label);
        let result = match tool {
            Some(tool) => self.run(tool, input).await.map_err(CallError::Tool),
            None => Err(self.unknown_tool(name)),
        };
        record.outcome = result.as_ref().map_or(Outcome::Error, |output| output.outcome).as_str();
        if let Err(CallError::Tool(error)) = &result {
            record.detail.clone_from(&error.detail);
        }
        result
    }

    fn unknown_tool(&self, name: &str) -> CallError {
        let names = self.registry.tools().map(|tool| &*tool.spec().name);
        CallError::UnknownTool(format!(
            "Unknown tool {}: {}",
            quoted(name),
            suggestion(name, names)
        ))
    }

    async fn run(&self, tool: &dyn Tool, input: Map<String, Value>) -> Result<Output, ToolError> {
        let (arguments, ignored) = tool.spec().validate(input)?;
        let cx = self.context();
        let output = self.guarded(async { tool.call(arguments, &cx).await }).await?;
        let output =
            output.with_some("ignored_arguments", (!ignored.is_empty()).then_some(ignored));
        cap::fit(output, self.limits.result_bytes)
    }

    /// At most `limit` resources that follow the URI `after`, family by family.
    pub(super) async fn list_resources(
        &self,
        mut after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Resource>, ToolError> {
        let (cx, start) = (self.context(), after);
        let families = self
            .registry
            .resources()
            .skip_while(|resources| start.is_some_and(|uri| !resources.family().covers(uri)));
        self.guarded(async {
            let mut found = Vec::new();
            for resources in families {
                if found.len() < limit {
                    found.extend(resources.list(after.take(), limit - found.len(), &cx).await?);
                }
            }
            Ok(found)
        })
        .await
    }

    pub(super) async fn read_resource(&self, uri: &str) -> Result<Option<Contents>, ToolError> {
        let Some(resources) = self.registry.resources_at(uri) else { return Ok(None) };
        self.guarded(async { resources.read(uri, &self.context()).await }).await
    }

    fn context(&self) -> Context {
        Context::new(self.limits.call_time, self.limits.result_bytes, self.limits.resource_bytes)
    }

    /// Makes a panic or an overrun one failed call.
    async fn guarded<T>(
        &self,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let time = self.limits.call_time;
        match tokio::time::timeout(time, AssertUnwindSafe(work).catch_unwind()).await {
            Ok(Ok(result)) => result,
            Ok(Err(_)) => Err(ToolError::panicked()),
            Err(_) => Err(ToolError::overran()),
        }
    }
}

/// The arguments of a call, from the member called `name`.
pub(super) fn input(raw: Option<&RawValue>, name: &str) -> Result<Map<String, Value>, rpc::Error> {
    match raw.map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get())) {
        Ok(Value::Object(input)) => Ok(input),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(rpc::Error::invalid_params(format!("`{name}` must be an object"))),
        Err(error) => Err(rpc::Error::invalid_params(format!("in `{name}`: {error}"))),
    }
}
