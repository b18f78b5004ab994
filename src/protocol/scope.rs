//! One caller's view of the current service. Anything outside the view appears not to exist.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use toolbooth_util::text::{quoted, suggestion};

use super::{Dispatcher, Peer, Refusal, Service, Status};
use crate::access::{Permit, Quota};
use crate::observe::Trace;
use crate::registry::{Caller, Prompt, Registry, Resources, Spec, Tool};
use crate::rpc::{Error, Request, code};

pub struct RequestScope<'a> {
    pub(super) dispatcher: &'a Dispatcher,
    pub(super) peer: &'a Peer<'a>,
    pub(super) service: Arc<Service>,
    pub(super) caller: Arc<Caller>,
    /// Whether the audit trail already has an entry for this request.
    pub(super) is_recorded: Cell<bool>,
}

/// Holds a stream slot of the caller and one of the server, until it is dropped.
pub type StreamPermit = [Option<Permit>; 2];

impl Dispatcher {
    /// Revalidates the peer and its toolset. It runs for each message, so revocation is immediate.
    pub fn authorize<'a>(&'a self, peer: &'a Peer<'a>) -> Result<RequestScope<'a>, Refusal> {
        let service = self.service();
        let Some(caller) = service.auth.revalidate(&peer.identity) else {
            let message = "Unauthorized: the key or token is no longer valid";
            return Err(Refusal(Status::Unauthorized, Error::new(code::INVALID_REQUEST, message)));
        };
        let scope =
            RequestScope { dispatcher: self, peer, service, caller, is_recorded: Cell::default() };
        let Some(name) = peer.toolset else { return Ok(scope) };
        match scope.service.toolsets.get(name) {
            Some(set) if scope.can_see(set) => Ok(scope),
            Some(set) if peer.identity.token_time_left().is_some() => {
                Err(Refusal::forbidden(&set.scopes()))
            }
            _ => {
                let visible = scope.service.toolsets.iter().filter(|(_, set)| scope.can_see(set));
                let help = suggestion(name, visible.map(|(name, _)| name.as_str()));
                let message = format!("Not Found: there is no toolset {}; {help}", quoted(name));
                Err(Refusal(Status::NotFound, Error::new(code::INVALID_REQUEST, message)))
            }
        }
    }

    /// Resolves when the peer is no longer authorized, as after a revocation or a token's expiry.
    pub async fn until_revoked(&self, peer: &Peer<'_>) {
        let mut reloads = self.current.subscribe();
        while self.authorize(peer).is_ok() {
            let life = peer.identity.token_time_left().unwrap_or(Duration::MAX);
            let _ = tokio::time::timeout(life, reloads.changed()).await;
        }
    }
}

impl RequestScope<'_> {
    pub(super) fn registry(&self) -> &Registry {
        self.peer.toolset.map_or(&self.service.registry, |name| &self.service.toolsets[name])
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = Cow<'_, Spec>> {
        self.registry().tools().filter_map(|tool| self.spec_of(tool))
    }

    pub(super) fn spec_of<'t>(&self, tool: &'t dyn Tool) -> Option<Cow<'t, Spec>> {
        tool.spec().admits(&self.caller).then(|| tool.spec_for(&self.caller)).flatten()
    }

    pub(super) fn prompts(&self) -> impl Iterator<Item = &dyn Prompt> {
        self.registry().prompts().filter(|prompt| prompt.spec().admits(&self.caller))
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = &dyn Resources> {
        self.registry().resources().filter(|resources| self.caller.has(&resources.family().scopes))
    }

    pub(super) fn resources_at(&self, uri: &str) -> Option<&dyn Resources> {
        self.resources().find(|resources| resources.family().covers(uri))
    }

    /// Returns whether a toolset is empty or has anything for the caller. Other sets stay hidden.
    fn can_see(&self, toolset: &Registry) -> bool {
        let tools = toolset.tools().map(|tool| self.spec_of(tool).is_some());
        let prompts = toolset.prompts().map(|prompt| prompt.spec().admits(&self.caller));
        let mut visible = tools.chain(prompts).peekable();
        visible.peek().is_none() || visible.any(|is_visible| is_visible)
    }

    /// Counts a request against the caller's rate.
    pub(super) fn check_rate(&self, request: &Request, trace: &Trace) -> Result<(), Refusal> {
        let limited = self.peer.identity.quota.as_ref().zip(self.service.limits.calls_per_second);
        let Some((quota, rate)) = limited else { return Ok(()) };
        let interval = Duration::from_secs_f64(rate.recip());
        quota.rate_limiter.check(interval, rate.ceil() as u32).map_err(|wait| {
            self.record(trace, super::audit::subject_of(request), "RATE_LIMITED");
            let cause = format!("the limit is {rate} a second (limits.calls_per_second)");
            Refusal::too_many(&cause, wait)
        })
    }

    /// Reserves a stream slot. Fails if the caller or the server has reached its share of
    /// `limits.streams`.
    pub fn acquire_stream(&self) -> Result<StreamPermit, Refusal> {
        self.dispatcher.in_flight.prune();
        let most = self.service.limits.streams;
        let cause = "you have a quarter of limits.streams open";
        let own = self.share(|quota| quota.streams.try_acquire(most.div_ceil(4)), cause)?;
        let busy = || Refusal::busy(&format!("{most} streams are open (limits.streams)"));
        Ok([own, Some(self.dispatcher.streams.try_acquire(most).ok_or_else(busy)?)])
    }

    /// Takes a permit from the caller's own quota. Returns `None` if the caller has no quota, or if
    /// the server is not shared between callers.
    pub(super) fn share(
        &self,
        take: impl FnOnce(&Quota) -> Option<Permit>,
        cause: &str,
    ) -> Result<Option<Permit>, Refusal> {
        let quota = self.peer.identity.quota.as_ref().filter(|_| self.service.limits.is_shared);
        let refusal = || Refusal::too_many(cause, Duration::from_secs(1));
        quota.map(|quota| take(quota).ok_or_else(refusal)).transpose()
    }

    /// Returns the resources that cover `uri`. If the caller may not use them, records a denial.
    pub(super) fn resources_for(&self, uri: &str, trace: &Trace) -> Option<&dyn Resources> {
        let open = self.resources_at(uri);
        if open.is_none() && self.registry().resources().any(|closed| closed.family().covers(uri)) {
            self.record(trace, super::audit::resource(uri), "DENIED");
        }
        open
    }

    pub fn metrics(&self) -> String {
        let indexes = self.registry().indexes().filter(|index| self.caller.has(index.scopes()));
        let indexes = indexes.filter_map(|index| Some((index.name(), index.status()?)));
        let tools: Vec<_> = self.tools().collect();
        let is_shown = |name: &str| tools.iter().any(|spec| spec.name == name);
        self.dispatcher.metrics.render(&indexes.collect::<Vec<_>>(), is_shown)
    }
}
