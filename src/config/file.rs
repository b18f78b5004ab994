//! The config file as typed. Nothing here is flattened or untagged, since that would lose the spans.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::business::{Api, Database, Prompt, Tool};

pub type Text = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub server: Server,
    pub docs: BTreeMap<Text, Collection>,
    pub files: Option<Files>,
    pub databases: BTreeMap<Text, Database>,
    pub apis: BTreeMap<Text, Api>,
    pub tools: BTreeMap<Text, Tool>,
    pub prompts: BTreeMap<Text, Prompt>,
    pub toolsets: BTreeMap<Text, Vec<Text>>,
    pub keys: BTreeMap<Text, Key>,
    pub oauth: Option<OAuth>,
    pub audit: Option<Audit>,
    pub limits: Limits,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [server]")]
pub struct Server {
    pub instructions: Option<String>,
    pub listen: Option<Text>,
    pub workers: Option<Spanned<i64>>,
    pub drain_seconds: Option<Spanned<f64>>,
    pub manual: bool,
    pub allowed_origins: Vec<Text>,
    pub allowed_hosts: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a named collection, such as [docs.handbook]")]
pub struct Collection {
    pub path: Text,
    pub description: Option<String>,
    #[serde(default)]
    pub include: Vec<Text>,
    #[serde(default)]
    pub exclude: Vec<Text>,
    pub encoding: Option<Text>,
    #[serde(default)]
    pub scopes: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [files]")]
pub struct Files {
    pub path: Text,
    #[serde(default)]
    pub include: Vec<Text>,
    #[serde(default)]
    pub exclude: Vec<Text>,
    pub encoding: Option<Text>,
    #[serde(default)]
    pub scopes: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a named key, such as [keys.ci]")]
pub struct Key {
    pub sha256: Text,
    #[serde(default)]
    pub scopes: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [oauth]")]
pub struct OAuth {
    pub issuer: Text,
    pub audience: Text,
    pub resource: Option<Text>,
    pub scopes_claim: Option<String>,
    pub request_scopes: Option<Vec<Text>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [audit]")]
pub struct Audit {
    pub path: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [limits]")]
pub struct Limits {
    pub body_bytes: Option<Spanned<i64>>,
    pub batch_size: Option<Spanned<i64>>,
    pub result_bytes: Option<Spanned<i64>>,
    pub resource_bytes: Option<Spanned<i64>>,
    pub reply_bytes: Option<Spanned<i64>>,
    pub call_seconds: Option<Spanned<f64>>,
    pub document_bytes: Option<Spanned<i64>>,
    pub confirm_seconds: Option<Spanned<f64>>,
    pub streams: Option<Spanned<i64>>,
    pub calls_at_once: Option<Spanned<i64>>,
    pub calls_per_second: Option<Spanned<f64>>,
}
