//! The tools, prompts and resources that a server offers, independent of any wire format.

mod caller;
mod confirmations;
mod content;
mod context;
mod kind;
mod masking;
mod output;
mod params;
mod question;
mod resources;
mod shape;
mod source;
mod spec;
mod tracer;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

pub use futures_util::future::LocalBoxFuture;

pub use caller::Caller;
#[doc(hidden)]
pub use confirmations::{ConfirmationId, ConfirmationStore};
pub use content::{Content, Message};
pub use context::{Budget, Context};
#[doc(hidden)]
pub use context::{CallOptions, Reporter};
pub use kind::Kind;
pub use masking::MASK;
pub use output::{ErrorKind, Outcome, Output, ToolError, json_len};
pub use params::{Arguments, Param};
#[doc(hidden)]
pub use question::{CONFIRMATION, UserAnswer};
pub use question::{Question, Response};
pub use resources::{
    Census, Contents, Data, Family, MAX_COMPLETIONS, Pending, Resource, Resources, completions,
};
pub use shape::{Field, Shape};
#[doc(hidden)]
pub use source::{Health, HealthCheck, Source, SourceKind};
pub use spec::{Spec, WRITE_SCOPE, Writes};
#[doc(hidden)]
pub use tracer::{Attributes, NewSpan, Span, SpanKind, Tracer};

/// The tools, prompts and resources of one server or toolset, with their indexes and sources.
#[derive(Clone, Default)]
pub struct Registry {
    tools: Vec<Arc<dyn Tool>>,
    tools_by_name: HashMap<Arc<str>, Arc<dyn Tool>>,
    prompts: Vec<Arc<dyn Prompt>>,
    resources: Vec<Arc<dyn Resources>>,
    indexes: Vec<Arc<dyn Index>>,
    sources: Vec<Source>,
    /// The store of used confirmations, if the config has `[confirmations]`.
    #[doc(hidden)]
    pub confirmations: Option<Arc<dyn ConfirmationStore>>,
}

impl Registry {
    /// Adds a tool at the end of the list.
    ///
    /// # Panics
    /// If a tool of that name is there already.
    pub fn add(&mut self, tool: impl Tool + 'static) {
        let name = &tool.spec().name;
        assert!(self.tool(name).is_none(), "two tools are named `{name}`");
        self.push(Arc::new(tool));
    }

    fn push(&mut self, tool: Arc<dyn Tool>) {
        self.tools_by_name.insert(tool.spec().name.as_str().into(), tool.clone());
        self.tools.push(tool);
    }

    pub fn add_prompt(&mut self, prompt: impl Prompt + 'static) {
        self.prompts.push(Arc::new(prompt));
    }

    pub fn add_resources(&mut self, resources: impl Resources + 'static) {
        self.resources.push(Arc::new(resources));
    }

    /// Keeps only the tools and prompts for which `wanted` returns true.
    pub fn retain(&mut self, wanted: impl Fn(&Spec) -> bool) {
        for tool in self.tools.extract_if(.., |tool| !wanted(tool.spec())) {
            self.tools_by_name.remove(&*tool.spec().name);
        }
        self.prompts.retain(|prompt| wanted(prompt.spec()));
    }

    pub fn tool(&self, name: &str) -> Option<&dyn Tool> {
        self.tools_by_name.get(name).map(|tool| &**tool)
    }

    pub fn tools(&self) -> impl Iterator<Item = &dyn Tool> + Clone {
        self.tools.iter().map(|tool| &**tool)
    }

    pub fn prompt(&self, name: &str) -> Option<&dyn Prompt> {
        self.prompts().find(|prompt| prompt.spec().name == name)
    }

    pub fn prompts(&self) -> impl Iterator<Item = &dyn Prompt> + Clone {
        self.prompts.iter().map(|prompt| &**prompt)
    }

    pub fn resources(&self) -> impl Iterator<Item = &dyn Resources> {
        self.resources.iter().map(|resources| &**resources)
    }
}

#[doc(hidden)]
impl Registry {
    pub fn add_index(&mut self, index: Arc<dyn Index>) {
        self.indexes.push(index);
    }

    pub fn add_source(&mut self, source: Source) {
        self.sources.push(source);
    }

    /// Adds another registry's tools, prompts and resources. The error is a name that both use.
    pub fn merge(&mut self, other: &Self) -> Result<(), String> {
        let tool = other.tools().map(Tool::spec).find(|it| self.tool(&it.name).is_some());
        let prompt = other.prompts().map(Prompt::spec).find(|it| self.prompt(&it.name).is_some());
        if let Some(duplicate) = tool.or(prompt) {
            return Err(duplicate.name.clone());
        }
        other.tools.iter().for_each(|tool| self.push(tool.clone()));
        self.prompts.extend_from_slice(&other.prompts);
        self.resources.extend_from_slice(&other.resources);
        Ok(())
    }

    /// Returns a copy with only the named tools and prompts, and the resources those tools read.
    pub fn subset(&self, names: &[&str]) -> Self {
        let (mut subset, names) = (self.clone(), HashSet::<_>::from_iter(names.iter().copied()));
        subset.retain(|spec| names.contains(&*spec.name));
        subset.resources.retain(|resources| names.contains(&*resources.family().reader));
        subset.tools.shrink_to_fit();
        subset.tools_by_name.shrink_to_fit();
        subset
    }

    /// Returns the specs of the tools, followed by those of the prompts.
    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        self.tools().map(Tool::spec).chain(self.prompts().map(Prompt::spec))
    }

    /// Returns every scope that a tool, prompt or resource requires, sorted and deduplicated.
    pub fn scopes(&self) -> Vec<String> {
        let of_specs = self.specs().flat_map(|spec| spec.required_scopes().into_owned());
        let of_resources = self.resources().flat_map(|resources| resources.family().scopes.clone());
        of_specs.chain(of_resources).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn indexes(&self) -> impl Iterator<Item = &Arc<dyn Index>> {
        self.indexes.iter()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter()
    }
}

pub trait Tool: Send + Sync {
    fn spec(&self) -> &Spec;

    /// Returns the spec as shown to a caller who has its scopes, or `None` to hide the tool.
    /// Override this if the description mentions things that only some callers may know about.
    fn spec_for(&self, _: &Caller) -> Option<Cow<'_, Spec>> {
        Some(Cow::Borrowed(self.spec()))
    }

    /// Runs the tool on the worker that received the request; use [`Context::blocking`] to block.
    /// The arguments have been validated against the spec, and a write has been confirmed.
    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a>;

    /// Describes what a write would do. It runs before `call`, and must change nothing.
    fn preview<'a>(&'a self, arguments: &'a Arguments, _: &'a Context) -> Pending<'a, Preview> {
        Box::pin(async { Ok(Preview::Change(self.spec().describe_call(arguments))) })
    }

    /// Resolves once the tool has finished starting. Only callers without a deadline wait for it.
    fn ready(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

pub type Answer<'a> = Pending<'a, Output>;

pub enum Preview {
    /// The text that the user is asked to confirm.
    Change(String),
    /// The final result of the call, when there is nothing to confirm.
    Settled(Output),
}

/// A template for messages with which a user can start a conversation.
pub trait Prompt: Send + Sync {
    fn spec(&self) -> &Spec;

    fn render<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Pending<'a, Vec<Message>>;

    /// Suggests values for an argument that the user has started to type. See [`completions`].
    fn complete<'a>(
        &'a self,
        param: &'a Param,
        typed: &'a str,
        _: &'a Context,
    ) -> Pending<'a, Vec<String>> {
        Box::pin(async { Ok(completions(param.known_values().iter().map(String::as_str), typed)) })
    }
}

/// An index that is built in the background. The server is ready once all of them are.
#[doc(hidden)]
pub trait Index: Send + Sync {
    fn name(&self) -> &str;

    /// Returns the scopes that a caller needs in order to see this index.
    fn scopes(&self) -> &[String];

    /// Returns the number of files read so far, and the total number of files.
    fn progress(&self) -> (usize, usize);

    /// Returns the files that were not indexed, each with the reason and how to fix it.
    fn skipped(&self) -> Vec<(String, String)>;

    /// Returns the index's statistics, or `None` until the first build is complete.
    fn status(&self) -> Option<IndexStatus>;

    /// Returns how many documents have a vector and how many should, or why no more are being made.
    /// It is `None` without `[embeddings]`. The server's readiness does not wait for vectors.
    fn vectors(&self) -> Option<Result<(usize, usize), String>>;
}

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct IndexStatus {
    pub documents: usize,
    pub skipped: usize,
    pub bytes: usize,
    pub is_saved: bool,
    /// The time since the index was last known to match its files.
    pub age: std::time::Duration,
}
