//! What the backends of database servers share: a runtime, a pool of connections, and TLS settings.

mod database;
mod failure;
mod pool;
pub mod tls;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle};

use crate::{Statement, WriteShape};
pub use database::Backend;
pub use failure::{Failure, ServerError, bad_value, locked, raised};
pub use pool::{BRIEF_LOCK_WAIT, Pool};

pub const CONNECT_TIME: Duration = Duration::from_secs(3);
pub const MALFORMED_URL: &str =
    "this URL is malformed; percent-encode special characters in the password";

/// The runtime that drives all connections. It has its own thread, so that any worker can use a
/// connection, and so that an abandoned call still ends its transaction.
static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime =
        Builder::new_current_thread().enable_all().build().expect("a runtime can be made");
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

/// One connection to a server, as the pool sees it.
pub trait Connection: Sized + Send + 'static {
    type Address: Send + Sync;
    type Error: ServerError;

    /// Returns the longest time that [`open`](Self::open) can take.
    fn connect_time(address: &Self::Address) -> Duration;

    /// Connects. The error describes the cause, and names no host.
    fn open(
        address: &Self::Address,
        deadline: Instant,
    ) -> impl Future<Output = Result<Self, String>> + Send;

    /// Whether it is known that no pooler stands between this process and the server.
    fn is_direct(&self) -> bool;

    fn set_timeouts(&mut self, timeouts: Timeouts);

    /// Runs the commands of [`Work::commit`]. If they fail, the transaction is rolled back.
    fn commit(&mut self, commands: &str) -> impl Future<Output = Outcome<Self, ()>> + Send;

    /// Ends a call's use of the connection. Returns whether another call may use it.
    fn release(&mut self) -> impl Future<Output = bool> + Send;

    /// Asks the server, over another connection, to stop what this one is doing.
    fn cancel(self) -> impl Future<Output = ()> + Send;
}

pub type Outcome<C, T> = Result<T, Failure<<C as Connection>::Error>>;

/// An operation on a connection. It is not an async closure, because its future must be `Send`.
pub trait Work<C: Connection, T> {
    /// Whether even the first attempt waits for locks, because each one may use up sequence values.
    const WAITS_AT_ONCE: bool = false;
    /// How long an attempt keeps its connection if it is blocked and is not meant to wait.
    const SHORTEST_LOCK_WAIT: Duration = BRIEF_LOCK_WAIT;

    /// Runs the operation. It must not commit, because it may be abandoned or run again.
    fn run(&self, connection: &mut C) -> impl Future<Output = Outcome<C, T>> + Send;

    /// Returns the commands that commit the transaction, if `run` left one open.
    fn commit<'a>(&self, _: &'a T) -> Option<&'a str> {
        None
    }
}

/// The timeouts of the next transaction.
#[derive(Clone, Copy, Default)]
pub struct Timeouts {
    pub statement: Duration,
    pub lock: Duration,
    /// The time allowed for the reply to `begin`, which shows that the connection is alive.
    pub first_reply: Duration,
}

/// The operation that shows that the server answers.
pub struct Ping;

/// Internally generated statements that run in one transaction.
pub struct Script {
    pub statements: Vec<String>,
    pub commits: bool,
}

/// The operation that finds the names of a statement's result columns, without running it.
pub struct Describe<'a> {
    pub statement: &'a Statement,
    /// The shape of the write, or `None` for a query.
    pub shape: Option<&'a WriteShape>,
}
