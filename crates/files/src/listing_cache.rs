//! A listing that all subscribers to resource changes share. It is retaken when the folder changes.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use toolbooth_registry::{Caller, Census, Context};
use toolbooth_toolkit::folder::{Folder, Listing, ResolvedDir, Stamp, Watch};

use super::uri_of;

/// How often to list the folder even without an event, because network drives report no changes.
const RECHECK: Duration = Duration::from_secs(30);
/// How often to list the folder while the watcher may have missed a change.
const RECHECK_UNWATCHED: Duration = Duration::from_secs(1);

pub struct ListingCache {
    listing: Listing,
    /// Whether each file is withheld for its content, so that the next listing need not open it.
    is_withheld: HashMap<Stamp, bool>,
    /// The distinct lists of extra scopes that the files require.
    needs: BTreeSet<Box<[String]>>,
    /// The censuses computed so far, keyed by which of those lists the caller satisfies.
    censuses: HashMap<Vec<bool>, Arc<Census>>,
    taken: Instant,
    path: PathBuf,
    place: ResolvedDir,
    /// `None` unless the watcher covered every directory since before the listing began.
    watch: Option<Watch>,
}

impl ListingCache {
    /// Lists `folder`, which was opened from `path`, reusing what the `last` listing found.
    pub fn take(folder: &Folder, path: PathBuf, last: Option<Self>, cx: &Context) -> Self {
        let (watched, known) =
            last.map(|last| (last.listing.directories, last.is_withheld)).unwrap_or_default();
        let place = folder.place().clone();
        let watch = Watch::start(place.root(), &watched, |_| true).ok();
        let mut listing = folder.walk(|_| cx.proceed().is_ok()).into_listing();
        let is_settled =
            listing.directories == watched && listing.files.iter().all(|file| file.stamp.is_some());
        let mut is_withheld = HashMap::new();
        listing.files.retain(|file| {
            let before = file.stamp.and_then(|stamp| known.get(&stamp).copied());
            let verdict =
                before.unwrap_or_else(|| cx.proceed().is_err() || folder.is_withheld(file));
            is_withheld.extend(file.stamp.map(|stamp| (stamp, verdict)));
            !verdict
        });
        Self {
            needs: listing.files.iter().map(|file| file.scopes.clone()).collect(),
            listing,
            is_withheld,
            censuses: HashMap::new(),
            taken: Instant::now(),
            path,
            place,
            watch: watch.filter(|_| is_settled),
        }
    }

    /// Returns the census of the files that this caller may see.
    pub fn census(&mut self, caller: &Caller) -> Arc<Census> {
        let met = self.needs.iter().map(|scopes| caller.has(scopes)).collect();
        let census = self.censuses.entry(met).or_insert_with(|| {
            let files = self.listing.files.iter().filter(|file| caller.has(&file.scopes));
            Census::of(files.map(|file| (uri_of(&file.path), (), (file.bytes, file.stamp)))).into()
        });
        census.clone()
    }

    pub fn is_current(&self) -> bool {
        let age = self.taken.elapsed();
        match &self.watch {
            Some(watch) if watch.has_changed() => age < RECHECK_UNWATCHED / 4,
            Some(_) => {
                age < RECHECK_UNWATCHED
                    || age < RECHECK
                        && ResolvedDir::of(&self.path).is_ok_and(|now| now == self.place)
                        && !self.listing.inputs.have_changed()
            }
            None => age < RECHECK_UNWATCHED,
        }
    }
}
