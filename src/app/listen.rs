//! Opening the port, but never an unprotected one by accident.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

use anyhow::Context;

use crate::config::{self, Server};

const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

pub enum Authentication {
    Key(String),
    /// None, and the operator has said that this is fine on any address.
    Waived,
    None,
}

impl Authentication {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Waived | Self::None => None,
        }
    }
}

pub fn addresses(server: &Server) -> Result<Vec<SocketAddr>, config::Error> {
    let listen = server.listen.as_deref().unwrap_or(DEFAULT_ADDRESS);
    listen.to_socket_addrs().map(Vec::from_iter).map_err(|error| {
        config::Error::new(format!(
            "cannot listen on `{listen}`: {error}; write it as {DEFAULT_ADDRESS}"
        ))
    })
}

pub fn bind(server: &Server, authentication: &Authentication) -> anyhow::Result<TcpListener> {
    let addresses = addresses(server)?;
    if let Some(open) = addresses.iter().find(|address| !address.ip().to_canonical().is_loopback())
    {
        match authentication {
            Authentication::Key(_) => {}
            Authentication::Waived => {
                log::warn!("--no-auth: anyone who reaches {open} can use every tool")
            }
            Authentication::None => anyhow::bail!(config::Error::new(format!(
                "refusing to listen on {open} with no authentication, since other machines can \
                 reach it\n  = help: set TOOLBOOTH_KEY to a secret that clients send as a bearer \
                 key, or pass --no-auth if a proxy in front checks callers"
            ))),
        }
    }
    TcpListener::bind(&addresses[..]).with_context(|| {
        format!("cannot listen on {}", server.listen.as_deref().unwrap_or(DEFAULT_ADDRESS))
    })
}
