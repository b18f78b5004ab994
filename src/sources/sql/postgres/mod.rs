//! PostgreSQL, through a pool of connections that are made when they are needed.

mod address;
mod session;

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_postgres::error::{ErrorPosition, SqlState};

use super::statement::Statement;
use super::{Database, Read, Trouble, outage, repeated_column, unavailable};
use crate::config::{Fault, Secret, Text};
use crate::declared::Rows;
use crate::registry::{Context, Pending, ToolError};
use crate::wording::causes;
use address::Address;
use session::{Failure, Session};

const POOL_SIZE: usize = 8;
const CONNECT_TIME: Duration = Duration::from_secs(3);
/// A server that has not stopped by itself this long after the deadline is not answering at all.
const GRACE: Duration = Duration::from_secs(1);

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
    name: Text,
    address: Address,
    idle: Mutex<Vec<Session>>,
    places: Semaphore,
}

enum Problem {
    Unreachable(String),
    Silent,
    Failed(Failure),
}

impl Postgres {
    pub fn new(name: Text, Secret(url): &Secret, base: &Path) -> Result<Self, Fault> {
        let address =
            Address::parse(url.get_ref(), base).map_err(|message| Fault::at(url, message))?;
        Ok(Self { name, address, idle: Mutex::default(), places: Semaphore::new(POOL_SIZE) })
    }

    /// Runs `work`, which only reads, and runs it again if a pooled connection turns out to be dead.
    async fn with<T>(&self, deadline: Instant, work: impl Work<T>) -> Result<T, Problem> {
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let _place =
            timeout(time_left(), self.places.acquire()).await.map_err(|_| Problem::Silent)?;
        loop {
            let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
            let is_new = idle.is_none();
            let mut session = match idle {
                Some(session) => session,
                None => self.connect().await.map_err(Problem::Unreachable)?,
            };
            let result = timeout(time_left() + GRACE, work.run(&mut session, time_left())).await;
            match result.map_err(|_| Problem::Silent)? {
                Err(Failure::Database(error)) if is_lost(&error) && is_new => {
                    return Err(Problem::Unreachable(causes(&error)));
                }
                Err(Failure::Database(error)) if is_lost(&error) => {}
                result => {
                    if let Some(mut idle) = self.idle.lock().ok().filter(|_| !session.is_closed()) {
                        idle.push(session);
                    }
                    return result.map_err(Problem::Failed);
                }
            }
        }
    }

    async fn connect(&self) -> Result<Session, String> {
        let time = self.address.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME);
        match timeout(time, Session::connect(&self.address)).await {
            Ok(session) => session.map_err(|error| {
                let cure = "; for a server without TLS, add sslmode=disable to the URL";
                let cause = causes(&error);
                if cause.contains("does not support TLS") { cause + cure } else { cause }
            }),
            Err(_) => Err(format!("no answer within {time:?}")),
        }
    }

    fn tool_error(&self, problem: Problem) -> ToolError {
        let error = match problem {
            Problem::Unreachable(cause) => return unavailable(&self.name, cause),
            Problem::Silent => return ToolError::overran(),
            Problem::Failed(Failure::NoQuery) => {
                return ToolError::internal("its statement is not a query");
            }
            Problem::Failed(Failure::RepeatedColumn(name)) => return repeated_column(&name),
            Problem::Failed(Failure::Row(error)) => {
                return ToolError::internal(format!("a row is unreadable: {error}"));
            }
            Problem::Failed(Failure::Database(error)) => error,
        };
        let (code, words) =
            error.as_db_error().map_or(("", ""), |error| (error.code().code(), error.message()));
        // Only these classes of error are about the statement. Others may quote an argument.
        match code.get(..2) {
            _ if error.code() == Some(&SqlState::QUERY_CANCELED) => ToolError::overran(),
            Some("22") => ToolError::invalid(
                "The database cannot work with one of the values. Check the form of each argument.",
            )
            .because(format!("SQLSTATE {code}")),
            Some("42" | "25" | "0A" | "53") => {
                ToolError::internal(format!("{words} (SQLSTATE {code})"))
            }
            _ => ToolError::internal(format!("SQLSTATE {code}")),
        }
    }
}

/// Something to do with a session. A closure cannot be used, as its future must be `Send`.
trait Work<T> {
    fn run(
        &self,
        session: &mut Session,
        time: Duration,
    ) -> impl Future<Output = Result<T, Failure>> + Send;
}

impl Work<Vec<String>> for &Statement {
    async fn run(&self, session: &mut Session, time: Duration) -> Result<Vec<String>, Failure> {
        session.describe(self, time).await
    }
}

impl Work<Option<Rows>> for Read {
    async fn run(&self, session: &mut Session, time: Duration) -> Result<Option<Rows>, Failure> {
        session.read(self.clone(), time).await
    }
}

impl Database for Postgres {
    fn open(&self) -> Vec<Fault> {
        match (RUNTIME.block_on(self.connect()), self.idle.lock()) {
            (Ok(session), Ok(mut idle)) => idle.push(session),
            (Err(cause), _) => return vec![outage(&self.name, &cause)],
            (Ok(_), Err(_)) => {}
        }
        Vec::new()
    }

    fn describe(&self, statement: &Arc<Statement>) -> Result<Vec<String>, Trouble> {
        RUNTIME.block_on(self.with(Instant::now() + CONNECT_TIME, &**statement)).map_err(
            |problem| match problem {
                Problem::Failed(Failure::NoQuery) => Trouble::Writes,
                Problem::Failed(Failure::Database(error)) => match error.as_db_error() {
                    Some(error) if *error.code() == SqlState::READ_ONLY_SQL_TRANSACTION => {
                        Trouble::Writes
                    }
                    Some(error) if *error.code() != SqlState::QUERY_CANCELED => {
                        let hint = error.hint().map(|hint| format!(". {hint}")).unwrap_or_default();
                        Trouble::Rejected(
                            format!("{}{hint}", error.message()),
                            word_at(&statement.sql, error.position()),
                        )
                    }
                    _ => Trouble::Unavailable,
                },
                _ => Trouble::Unavailable,
            },
        )
    }

    fn read<'a>(self: Arc<Self>, read: Read, cx: &'a Context) -> Pending<'a, Option<Rows>> {
        let deadline = cx.deadline();
        let task = RUNTIME.spawn(async move {
            self.with(deadline, read).await.map_err(|problem| self.tool_error(problem))
        });
        Box::pin(async { task.await.map_err(|_| ToolError::panicked())? })
    }
}

/// Whether the connection is gone, as after a restart of the server.
fn is_lost(error: &tokio_postgres::Error) -> bool {
    error.code().is_none_or(|code| code.code().starts_with("08") || code.code().starts_with("57P"))
}

fn word_at(sql: &str, position: Option<&ErrorPosition>) -> Option<String> {
    let ErrorPosition::Original(position) = position? else { return None };
    let rest = sql.chars().skip((*position as usize).saturating_sub(1));
    Some(rest.take_while(|c| c.is_alphanumeric() || "_.".contains(*c)).collect())
        .filter(|word: &String| !word.is_empty())
}
