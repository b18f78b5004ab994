//! Who gets a connection, for how long, and what happens when it fails.

use std::convert::Infallible;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Address, Problem, Session};
use crate::kept::Kept;
use crate::lock::lock;
use crate::registry::{Context, ToolError};
use crate::wording::causes;

const POOL_SIZE: usize = 16;
/// So that one caller's slow queries leave connections for the others.
const EACH_CALLER: usize = 8;
const CONNECT_TIME: Duration = Duration::from_secs(3);
/// A server that has not stopped by itself this long after the deadline is not answering at all.
const GRACE: Duration = Duration::from_secs(1);

pub struct Pool {
    address: Address,
    idle: Mutex<Vec<Session>>,
    places: Semaphore,
    /// A semaphore for each caller who has a call under way.
    shares: Mutex<Kept>,
}

/// Something to do with a session. A closure cannot be used, as its future must be `Send`.
pub trait Work<T> {
    /// It commits nothing, so it may be abandoned, or run again.
    fn run(
        &self,
        session: &mut Session,
        time: Duration,
    ) -> impl Future<Output = Result<T, Problem>> + Send;

    /// Whether it has left a transaction open, to be committed.
    fn commits(&self, _: &T) -> bool {
        false
    }
}

impl Pool {
    pub fn new(address: Address) -> Self {
        Self {
            address,
            idle: Mutex::default(),
            places: Semaphore::new(POOL_SIZE),
            shares: Mutex::default(),
        }
    }

    /// Runs `work` for a call, or for the config, and again if a pooled connection turns out to be dead.
    pub async fn run<T>(&self, work: &impl Work<T>, cx: Option<&Context>) -> Result<T, Problem> {
        let deadline = cx.map_or_else(|| Instant::now() + CONNECT_TIME, Context::deadline);
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let new_share = || Ok::<_, Infallible>(Semaphore::new(EACH_CALLER));
        let Ok(share) = lock(&self.shares).or_make(cx.map(|cx| &cx.caller().id), new_share);
        let places = async { (share.acquire().await, self.places.acquire().await) };
        let _places = wait(cx, time_left(), places).await?;
        loop {
            let idle = lock(&self.idle).pop();
            let is_new = idle.is_none();
            let mut session = match idle {
                Some(session) => session,
                None if cx.is_some() => wait(cx, time_left() + GRACE, self.connect()).await??,
                None => self.connect().await?,
            };
            let result = match wait(cx, time_left() + GRACE, work.run(&mut session, time_left()))
                .await
            {
                Ok(Ok(value)) if work.commits(&value) => {
                    commit(&session, time_left()).await.map(|()| value)
                }
                Ok(result) => result,
                Err(problem) => {
                    // Closing the connection would not stop its statement.
                    tokio::spawn(timeout(CONNECT_TIME, session.cancel(self.address.tls.clone())));
                    return Err(problem);
                }
            };
            match result {
                Err(Problem::Lost(cause)) if is_new => return Err(Problem::Unreachable(cause)),
                Err(Problem::Lost(_)) => {}
                Err(Problem::Uncertain) => return result,
                result => {
                    lock(&self.idle).extend(Some(session).filter(|session| !session.is_closed()));
                    return result;
                }
            }
        }
    }

    async fn connect(&self) -> Result<Session, Problem> {
        let time = self.address.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME);
        let cause = match timeout(time, Session::connect(&self.address)).await {
            Ok(Ok(session)) => return Ok(session),
            Ok(Err(error)) => causes(&error),
            Err(_) => format!("no answer within {time:?}"),
        };
        let cure = "; for a server without TLS, add sslmode=disable to the URL";
        Err(Problem::Unreachable(if cause.contains("does not support TLS") {
            cause + cure
        } else {
            cause
        }))
    }
}

/// A commit is never cancelled or sent twice.
async fn commit(session: &Session, time: Duration) -> Result<(), Problem> {
    match timeout(time + GRACE, session.execute("commit")).await {
        Ok(Err(Problem::Lost(_))) | Err(_) => Err(Problem::Uncertain),
        Ok(result) => result,
    }
}

async fn wait<T>(
    cx: Option<&Context>,
    time: Duration,
    work: impl Future<Output = T>,
) -> Result<T, Problem> {
    let cancelled = futures_util::future::OptionFuture::from(cx.map(Context::cancelled));
    tokio::select! {
        biased;
        Some(()) = cancelled => Err(ToolError::cancelled().into()),
        result = timeout(time, work) => result.map_err(|_| ToolError::overran().into()),
    }
}
