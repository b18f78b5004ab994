//! The PostgreSQL backend, which uses a pool of connections that are opened on demand.

mod address;
mod describe;
mod error;
mod explore;
mod literal;
mod read;
mod session;
mod write;

use std::path::Path;
use std::pin::pin;

use tokio_postgres::SimpleQueryMessage;

use super::DescribeError;
use super::dialect::Dialect;
use super::remote::{Backend, Describe, Ping, Script, Work};
use address::Address;
use error::PostgresError;
pub use session::Session;

impl Backend for Session {
    const DIALECT: Dialect = Dialect::Postgres;
    type Commit = Option<String>;

    fn address(url: &str, base: &Path) -> Result<Address, String> {
        Address::parse(url, base)
    }

    fn describe_error(error: PostgresError, of: &Describe) -> DescribeError {
        error.into_describe_error(of.statement, of.shape.is_some())
    }
}

impl Work<Session, ()> for Ping {
    async fn run(&self, session: &mut Session) -> Result<(), PostgresError> {
        session.read_only(pin!(async { Ok(()) })).await
    }
}

impl Work<Session, u64> for Script {
    async fn run(&self, session: &mut Session) -> Result<u64, PostgresError> {
        session.begin("read committed").await?;
        let replies = session.client.simple_query(&self.statements.join(";")).await;
        let changed = replies.map_err(PostgresError::from).map(|replies| match replies.last() {
            Some(SimpleQueryMessage::CommandComplete(rows)) => *rows,
            _ => 0,
        });
        let stays_open = changed.is_ok() && self.commits;
        if stays_open { changed } else { session.roll_back().await.and(changed) }
    }

    fn commit<'a>(&self, _: &'a u64) -> Option<&'a str> {
        self.commits.then_some("commit")
    }
}
