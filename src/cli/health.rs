//! `toolbooth health`.

use std::path::PathBuf;

use clap::Args;

use crate::app;
use crate::config::Config;

#[derive(Args)]
pub struct Health {
    /// The server's config file [default: toolbooth.toml, if it is there]
    #[arg(long, value_name = "FILE", env = "TOOLBOOTH_CONFIG")]
    config: Option<PathBuf>,
    /// The address that the server listens on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", env = "TOOLBOOTH_LISTEN")]
    listen: Option<String>,
}

impl Health {
    pub fn run(self) -> anyhow::Result<()> {
        let mut server = Config::load(self.config.as_deref(), &[])?.server;
        server.listen = self.listen.or(server.listen);
        app::check_health(&server)
    }
}
