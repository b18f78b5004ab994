//! From a config to a running service. This is the only place that names the sources.

mod health;
mod listen;

use std::time::Duration;

use anyhow::Context;

use crate::access::Gate;
use crate::config::Config;
use crate::observe::{Metrics, ProgressLine};
use crate::protocol::{Limits, Service};
use crate::registry::Registry;
use crate::sources::{clock, docs, files};
use crate::transport::{http, stdio};

pub use crate::sources::docs::serve_conversions;
pub use crate::transport::block_on;
pub use health::check_health;
pub use listen::Authentication;

/// Time for a load balancer to see that `/readyz` fails, or to hear that the Pod is going.
const DEFAULT_DRAIN: Duration = Duration::from_secs(5);

/// The service that a config describes. Indexing goes on in the background.
pub fn service(config: &Config) -> anyhow::Result<Service> {
    let mut registry = Registry::default();
    docs::register(&mut registry, config).context("cannot start indexing")?;
    files::register(&mut registry, config);
    registry.add(clock::Clock::default());
    let limits = Limits {
        message_bytes: config.limits.body_bytes,
        batch_size: config.limits.batch_size,
        result_bytes: config.limits.result_bytes,
        resource_bytes: config.limits.resource_bytes,
        call_time: config.limits.call_time,
    };
    Ok(Service {
        registry,
        instructions: config.server.instructions.clone(),
        limits,
        metrics: Metrics::default(),
    })
}

pub fn serve_http(config: &Config, authentication: &Authentication) -> anyhow::Result<()> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(8);
    let options = http::Options {
        listener: listen::bind(&config.server, authentication)?,
        gate: Gate::new(&config.server, authentication.key()),
        workers: config.server.workers.unwrap_or_else(cores),
        drain: config.server.drain.unwrap_or(DEFAULT_DRAIN),
    };
    let service = service(config)?;
    let _progress = show_progress(&service);
    Ok(block_on(http::serve(service, options))?)
}

pub fn serve_stdio(config: &Config) -> anyhow::Result<()> {
    let service = service(config)?;
    let _progress = show_progress(&service);
    Ok(block_on(stdio::serve(&service))?)
}

/// On a terminal, shows how far the first indexes have come.
pub fn show_progress(service: &Service) -> ProgressLine {
    let indexes: Vec<_> = service.registry.indexes().cloned().collect();
    ProgressLine::show(move || {
        let index = indexes.iter().find(|index| index.status().is_none())?;
        let (done, total) = index.progress();
        Some(format!("indexing {}: {done} of {total} files", index.name()))
    })
}
