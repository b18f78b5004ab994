//! Builds a server from a config, and runs it.

mod check;
mod config_watch;
mod health;
mod index;
mod listen;
mod manual;
#[cfg(feature = "openapi")]
pub(crate) mod openapi;
mod publisher;
mod reload;
pub(crate) mod sources;
mod tls;
mod wiring;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde_json::{Map, Value};
use toolbooth_util::text::counted;
use toolbooth_util::{ReloadCache, lock, random};

use crate::access::{Grants, Identity, ProcessAuth};
use crate::config::{self, Config};
use crate::observe::{ProgressLine, Serving, Trace};
use crate::protocol::{CallError, Dispatcher, Peer};
use crate::registry::{CallOptions, Caller, Output, Registry};
use crate::transport::{http, stdio};
pub(crate) use index::index;
use publisher::ServicePublisher;
use wiring::Wiring;

pub use crate::observe::start_logging;
pub(crate) use crate::transport::block_on;
pub(crate) use check::{Findings, check};
pub(crate) use health::check_health;
pub use sources::serve_conversions;

/// Gives a load balancer time to see that `/readyz` fails, or that the Pod is terminating.
const DEFAULT_DRAIN: Duration = Duration::from_secs(5);

/// A server for what a config declares and what the program adds. Clones share the same server.
#[derive(Clone)]
pub struct Booth {
    dispatcher: Arc<Dispatcher>,
    parts: Arc<Mutex<Parts>>,
    publisher: Arc<ServicePublisher>,
}

/// The inputs from which the current service was built.
struct Parts {
    wiring: Wiring,
    own: Registry,
    process_auth: ProcessAuth,
    cache: ReloadCache,
    serves_http: bool,
}

impl Booth {
    /// Builds a server, and fails if the config is invalid. Indexing continues in the background. A
    /// source that is unavailable is logged, and is tried again at each call.
    pub fn new(config: Config, own: Registry) -> anyhow::Result<Self> {
        config.report.ensure_valid()?;
        let secret = config::secret_variable("TOOLBOOTH_SECRET")?.unwrap_or_else(random::hex::<32>);
        let mut cache = ReloadCache::default();
        let mut wiring = Wiring::new(config, &mut cache)?;
        wiring.open_audit(&mut cache)?;
        let process_auth =
            ProcessAuth { is_locked: wiring.config.has_callers(), ..ProcessAuth::default() };
        let service = wiring.checked_service(&own, &process_auth)?;
        let mut dispatcher = Dispatcher::new(service, secret.as_bytes());
        dispatcher.tracer = sources::tracer();
        let dispatcher = Arc::new(dispatcher);
        let publisher = ServicePublisher::new(dispatcher.clone(), &wiring.config.report).into();
        let parts = Parts { wiring, own, process_auth, cache, serves_http: false };
        Ok(Self { dispatcher, parts: Arc::new(Mutex::new(parts)), publisher })
    }

    /// Changes the program's own tools, prompts and resources, and notifies listening clients.
    pub fn change(&self, edit: impl FnOnce(&mut Registry)) -> anyhow::Result<()> {
        let mut parts = lock(&self.parts);
        let mut own = parts.own.clone();
        edit(&mut own);
        let (service, report) = parts.wiring.service(&own, &parts.process_auth);
        report.ensure_valid()?;
        parts.own = own;
        self.publisher.publish(service, &report);
        Ok(())
    }

    /// Switches to another config. After an error the old one is still served, but without the keys
    /// and scopes that were removed from the file. This blocks while it connects to databases, so
    /// do not call it from a tool.
    pub fn reload(&self, config: Config) -> anyhow::Result<()> {
        self.publisher.revoke(Grants::of(&config.report));
        let result = self.replace_config(config);
        self.dispatcher.metrics.reload_ended(result.is_ok());
        result
    }

    fn replace_config(&self, config: Config) -> anyhow::Result<()> {
        config.report.ensure_valid()?;
        let parts = &mut *lock(&self.parts);
        let mut wiring = Wiring::new(config, &mut parts.cache)?;
        wiring.open_audit(&mut parts.cache)?;
        let process_auth = ProcessAuth {
            is_locked: parts.process_auth.is_locked || wiring.config.has_callers(),
            ..parts.process_auth.clone()
        };
        let service = wiring.checked_service(&parts.own, &process_auth)?;
        let fixed = |config::Server { listen, workers, drain, tls, .. }: &_| {
            (listen.clone(), *workers, *drain, tls.clone())
        };
        if fixed(&wiring.config.server) != fixed(&parts.wiring.config.server) {
            log::warn!("listen, tls, workers and drain_seconds take effect at the next start");
        }
        if parts.serves_http && !process_auth.is_locked {
            listen::warn_of_closed(&service.registry);
        }
        self.publisher.publish(service, &wiring.config.report);
        (parts.wiring, parts.process_auth) = (wiring, process_auth);
        Ok(())
    }

    /// Serves HTTP and WebSocket until the process is told to stop.
    pub fn serve_http(&self) -> anyhow::Result<()> {
        let mut parts = lock(&self.parts);
        parts.process_auth.key = config::secret_variable("TOOLBOOTH_KEY")?;
        parts.process_auth.is_locked |= parts.process_auth.key.is_some();
        let server = &parts.wiring.config.server;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(8);
        let tls = server.tls.clone().map(|files| {
            let mut report = parts.wiring.config.report.clone();
            let first = report.record(tls::read(&files));
            report.ensure_valid()?;
            first.map(|first| tls::follow(files, first)).transpose()
        });
        let options = http::Options {
            tls: tls.transpose()?.flatten(),
            listener: listen::bind(server, parts.process_auth.is_locked)?,
            workers: server.workers.unwrap_or_else(cores),
            drain: server.drain.unwrap_or(DEFAULT_DRAIN),
        };
        let (service, report) = parts.wiring.service(&parts.own, &parts.process_auth);
        if !parts.process_auth.is_locked {
            listen::warn_of_closed(&service.registry);
        }
        self.publisher.publish(service, &report);
        parts.serves_http = true;
        drop(parts);
        self.run(http::serve(self.dispatcher.clone(), options))
    }

    /// Serves the local user on standard input and output, until the input ends.
    pub fn serve_stdio(&self, toolset: Option<&str>) -> anyhow::Result<()> {
        let peer = Peer::new(Identity::of_process(Caller::local()), toolset);
        if let Err(refusal) = self.dispatcher.authorize(&peer) {
            anyhow::bail!(config::Error::new(refusal.1.message));
        }
        self.run(stdio::serve(&self.dispatcher, peer))
    }

    /// Runs a transport to its end, and then waits for the log and the audit trail to be written.
    fn run(&self, transport: impl Future<Output = std::io::Result<()>>) -> anyhow::Result<()> {
        log::info!("{}", self.summary());
        let _serving = Serving::begin();
        let _progress = show_progress(&self.dispatcher);
        let result = block_on(transport);
        self.dispatcher.record_omitted();
        self.finish_traces();
        self.dispatcher.service().audit.iter().for_each(|audit| audit.flush());
        Ok(result?)
    }

    /// Sends the last spans, before the process ends.
    pub(crate) fn finish_traces(&self) {
        self.dispatcher.tracer.iter().for_each(|tracer| tracer.finish());
    }

    /// Answers one JSON-RPC message as the local user, without a transport. It is meant for tests.
    pub fn answer(&self, message: &Value) -> Value {
        let peer = Peer::new(Identity::of_process(Caller::local()), None);
        let (message, trace) = (message.to_string(), Trace::default());
        let reply = block_on(self.dispatcher.dispatch(message.as_bytes(), &peer, &trace));
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }

    /// Describes what is being served, for the log.
    fn summary(&self) -> String {
        let (service, file) =
            (self.dispatcher.service(), lock(&self.parts).wiring.config.file.clone());
        let registry = &service.registry;
        let writes = registry.specs().filter(|spec| spec.writes.is_some()).count();
        let tools = counted(registry.tools().count(), "tool");
        let mut parts = vec![format!("{tools} ({writes} writing)")];
        let counts = [(registry.prompts().count(), "prompt"), (service.toolsets.len(), "toolset")];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        parts.extend(counts.map(|(count, noun)| counted(count, noun)));
        parts.extend(registry.indexes().map(|index| format!("the collection {}", index.name())));
        let origin =
            file.map_or("with no config".into(), |file| format!("from {}", file.display()));
        format!("serving {} {origin}", parts.join(", "))
    }

    /// Calls one tool as the local user.
    pub(crate) async fn call(
        &self,
        tool: &str,
        input: Map<String, Value>,
        options: CallOptions,
    ) -> Result<Output, CallError> {
        // Wait for the tool's data. The user cannot try again later, as it ends with this process.
        if let Some(tool) = self.dispatcher.service().registry.tool(tool) {
            let _progress = show_progress(&self.dispatcher);
            tool.ready().await;
        }
        call_as(&self.dispatcher, Caller::local(), tool, input, options).await
    }
}

async fn call_as(
    dispatcher: &Dispatcher,
    caller: Caller,
    tool: &str,
    input: Map<String, Value>,
    options: CallOptions,
) -> Result<Output, CallError> {
    let peer = Peer::new(Identity::of_process(caller), None);
    let trace = Trace { client: Some("toolbooth call".into()), ..Trace::default() };
    let scope = dispatcher.authorize(&peer).map_err(CallError::Refused)?;
    Ok(scope.call(tool, input, options, &trace).await?.output)
}

/// Shows the progress of the initial indexing and loading, if standard error is a terminal.
fn show_progress(dispatcher: &Dispatcher) -> ProgressLine {
    let registry = &dispatcher.service().registry;
    let indexes: Vec<_> = registry.indexes().map(Arc::downgrade).collect();
    let sources: Vec<_> = registry.sources().map(|it| Arc::downgrade(&it.health)).collect();
    let embedded = indexes.clone();
    let indexing = move || {
        let index = indexes.iter().filter_map(Weak::upgrade).find(|it| it.status().is_none())?;
        let (done, total) = index.progress();
        Some(format!("indexing {}: {done} of {total} files", index.name()))
    };
    let loading = move || sources.iter().find_map(|source| source.upgrade()?.starting());
    let embedding = move || {
        embedded.iter().filter_map(Weak::upgrade).find_map(|index| {
            let (made, total) = index.vectors()?.ok().filter(|(made, total)| made < total)?;
            Some(format!("embedding {}: {made} of {total} passages", index.name()))
        })
    };
    ProgressLine::show(move || indexing().or_else(&loading).or_else(&embedding))
}
