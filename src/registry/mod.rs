//! What a server offers, described without any wire format.

mod context;
mod kind;
mod output;
mod params;
mod resources;

use std::sync::Arc;

pub use futures_util::future::LocalBoxFuture;

pub use context::Context;
pub use kind::Kind;
pub use output::{Outcome, Output, ToolError, json_len};
pub use params::{Arguments, Param};
pub use resources::{Contents, Data, Family, Pending, Resource, Resources};

/// What one server or toolset offers, and the indexes behind it.
#[derive(Default)]
pub struct Registry {
    tools: Vec<Arc<dyn Tool>>,
    prompts: Vec<Arc<dyn Prompt>>,
    resources: Vec<Arc<dyn Resources>>,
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
        self.tools.push(Arc::new(tool));
    }

    pub fn add_prompt(&mut self, prompt: impl Prompt + 'static) {
        self.prompts.push(Arc::new(prompt));
    }

    pub fn add_resources(&mut self, resources: impl Resources + 'static) {
        self.resources.push(Arc::new(resources));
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

    pub fn prompts(&self) -> impl Iterator<Item = &dyn Prompt> + Clone {
        self.prompts.iter().map(|prompt| &**prompt)
    }

    /// The tools and prompts of these names, and the resources that those tools could read anyway.
    pub fn subset(&self, names: &[&str]) -> Self {
        let has = |name: &String| names.contains(&name.as_str());
        Self {
            tools: self.tools.iter().filter(|tool| has(&tool.spec().name)).cloned().collect(),
            prompts: self
                .prompts
                .iter()
                .filter(|prompt| has(&prompt.spec().name))
                .cloned()
                .collect(),
            resources: self
                .resources
                .iter()
                .filter(|resources| has(&resources.family().reader))
                .cloned()
                .collect(),
            indexes: self.indexes.clone(),
        }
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

/// A message for a user to start a conversation with.
pub trait Prompt: Send + Sync {
    fn spec(&self) -> &Spec;

    fn render(&self, arguments: &Arguments) -> Result<String, ToolError>;
}

/// What a client is told about a tool or a prompt.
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

    /// The files that are not in it, each with the cause and cure.
    fn skipped(&self) -> Vec<(String, String)>;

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
