//! A server with the tools, prompts and resources that the official MCP conformance suite calls by
//! name, built on the library's public API alone. `scripts/conformance.sh` runs the suite on it.
//!
//! Usage: `cargo run --example conformance -- 127.0.0.1:8080`

mod prompts;
mod questions;
mod resources;
mod tools;

use anyhow::Context;
use toolbooth::app::{self, Booth};
use toolbooth::config::Config;
use toolbooth::registry::Registry;

fn main() -> anyhow::Result<()> {
    app::start_logging("info");
    let mut config = Config::default();
    config.server.listen = Some(std::env::args().nth(1).context("usage: conformance ADDRESS")?);

    let mut own = Registry::default();
    tools::add(&mut own);
    questions::add(&mut own);
    prompts::add(&mut own);
    resources::add(&mut own);

    let booth = Booth::new(config, own)?;
    booth.change(|own| tools::add_triggers(own, &booth))?;
    booth.serve_http()
}
