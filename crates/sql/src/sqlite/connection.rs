//! The operations on a connection that readers and writers share.

use std::path::Path;

use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, Error, OpenFlags, Params, Result, params_from_iter};
use serde_json::Map;
use toolbooth_registry::Arguments;
use toolbooth_toolkit::declared::Rows;

use super::{math, temporary};
use crate::values::{self, Declared};
use crate::{Read, Statement, cell_type};

/// The size limit of a value. SQLite holds each one whole in memory, even a `group_concat` result.
pub const LARGEST_VALUE: i32 = 32 << 20;

/// Opens and configures a connection. This does not read the file yet.
pub fn open(address: &Path, mode: OpenFlags) -> Result<Connection> {
    let flags = mode | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(address, flags)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, LARGEST_VALUE)?;
    temporary::configure(&connection)?;
    math::register(&connection)?;
    connection.set_prepared_statement_cache_capacity(200);
    Ok(connection)
}

/// Runs `work` with the read lock held, on the current schema.
pub fn in_snapshot<T, E: From<Error>>(
    connection: &Connection,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    // Readers may not begin a transaction, so an open cursor holds the lock instead.
    let mut prepared = connection.prepare_cached("select max(rowid) from sqlite_schema")?;
    let mut cursor = prepared.query([])?;
    cursor.next()?;
    work()
}

/// Prepares a statement, after checking its `strict_sql`. SQLite reads a double-quoted name that
/// matches no column as a string. Old views and triggers rely on that, but in a tool's own SQL it
/// would give wrong rows.
pub fn prepare<'c>(
    connection: &'c Connection,
    statement: &Statement,
) -> Result<CachedStatement<'c>> {
    if let Some(strict) = &statement.strict_sql {
        connection.prepare_cached(strict)?;
    }
    connection.prepare_cached(&statement.sql)
}

/// Runs a read. Returns `None` if its lookup found no row. `computed` is the type to assume for a
/// column that has no declared type.
pub fn read(connection: &Connection, read: &Read, computed: Declared) -> Result<Option<Rows>> {
    let prepare = |statement: &Statement| {
        let prepared = prepare(connection, statement)?;
        if prepared.readonly() { Ok(prepared) } else { Err(Error::InvalidQuery) }
    };
    // While the lookup's cursor is open, the query sees the same state.
    let mut lookup = read.lookup.as_deref().map(prepare).transpose()?;
    let mut cursor = match lookup.as_mut().zip(read.lookup.as_ref()) {
        Some((prepared, lookup)) => Some(prepared.query(bound(lookup, &read.arguments))?),
        None => None,
    };
    if let Some(cursor) = &mut cursor
        && cursor.next()?.is_none()
    {
        return Ok(None);
    }
    let (mut prepared, mut rows) = (prepare(&read.statement)?, read.rows.clone());
    if read.wants_types {
        rows.types =
            prepared.columns().map(|column| cell_type::in_sqlite(column.decl_type())).collect();
    }
    gather(&mut prepared.query(bound(&read.statement, &read.arguments))?, &mut rows, computed)?;
    Ok(Some(rows))
}

pub fn bound(statement: &Statement, arguments: &Arguments) -> impl Params {
    let slots = statement.slots.iter();
    params_from_iter(slots.map(|slot| values::bound(&slot.kind, arguments.get(&slot.name))))
}

/// Collects rows until the statement has no more, or `rows` is full.
pub fn gather(found: &mut rusqlite::Rows, rows: &mut Rows, computed: Declared) -> Result<()> {
    let mut columns = None;
    while let Some(row) = found.next()?
        && add_row(row, columns.get_or_insert_with(|| columns_of(row, computed)), rows)?
    {}
    Ok(())
}

/// Returns the name and type of each column. It needs a row, because the first step prepares the
/// statement again if the schema has changed.
pub fn columns_of(row: &rusqlite::Row, computed: Declared) -> Vec<(String, Declared)> {
    let prepared: &rusqlite::Statement = row.as_ref();
    let columns = prepared.columns();
    columns.map(|it| (it.name().into(), it.decl_type().map_or(computed, Declared::named))).collect()
}

/// Adds a row if it fits. Returns whether `rows` can take more.
pub fn add_row(
    row: &rusqlite::Row,
    columns: &[(String, Declared)],
    rows: &mut Rows,
) -> Result<bool> {
    let (mut cells, longest) = (Map::with_capacity(columns.len()), rows.longest_source());
    for (index, (name, declared)) in columns.iter().enumerate() {
        let value = row.get_ref(index)?;
        // Stop at a value that is too large for the answer, without copying it.
        if matches!(value, ValueRef::Text(bytes) | ValueRef::Blob(bytes) if bytes.len() > longest) {
            rows.cut();
            return Ok(false);
        }
        if cells.insert(name.clone(), values::as_json(value, *declared)).is_some() {
            return Err(Error::InvalidColumnName(name.clone()));
        }
    }
    Ok(rows.push(cells.into()))
}
