//! Authenticates HTTP callers, and limits how much each of them may request.

mod authority;
mod issuer;
mod oauth;
mod quota;
mod signature;
mod token_kind;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Map, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use toolbooth_util::text::quoted;

use crate::config::{self, Config};
use crate::registry::Caller;
use authority::Authority;

pub use issuer::Issuer;
pub use oauth::OAuth;
pub use quota::{ConcurrencyLimit, Permit, Quota, Quotas, RateLimiter};

/// Checks the credentials of requests. The default value rejects everyone.
#[derive(Clone, Default)]
pub struct Authenticator {
    keys: Vec<(KeyDigest, Arc<Caller>)>,
    pub oauth: Option<OAuth>,
    /// The caller for requests without credentials, if the server allows those.
    anonymous: Option<Arc<Caller>>,
    quotas: Arc<Quotas>,
    allowed_origins: Vec<String>,
    allowed_hosts: Vec<String>,
}

/// The authentication state that belongs to the process, and so survives a reload.
#[derive(Clone, Default)]
pub struct ProcessAuth {
    pub key: Option<String>,
    /// Whether credentials are required. It stays set, so removing the last key opens nothing.
    pub is_locked: bool,
    pub quotas: Arc<Quotas>,
}

/// The keys and OAuth settings in a config's text, even if the rest of the config is invalid.
pub struct Grants {
    keys: Vec<config::Key>,
    oauth: Option<config::OAuth>,
}

type KeyDigest = [u8; 32];

/// The headers that decide whether a request is accepted.
#[derive(Clone, Copy)]
pub struct Credentials<'a> {
    pub host: Option<&'a [u8]>,
    pub origin: Option<&'a [u8]>,
    pub authorization: Option<&'a [u8]>,
}

/// An authenticated caller and its method, which lets open streams be checked after a reload.
#[derive(Clone)]
pub struct Identity {
    pub caller: Arc<Caller>,
    /// The caller's quota. Only a caller with a key or token has one.
    pub quota: Option<Arc<Quota>>,
    method: AuthMethod,
}

#[derive(Clone)]
enum AuthMethod {
    /// The caller started this process.
    Process,
    Nothing,
    Key(KeyDigest),
    Token {
        issuer: Arc<Issuer>,
        expires: SystemTime,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub enum Denial {
    /// The `Origin` or `Host` is not allowed. The message names the setting to change.
    Forbidden(String),
    NoKey,
    /// The key or token is invalid. The message says why, and quotes nothing from it.
    Invalid(&'static str),
    /// The issuer's keys could never be fetched.
    CannotTell,
}

impl Authenticator {
    pub fn new(config: &Config, process_auth: &ProcessAuth, oauth: Option<OAuth>) -> Self {
        let own = process_auth.key.iter().map(|key| (digest(key), Caller::with_every_scope("key")));
        let named = config.keys.iter().map(|key| {
            let scopes = key.scopes.iter().map(ToString::to_string).collect();
            let caller = Caller::new(format!("key:{}", key.name), scopes);
            (key.sha256, caller.claiming(Map::from_iter([("sub".into(), json!(key.name))])))
        });
        let anonymous = match config.server.no_auth {
            true => Caller::new("anonymous".into(), Vec::new()),
            false => Caller::on_loopback(),
        };
        Self {
            keys: named.chain(own).map(|(digest, caller)| (digest, caller.into())).collect(),
            oauth,
            anonymous: (!process_auth.is_locked).then(|| anonymous.into()),
            quotas: process_auth.quotas.clone(),
            allowed_origins: config.server.allowed_origins.clone(),
            allowed_hosts: config.server.allowed_hosts.clone(),
        }
    }

    /// Returns a copy without whatever the config granted `before` an edit and no longer grants
    /// `after` it. Keys that come from the process or the program are in neither, so they stay.
    pub fn without_revoked(&self, before: &Grants, after: &Grants) -> Self {
        let keys = self.keys.iter().filter_map(|(digest, caller)| {
            let Some(old) = before.keys.iter().find(|key| key.sha256 == *digest) else {
                return Some((*digest, caller.clone()));
            };
            // A key's name is its `sub` claim, so a renamed key counts as another caller.
            let new =
                after.keys.iter().rfind(|key| key.sha256 == *digest && key.name == old.name)?;
            let is_lost = |scope: &str| old.has_scope(scope) && !new.has_scope(scope);
            Some((*digest, Caller::clone(caller).without_scopes(is_lost).into()))
        });
        let is_kept = |old| after.oauth.as_ref().is_some_and(|new| new.admits_as(old));
        let takes_tokens = before.oauth.as_ref().is_none_or(is_kept);
        let oauth = self.oauth.clone().filter(|_| takes_tokens);
        Self { keys: keys.collect(), oauth, ..self.clone() }
    }

    /// Checks a request's origin, host and credentials. `toolset` is the one in its path.
    pub async fn check_request(
        &self,
        request: Credentials<'_>,
        toolset: Option<&str>,
    ) -> Result<Identity, Denial> {
        let host = String::from_utf8_lossy(request.host.unwrap_or_default());
        let authority = Authority::parse(&host);
        if let Some(origin) = request.origin.map(String::from_utf8_lossy)
            && !self.allows_origin(&origin)
            && !Authority::of_origin(&origin).zip(authority).is_some_and(|(own, host)| own.is(host))
        {
            let cause = format!("the Origin {} is not in server.allowed_origins", quoted(&origin));
            return Err(Denial::Forbidden(cause));
        }
        match &self.anonymous {
            None => self.authenticate(request.authorization, toolset).await,
            // Without a key, only `Host` distinguishes a local caller from a DNS rebinding attack.
            Some(caller) if authority.is_some_and(|host| self.allows_host(host)) => {
                Ok(Identity { caller: caller.clone(), quota: None, method: AuthMethod::Nothing })
            }
            Some(_) => Err(Denial::Forbidden(format!(
                "the Host {} is neither loopback nor in server.allowed_hosts",
                quoted(&host)
            ))),
        }
    }

    /// Returns the caller with its current scopes, or `None` if the identity is no longer valid.
    pub fn revalidate(&self, identity: &Identity) -> Option<Arc<Caller>> {
        match &identity.method {
            AuthMethod::Process => Some(identity.caller.clone()),
            AuthMethod::Nothing => self.anonymous.clone(),
            AuthMethod::Key(digest) => self.key_owner(digest).cloned(),
            AuthMethod::Token { issuer, expires } => {
                let is_trusted = Arc::ptr_eq(issuer, &self.oauth.as_ref()?.issuer);
                (is_trusted && SystemTime::now() < *expires).then(|| identity.caller.clone())
            }
        }
    }

    pub fn allows_origin(&self, origin: &str) -> bool {
        self.allowed_origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
    }

    async fn authenticate(
        &self,
        authorization: Option<&[u8]>,
        toolset: Option<&str>,
    ) -> Result<Identity, Denial> {
        let (_, token) = authorization
            .and_then(|header| header.split_at_checked("Bearer ".len()))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "))
            .ok_or(Denial::NoKey)?;
        let (token, key) = (token.trim_ascii(), digest(token.trim_ascii()));
        let (caller, method) = match (self.key_owner(&key), &self.oauth) {
            (Some(caller), _) => (caller.clone(), AuthMethod::Key(key)),
            (None, Some(oauth)) => {
                let (caller, expires) = Box::pin(oauth.verify(token, toolset)).await?;
                (caller.into(), AuthMethod::Token { issuer: oauth.issuer.clone(), expires })
            }
            (None, None) => return Err(Denial::Invalid("the bearer key is wrong")),
        };
        Ok(Identity { quota: Some(self.quotas.of(&caller.id)), caller, method })
    }

    /// Finds a key's caller. Comparing digests takes the same time whatever the keys' lengths.
    fn key_owner(&self, digest: &KeyDigest) -> Option<&Arc<Caller>> {
        self.keys.iter().find(|(known, _)| known.ct_eq(digest).into()).map(|(_, caller)| caller)
    }

    fn allows_host(&self, host: Authority) -> bool {
        let mut allowed = self.allowed_hosts.iter().filter_map(|allowed| Authority::parse(allowed));
        host.is_loopback() || allowed.any(|allowed| allowed.covers(host))
    }
}

impl Grants {
    /// Returns the grants of a config that has no errors, without reading its text again.
    pub fn of_valid(report: &config::Report) -> Self {
        let (keys, oauth) = report.grants.clone();
        Self { keys, oauth }
    }

    /// Reads the grants from the text of a report's config, which may have errors elsewhere.
    pub fn of(report: &config::Report) -> Self {
        Self::in_files(report.path(), report.inputs.contents.clone())
    }

    pub fn in_files(path: &std::path::Path, contents: config::Contents) -> Self {
        let (keys, oauth) = Config::grants_in(path, contents);
        Self { keys, oauth }
    }
}

impl Identity {
    /// Returns the identity of the user who started this process.
    pub fn of_process(caller: Caller) -> Self {
        Self { caller: caller.into(), quota: None, method: AuthMethod::Process }
    }

    /// Returns the time until the token expires, or `None` if the caller used no OAuth token. Only
    /// a caller with a token can request more scopes.
    pub fn token_time_left(&self) -> Option<Duration> {
        let AuthMethod::Token { expires, .. } = &self.method else { return None };
        Some(expires.duration_since(SystemTime::now()).unwrap_or_default())
    }

    /// Returns whether this is the local user, whom neither a key nor a proxy identifies.
    pub fn is_local(&self) -> bool {
        self.caller.id == Caller::LOCAL
    }
}

pub fn digest(key: impl AsRef<[u8]>) -> KeyDigest {
    Sha256::digest(key).into()
}
