//! From a config to a running service. This is the only place that names the sources.

mod listen;

use anyhow::Context;

use crate::access::Gate;
use crate::config::Config;
use crate::protocol::{Limits, Service};
use crate::registry::Registry;
use crate::sources::{clock, docs};
use crate::transport::{self, http, stdio};

pub use crate::transport::block_on;
pub use listen::Authentication;

/// The service that a config describes. Indexing goes on in the background.
pub fn service(config: &Config) -> anyhow::Result<Service> {
    let mut registry = Registry::default();
    docs::register(&mut registry, config).context("cannot start indexing")?;
    registry.add(clock::Clock::default());
    let limits = Limits {
        message_bytes: config.limits.body_bytes,
        batch_size: config.limits.batch_size,
        result_bytes: config.limits.result_bytes,
        call_time: config.limits.call_time,
    };
    Ok(Service { registry, instructions: config.server.instructions.clone(), limits })
}

pub fn serve_http(config: &Config, authentication: &Authentication) -> anyhow::Result<()> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(8);
    let options = http::Options {
        listener: listen::bind(&config.server, authentication)?,
        gate: Gate::new(&config.server, authentication.key()),
        workers: config.server.workers.unwrap_or_else(cores),
    };
    let service = service(config)?;
    log::info!("listening on http://{}/mcp", options.listener.local_addr()?);
    Ok(transport::block_on(http::serve(service, options))?)
}

pub fn serve_stdio(config: &Config) -> anyhow::Result<()> {
    Ok(transport::block_on(stdio::serve(&service(config)?))?)
}

/// Logs to standard error at `level`, unless `RUST_LOG` says otherwise.
pub fn start_logging(level: &str) {
    let filter = format!("error,toolbooth={level}");
    env_logger::Builder::from_env(env_logger::Env::new().default_filter_or(filter)).init();
}
