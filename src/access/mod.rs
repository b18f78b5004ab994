//! Who may reach the HTTP endpoints.

mod site;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::config::Server;
use crate::wording::quoted;
use site::Authority;

#[derive(Debug)]
pub struct Gate {
    key: Option<Key>,
    allowed_origins: Vec<String>,
    allowed_hosts: Vec<String>,
}

/// The headers that decide whether a request gets in.
#[derive(Clone, Copy, Debug)]
pub struct Credentials<'a> {
    pub host: Option<&'a [u8]>,
    pub origin: Option<&'a [u8]>,
    pub authorization: Option<&'a [u8]>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Denial {
    /// With a message that names the setting.
    Forbidden(String),
    NoKey,
    WrongKey,
}

impl Gate {
    pub fn new(server: &Server, key: Option<&str>) -> Self {
        Self {
            key: key.map(|key| Key::of(key.as_bytes())),
            allowed_origins: server.allowed_origins.clone(),
            allowed_hosts: server.allowed_hosts.clone(),
        }
    }

    pub fn admit(&self, request: Credentials) -> Result<(), Denial> {
        let host = String::from_utf8_lossy(request.host.unwrap_or_default());
        let authority = Authority::parse(&host);
        if let Some(origin) = request.origin.map(String::from_utf8_lossy)
            && !self.allows_origin(&origin, authority)
        {
            return Err(Denial::Forbidden(format!(
                "the Origin {} is not in server.allowed_origins",
                quoted(&origin)
            )));
        }
        match &self.key {
            Some(key) => key.check(request.authorization),
            // With no key, only the name tells a local caller from a page that has rebound its DNS.
            None if authority.is_some_and(|host| self.allows_host(host)) => Ok(()),
            None => Err(Denial::Forbidden(format!(
                "the Host {} is neither loopback nor in server.allowed_hosts",
                quoted(&host)
            ))),
        }
    }

    fn allows_origin(&self, origin: &str, host: Option<Authority>) -> bool {
        self.allowed_origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
            || Authority::of_origin(origin).zip(host).is_some_and(|(origin, host)| origin.is(host))
    }

    fn allows_host(&self, host: Authority) -> bool {
        let mut allowed = self.allowed_hosts.iter().filter_map(|allowed| Authority::parse(allowed));
        host.is_loopback() || allowed.any(|allowed| allowed.covers(host))
    }
}

/// A digest, so that comparing takes the same time whatever the lengths.
struct Key([u8; 32]);

impl Key {
    fn of(key: &[u8]) -> Self {
        Self(Sha256::digest(key).into())
    }

    fn check(&self, authorization: Option<&[u8]>) -> Result<(), Denial> {
        let (_, token) = authorization
            .and_then(|header| header.split_at_checked("Bearer ".len()))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "))
            .ok_or(Denial::NoKey)?;
        let matches = self.0.ct_eq(&Self::of(token.trim_ascii()).0);
        if matches.into() { Ok(()) } else { Err(Denial::WrongKey) }
    }
}

impl std::fmt::Debug for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Key(…)")
    }
}
