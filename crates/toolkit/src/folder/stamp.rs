//! Detects that a file has changed from its metadata, without reading it.

use std::fs::Metadata;
use std::num::NonZeroU64;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// A device number and an inode number. Both are zero on systems that have none.
pub type Node = (u64, u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Stamp {
    bytes: u64,
    /// Both times are in nanoseconds, which keeps the listing of a large folder small.
    modified: u64,
    /// The ctime, plus one. Unlike `modified`, it cannot be set back by `cp -p` or rsync.
    changed: NonZeroU64,
    node: Node,
}

impl Stamp {
    /// Returns `None` if the file changed so recently that another write could get the same times.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let changed = changed(metadata).unwrap_or(modified);
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 20 });
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
        let is_settled = now.abs_diff(changed) > tick;
        let [modified, changed] = [modified, changed].map(|time| time.as_nanos() as u64);
        is_settled.then_some(Self {
            bytes: metadata.len(),
            modified,
            changed: NonZeroU64::MIN.saturating_add(changed),
            node: node(metadata),
        })
    }
}

/// Returns the device and inode, or `None` on systems where they do not identify a file.
pub fn identity(metadata: &Metadata) -> Option<Node> {
    cfg!(unix).then(|| node(metadata))
}

#[cfg(unix)]
pub fn is_hard_linked(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

#[cfg(unix)]
pub fn node(metadata: &Metadata) -> Node {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(unix)]
fn changed(metadata: &Metadata) -> Option<Duration> {
    use std::os::unix::fs::MetadataExt;
    Some(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
pub fn is_hard_linked(_: &Metadata) -> bool {
    false
}

#[cfg(not(unix))]
pub fn node(_: &Metadata) -> Node {
    (0, 0)
}

#[cfg(not(unix))]
fn changed(_: &Metadata) -> Option<Duration> {
    None
}
