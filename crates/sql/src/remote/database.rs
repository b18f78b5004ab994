//! A pool of connections as a [`Database`], for any kind of server.

use std::path::Path;
use std::sync::Arc;

use toolbooth_config::{self as config, Diagnostic, Secret};
use toolbooth_registry::{Answer, Context, Health, HealthCheck, Output, Pending, ToolError};
use toolbooth_toolkit::declared::Rows;

use super::{Connection, Describe, Failure, Ping, Pool, RUNTIME, Script, Work};
use crate::dialect::Dialect;
use crate::explore::{Explored, Query};
use crate::{
    Database, DescribeError, Described, Read, Statement, Writable, Write, WriteShape, outage,
};

/// What one kind of server adds to its implementations of [`Work`].
pub trait Backend: Connection {
    const DIALECT: Dialect;
    /// What a write needs to know in order to commit.
    type Commit: Send + Sync;

    fn address(url: &str, base: &Path) -> Result<Self::Address, String>;

    fn describe_error(error: Failure<Self::Error>, of: &Describe) -> DescribeError;
}

impl<C: Backend> Pool<C> {
    pub fn at(name: &str, Secret(url): &Secret, base: &Path) -> Result<Self, Diagnostic> {
        let address = C::address(url.get_ref(), base);
        Ok(Self::new(name, address.map_err(|message| Diagnostic::at(url, message))?))
    }

    /// Starts `work` for a call. It goes on even if the returned future is dropped.
    fn start<T: Send + Sync + 'static>(
        self: Arc<Self>,
        work: impl Work<C, T> + Send + Sync + 'static,
        cx: &Context,
        if_panicked: fn() -> ToolError,
    ) -> Pending<'static, T> {
        let cx = cx.clone();
        // The future is large, and tokio would copy it several times.
        let task = RUNTIME.spawn(Box::pin(async move {
            self.run(&work, &cx).await.map_err(|error| error.into_tool_error(&self.name))
        }));
        Box::pin(async move { task.await.map_err(|_| if_panicked())? })
    }

    fn columns<'a>(&self, describe: Describe<'a>) -> Described
    where
        Describe<'a>: Work<C, Vec<String>>,
    {
        let described = RUNTIME.block_on(self.run_for_config(&describe));
        described.map_err(|error| C::describe_error(error, &describe))
    }
}

impl<C: Backend> HealthCheck for Pool<C>
where
    Ping: Work<C, ()>,
{
    fn check_health<'a>(self: Arc<Self>, cx: &'a Context) -> Pending<'a, Health> {
        let pinged = self.start(Ping, cx, ToolError::panicked);
        Box::pin(async { pinged.await.map(|()| Health::Reached) })
    }
}

impl<C: Backend> Database for Pool<C>
where
    Ping: Work<C, ()>,
    for<'a> Describe<'a>: Work<C, Vec<String>>,
    Read: Work<C, Option<Rows>>,
    Query: Work<C, Explored>,
    Write: Work<C, (Output, C::Commit)>,
    Script: Work<C, u64>,
{
    fn dialect(&self) -> Dialect {
        C::DIALECT
    }

    fn open(&self, declared: &config::Database) -> Vec<Diagnostic> {
        match RUNTIME.block_on(self.run_for_config(&Ping)) {
            Ok(()) => Vec::new(),
            Err(Failure::Unreachable(cause)) => vec![outage(&declared.name, &cause)],
            Err(_) => vec![outage(&declared.name, "it does not answer")],
        }
    }

    fn describe(&self, statement: &Statement) -> Described {
        self.columns(Describe { statement, shape: None })
    }

    fn read<'a>(self: Arc<Self>, read: Read, cx: &'a Context) -> Pending<'a, Option<Rows>> {
        self.start(read, cx, ToolError::panicked)
    }

    fn explore<'a>(self: Arc<Self>, query: Query, cx: &'a Context) -> Pending<'a, Explored> {
        self.start(query, cx, ToolError::panicked)
    }

    fn writable(self: Arc<Self>) -> Option<Arc<dyn Writable>> {
        Some(self)
    }
}

impl<C: Backend> Writable for Pool<C>
where
    Ping: Work<C, ()>,
    for<'a> Describe<'a>: Work<C, Vec<String>>,
    Read: Work<C, Option<Rows>>,
    Query: Work<C, Explored>,
    Write: Work<C, (Output, C::Commit)>,
    Script: Work<C, u64>,
{
    fn describe_write(&self, statement: &Statement, shape: &WriteShape) -> Described {
        self.columns(Describe { statement, shape: Some(shape) })
    }

    fn write(self: Arc<Self>, write: Write) -> Answer<'static> {
        let cx = write.cx.clone();
        // A write that panicked may have committed.
        let written =
            self.start(write, &cx, || ToolError::uncertain("The tool failed unexpectedly"));
        Box::pin(async { written.await.map(|(output, _)| output) })
    }

    fn execute(self: Arc<Self>, statements: Vec<String>, cx: &Context) -> Pending<'static, u64> {
        self.start(Script { statements, commits: !cx.is_dry_run() }, cx, ToolError::panicked)
    }
}
