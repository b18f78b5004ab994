//! PostgreSQL, through a pool of connections that are made when they are needed.

mod address;
mod literal;
mod pool;
mod problem;
mod session;

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};

use super::{Database, Read, Statement, Trouble, Writable, Write, outage};
use crate::config::{self, Fault, Secret};
use crate::declared::Rows;
use crate::registry::{Answer, Context, Health, Output, Pending, Probe, ToolError};
use address::Address;
use pool::{Pool, Work};
use problem::Problem;
use session::Session;

/// Connections live on a thread of their own, so that any worker can use them, and so that a call
/// that is abandoned still ends its transaction.
static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime =
        Builder::new_current_thread().enable_all().build().expect("a runtime can be made");
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

pub struct Postgres {
    name: String,
    pool: Pool,
}

struct Ping;

struct Describe<'a> {
    statement: &'a Statement,
    writes: bool,
}

impl Postgres {
    pub fn new(name: &str, Secret(url): &Secret, base: &Path) -> Result<Self, Fault> {
        let address =
            Address::parse(url.get_ref(), base).map_err(|message| Fault::at(url, message))?;
        Ok(Self { name: name.into(), pool: Pool::new(address) })
    }

    /// For work that changes nothing.
    fn run<T: Send + 'static>(
        self: Arc<Self>,
        work: impl Work<T> + Send + Sync + 'static,
        cx: &Context,
    ) -> Pending<'static, T> {
        let cx = cx.clone();
        let task = RUNTIME.spawn(async move {
            self.pool
                .run(&work, Some(&cx))
                .await
                .map_err(|problem| problem.into_tool_error(&self.name))
        });
        Box::pin(async { task.await.map_err(|_| ToolError::panicked())? })
    }

    fn columns(&self, statement: &Statement, writes: bool) -> Result<Vec<String>, Trouble> {
        let described = RUNTIME.block_on(self.pool.run(&Describe { statement, writes }, None));
        described.map_err(|problem| problem.into_trouble(statement, writes))
    }
}

impl Database for Postgres {
    fn open(&self, declared: &config::Database) -> Vec<Fault> {
        match RUNTIME.block_on(self.pool.run(&Ping, None)) {
            Ok(()) => Vec::new(),
            Err(Problem::Unreachable(cause)) => vec![outage(&declared.name, &cause)],
            Err(_) => vec![outage(&declared.name, "it does not answer")],
        }
    }

    fn describe(&self, statement: &Statement) -> Result<Vec<String>, Trouble> {
        self.columns(statement, false)
    }

    fn read<'a>(self: Arc<Self>, read: Read, cx: &'a Context) -> Pending<'a, Option<Rows>> {
        self.run(read, cx)
    }

    fn writable(self: Arc<Self>) -> Option<Arc<dyn Writable>> {
        Some(self)
    }
}

impl Probe for Postgres {
    fn probe<'a>(self: Arc<Self>, cx: &'a Context) -> Pending<'a, Health> {
        Box::pin(async { self.run(Ping, cx).await.map(|()| Health::Reached) })
    }
}

impl Writable for Postgres {
    fn describe_write(&self, statement: &Statement) -> Result<Vec<String>, Trouble> {
        self.columns(statement, true)
    }

    fn write(self: Arc<Self>, write: Write) -> Answer<'static> {
        let task = RUNTIME.spawn(async move {
            let mut pause = Duration::from_millis(1);
            loop {
                match self.pool.run(&write, Some(&write.cx)).await {
                    // The server has undone it, so it starts again from its lookup.
                    Err(problem) if problem.is_conflict() => {}
                    result => return result.map_err(|problem| problem.into_tool_error(&self.name)),
                }
                write.cx.within(tokio::time::sleep(pause)).await?;
                pause = (pause * 2).min(Duration::from_millis(50));
            }
        });
        Box::pin(async {
            task.await.map_err(|_| ToolError::uncertain("The tool failed unexpectedly"))?
        })
    }
}

impl Work<()> for Ping {
    async fn run(&self, session: &mut Session, _: Duration) -> Result<(), Problem> {
        session.execute("").await
    }
}

impl Work<Vec<String>> for Describe<'_> {
    async fn run(&self, session: &mut Session, time: Duration) -> Result<Vec<String>, Problem> {
        session.describe(self.statement, self.writes, time).await
    }
}

impl Work<Option<Rows>> for Read {
    async fn run(&self, session: &mut Session, time: Duration) -> Result<Option<Rows>, Problem> {
        session.read(self.clone(), time).await
    }
}

impl Work<Output> for Write {
    async fn run(&self, session: &mut Session, time: Duration) -> Result<Output, Problem> {
        session.write(self, time).await
    }

    fn commits(&self, output: &Output) -> bool {
        self.keeps(output)
    }
}
