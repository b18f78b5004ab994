//! toolbooth serves a team's documents and tools to AI assistants over MCP, and to scripts over
//! plain JSON-RPC. `docs/architecture.md` shows the way of a request through these modules.

pub mod access;
pub mod app;
pub mod cli;
pub mod config;
mod declared;
mod exact;
mod folder;
mod net;
pub mod observe;
mod paging;
pub mod protocol;
mod random;
pub mod registry;
pub mod rpc;
mod sources;
pub mod transport;
mod uri;
mod wording;
