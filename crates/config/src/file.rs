//! The config file before validation. No table is flattened or untagged, since that would lose the
//! spans. The comments on fields become the schema's descriptions, which an editor shows.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::declarations::{Api, Database, Prompt, Tool};
use super::{Spanned, Text};

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct File {
    /// Further files of sources, tools, prompts and toolsets, such as "tools/*.toml".
    pub include: Vec<Text>,
    /// How the server listens, and what it tells the model.
    pub server: Server,
    /// Collections of documents to search, by name.
    pub docs: BTreeMap<Text, Collection>,
    /// A server that makes embeddings, so that documents are searched by meaning too.
    pub embeddings: Option<Embeddings>,
    /// A folder of files to find and read.
    pub files: Option<Files>,
    /// Databases for SQL tools, by name.
    pub databases: BTreeMap<Text, Database>,
    /// HTTP APIs for API tools, by name.
    pub apis: BTreeMap<Text, Api>,
    /// Tools, by the name that the model sees.
    pub tools: BTreeMap<Text, Box<Tool>>,
    /// Prompts that a user can pick, by name.
    pub prompts: BTreeMap<Text, Prompt>,
    /// Named subsets of tools and prompts, each served at /mcp/NAME.
    pub toolsets: BTreeMap<Text, Vec<Text>>,
    /// API keys from `toolbooth key new`, by the name of the caller.
    pub keys: BTreeMap<Text, Key>,
    /// Accepts callers who have an OAuth token from this issuer.
    pub oauth: Option<OAuth>,
    /// Records each call in an audit trail.
    pub audit: Option<Audit>,
    /// Lets any replica accept a user's confirmation of a write, and only once.
    pub confirmations: Option<Confirmations>,
    pub limits: Limits,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "a table such as [server]")]
pub struct Server {
    /// Instructions that are given to the model.
    pub instructions: Option<String>,
    /// The address and port to listen on. The default is 127.0.0.1:8080.
    pub listen: Option<Text>,
    /// How many threads serve requests.
    pub workers: Option<Spanned<i64>>,
    /// How many seconds to keep serving after SIGTERM.
    pub drain_seconds: Option<Spanned<f64>>,
    /// Whether to serve toolbooth's own manual too.
    pub manual: bool,
    /// The web origins whose pages may call the server.
    pub allowed_origins: Vec<Text>,
    /// The host names to accept, besides loopback, when the server has no authentication.
    pub allowed_hosts: Vec<Text>,
    /// Serves HTTPS. The files are read again when they change.
    pub tls: Option<ServerTls>,
    /// The addresses or networks of the proxies whose X-Forwarded-For is believed.
    pub trusted_proxies: Vec<Text>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { cert = \"tls.crt\", key = \"tls.key\" }"
)]
pub struct ServerTls {
    /// The PEM file of the certificate and its chain.
    pub cert: Text,
    /// The PEM file of its key, with no passphrase.
    pub key: Text,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a named collection, such as [docs.handbook]")]
pub struct Collection {
    /// The folder that holds the documents.
    pub path: Text,
    /// Tells the model what the collection contains.
    pub description: Option<String>,
    /// The link to a page, such as https://docs.example.com/{page}/. {path} is the file's path, and
    /// {page} is that without its extension and a final index or README.
    pub url: Option<Text>,
    /// Glob patterns of the files to serve. If there are none, all files are included.
    #[serde(default)]
    pub include: Vec<Text>,
    /// Glob patterns of the files and folders to leave out.
    #[serde(default)]
    pub exclude: Vec<Text>,
    /// The encoding of text files that have no BOM, such as shift_jis. The default is UTF-8.
    pub encoding: Option<Text>,
    /// A caller needs all of these scopes to use the collection.
    #[serde(default)]
    pub scopes: Vec<Text>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as [embeddings]")]
pub struct Embeddings {
    /// The base URL of a server that has OpenAI's /embeddings, such as http://localhost:11434/v1.
    /// It receives the text of every document, and the questions.
    pub url: Text,
    /// The name of the model, as the server calls it.
    pub model: Text,
    /// Headers to send with each request. Take secrets from ${VARIABLES}.
    #[serde(default)]
    pub headers: BTreeMap<Text, Text>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as [files]")]
pub struct Files {
    /// The folder to serve.
    pub path: Text,
    /// Glob patterns of the files to serve. If there are none, all files are included.
    #[serde(default)]
    pub include: Vec<Text>,
    /// Glob patterns of the files and folders to leave out.
    #[serde(default)]
    pub exclude: Vec<Text>,
    /// The encoding of text files that have no BOM, such as shift_jis. The default is UTF-8.
    pub encoding: Option<Text>,
    /// A caller needs all of these scopes to use the files.
    #[serde(default)]
    pub scopes: Vec<Text>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a named key, such as [keys.ci]")]
pub struct Key {
    /// The SHA-256 hash of the key, in hex.
    pub sha256: Text,
    /// The scopes that the key grants.
    #[serde(default)]
    pub scopes: Vec<Text>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as [oauth]")]
pub struct OAuth {
    /// The issuer's URL, exactly as it appears in the `iss` claim of its tokens.
    pub issuer: Text,
    /// The value that a token's `aud` claim must contain.
    pub audience: Text,
    /// The URL at which clients call this server, if it differs from `audience`.
    pub resource: Option<Text>,
    /// The claim to read in place of `scope` or `scp`, such as `groups`, or a list of claims.
    pub scopes_claim: Option<Spanned<ClaimNames>>,
    /// The scopes that clients are told to request.
    pub request_scopes: Option<Vec<Text>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a claim's name, or a list of names")]
pub enum ClaimNames {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as [audit]")]
pub struct Audit {
    /// The path of the audit file, or "-" to write to the log.
    pub path: Text,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as [confirmations]")]
pub struct Confirmations {
    /// The name of the database, from [databases], in which replicas record used confirmations.
    pub database: Text,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "a table such as [limits]")]
pub struct Limits {
    /// The maximum size of one request body or message, in bytes.
    pub body_bytes: Option<Spanned<i64>>,
    /// The maximum number of messages in a batch.
    pub batch_size: Option<Spanned<i64>>,
    /// The maximum size of a tool's result as JSON, in bytes.
    pub result_bytes: Option<Spanned<i64>>,
    /// The maximum size of one resource, in bytes.
    pub resource_bytes: Option<Spanned<i64>>,
    /// The maximum size of an API's reply, in bytes.
    pub reply_bytes: Option<Spanned<i64>>,
    /// The maximum duration of one tool call, in seconds.
    pub call_seconds: Option<Spanned<f64>>,
    /// The maximum size of one document, or of one file for `read_file`, in bytes.
    pub document_bytes: Option<Spanned<i64>>,
    /// How many seconds the user has to answer a question.
    pub confirm_seconds: Option<Spanned<f64>>,
    /// The maximum number of open WebSockets, notification streams and questions together.
    pub streams: Option<Spanned<i64>>,
    /// The maximum number of concurrent calls of one tool.
    pub calls_at_once: Option<Spanned<i64>>,
    /// The maximum number of requests per second from one authenticated caller.
    pub calls_per_second: Option<Spanned<f64>>,
}
