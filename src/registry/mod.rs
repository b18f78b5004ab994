//! What a server offers, described without any wire format.

mod context;
mod output;
mod params;
mod resources;

use std::sync::Arc;

pub use futures_util::future::LocalBoxFuture;

pub use context::Context;
pub use output::{Outcome, Output, ToolError, json_len};
pub use params::{Arguments, Kind, Param};
pub use resources::{Contents, Data, Family, Pending, Resource, Resources};

/// The tools and resources of one server, and the indexes behind them.
#[derive(Default)]
pub struct Registry {
    tools: Vec<Box<dyn Tool>>,
    resources: Vec<Box<dyn Resources>>,
    indexes: Vec<Arc<dyn Index>>,
}

impl Registry {
    /// Adds a tool at the end of the list.
    ///
    /// # Panics
    /// If a tool of that name is there already.
    pub fn add(&mut self, tool: impl Tool + 'static) {
        let name = &tool.spec().name;
        assert!(self.tool(name).is_none(), "two tools are named `{name}`");
        self.tools.push(Box::new(tool));
    }

    pub fn add_resources(&mut self, resources: impl Resources + 'static) {
        self.resources.push(Box::new(resources));
    }

    pub fn add_index(&mut self, index: Arc<dyn Index>) {
        self.indexes.push(index);
    }

    pub fn tool(&self, name: &str) -> Option<&dyn Tool> {
        self.tools().find(|tool| tool.spec().name == name)
    }

    pub fn tools(&self) -> impl Iterator<Item = &dyn Tool> + Clone {
        self.tools.iter().map(|tool| &**tool)
    }

    pub fn resources(&self) -> impl Iterator<Item = &dyn Resources> {
        self.resources.iter().map(|resources| &**resources)
    }

    pub fn resources_at(&self, uri: &str) -> Option<&dyn Resources> {
        self.resources().find(|resources| resources.family().covers(uri))
    }

    pub fn indexes(&self) -> impl Iterator<Item = &Arc<dyn Index>> {
        self.indexes.iter()
    }
}

pub trait Tool: Send + Sync {
    fn spec(&self) -> &Spec;

    /// Runs on the worker that received the request; use [`Context::blocking`] for blocking work.
    /// The arguments have been checked against the spec.
    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a>;

    /// Resolves once the tool has finished starting. For callers with no deadline.
    fn ready(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

pub type Answer<'a> = Pending<'a, Output>;

/// What a model is told about a tool.
#[derive(Clone, Debug)]
pub struct Spec {
    pub name: String,
    pub description: String,
    pub params: Vec<Param>,
}

impl Spec {
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), params: Vec::new() }
    }

    pub fn param(mut self, param: Param) -> Self {
        self.params.push(param);
        self
    }
}

/// An index that is built in the background. The server is ready once all of them are.
pub trait Index: Send + Sync {
    fn name(&self) -> &str;

    /// How many files of how many have been read.
    fn progress(&self) -> (usize, usize);

    /// `None` until the first build is complete.
    fn status(&self) -> Option<IndexStatus>;
}

#[derive(Clone, Copy, Debug)]
pub struct IndexStatus {
    pub documents: usize,
    pub skipped: usize,
    pub bytes: usize,
    /// The time since the index was last known to match its files.
    pub age: std::time::Duration,
}
