//! Who may call and where that is recorded, as checked.

use std::path::PathBuf;

use super::{Spanned, Text};

#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    pub sha256: [u8; 32],
    pub scopes: Vec<Text>,
}

#[derive(Clone, Debug)]
pub struct OAuth {
    pub issuer: String,
    pub audience: String,
    /// The URL at which clients reach this server.
    pub resource: String,
    pub scopes_claim: Option<String>,
    pub request_scopes: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub enum Audit {
    Log,
    File(Spanned<PathBuf>),
}
