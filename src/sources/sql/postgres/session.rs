//! One connection to PostgreSQL, on which everything runs in a read-only transaction.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use serde_json::Value;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Error};

use super::address::Address;
use crate::declared::Rows;
use crate::exact;
use crate::registry::{Arguments, Kind};
use crate::sources::sql::statement::{Slot, Statement};
use crate::sources::sql::{Read, repeated};

pub struct Session {
    client: Client,
    prepared: HashMap<(String, usize), Prepared>,
    /// Ended with the session, so that a connection that hangs is closed all the same.
    driver: tokio::task::AbortHandle,
}

#[derive(Clone)]
struct Prepared {
    statement: tokio_postgres::Statement,
    columns: Vec<String>,
}

pub enum Failure {
    Database(Error),
    /// It is valid SQL, but cannot stand where a query can.
    NoQuery,
    RepeatedColumn(String),
    Row(serde_json::Error),
}

/// An argument in PostgreSQL's text form, so that the server reads it as it would a literal.
#[derive(Debug)]
struct Literal(Option<String>);

impl Session {
    pub async fn connect(address: &Address) -> Result<Self, Error> {
        let (client, connection) = address.config.connect(address.tls.clone()).await?;
        Ok(Self {
            client,
            prepared: HashMap::new(),
            driver: tokio::spawn(connection).abort_handle(),
        })
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Starts the statement for no rows, which is when rights and row locks are checked.
    pub async fn describe(
        &mut self,
        statement: &Statement,
        time: Duration,
    ) -> Result<Vec<String>, Failure> {
        let prepared = self.prepare(statement, 0).await?;
        let nothing = literals(statement, &Arguments::default());
        self.read_only(time, async {
            Ok(self.client.execute_raw(&prepared.statement, nothing).await?)
        })
        .await?;
        Ok(prepared.columns)
    }

    pub async fn read(&mut self, mut read: Read, time: Duration) -> Result<Option<Rows>, Failure> {
        let lookup = match &read.lookup {
            Some(lookup) => {
                Some((self.prepare(lookup, 1).await?, literals(lookup, &read.arguments)))
            }
            None => None,
        };
        let query = self.prepare(&read.statement, read.rows.needed()).await?;
        if let Some(name) = repeated(&query.columns) {
            return Err(Failure::RepeatedColumn(name.clone()));
        }
        self.read_only(time, async {
            if let Some((lookup, arguments)) = lookup
                && self.client.execute_raw(&lookup.statement, arguments).await? == 0
            {
                return Ok(None);
            }
            let arguments = literals(&read.statement, &read.arguments);
            let mut found = pin!(self.client.query_raw(&query.statement, arguments).await?);
            while let Some(row) = found.try_next().await? {
                if !read.rows.push(exact::parse(row.try_get(0)?).map_err(Failure::Row)?) {
                    break;
                }
            }
            Ok(Some(read.rows))
        })
        .await
    }

    /// Always rolls back, which also undoes any setting that a statement changed.
    async fn read_only<T>(
        &self,
        time: Duration,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let timeout = time.as_millis().max(1);
        let begin = format!(
            "begin isolation level repeatable read, read only; set local statement_timeout = {timeout}"
        );
        let result = match self.client.batch_execute(&begin).await {
            Ok(()) => work.await,
            Err(error) => Err(error.into()),
        };
        let ended = self.client.batch_execute("rollback").await;
        result.and_then(|value| Ok(ended.map(|()| value)?))
    }

    /// The server writes each row as JSON, so every type comes exactly as it would print it. The
    /// limit stops the query, and only a query can stand in that place.
    async fn prepare(&mut self, statement: &Statement, limit: usize) -> Result<Prepared, Failure> {
        let key = (format!("{:?}{}", statement.slots, statement.sql), limit);
        if let Some(prepared) = self.prepared.get(&key) {
            return Ok(prepared.clone());
        }
        let types = |infers_text| {
            statement.slots.iter().map(|slot| slot_type(slot, infers_text)).collect::<Vec<_>>()
        };
        let bare = match self.client.prepare_typed(&statement.sql, &types(true)).await {
            Err(error) if error.code().is_some_and(needs_types) => {
                self.client.prepare_typed(&statement.sql, &types(false)).await?
            }
            bare => bare?,
        };
        let wrapped = format!(
            "select to_json(tool_row.*)::text from ({}) as tool_row limit {limit}",
            statement.sql
        );
        let wrapped = self.client.prepare_typed(&wrapped, bare.params()).await.map_err(
            |error| match error.code() {
                Some(&SqlState::SYNTAX_ERROR | &SqlState::FEATURE_NOT_SUPPORTED) => {
                    Failure::NoQuery
                }
                _ => error.into(),
            },
        )?;
        let columns = bare.columns().iter().map(|column| column.name().to_owned()).collect();
        Ok(self.prepared.entry(key).or_insert(Prepared { statement: wrapped, columns }).clone())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Database(error)
    }
}

/// A string takes the type of what it meets, as a quoted literal does: a UUID, an enum, a time.
fn slot_type(slot: &Slot, infers_text: bool) -> Type {
    let (single, array) = match slot.kind.item() {
        Kind::Integer => (Type::INT8, Type::INT8_ARRAY),
        Kind::Number => (Type::NUMERIC, Type::NUMERIC_ARRAY),
        Kind::Boolean => (Type::BOOL, Type::BOOL_ARRAY),
        Kind::Date => (Type::DATE, Type::DATE_ARRAY),
        _ if infers_text && !slot.is_null_test => return Type::UNKNOWN,
        _ => (Type::TEXT, Type::TEXT_ARRAY),
    };
    if matches!(slot.kind, Kind::Array(_)) { array } else { single }
}

fn needs_types(code: &SqlState) -> bool {
    use SqlState as State;
    [
        State::INDETERMINATE_DATATYPE,
        State::AMBIGUOUS_PARAMETER,
        State::AMBIGUOUS_FUNCTION,
        State::DATATYPE_MISMATCH,
    ]
    .contains(code)
}

fn literals(statement: &Statement, arguments: &Arguments) -> Vec<Literal> {
    statement.slots.iter().map(|slot| Literal(arguments.get(&slot.name).map(literal))).collect()
}

fn literal(value: &Value) -> String {
    let item =
        |item: &Value| format!("\"{}\"", literal(item).replace('\\', "\\\\").replace('"', "\\\""));
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            format!("{{{}}}", items.iter().map(item).collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}

impl ToSql for Literal {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        let Some(text) = &self.0 else { return Ok(IsNull::Yes) };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
