//! `toolbooth serve`.

use std::env::{self, VarError};
use std::time::Duration;

use clap::Args;
use clap::builder::{BoolishValueParser, RangedU64ValueParser};

use super::Sources;
use crate::app::{self, Authentication};
use crate::config;

#[derive(Args)]
#[command(after_help = "With TOOLBOOTH_KEY set, every request must send it as a bearer key.")]
pub struct Serve {
    #[command(flatten)]
    sources: Sources,
    /// The address and port [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", env = "TOOLBOOTH_LISTEN")]
    listen: Option<String>,
    /// How many threads serve requests [default: one a core, at most 8]
    #[arg(long, value_name = "N", env = "TOOLBOOTH_WORKERS")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=256))]
    workers: Option<usize>,
    /// How long to go on serving after SIGTERM [default: 5]
    #[arg(long, value_name = "SECONDS", env = "TOOLBOOTH_DRAIN_SECONDS", value_parser = seconds)]
    drain_seconds: Option<Duration>,
    /// Allow an address other than loopback though there is no key
    #[arg(long, env = "TOOLBOOTH_NO_AUTH", value_parser = BoolishValueParser::new())]
    no_auth: bool,
    /// Host names to answer to when there is no key, besides loopback
    #[arg(long, value_name = "HOSTS", env = "TOOLBOOTH_ALLOWED_HOSTS")]
    #[arg(value_delimiter = ',', value_parser = config::host)]
    allowed_hosts: Option<Vec<String>>,
    /// Web origins whose pages may call
    #[arg(long, value_name = "ORIGINS", env = "TOOLBOOTH_ALLOWED_ORIGINS")]
    #[arg(value_delimiter = ',', value_parser = config::origin)]
    allowed_origins: Option<Vec<String>>,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<()> {
        let mut config = self.sources.load()?;
        let server = &mut config.server;
        server.listen = self.listen.or(server.listen.take());
        server.workers = self.workers.or(server.workers);
        server.drain = self.drain_seconds.or(server.drain);
        if let Some(hosts) = self.allowed_hosts {
            server.allowed_hosts = hosts;
        }
        if let Some(origins) = self.allowed_origins {
            server.allowed_origins = origins;
        }
        app::serve_http(&config, &authentication(self.no_auth)?)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0 to 3600")
}

/// The key has no flag, since other users of a machine can read a command line.
fn authentication(no_auth: bool) -> Result<Authentication, config::Error> {
    match env::var("TOOLBOOTH_KEY").as_deref().map(str::trim) {
        Ok("") => {
            Err(config::Error::new("TOOLBOOTH_KEY is empty; set it to a secret, or unset it"))
        }
        Ok(key) if key.chars().all(|c| c.is_ascii_graphic() || c == ' ') => {
            Ok(Authentication::Key(key.to_owned()))
        }
        Ok(_) | Err(VarError::NotUnicode(_)) => Err(config::Error::new(
            "TOOLBOOTH_KEY must be printable ASCII, since it is sent in a header",
        )),
        Err(VarError::NotPresent) if no_auth => Ok(Authentication::Waived),
        Err(VarError::NotPresent) => Ok(Authentication::None),
    }
}
