//! Databases and APIs, as checked.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{ColumnType, DateOrder, DecimalMark, Spanned, Text};

#[derive(Clone, Debug)]
pub struct Database {
    pub name: Text,
    pub store: Store,
}

#[derive(Clone, Debug)]
pub enum Store {
    Tables(Vec<Table>),
    Sqlite { file: PathBuf, init: Option<Spanned<PathBuf>> },
    Postgres { url: Secret, base: PathBuf },
}

/// A data file, read as a table.
#[derive(Clone, Debug)]
pub struct Table {
    pub name: Text,
    pub file: PathBuf,
    pub format: DataFormat,
    pub encoding: &'static encoding_rs::Encoding,
    pub sheet: Option<String>,
    pub columns: BTreeMap<String, ColumnType>,
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataFormat {
    Delimited,
    Json,
    JsonLines,
    Xlsx,
}

#[derive(Clone, Debug)]
pub struct Api {
    pub name: Text,
    pub url: Secret,
    pub headers: Vec<(Text, Secret)>,
}

/// Text with its variables filled in, which may hold a password and so is never printed.
#[derive(Clone)]
pub struct Secret(pub Text);

impl std::fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Secret(…)")
    }
}
