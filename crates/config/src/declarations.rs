//! The file's tables for databases, APIs, tools and prompts, before validation.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::{Spanned, Sql, Text};

/// Each is boxed, since a map has room for eleven values as soon as it holds one.
pub type Params = BTreeMap<Text, Box<Param>>;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a named database, such as [databases.shop]")]
pub struct Database {
    /// The data files to load as tables, by table name.
    pub tables: Option<BTreeMap<Text, Spanned<Short<Table>>>>,
    /// The path of a SQLite file.
    pub sqlite: Option<Text>,
    /// The path of a SQL script that creates the SQLite file if it does not exist.
    pub init: Option<Text>,
    /// A PostgreSQL URL, such as postgres://user:password@host/database.
    pub postgres: Option<Text>,
    /// A MySQL or MariaDB URL, such as mysql://user:password@host/database.
    pub mysql: Option<Text>,
    /// Lets callers write their own read-only queries, with the tools NAME_schema and NAME_query.
    pub explore: Option<Explore>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Explore {
    /// The tables and views that may be read. ["*"] is all of them.
    pub tables: Spanned<Vec<Text>>,
    /// The columns that may not be read, each as table.column.
    #[serde(default)]
    pub hide: Vec<Text>,
    /// What the database holds. It comes first in the description of both tools.
    pub description: Option<String>,
    /// A caller needs all of these scopes.
    #[serde(default)]
    pub scopes: Vec<Text>,
    /// The most rows in a result. The default is 50.
    pub max_rows: Option<Spanned<usize>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// The path of a .csv, .tsv, .json, .jsonl, .xlsx, .xls, .ods or .parquet file. A name with
    /// `*` or `?` joins all matching files into one table.
    pub file: Text,
    /// The encoding of a text file that has no BOM, such as shift_jis. The default is UTF-8.
    pub encoding: Option<Text>,
    /// The sheet to read, if the workbook has several.
    pub sheet: Option<String>,
    /// The number of the header's row, or a list of its rows. 0 means that there is no header.
    pub header_row: Option<Spanned<HeaderRow>>,
    /// The cells of the table, such as A3:D20, or A3:D to its end. Every row in it is kept.
    pub range: Option<Text>,
    /// Column types by column name. The types of other columns are inferred.
    #[serde(default)]
    pub columns: BTreeMap<String, ColumnType>,
    /// The decimal mark, for a file whose numbers are ambiguous.
    pub decimal: Option<DecimalMark>,
    /// The order of day and month, for a file whose dates are ambiguous.
    pub date_order: Option<DateOrder>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a row number such as 3, or a list such as [3, 4]")]
pub enum HeaderRow {
    First(u32),
    All(Vec<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ColumnType {
    #[serde(alias = "string")]
    Text,
    Integer,
    #[serde(alias = "real", alias = "decimal")]
    Number,
    Boolean,
    Date,
    Datetime,
    Duration,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum DateOrder {
    #[serde(rename = "dmy")]
    DayFirst,
    #[serde(rename = "mdy")]
    MonthFirst,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a named API, such as [apis.monitoring]")]
pub struct Api {
    /// The base URL, to which each tool's path is appended.
    pub url: Text,
    /// Headers to send with each request. Take secrets from ${VARIABLES}.
    #[serde(default)]
    pub headers: BTreeMap<Text, Text>,
    /// Gets and renews an access token with OAuth's client credentials.
    pub oauth: Option<ApiOAuth>,
    /// A private CA, and a client certificate.
    pub tls: Option<ApiTls>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ApiOAuth {
    /// The issuer's token endpoint.
    pub token_url: Text,
    pub client_id: Text,
    /// Take it from a ${VARIABLE}.
    pub client_secret: Text,
    /// The scopes to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The audience to ask for, which Auth0 and some others need.
    pub audience: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ApiTls {
    /// A PEM file with the certificates to trust in place of the system's.
    pub ca: Option<Text>,
    /// The PEM files of the client's certificate and of its key.
    pub cert: Option<Text>,
    pub key: Option<Text>,
}

/// Each name is that of a member of the query, or a JSON pointer into the body.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Paging {
    /// What takes the cursor of the next page.
    pub cursor: Option<String>,
    /// A JSON pointer to that cursor in the reply.
    pub next: Option<String>,
    /// What takes the number of a page.
    pub page: Option<String>,
    /// What takes the number of rows to skip.
    pub offset: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a named tool, such as [tools.findOrder]")]
pub struct Tool {
    /// The name that a client shows to people. The default is the tool's name as words.
    pub title: Option<Text>,
    /// Tells the model what the tool does and when to use it.
    pub description: String,
    /// The tool's parameters, by name.
    #[serde(default)]
    pub params: Params,
    /// Whether to return one row or many. With "one", no row is NOT_FOUND and two are an error.
    pub returns: Option<Returns>,
    /// The most rows that a read may return (50 by default) or a write may change (1 by default).
    pub max_rows: Option<Spanned<usize>>,
    /// A template for the message of a NOT_FOUND result.
    pub not_found: Option<Text>,
    /// Example calls, which `toolbooth check` runs as tests.
    #[serde(default)]
    pub examples: Vec<Spanned<Example>>,
    /// A caller needs all of these scopes. A write that lists none needs the scope `write`.
    #[serde(default)]
    pub scopes: Vec<Text>,
    /// Whether the tool changes data. If so, the user is asked to confirm each call by default.
    #[serde(default)]
    pub writes: bool,
    /// Rules that refuse a write. The first rule whose condition is true gives REFUSED.
    pub refuse: Option<Spanned<Vec<Refusal>>>,
    /// A template for the confirmation question before a write, or false to ask no question.
    pub confirm: Option<Spanned<Json>>,
    /// A template for the message of a DONE result.
    pub done: Option<Text>,
    /// The name of the database to use, from [databases].
    pub database: Option<Text>,
    /// One SQL statement, with `:name` for each parameter. A write may have a list of them.
    pub sql: Option<Spanned<Sql>>,
    /// A query that runs before `sql`, or a request before a write to an API. If it finds no row, the outcome is NOT_FOUND.
    pub lookup: Option<Text>,
    /// The name of the API to call, from [apis].
    pub api: Option<Text>,
    /// The HTTP method and path, such as "GET /services/{service}".
    pub request: Option<Text>,
    /// The query string, as a table or a list of parameter names.
    pub query: Option<Spanned<Json>>,
    /// The JSON body of the request, as a table or a list of parameter names.
    pub body: Option<Spanned<Json>>,
    /// The fields of a form, in place of `body`.
    pub form: Option<Spanned<Json>>,
    /// Headers for this tool, with {name} for an argument and ${VARIABLES} for secrets.
    #[serde(default)]
    pub headers: BTreeMap<Text, Text>,
    /// How to ask for the next page, if the reply has no link to it.
    pub paging: Option<Spanned<Paging>>,
    /// The condition under which a successful reply is a failure, such as row.code != 0.
    pub error_when: Option<Text>,
    /// A JSON pointer to the record in the reply to `lookup`.
    pub lookup_pick: Option<Text>,
    /// A JSON pointer to the part of the reply to return.
    pub pick: Option<Text>,
    /// The fields to keep in each row of the reply.
    pub fields: Option<Spanned<Vec<String>>>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a rule, such as { when = \"…\", message = \"…\" }")]
pub struct Refusal {
    /// The condition under which the write is refused, such as row.status != 'PENDING'.
    pub when: Text,
    /// A template for the message that explains the refusal.
    pub message: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Returns {
    One,
    Many,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    deny_unknown_fields,
    expecting = "a parameter, such as { type = \"string\", description = \"…\" }"
)]
pub struct Param {
    /// The type of the value. It is "string" by default.
    #[serde(rename = "type", default)]
    pub kind: ParamType,
    /// The type of an array's items.
    pub items: Option<Short<Items>>,
    /// The members of an object, or of each object in an array. With none, it may have any.
    #[serde(default)]
    pub properties: Params,
    /// What joins an array's items into one text in a request, such as ",".
    pub join: Option<Text>,
    /// Tells the model what value to pass.
    pub description: String,
    /// Whether a caller may leave it out.
    #[serde(default)]
    pub optional: bool,
    /// The value to use if a caller leaves it out.
    pub default: Option<Spanned<Json>>,
    /// The only values that are allowed.
    #[serde(rename = "enum")]
    pub choices: Option<Spanned<Vec<Json>>>,
    /// A regular expression that must match some part of the value.
    pub pattern: Option<Text>,
    /// The least number that is allowed.
    pub minimum: Option<Spanned<serde_json::Number>>,
    /// The greatest number that is allowed.
    pub maximum: Option<Spanned<serde_json::Number>>,
    /// Whether its value is masked in the audit and in messages.
    #[serde(default)]
    pub secret: bool,
    /// The claim of the caller's identity that supplies the value, such as `sub`.
    pub claim: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ParamType {
    #[default]
    String,
    Integer,
    Number,
    Boolean,
    Date,
    Array,
    Object,
    Json,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Items {
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "an example, such as { args = { … }, expect = { … } }")]
pub struct Example {
    /// The arguments of the call.
    #[serde(default)]
    pub args: BTreeMap<String, Json>,
    /// The expected fields of the result. Other fields are not compared.
    #[serde(default)]
    pub expect: BTreeMap<String, Json>,
    /// The claims of the caller that the example runs as.
    #[serde(default)]
    pub claims: BTreeMap<String, Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a named prompt, such as [prompts.triage]")]
pub struct Prompt {
    /// Tells the user what the prompt is for.
    pub description: String,
    #[serde(default)]
    pub params: Params,
    /// The text of the prompt, with {{ name }} for each parameter.
    pub template: Text,
    /// A caller needs all of these scopes to use the prompt.
    #[serde(default)]
    pub scopes: Vec<Text>,
}

/// Any TOML value converted to JSON, with dates as strings.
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

/// A table, or a string as shorthand for its main key. `serde(untagged)` would lose the spans.
#[derive(Clone, Debug)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(untagged, inline, description = ""))]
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

/// Sorts a table's entries into the order in which they appear in the file.
pub fn in_file_order<T>(entries: impl IntoIterator<Item = (Text, T)>) -> Vec<(Text, T)> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by_key(|(name, _)| name.span().start);
    entries
}
