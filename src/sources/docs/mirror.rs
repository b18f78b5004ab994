//! Keeps a collection's index in step with its folder.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::convert::{Converters, Rich};
use super::index::{Cache, Input, Skip, Writer};
use super::keeper::Keeper;
use super::page::{Format, Page};
use crate::config::{Collection, Config, Tree};
use crate::folder::{self, Entry, Folder, Listing, Place, Stamp, Watch};

/// How often the watch is asked, and the path checked for a swapped link.
const TICK: Duration = Duration::from_millis(150);
/// The folder is listed this often in any case, since network drives report no changes.
const RECHECK: Duration = Duration::from_secs(30);
/// And this often where it cannot be watched.
const RECHECK_UNWATCHED: Duration = Duration::from_secs(1);
/// How long a refresh waits for conversions.
const CONVERTING: Duration = Duration::from_millis(600);
/// A folder that is gone for less than this is being replaced.
const GRACE: Duration = Duration::from_secs(1);

pub struct Mirror {
    tree: Tree,
    document_bytes: u64,
    converters: Converters,
    cache: Option<Cache>,
    saved: Option<Instant>,
    /// Where the path led at the last refresh, and the directories found there.
    place: Option<Place>,
    directories: Vec<PathBuf>,
    has_links: bool,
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
    pub fn new(docs: &Collection, config: &Config) -> Self {
        let (tree, document_bytes) = (docs.tree.clone(), config.limits.document_bytes);
        let key = format!("{:?}", (&docs.name, &tree.path, tree.encoding, document_bytes));
        Self {
            tree,
            document_bytes,
            converters: Converters::new(config.converter.clone()),
            cache: config.cache_dir.as_ref().map(|folder| Cache::new(folder, &key)),
            saved: None,
            place: None,
            directories: Vec::new(),
            has_links: false,
            watch: None,
            has_warned: false,
        }
    }

    /// Runs until the collection is dropped.
    pub fn run(mut self, keeper: &mut Keeper) -> tantivy::Result<()> {
        let mut started = Instant::now();
        let mut writer = self.load(&keeper.name)?;
        while !keeper.is_stopped() {
            self.start_watching(&keeper.name);
            let had_links = self.has_links;
            let listing = self.refresh(&mut writer, keeper)?;
            // If the link was swapped meanwhile, the old tree may have been half deleted.
            if self.has_moved() || keeper.is_stopped() {
                continue;
            }
            // The first time this comes before the index is searched, since `call` ends right after.
            if self.saved.is_none() {
                self.save(&mut writer, &keeper.name);
            }
            keeper.publish(&mut writer, listing.problems, Some(started))?;
            if self.saved.is_some_and(|saved| saved.elapsed() > RECHECK) {
                self.save(&mut writer, &keeper.name);
            }
            let is_covered = listing.directories == self.directories && had_links == self.has_links;
            self.directories = listing.directories;
            self.wait(keeper, is_covered);
            started = Instant::now();
        }
        Ok(())
    }

    fn load(&self, name: &str) -> tantivy::Result<Writer> {
        let loaded = self.cache.as_ref().map(Writer::load);
        let unusable =
            |error| log::debug!("{name}: building the index anew, as the cache is no use: {error}");
        loaded.and_then(|loaded| loaded.map_err(unusable).ok()).map_or_else(Writer::new, Ok)
    }

    fn save(&mut self, writer: &mut Writer, name: &str) {
        if let Some(Err(error)) = self.cache.as_ref().map(|cache| writer.save(cache)) {
            log::info!("{name}: the index stays in memory only, as it cannot be cached: {error}");
            self.cache = None;
        }
        self.saved = Some(Instant::now());
    }

    fn refresh(&mut self, writer: &mut Writer, keeper: &Keeper) -> tantivy::Result<Listing> {
        let opened = self.open();
        let listing = opened.as_ref().map_or_else(Listing::of_lost_folder, Folder::list);
        self.has_links = listing.has_links();
        // The first index has to be whole. After that, no change waits for another file.
        self.converters.begin_round(self.saved.map(|_| Instant::now() + CONVERTING));
        let files = listing.files.iter().filter_map(|entry| {
            let (folder, format) = (opened.as_ref().ok()?, Format::of(&entry.path)?);
            Some(File { mirror: self, folder, entry, format })
        });
        writer.update(&files.collect::<Vec<_>>(), &keeper.progress)?;
        self.converters.end_round();
        self.place = opened.ok().map(Folder::into_place);
        Ok(listing)
    }

    /// Comes before the listing, so that no change falls between the two. A new watch each time
    /// also covers a directory that was deleted and made again.
    fn start_watching(&mut self, name: &str) {
        self.watch = None;
        let Some(place) = &self.place else { return };
        // A link may lead to a file of any name.
        let wanted: fn(&str) -> bool =
            if self.has_links { |_| true } else { |name| Format::of(name).is_some() };
        match Watch::start(place.root(), &self.directories, wanted) {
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

    fn has_moved(&self) -> bool {
        Place::of(&self.tree.path).ok() != self.place
    }

    /// Returns when there may be something to do. `is_covered` is false if the last listing found
    /// something that is not watched yet.
    fn wait(&self, keeper: &Keeper, is_covered: bool) {
        let started = Instant::now();
        let longest = if self.watch.is_some() { RECHECK } else { RECHECK_UNWATCHED };
        loop {
            sleep(TICK);
            if self.watch.as_ref().is_some_and(Watch::has_stirred) {
                // Lets a save of several steps finish.
                return sleep(TICK / 3);
            }
            if !is_covered
                || self.converters.has_finished_one()
                || keeper.is_stopped()
                || self.has_moved()
                || started.elapsed() > longest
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
        self.folder.read_whole(self.entry, self.mirror.document_bytes)
    }

    fn page(&self, bytes: &[u8]) -> Result<Page, Skip> {
        let text = || folder::decode(bytes, self.mirror.tree.encoding);
        let converted = match self.format {
            Format::Rich(Rich::Html) => {
                self.mirror.converters.convert(Rich::Html, text()?.as_bytes())?
            }
            Format::Rich(kind) => self.mirror.converters.convert(kind, bytes)?,
            format => return Ok(Page::parse(self.path(), format, text()?)?),
        };
        Ok(Page::of_converted(self.path(), converted)?)
    }
}
