//! The MySQL and MariaDB backend, which uses a pool of connections that are opened on demand.

mod address;
mod bind;
mod cascades;
mod catalog;
mod clauses;
mod counters;
mod error;
mod explore;
mod monitor;
mod offsets;
mod read;
mod session;
mod tokens;
mod values;
mod write;

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;

use super::DescribeError;
use super::dialect::Dialect;
use super::remote::{Backend, Describe, Ping, Script, Work};
use address::Address;
pub use catalog::cascade_query;
use error::MySqlError;
use monitor::Monitor;
use session::Access;
pub use session::Session;
pub use tokens::tokens;

impl Backend for Session {
    const DIALECT: Dialect = Dialect::MySql;
    type Commit = bool;

    fn address(url: &str, base: &Path) -> Result<Arc<Monitor>, String> {
        Ok(Monitor::new(Address::parse(url, base)?).into())
    }

    fn describe_error(error: MySqlError, _: &Describe) -> DescribeError {
        error.into_describe_error()
    }
}

impl Work<Session, ()> for Ping {
    async fn run(&self, session: &mut Session) -> Result<(), MySqlError> {
        session.begin(Access::Read { rows: 1 }).await
    }
}

impl Work<Session, Vec<String>> for Describe<'_> {
    async fn run(&self, session: &mut Session) -> Result<Vec<String>, MySqlError> {
        let watch = session.watch();
        match self.shape {
            Some(shape) => watch.over(pin!(write::describe(session, self.statement, shape))).await,
            None => watch.over(pin!(read::describe(session, self.statement))).await,
        }
    }
}

impl Work<Session, u64> for Script {
    async fn run(&self, session: &mut Session) -> Result<u64, MySqlError> {
        session.watch().over(pin!(write::script(session, self))).await
    }

    fn commit<'a>(&self, _: &'a u64) -> Option<&'a str> {
        self.commits.then_some("commit")
    }
}
