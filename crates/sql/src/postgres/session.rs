//! One connection to PostgreSQL.
//!
//! Behind a pooler, each transaction may run on another server connection, and a migration may come
//! between any two. So everything runs in a transaction, as an unnamed statement, and nothing is
//! kept on the server. Every result column has a built-in type, since the driver would look up any
//! other with a named statement.

use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use tokio::time::timeout;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::error::DbError;
use tokio_postgres::{Client, Config, Error, Row, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use toolbooth_util::text::error_chain;

use super::literal::Parameters;
use super::{Address, PostgresError};
use crate::remote::{Connection, Timeouts};

/// The transaction mode for reads. Each statement takes its snapshot once it has its locks, so it
/// never misses the rows of a table that a migration rewrote while it waited.
pub const READING: &str = "read committed, read only";

pub struct Session {
    pub client: Client,
    pub timeouts: Timeouts,
    /// Whether it is known that no pooler stands between this process and the server.
    pub is_direct: bool,
    /// The kind of server that the URL asks for.
    target: TargetSessionAttrs,
    tls: MakeRustlsConnect,
    /// The connection's task. It is aborted on drop, so that even a hung connection is closed.
    driver: tokio::task::AbortHandle,
}

impl Session {
    pub async fn connect(config: &Config, tls: MakeRustlsConnect) -> Result<Self, Error> {
        let (client, connection) = config.connect(tls.clone()).await?;
        let driver = tokio::spawn(connection).abort_handle();
        let target = config.get_target_session_attrs();
        Ok(Self { client, timeouts: Timeouts::default(), is_direct: false, target, tls, driver })
    }

    /// Sets `is_direct`. A pooler opens its own connections, so it must forward the application
    /// name with `set`, which changes the `source` of that setting.
    async fn detect_pooler(&mut self) -> Result<(), Error> {
        let sql = "select from pg_settings where name = 'application_name' and source = 'client'";
        self.is_direct = !self.client.query_typed(sql, &[]).await?.is_empty();
        Ok(())
    }

    pub async fn execute(&self, commands: &str) -> Result<(), PostgresError> {
        Ok(self.client.batch_execute(commands).await?)
    }

    pub async fn query(&self, sql: &str, bound: Parameters) -> Result<Vec<Row>, PostgresError> {
        Ok(self.client.query_typed_raw(sql, bound).await?.try_collect().await?)
    }

    pub async fn begin(&self, isolation: &str) -> Result<(), PostgresError> {
        self.start(&format!("begin isolation level {isolation}; {}", self.limits())).await
    }

    /// Runs the commands that begin a transaction. The connection counts as lost if its server is
    /// no longer of the kind that the URL asks for, as after a switchover.
    pub async fn start(&self, commands: &str) -> Result<(), PostgresError> {
        let check = match self.target {
            TargetSessionAttrs::Any => "",
            _ => "show transaction_read_only; ",
        };
        let commands = [check, commands].concat();
        let run = async {
            let mut replies = pin!(self.client.simple_query_raw(&commands).await?);
            while let Some(reply) = replies.try_next().await? {
                if let SimpleQueryMessage::Row(row) = reply
                    && let (TargetSessionAttrs::ReadWrite, Some("on"))
                    | (TargetSessionAttrs::ReadOnly, Some("off")) =
                        (self.target, row.try_get(0)?)
                {
                    let cause = "it does not meet target_session_attrs";
                    return Err(PostgresError::Lost(cause.into()));
                }
            }
            Ok(())
        };
        timeout(self.timeouts.first_reply, pin!(run)).await.unwrap_or(Err(PostgresError::Silent))
    }

    /// Returns the commands that apply the timeouts to the open transaction.
    pub fn limits(&self) -> String {
        let Timeouts { statement, lock, .. } = self.timeouts;
        let [statement, lock] = [statement, lock].map(|time| time.as_millis().max(1));
        // The last limit frees the locks if this process is cut off from the server.
        format!(
            "set local statement_timeout = {statement}; set local lock_timeout = {lock}; \
             set local idle_in_transaction_session_timeout = {}",
            statement + 5000
        )
    }

    /// Rolls back the transaction and its settings, and releases advisory locks, which outlast it.
    pub async fn roll_back(&self) -> Result<(), PostgresError> {
        match self.execute("rollback; select pg_advisory_unlock_all()").await {
            // The role may lack the privilege to call `pg_advisory_unlock_all`.
            Err(error) if error.is_rejection() => Ok(()),
            result => result,
        }
    }

    /// Runs one statement in a read-only transaction, in one round trip: `begin`, the statement and
    /// `rollback` are all sent before any answer is awaited.
    pub async fn read_only<T>(
        &self,
        statement: Pin<&mut impl Future<Output = Result<T, PostgresError>>>,
    ) -> Result<T, PostgresError> {
        let outcome = async { Ok(statement.await) };
        let ((), result, ()) =
            tokio::try_join!(biased; self.begin(READING), outcome, self.roll_back())?;
        result
    }
}

impl Connection for Session {
    type Address = Address;
    type Error = Box<DbError>;

    fn connect_time(address: &Address) -> Duration {
        address.connect_time()
    }

    async fn open(address: &Address, deadline: Instant) -> Result<Self, String> {
        let mut session = address.connect(deadline).await?;
        session.detect_pooler().await.map_err(|error| error_chain(&error))?;
        Ok(session)
    }

    fn is_direct(&self) -> bool {
        self.is_direct
    }

    fn set_timeouts(&mut self, timeouts: Timeouts) {
        self.timeouts = timeouts;
    }

    async fn commit(&mut self, commands: &str) -> Result<(), PostgresError> {
        match self.execute(commands).await {
            // If a command before the `commit` itself failed, the transaction is still open.
            Err(error @ PostgresError::Database(_)) => self.roll_back().await.and(Err(error)),
            result => result,
        }
    }

    async fn release(&mut self) -> bool {
        !self.client.is_closed()
    }

    async fn cancel(self) {
        let _ = self.client.cancel_token().cancel_query(self.tls.clone()).await;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}
