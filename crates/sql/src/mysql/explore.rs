//! Runs a caller's query in a read-only transaction, and never with the right to use files.

use std::pin::pin;

use super::bind::Bound;
use super::error::Fault;
use super::read::gather;
use super::{Access, MySqlError, Session};
use crate::dialect::Dialect;
use crate::explore::spelling::literal;
use crate::explore::{Explored, Query};
use crate::remote::Work;

const DANGEROUS: [&str; 3] = ["ALL PRIVILEGES", "FILE", "SUPER"];
const UNFIT_ACCOUNT: &str = "`explore` refuses this account, since it can reach the server's files \
    or settings. Make one that only reads: create user toolbooth identified by '…'; grant select, \
    show view on DATABASE.* to toolbooth;";
const MAX_GRANTS: usize = 100_000;

impl Work<Session, Explored> for Query {
    async fn run(&self, session: &mut Session) -> Result<Explored, MySqlError> {
        match session.watch().over(pin!(fetch(session, self))).await {
            Err(error)
                if error.is_conflict() || error.is_lock_timeout() || error.is_interruption() =>
            {
                Err(error)
            }
            Err(MySqlError::Database(Fault::Server { message, .. })) => Ok(Err(message)),
            result => result,
        }
    }
}

async fn fetch(session: &mut Session, query: &Query) -> Result<Explored, MySqlError> {
    session.begin(Access::Read { rows: MAX_GRANTS }).await?;
    // Unlike `information_schema`, this has the rights that come from roles too.
    if session.rows::<String>("show grants").await?.iter().any(|grant| is_dangerous(grant)) {
        let database = session.rows::<Option<String>>("select database()").await?.pop().flatten();
        return Ok(Err(UNFIT_ACCOUNT.replace("DATABASE", &database.unwrap_or_default())));
    }
    // A name that this server has no function for would call a stored one.
    let called = query.names.called.iter().map(|name| literal(name, Dialect::MySql));
    let stored = format!(
        "select routine_name from information_schema.routines where routine_schema = database() \
         and routine_type = 'FUNCTION' and routine_name in ({})",
        called.chain(["''".into()]).collect::<Vec<_>>().join(", ")
    );
    if let Some(name) = session.rows::<String>(&stored).await?.pop() {
        return Ok(Err(format!(
            "`{name}` names a stored function, which a query may not call here"
        )));
    }
    session.rows::<u8>(&format!("set sql_select_limit = {}", query.rows.needed())).await?;
    let bound = Bound::without_values(query.sql.clone());
    Ok(Ok(gather(session, &bound, query.rows.clone(), true).await?.rows))
}

fn is_dangerous(grant: &str) -> bool {
    let rights = grant.strip_prefix("GRANT ").and_then(|it| it.split_once(" ON *.* TO "));
    rights.is_some_and(|(rights, _)| rights.split(", ").any(|right| DANGEROUS.contains(&right)))
}
