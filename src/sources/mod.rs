//! Where answers come from. No source knows another, or the wire.

pub mod api;
pub mod clock;
pub mod docs;
pub mod files;
pub mod inventory;
pub mod prompts;
pub mod sql;
