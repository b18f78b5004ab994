//! Watches and stops statements from a second connection.
//!
//! MySQL goes on with a statement whose client has left, has no time limit for a write, and cannot
//! wait less than a second for a lock.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use toolbooth_registry::ToolError;

use super::error::Fault;
use super::{Address, MySqlError};
use crate::remote::{BRIEF_LOCK_WAIT, Timeouts};

/// The time that the second connection has to answer, before it is replaced.
const REPLY_TIME: Duration = Duration::from_millis(500);

pub struct Monitor {
    pub address: Address,
    /// The second connection, which is opened when it is first needed.
    spare: Mutex<Option<Conn>>,
}

/// A connection's thread on the server.
pub struct Thread {
    monitor: Arc<Monitor>,
    id: u64,
    /// The client's address and port. After a restart or a failover, the id alone may be another's.
    host: String,
    /// Whether a `kill` may still arrive, so that the connection must not be used again.
    is_spoiled: AtomicBool,
}

/// The limits of one operation on a thread.
pub struct Watch {
    pub thread: Arc<Thread>,
    pub timeouts: Timeouts,
}

impl Watch {
    /// Runs `work`, and stops it at the deadline or once it has waited too long for a table's lock.
    pub async fn over<T>(
        self,
        mut work: Pin<&mut impl Future<Output = Result<T, MySqlError>>>,
    ) -> Result<T, MySqlError> {
        let deadline = Instant::now() + self.timeouts.statement;
        let cause = tokio::select! {
            biased;
            () = sleep_until(deadline) => ToolError::overran().into(),
            result = &mut work => return result,
            () = self.blocked() => MySqlError::Database(Fault::Blocked),
        };
        self.thread.stop().await;
        // The result is void even if it is no error: an interrupted `sleep()` just returns.
        match work.await {
            Err(error @ (MySqlError::Silent | MySqlError::Lost(_))) => Err(error),
            _ => Err(cause),
        }
    }

    async fn blocked(&self) {
        let mut pause = self.timeouts.lock.max(BRIEF_LOCK_WAIT);
        loop {
            sleep(pause).await;
            let state = self.thread.visit(false).await.unwrap_or_default();
            if state.starts_with("Waiting for") && state.ends_with("lock") {
                return;
            }
            pause *= 2;
        }
    }
}

impl Monitor {
    pub fn new(address: Address) -> Self {
        Self { address, spare: Mutex::default() }
    }
}

impl Thread {
    pub async fn of(conn: &mut Conn, monitor: Arc<Monitor>) -> mysql_async::Result<Self> {
        let sql = "select connection_id(), \
                   (select host from information_schema.processlist where id = connection_id())";
        let (id, host): (u64, Option<String>) = conn.query_first(sql).await?.unwrap_or_default();
        Ok(Self { monitor, id, host: host.unwrap_or_default(), is_spoiled: false.into() })
    }

    pub fn is_spoiled(&self) -> bool {
        self.is_spoiled.load(Relaxed)
    }

    /// Ends the thread's current statement, if it has one.
    pub async fn stop(self: &Arc<Self>) {
        let was_spoiled = self.is_spoiled.swap(true, Relaxed);
        if self.visit(true).await.is_some() {
            self.is_spoiled.store(was_spoiled, Relaxed);
        }
    }

    /// Returns the thread's state, if it is found. The visit is a task of its own, so that a caller
    /// who loses interest does not leave the second connection in the middle of a reply.
    async fn visit(self: &Arc<Self>, stops: bool) -> Option<String> {
        let thread = self.clone();
        let visit = async move {
            let Monitor { address, spare } = &*thread.monitor;
            let mut spare = spare.lock().await;
            if let Some(mut conn) = spare.take()
                && let Ok(Ok(state)) = timeout(REPLY_TIME, thread.look(&mut conn, stops)).await
            {
                *spare = Some(conn);
                return state;
            }
            let mut conn = address.connect().await.ok()?;
            let state = thread.look(&mut conn, stops).await.ok()?;
            *spare = Some(conn);
            state
        };
        let time = self.monitor.address.connect_time + 2 * REPLY_TIME;
        tokio::spawn(timeout(time, visit)).await.ok()?.ok()?
    }

    async fn look(&self, conn: &mut Conn, stops: bool) -> mysql_async::Result<Option<String>> {
        let sql = format!(
            "select host, coalesce(state, '') from information_schema.processlist where id = {}",
            self.id
        );
        let found: Option<(String, String)> = conn.query_first(sql).await?;
        let state = found.filter(|(host, _)| *host == self.host).map(|(_, state)| state);
        if stops && state.is_some() {
            conn.query_drop(format!("kill query {}", self.id)).await?;
        }
        Ok(state)
    }
}
