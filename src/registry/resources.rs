//! Things that a client can list, and read by URI.

use super::{Context, LocalBoxFuture, ToolError};

pub type Pending<'a, T> = LocalBoxFuture<'a, Result<T, ToolError>>;

/// A family of resources whose URIs all begin alike.
pub trait Resources: Send + Sync {
    fn family(&self) -> &Family;

    /// At most `limit`, in a fixed order, from the one that follows the URI `after`.
    fn list<'a>(
        &'a self,
        after: Option<&'a str>,
        limit: usize,
        cx: &'a Context,
    ) -> Pending<'a, Vec<Resource>>;

    /// `None` if there is no such resource.
    fn read<'a>(&'a self, uri: &'a str, cx: &'a Context) -> Pending<'a, Option<Contents>>;
}

#[derive(Clone, Debug)]
pub struct Family {
    pub name: String,
    pub description: String,
    /// An RFC 6570 template, such as `docs://handbook/{+path}`.
    pub template: String,
    /// The tool that reads the same things. A toolset without it has none of this family.
    pub reader: String,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub uri: String,
    pub name: String,
    pub title: Option<String>,
    pub mime_type: &'static str,
    pub bytes: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Contents {
    pub mime_type: &'static str,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    Text(String),
    Binary(Vec<u8>),
}

impl Family {
    /// Whether a URI begins with the fixed part of the template.
    pub fn covers(&self, uri: &str) -> bool {
        let fixed = self.template.split('{').next().unwrap_or_default();
        crate::uri::decode(uri).starts_with(&*crate::uri::decode(fixed))
    }
}
