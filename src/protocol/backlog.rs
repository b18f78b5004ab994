//! Large answers that their clients have yet to take. There are only so many, so that clients who
//! never read cannot fill the memory.

use bytes::Bytes;

use super::Refusal;
use crate::access::{Place, Places};

const MOST: usize = 8;

#[derive(Default)]
pub struct Backlog(Places);

/// Counts until the last piece of it is dropped.
struct Counted {
    body: Box<[u8]>,
    _place: Place,
}

impl Backlog {
    /// A smaller answer fits in a socket's own buffer.
    pub const LARGE: usize = 256 << 10;

    /// Whether an answer of this size may be made.
    pub(super) fn admit(&self, bytes: usize) -> Result<(), Refusal> {
        match bytes > Self::LARGE && self.0.taken() >= MOST {
            true => Err(Refusal::busy(&format!("{MOST} large answers are being sent"))),
            false => Ok(()),
        }
    }

    pub(super) fn count(&self, body: Bytes) -> Bytes {
        match (body.len() > Self::LARGE).then(|| self.0.take(usize::MAX)).flatten() {
            // Without the spare room that it grew while it was written.
            Some(place) => {
                Bytes::from_owner(Counted { body: Vec::from(body).into(), _place: place })
            }
            None => body,
        }
    }
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}
