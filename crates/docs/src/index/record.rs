//! What the index knows of one file. There is one for each file in memory, so it is kept small.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZeroU64;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolbooth_toolkit::folder::Stamp;

use crate::language::Language;
use crate::page::PageInfo;
use crate::site::Route;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Record {
    pub path: Box<str>,
    pub title: Box<str>,
    /// `None` if the file must be read again in the next pass.
    pub stamp: Option<StampHash>,
    /// It saves parsing when only the stamp is new, as in a new checkout. `None` if the state does
    /// not follow from the content, in which case it is not cached.
    pub digest: Option<ContentHash>,
    pub state: State,
    /// The language that its text seems to be in.
    pub detected: Option<Language>,
    details: Option<Box<Details>>,
}

/// What a small page with no settings of its own does not have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
struct Details {
    includes: Box<[Include]>,
    route: Route,
    passages: Box<[u32]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum State {
    /// The id of its documents in the index.
    Indexed(u64),
    Skipped(Box<str>),
}

/// A path that a page tried to include, with the stamp of its file if there was one.
pub type Include = (String, Option<StampHash>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct StampHash(NonZeroU64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct ContentHash(NonZeroU64, u64);

impl Record {
    /// Makes a record with no stamp and no digest.
    pub fn new(path: &str, state: State, info: PageInfo, includes: Vec<Include>) -> Self {
        let PageInfo { title, route, language: detected, passages } = info;
        let details = Details { includes: includes.into(), route, passages };
        let details = (details != Details::default()).then(|| details.into());
        let (path, title) = (path.into(), title.as_str().into());
        Self { path, title, stamp: None, digest: None, state, detected, details }
    }

    pub fn info(&self) -> PageInfo {
        PageInfo {
            title: self.title.to_string(),
            route: self.route().clone(),
            language: self.detected,
            passages: self.passages().into(),
        }
    }

    pub fn includes(&self) -> &[Include] {
        self.details.as_ref().map_or(&[], |details| &details.includes)
    }

    pub fn route(&self) -> &Route {
        self.details.as_ref().map_or(&Route::Usual, |details| &details.route)
    }

    pub fn passages(&self) -> &[u32] {
        self.details.as_ref().map_or(&[], |details| &details.passages)
    }
}

impl ContentHash {
    pub fn of(content: &[u8]) -> Option<Self> {
        let hash = u128::from_be_bytes(*Sha256::digest(content).first_chunk()?);
        Some(Self(NonZeroU64::new((hash >> 64) as u64)?, hash as u64))
    }

    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.0.get()) << 64 | u128::from(self.1)).to_le_bytes()
    }
}

impl StampHash {
    pub fn of(stamp: Option<Stamp>) -> Option<Self> {
        NonZeroU64::new(BuildHasherDefault::<DefaultHasher>::new().hash_one(stamp?)).map(Self)
    }
}

/// Finds a path among records that are sorted by path.
pub fn position(records: &[Arc<Record>], path: &str) -> Option<usize> {
    records.binary_search_by(|record| (*record.path).cmp(path)).ok()
}
