//! Small helpers that every other crate of toolbooth may use.

pub mod json;
mod lock;
pub mod name;
pub mod net;
pub mod number;
pub mod parallel;
pub mod random;
mod reload_cache;
pub mod task;
pub mod text;
pub mod uri;

pub use lock::lock;
pub use reload_cache::ReloadCache;
