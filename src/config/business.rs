//! The parts of the file that declare databases, APIs, tools and prompts, as typed.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use toml::Spanned;

use super::Text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a named database, such as [databases.shop]")]
pub struct Database {
    pub tables: Option<BTreeMap<Text, Spanned<Short<Table>>>>,
    pub sqlite: Option<Text>,
    pub init: Option<Text>,
    pub postgres: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub file: Text,
    pub encoding: Option<Text>,
    pub sheet: Option<String>,
    #[serde(default)]
    pub columns: BTreeMap<String, ColumnType>,
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnType {
    #[serde(alias = "string")]
    Text,
    Integer,
    #[serde(alias = "real", alias = "decimal")]
    Number,
    Boolean,
    Date,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum DateOrder {
    #[serde(rename = "dmy")]
    DayFirst,
    #[serde(rename = "mdy")]
    MonthFirst,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a named API, such as [apis.monitoring]")]
pub struct Api {
    pub url: Text,
    #[serde(default)]
    pub headers: BTreeMap<Text, Text>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a named tool, such as [tools.findOrder]")]
pub struct Tool {
    pub description: String,
    #[serde(default)]
    pub params: BTreeMap<Text, Param>,
    pub returns: Option<Returns>,
    pub max_rows: Option<Spanned<usize>>,
    pub not_found: Option<Text>,
    #[serde(default)]
    pub examples: Vec<Spanned<Example>>,
    #[serde(default)]
    pub scopes: Vec<Text>,
    #[serde(default)]
    pub writes: bool,
    pub refuse: Option<Spanned<Vec<Refusal>>>,
    pub confirm: Option<Spanned<Json>>,
    pub done: Option<Text>,
    pub database: Option<Text>,
    pub sql: Option<Text>,
    pub lookup: Option<Text>,
    pub api: Option<Text>,
    pub request: Option<Text>,
    pub query: Option<Spanned<Json>>,
    pub body: Option<Spanned<Json>>,
    pub pick: Option<Text>,
    pub fields: Option<Spanned<Vec<String>>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule, such as { when = \"…\", message = \"…\" }")]
pub struct Refusal {
    pub when: Text,
    pub message: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Returns {
    One,
    Many,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a parameter, such as { type = \"string\", description = \"…\" }"
)]
pub struct Param {
    #[serde(rename = "type", default)]
    pub kind: ParamType,
    pub items: Option<Short<Items>>,
    pub description: String,
    #[serde(default)]
    pub optional: bool,
    pub default: Option<Spanned<Json>>,
    #[serde(rename = "enum")]
    pub choices: Option<Spanned<Vec<Json>>>,
    pub pattern: Option<Text>,
    pub minimum: Option<Spanned<serde_json::Number>>,
    pub maximum: Option<Spanned<serde_json::Number>>,
    #[serde(default)]
    pub secret: bool,
    pub claim: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParamType {
    #[default]
    String,
    Integer,
    Number,
    Boolean,
    Date,
    Array,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Items {
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an example, such as { args = { … }, expect = { … } }")]
pub struct Example {
    #[serde(default)]
    pub args: BTreeMap<String, Json>,
    #[serde(default)]
    pub expect: BTreeMap<String, Json>,
    /// Of the caller whom the example plays.
    #[serde(default)]
    pub claims: BTreeMap<String, Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a named prompt, such as [prompts.triage]")]
pub struct Prompt {
    pub description: String,
    #[serde(default)]
    pub params: BTreeMap<Text, Param>,
    pub template: Text,
    #[serde(default)]
    pub scopes: Vec<Text>,
}

/// Any TOML value, with its dates as text.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "toml::Value")]
pub struct Json(pub Value);

impl From<toml::Value> for Json {
    fn from(value: toml::Value) -> Self {
        Self(match value {
            toml::Value::Datetime(time) => time.to_string().into(),
            toml::Value::Array(items) => items.into_iter().map(|item| Self::from(item).0).collect(),
            toml::Value::Table(table) => {
                table.into_iter().map(|(key, value)| (key, Self::from(value).0)).collect()
            }
            scalar => serde_json::json!(scalar),
        })
    }
}

/// A table, or just its main value as a string. `serde(untagged)` would lose the spans.
#[derive(Clone, Debug)]
pub enum Short<T> {
    Text(String),
    Full(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = Short<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string or a table")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Short<T>, E> {
                Ok(Short::Text(text.to_owned()))
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Short<T>, M::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(Short::Full)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// A table's entries in the order in which they were written.
pub fn in_order<T>(entries: impl IntoIterator<Item = (Text, T)>) -> Vec<(Text, T)> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by_key(|(name, _)| name.span().start);
    entries
}
