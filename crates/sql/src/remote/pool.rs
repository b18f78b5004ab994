//! The connection pool: its limits, its waits for locks, and its retries after a failure.

use std::collections::HashMap;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use toolbooth_registry::{Context, ToolError};
use toolbooth_util::lock;

use super::{CONNECT_TIME, Connection, Failure, Outcome, Timeouts, Work};

const POOL_SIZE: usize = 16;
/// The connections that one caller may hold, so that its slow queries leave some for the others.
const EACH_CALLER: usize = 8;
/// How many calls may wait for a lock inside the database, keeping their place in its lock queue.
const LOCK_WAITERS: u32 = 4;
/// How long any other call waits for a lock before it gives its connection back.
pub const BRIEF_LOCK_WAIT: Duration = Duration::from_millis(25);
/// How long such a call pauses before it retries, unless it becomes one of the lock waiters first.
const LOCK_PAUSE: Duration = Duration::from_millis(500);
/// A wait for a lock ends this long before the deadline, so that the caller learns the cause.
const LOCK_MARGIN: Duration = Duration::from_millis(100);
/// A pooled connection that takes longer than this to answer `begin` is treated as dead.
const FIRST_REPLY_TIME: Duration = Duration::from_secs(1);
/// A server that has not ended a statement this long after the deadline is treated as unresponsive.
const GRACE: Duration = Duration::from_secs(1);

pub struct Pool<C: Connection> {
    pub name: String,
    address: C::Address,
    idle: Mutex<Vec<C>>,
    connections: Semaphore,
    lock_waiters: Semaphore,
    /// How many `lock_waiters` permits one waiter takes. Behind a pooler, which may have only two
    /// connections to the server, one waiter takes them all.
    permits_per_waiter: AtomicU32,
    /// Spaces out the retries of the other blocked calls, so that they share about one connection.
    lock_tries: Semaphore,
    /// A semaphore for each recent caller, which enforces [`EACH_CALLER`].
    shares: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl<C: Connection> Pool<C> {
    pub fn new(name: &str, address: C::Address) -> Self {
        Self {
            name: name.into(),
            address,
            idle: Mutex::default(),
            connections: Semaphore::new(POOL_SIZE),
            lock_waiters: Semaphore::new(LOCK_WAITERS as usize),
            permits_per_waiter: AtomicU32::new(LOCK_WAITERS),
            lock_tries: Semaphore::new(1),
            shares: Mutex::default(),
        }
    }

    /// Runs `work` for a call, and retries it after a lock timeout or a conflict with another
    /// transaction. Only a few calls keep a connection while they wait for a lock, so that however
    /// many are waiting, the tools that do not need that lock still get a connection.
    pub async fn run<T, W: Work<C, T>>(&self, work: &W, cx: &Context) -> Outcome<C, T> {
        let permits = self.permits_per_waiter.load(Relaxed);
        let mut place =
            W::WAITS_AT_ONCE.then(|| self.lock_waiters.try_acquire_many(permits).ok()).flatten();
        let mut turn = pin!(self.lock_waiters.acquire_many(permits));
        let mut pause = Duration::from_millis(1);
        loop {
            let lock_wait = if place.is_some() { Duration::MAX } else { BRIEF_LOCK_WAIT };
            let error = match self.attempt(work, Some(cx), lock_wait).await {
                Err(error) if error.is_lock_timeout() || error.is_conflict() => error,
                result => return result,
            };
            let time = cx.time_left().saturating_sub(2 * LOCK_MARGIN);
            if error.is_lock_timeout() && time < W::SHORTEST_LOCK_WAIT {
                return Err(error);
            } else if error.is_lock_timeout() && place.is_none() {
                let next = async {
                    tokio::select! {
                        permits = &mut turn => permits.ok(),
                        () = self.next_lock_try(W::SHORTEST_LOCK_WAIT) => None,
                    }
                };
                place = cx.within(timeout(time, next)).await?.map_err(|_| error)?;
            } else {
                cx.within(sleep(pause)).await?;
                pause = (pause * 2).min(2 * BRIEF_LOCK_WAIT);
            }
        }
    }

    /// Runs `work` once, while a config is checked.
    pub async fn run_for_config<T>(&self, work: &impl Work<C, T>) -> Outcome<C, T> {
        self.attempt(work, None, 10 * BRIEF_LOCK_WAIT).await
    }

    async fn next_lock_try(&self, shortest_wait: Duration) {
        sleep(LOCK_PAUSE).await;
        let _turn = self.lock_tries.acquire().await;
        sleep(shortest_wait + BRIEF_LOCK_WAIT).await;
    }

    /// Runs `work` on one connection, and on another if a pooled one turns out to be dead.
    async fn attempt<T>(
        &self,
        work: &impl Work<C, T>,
        cx: Option<&Context>,
        lock_wait: Duration,
    ) -> Outcome<C, T> {
        let for_config = || Instant::now() + C::connect_time(&self.address) + GRACE;
        let deadline = cx.map_or_else(for_config, Context::deadline);
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let share = self.share_of(cx.map_or("", |cx| &cx.caller().id));
        let permits = async { (share.acquire().await, self.connections.acquire().await) };
        let _permits = wait(cx, time_left(), pin!(permits)).await?;
        loop {
            let idle = lock(&self.idle).pop();
            let is_new = idle.is_none();
            let mut session = match idle {
                Some(session) => session,
                None => (wait(cx, time_left() + GRACE, Box::pin(self.connect(deadline)).as_mut())
                    .await?)
                    .map_err(Failure::Unreachable)?,
            };
            // Behind a pooler, `begin` waits for a server connection, so a new session may wait.
            let first_reply =
                if is_new { Duration::MAX } else { FIRST_REPLY_TIME.min(time_left() / 3) };
            let lock_wait = lock_wait.min(time_left().saturating_sub(LOCK_MARGIN));
            session.set_timeouts(Timeouts { statement: time_left(), lock: lock_wait, first_reply });
            let ran = wait(cx, time_left() + GRACE, pin!(work.run(&mut session))).await;
            let result = match ran {
                Ok(Ok(value)) => match work.commit(&value) {
                    Some(commands) => {
                        commit(&mut session, commands, time_left()).await.map(|()| value)
                    }
                    None => Ok(value),
                },
                Ok(Err(Failure::Silent)) => {
                    // The other idle connections have most likely been cut off too.
                    lock(&self.idle).clear();
                    abandon(session);
                    continue;
                }
                Ok(result) => result,
                Err(error) => {
                    abandon(session);
                    return Err(error.into());
                }
            };
            match result {
                Err(Failure::Lost(cause)) if is_new => {
                    return Err(Failure::Unreachable(cause));
                }
                Err(Failure::Lost(_)) => {}
                Err(Failure::Uncertain) => return result,
                result => {
                    if timeout(GRACE, session.release()).await == Ok(true) {
                        lock(&self.idle).push(session);
                    }
                    return result;
                }
            }
        }
    }

    fn share_of(&self, caller: &str) -> Arc<Semaphore> {
        let mut shares = lock(&self.shares);
        if let Some(share) = shares.get(caller) {
            return share.clone();
        }
        shares.retain(|_, share| Arc::strong_count(share) > 1);
        shares.entry(caller.into()).or_insert(Semaphore::new(EACH_CALLER).into()).clone()
    }

    async fn connect(&self, deadline: Instant) -> Result<C, String> {
        let session = C::open(&self.address, deadline).await?;
        self.permits_per_waiter.store(if session.is_direct() { 1 } else { LOCK_WAITERS }, Relaxed);
        Ok(session)
    }
}

/// Cancels the session's statement and then drops it. Closing alone would not stop the statement.
fn abandon(session: impl Connection) {
    tokio::spawn(timeout(CONNECT_TIME, session.cancel()));
}

/// Sends the commit, which is never cancelled or retried. With no reply, its outcome is uncertain.
async fn commit<C: Connection>(session: &mut C, commands: &str, time: Duration) -> Outcome<C, ()> {
    match timeout(time + GRACE, session.commit(commands)).await {
        Ok(Err(Failure::Lost(_))) | Err(_) => Err(Failure::Uncertain),
        Ok(result) => result,
    }
}

/// Takes `work` by reference, since each future that owned it would hold another copy.
async fn wait<T>(
    cx: Option<&Context>,
    time: Duration,
    work: Pin<&mut impl Future<Output = T>>,
) -> Result<T, ToolError> {
    let cancelled = futures_util::future::OptionFuture::from(cx.map(Context::cancelled));
    tokio::select! {
        biased;
        Some(()) = cancelled => Err(ToolError::cancelled()),
        result = timeout(time, work) => result.map_err(|_| ToolError::overran()),
    }
}
