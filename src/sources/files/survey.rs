//! The census of the files. All listeners share one, which is taken again when the folder stirs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Files, uri_of};
use crate::folder::{Place, Watch};
use crate::registry::{Census, Context, ToolError};

/// The folder is listed this often in any case, since network drives report no changes.
const RECHECK: Duration = Duration::from_secs(30);
/// And this often while the watch may have missed something.
const RECHECK_UNWATCHED: Duration = Duration::from_secs(1);

pub struct Survey {
    pub census: Arc<Census>,
    taken: Instant,
    path: PathBuf,
    place: Option<Place>,
    directories: Vec<PathBuf>,
    /// Absent unless it has covered every directory from before the listing.
    watch: Option<Watch>,
}

impl Survey {
    pub fn take(files: &Files, last: Option<Self>, cx: &Context) -> Result<Self, ToolError> {
        let (path, watched) =
            (files.tree.path.clone(), last.map(|last| last.directories).unwrap_or_default());
        let place = Place::of(&path).ok();
        let watch =
            place.as_ref().and_then(|place| Watch::start(place.root(), &watched, |_| true).ok());
        let listing = files.list(cx)?;
        let is_settled =
            listing.directories == watched && listing.files.iter().all(|file| file.stamp.is_some());
        let census = Census::of(
            listing.files.iter().map(|file| (uri_of(&file.path), (), (file.bytes, file.stamp))),
        );
        Ok(Self {
            census: census.into(),
            taken: Instant::now(),
            path,
            place,
            directories: listing.directories,
            watch: watch.filter(|_| is_settled),
        })
    }

    pub fn holds(&self) -> bool {
        let age = self.taken.elapsed();
        match &self.watch {
            Some(watch) if watch.has_stirred() => age < RECHECK_UNWATCHED / 4,
            Some(_) => {
                age < RECHECK_UNWATCHED || age < RECHECK && Place::of(&self.path).ok() == self.place
            }
            None => age < RECHECK_UNWATCHED,
        }
    }
}
