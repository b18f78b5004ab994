//! From a config to a running service. This is the only place that names the sources.

mod check;
mod health;
mod listen;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Context;

use crate::access::Gate;
use crate::config::{self, Config, Fault, Report};
use crate::observe::ProgressLine;
use crate::protocol::{Limits, Service};
use crate::registry::Registry;
use crate::sources::{api, clock, docs, files, prompts, sql};
use crate::transport::{http, stdio};
use crate::wording::suggestion;

pub use crate::sources::docs::serve_conversions;
pub use crate::transport::block_on;
pub use check::{Findings, check};
pub use health::check_health;
pub use listen::Authentication;

/// Time for a load balancer to see that `/readyz` fails, or to hear that the Pod is going.
const DEFAULT_DRAIN: Duration = Duration::from_secs(5);

/// The service that a config describes. Indexing goes on in the background, and a source that is
/// out of order is logged and tried again at each call.
pub fn service(config: &Config) -> anyhow::Result<Service> {
    config.report.enforce()?;
    let (service, report) = assemble(config)?;
    report.enforce()?;
    report.lines().for_each(|line| log::warn!("{line}"));
    Ok(service)
}

/// As much of the service as is not faulty, and the faults.
fn assemble(config: &Config) -> anyhow::Result<(Service, Report)> {
    let (mut registry, mut report) = (Registry::default(), config.report.clone());
    docs::register(&mut registry, config).context("cannot start indexing")?;
    files::register(&mut registry, config);
    registry.add(clock::Clock::default());
    sql::register(&mut registry, config, &mut report);
    api::register(&mut registry, config, &mut report);
    prompts::register(&mut registry, config, &mut report);
    let limits = Limits {
        message_bytes: config.limits.body_bytes,
        batch_size: config.limits.batch_size,
        result_bytes: config.limits.result_bytes,
        resource_bytes: config.limits.resource_bytes,
        call_time: config.limits.call_time,
    };
    let (instructions, metrics) = (config.server.instructions.clone(), Default::default());
    let mut service =
        Service { registry, instructions, limits, metrics, toolsets: Default::default() };
    add_toolsets(&mut service, config, &mut report);
    Ok((service, report))
}

fn add_toolsets(service: &mut Service, config: &Config, report: &mut Report) {
    let mut known: BTreeSet<String> =
        service.registry.tools().map(|tool| tool.spec().name.clone()).collect();
    known.extend(config.declared.iter().cloned());
    for (name, members) in &config.toolsets {
        for member in members.iter().filter(|member| !known.contains(member.get_ref())) {
            let help = suggestion(member.get_ref(), known.iter().map(String::as_str));
            report.add(
                Fault::at(member, format!("there is no tool or prompt `{member}`")).help(help),
            );
        }
        let members: Vec<_> = members.iter().map(|member| member.get_ref().as_str()).collect();
        service.add_toolset(name.to_string(), &members);
    }
}

pub fn serve_http(config: &Config, authentication: &Authentication) -> anyhow::Result<()> {
    config.report.enforce()?;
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

pub fn serve_stdio(config: &Config, toolset: Option<&str>) -> anyhow::Result<()> {
    let service = service(config)?;
    let _progress = show_progress(&service);
    Ok(block_on(stdio::serve(service.toolset(toolset).map_err(config::Error::new)?))?)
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
