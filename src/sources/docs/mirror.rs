//! Keeps a collection's index in step with its folder.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::index::{Input, Writer};
use super::keeper::Keeper;
use super::page::{Format, Page};
use crate::config::Tree;
use crate::folder::{self, Entry, Folder, Listing, Place, Stamp, Watch};

/// How often the watch is asked, and the path checked for a swapped link.
const TICK: Duration = Duration::from_millis(150);
/// The folder is listed this often in any case, since network drives report no changes.
const RECHECK: Duration = Duration::from_secs(30);
/// And this often where it cannot be watched.
const RECHECK_UNWATCHED: Duration = Duration::from_secs(1);
/// A folder that is gone for less than this is being replaced.
const GRACE: Duration = Duration::from_secs(1);

pub struct Mirror {
    tree: Tree,
    document_bytes: u64,
    /// Where the path led at the last refresh, and the directories found there.
    place: Option<Place>,
    directories: Vec<PathBuf>,
    watch: Option<Watch>,
    has_warned: bool,
}

struct File<'a> {
    mirror: &'a Mirror,
    folder: &'a Folder,
    entry: &'a Entry,
    format: Format,
}

impl Mirror {
    pub fn new(tree: Tree, document_bytes: u64) -> Self {
        Self {
            tree,
            document_bytes,
            place: None,
            directories: Vec::new(),
            watch: None,
            has_warned: false,
        }
    }

    /// Runs until the collection is dropped.
    pub fn run(mut self, keeper: &mut Keeper) -> tantivy::Result<()> {
        let mut writer = Writer::new()?;
        while !keeper.is_stopped() {
            let started = Instant::now();
            self.start_watching(&keeper.name);
            let folder = self.open();
            let listing = folder.as_ref().map_or_else(Listing::of_lost_folder, Folder::list);
            writer.update(
                &folder.as_ref().map_or(Vec::new(), |folder| self.files(folder, &listing)),
                &keeper.progress,
            )?;
            self.place = folder.ok().map(Folder::into_place);
            // If the link was swapped meanwhile, the old tree may have been half deleted.
            if self.has_moved() || keeper.is_stopped() {
                continue;
            }
            keeper.publish(&mut writer, listing.problems, Some(started))?;
            let is_covered = listing.directories == self.directories;
            self.directories = listing.directories;
            self.wait(keeper, is_covered);
        }
        Ok(())
    }

    /// Comes before the listing, so that no change falls between the two. A new watch each time
    /// also covers a directory that was deleted and made again.
    fn start_watching(&mut self, name: &str) {
        self.watch = None;
        let Some(place) = &self.place else { return };
        match Watch::start(place.root(), &self.directories, |name| Format::of(name).is_some()) {
            Ok(watch) => self.watch = Some(watch),
            Err(_) if self.has_warned => {}
            Err(error) => {
                log::warn!("{name}: cannot watch for changes ({error}), so looking every second");
                self.has_warned = true;
            }
        }
    }

    fn open(&self) -> std::io::Result<Folder> {
        let started = Instant::now();
        loop {
            match Folder::open(&self.tree) {
                Err(_) if started.elapsed() < GRACE => sleep(TICK),
                result => return result,
            }
        }
    }

    fn files<'a>(&'a self, folder: &'a Folder, listing: &'a Listing) -> Vec<File<'a>> {
        let file = |entry: &'a Entry| {
            Some(File { mirror: self, folder, entry, format: Format::of(&entry.path)? })
        };
        listing.files.iter().filter_map(file).collect()
    }

    fn has_moved(&self) -> bool {
        Place::of(&self.tree.path).ok() != self.place
    }

    /// Returns when there may be something to do. `is_covered` is false if the last listing found
    /// directories that are not watched yet.
    fn wait(&self, keeper: &Keeper, is_covered: bool) {
        let started = Instant::now();
        let longest = if self.watch.is_some() { RECHECK } else { RECHECK_UNWATCHED };
        loop {
            sleep(TICK);
            if self.watch.as_ref().is_some_and(Watch::has_stirred) {
                // Lets a save of several steps finish.
                return sleep(TICK / 3);
            }
            if !is_covered || keeper.is_stopped() || self.has_moved() || started.elapsed() > longest
            {
                return;
            }
        }
    }
}

impl Input for File<'_> {
    fn path(&self) -> &str {
        &self.entry.path
    }

    fn stamp(&self) -> Option<Stamp> {
        self.entry.stamp
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        self.folder.read_whole(self.entry, self.mirror.document_bytes, "limits.document_bytes")
    }

    fn page(&self, bytes: &[u8]) -> Result<Page, String> {
        Page::parse(self.path(), self.format, folder::decode(bytes, self.mirror.tree.encoding)?)
    }
}
