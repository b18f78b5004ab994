//! Builds a service from the sources in a config.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use toolbooth_util::ReloadCache;
use toolbooth_util::text::suggestion;

use super::sources;
use crate::access::{Authenticator, Issuer, OAuth, ProcessAuth};
use crate::config::{self, Config, Diagnostic, Report, Severity, Spanned};
use crate::observe::Audit;
use crate::protocol::{Limits, Service};
use crate::registry::{Budget, Registry};

/// The opened sources of a config. Invalid ones are skipped, with diagnostics in `config.report`.
pub struct Wiring {
    pub config: Config,
    pub issuer: Option<Arc<Issuer>>,
    registry: Registry,
    audit: Option<Arc<Audit>>,
}

impl Wiring {
    pub fn new(mut config: Config, cache: &mut ReloadCache) -> anyhow::Result<Self> {
        let mut report = std::mem::take(&mut config.report);
        let registry = sources::register(&config, cache, &mut report)?;
        let oauth = config.oauth.as_ref().map(|oauth| oauth.get_ref());
        let issuer = oauth
            .map(|oauth| cache.get_or_create(oauth, || anyhow::Ok(Issuer::new(oauth.clone()))))
            .transpose()?;
        Ok(Self { config: Config { report, ..config }, issuer, registry, audit: None })
    }

    pub fn open_audit(&mut self, cache: &mut ReloadCache) -> Result<(), config::Error> {
        self.audit = self.config.audit.as_ref().and_then(|audit| match audit {
            config::Audit::Log => Some(Arc::new(Audit::Log)),
            config::Audit::File(path) => {
                let open = || Audit::open(path.get_ref());
                // Reuse a pipe's queue across reloads, so that its lines stay whole and in order.
                let audit = match Audit::is_stream(path.get_ref()) {
                    true => cache.get_or_create(path, open),
                    false => open().map(Arc::new),
                };
                let diagnostic = |error| {
                    Diagnostic::at(path, format!("cannot append to the audit file: {error}"))
                };
                self.config.report.record(audit.map_err(diagnostic))
            }
        });
        self.config.report.ensure_valid()
    }

    /// Builds the service. Fails if the config has errors, and logs its other diagnostics.
    pub fn checked_service(
        &self,
        own: &Registry,
        process_auth: &ProcessAuth,
    ) -> Result<Service, config::Error> {
        let (service, report) = self.service(own, process_auth);
        report.ensure_valid()?;
        report.lines(Severity::Warning).for_each(|line| log::warn!("{line}"));
        Ok(service)
    }

    /// Builds the service with the program's `own` registry added, and returns all diagnostics too.
    pub fn service(&self, own: &Registry, process_auth: &ProcessAuth) -> (Service, Report) {
        let (config, mut registry) = (&self.config, self.registry.clone());
        let mut report = config.report.clone();
        if let Err(name) = registry.merge(own) {
            let tools = config.tools.iter().map(|(name, _)| name);
            let mut declared = tools.chain(config.prompts.iter().map(|(name, _)| name));
            let span = declared.find(|declared| *declared.get_ref() == name).map(Spanned::span);
            let message = format!("the program adds `{name}`, and that name is taken");
            report.add(Diagnostic::at(&Spanned::new(span.unwrap_or_default(), ()), message));
        }
        let mut known = BTreeSet::new();
        if !config.toolsets.is_empty() {
            known.extend(registry.specs().map(|spec| &spec.name).chain(&config.declared).cloned());
        }
        if !config.read_only && !config.keys.is_empty() && report.count(Severity::Error) == 0 {
            unused_scopes(config, &registry.scopes()).for_each(|diagnostic| report.add(diagnostic));
        }
        registry.retain(|spec| !(config.read_only && spec.writes.is_some()));
        let oauth = self.issuer.clone().map(|issuer| OAuth::new(issuer, registry.scopes()));
        let service = Service {
            toolsets: toolsets(config, &registry, &known, &mut report),
            registry,
            instructions: config.server.instructions.clone(),
            limits: limits(config),
            auth: Authenticator::new(config, process_auth, oauth),
            audit: self.audit.clone(),
            trusted_proxies: config.server.trusted_proxies.clone(),
        };
        (service, report)
    }
}

/// Warns of key scopes that nothing needs. Most are typos, which the caller sees as unknown tools.
fn unused_scopes(config: &Config, needed: &[String]) -> impl Iterator<Item = Diagnostic> {
    let granted = config.keys.iter().flat_map(|key| &key.scopes);
    granted.filter(|scope| !needed.contains(scope.get_ref())).map(|scope| {
        Diagnostic::at(scope, format!("nothing needs the scope `{scope}`"))
            .help(suggestion(scope.get_ref(), needed.iter().map(String::as_str)))
            .severity(Severity::Warning)
    })
}

fn toolsets(
    config: &Config,
    registry: &Registry,
    known: &BTreeSet<String>,
    report: &mut Report,
) -> BTreeMap<String, Registry> {
    let sets = config.toolsets.iter().map(|(name, members)| {
        for member in members.iter().filter(|member| !known.contains(member.get_ref())) {
            let help = suggestion(member.get_ref(), known.iter().map(String::as_str));
            let message = format!("there is no tool or prompt `{member}`");
            report.add(Diagnostic::at(member, message).help(help));
        }
        let members: Vec<_> = members.iter().map(|member| member.get_ref().as_str()).collect();
        (name.to_string(), registry.subset(&members))
    });
    sets.collect()
}

fn limits(config: &Config) -> Limits {
    let limits = config.limits;
    Limits {
        message_bytes: limits.body_bytes,
        batch_size: limits.batch_size,
        budget: Budget {
            time: limits.call_time,
            result_bytes: limits.result_bytes,
            resource_bytes: limits.resource_bytes,
        },
        confirm_time: limits.confirm_time,
        streams: limits.streams,
        calls_at_once: limits.calls_at_once,
        calls_per_second: limits.calls_per_second,
        is_shared: config.has_callers(),
    }
}
