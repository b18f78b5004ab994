//! toolbooth serves a team's documents and tools to AI assistants over MCP, and to scripts over
//! plain JSON-RPC. `docs/architecture.md` shows the way of a request through these modules.
//!
#![doc = include_str!("../docs/extending.md")]

mod access;
pub mod app;
pub mod cli;
pub mod config;
mod declared;
mod exact;
mod folder;
mod kept;
mod lock;
mod net;
mod observe;
mod paging;
mod protocol;
mod random;
pub mod registry;
mod rpc;
mod sources;
mod transport;
mod uri;
mod wording;
