//! Keeps a collection's index in step with its folder.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use toolbooth_config::Tree;
use toolbooth_toolkit::folder::{Folder, Inputs, Listing, ResolvedDir, Watch};
use toolbooth_util::parallel;
use toolbooth_util::text::counted;

use super::convert::{Convert, Converters};
use super::file::{File, Pass};
use super::index::{Cache, Writer};
use super::page::Format;
use super::publisher::Publisher;
use super::site::Conventions;
use super::unread;
use super::withheld::Configs;

/// How often to poll the watcher, and to check whether a symlink in the path has been swapped.
const TICK: Duration = Duration::from_millis(150);
/// How often to list the folder even without an event, because network drives report no changes.
const RECHECK: Duration = Duration::from_secs(30);
/// How often to list a folder that cannot be watched.
const RECHECK_UNWATCHED: Duration = Duration::from_secs(1);
/// How long a refresh waits for conversions.
const CONVERTING: Duration = Duration::from_millis(600);
/// How long to retry a folder that cannot be opened, in case it is being replaced.
const GRACE: Duration = Duration::from_secs(1);

/// The settings of an [`Indexer`]. They outlive it, because a new one is built after each failure.
pub struct Settings {
    pub tree: Tree,
    pub configs: Arc<Configs>,
    pub document_bytes: u64,
    pub convert: Convert,
    pub converter: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    /// Whether its links lead to a repository, whose anchors are not those of its site.
    pub links_to_files: bool,
}

pub struct Indexer<'a> {
    settings: &'a Settings,
    converters: Converters,
    cache: Option<Cache>,
    saved: Option<Instant>,
    /// The directory that the path resolved to at the last refresh, and the directories inside it.
    place: Option<ResolvedDir>,
    directories: Vec<PathBuf>,
    inputs: Inputs,
    /// Whether a symlink or an include makes a file of any name matter.
    has_links: bool,
    /// The number of documents left out because another served folder requires scopes for them.
    scoped: usize,
    watch: Option<Watch>,
    has_warned: bool,
}

impl<'a> Indexer<'a> {
    pub fn new(name: &str, settings: &'a Settings) -> Self {
        let Settings { tree, document_bytes, .. } = settings;
        let key = format!("{:?}", (name, &tree.path, tree.encoding, document_bytes));
        Self {
            settings,
            converters: Converters::new(settings.convert, settings.converter.clone()),
            cache: settings.cache_dir.as_ref().map(|folder| Cache::new(folder, &key)),
            saved: None,
            place: None,
            directories: Vec::new(),
            inputs: Inputs::default(),
            has_links: false,
            scoped: 0,
            watch: None,
            has_warned: false,
        }
    }

    /// Runs until the collection is dropped.
    pub fn run(mut self, publisher: &mut Publisher) -> tantivy::Result<()> {
        let mut started = Instant::now();
        let (name, cache, settings) = (&publisher.name, self.cache.as_ref(), self.settings);
        let trusts_cache = publisher.trusts_cache();
        let (loaded, mut first_listing) =
            parallel::join(|| load(name, cache, trusts_cache), || Some(settings.list()));
        let mut writer = loaded?;
        while !publisher.is_stopped() {
            self.start_watching(&publisher.name);
            let had_links = self.has_links;
            let listed = first_listing.take().unwrap_or_else(|| self.settings.list());
            let listing = self.refresh(listed, &mut writer, publisher)?;
            // If a symlink was swapped during the pass, the old tree may have been half deleted.
            if self.has_moved() || publisher.is_stopped() {
                continue;
            }
            // Save the first index before publishing it, as `toolbooth call` exits right after.
            if self.saved.is_none() {
                self.save(&mut writer, &publisher.name);
            }
            publisher.publish(&mut writer, listing.problems, Some(started))?;
            if self.saved.is_some_and(|saved| saved.elapsed() > RECHECK) {
                self.save(&mut writer, &publisher.name);
            }
            let is_covered = listing.directories == self.directories && had_links == self.has_links;
            (self.directories, self.inputs) = (listing.directories, listing.inputs);
            self.wait(publisher, is_covered);
            started = Instant::now();
        }
        Ok(())
    }

    fn save(&mut self, writer: &mut Writer, name: &str) {
        if let Some(Err(error)) = self.cache.as_ref().map(|cache| writer.save(cache)) {
            log::info!("{name}: the index is not kept for the next start: {error}");
            self.cache = None;
        }
        self.saved = Some(Instant::now());
    }

    fn refresh(
        &mut self,
        (mut listing, folder): (Listing, Option<Folder>),
        writer: &mut Writer,
        publisher: &Publisher,
    ) -> tantivy::Result<Listing> {
        self.leave_out_scoped(&mut listing, &publisher.name);
        unread::report(&mut listing);
        let conventions = &Conventions::of(&self.settings.tree.path, self.settings.links_to_files);
        writer.set_context(format!("{conventions:?}"));
        // The first index must be complete. Later, a slow conversion must not delay other changes.
        self.converters.begin_round(self.saved.map(|_| Instant::now() + CONVERTING));
        let (settings, converters) = (self.settings, &self.converters);
        let files = &listing.files;
        let pass =
            folder.as_ref().map(|folder| Pass { settings, converters, folder, files, conventions });
        let files = files.iter().filter_map(|entry| {
            Some(File { pass: pass.as_ref()?, entry, format: Format::of(&entry.path)? })
        });
        writer.update(&files.collect::<Vec<_>>(), &publisher.progress)?;
        self.has_links = listing.has_links() || writer.has_includes();
        self.converters.end_round();
        listing.files = Vec::new();
        self.place = folder
            .map(|folder| folder.place().clone())
            .or_else(|| ResolvedDir::of(&self.settings.tree.path).ok());
        Ok(listing)
    }

    /// Removes the files that need extra scopes, since all callers of a collection share one index.
    fn leave_out_scoped(&mut self, listing: &mut Listing, name: &str) {
        let scoped = listing.files.extract_if(.., |file| !file.scopes.is_empty());
        let count = scoped.filter(|file| Format::of(&file.path).is_some()).count();
        if std::mem::replace(&mut self.scoped, count) != count && count > 0 {
            log::warn!(
                "{name}: left out {} that another collection or [files] serves only with scopes; \
                 if that is not meant, give this collection those scopes or narrow the other",
                counted(count, "document")
            );
        }
    }

    /// Starts a new watcher. Call this before listing the folder, so that no change is missed in
    /// between. Replacing the watcher also covers a directory that was deleted and recreated. The
    /// first listing has no watcher, so another follows it at once.
    fn start_watching(&mut self, name: &str) {
        self.watch = None;
        let Some(place) = &self.place else { return };
        let wanted: fn(&str) -> bool = if self.has_links {
            |_| true
        } else {
            |name| Format::of(name).is_some() || unread::kind(name).is_some()
        };
        match Watch::start(place.root(), &self.directories, wanted) {
            Ok(watch) => self.watch = Some(watch),
            Err(_) if self.has_warned => {}
            Err(error) => {
                log::warn!("{name}: cannot watch for changes ({error}), so looking every second");
                self.has_warned = true;
            }
        }
    }

    fn has_moved(&self) -> bool {
        ResolvedDir::of(&self.settings.tree.path).ok() != self.place
    }

    /// Sleeps until the folder may need another pass. `is_covered` is false if the last listing
    /// found something that is not watched yet.
    fn wait(&self, publisher: &Publisher, is_covered: bool) {
        let started = Instant::now();
        let longest = if self.watch.is_some() { RECHECK } else { RECHECK_UNWATCHED };
        loop {
            sleep(TICK);
            if self.watch.as_ref().is_some_and(Watch::has_changed) {
                // Give an editor that saves in several steps the time to finish.
                return sleep(TICK / 3);
            }
            if !is_covered
                || self.converters.has_finished_one()
                || publisher.is_stopped()
                || self.has_moved()
                || self.inputs.have_changed()
                || self.settings.configs.have_changed()
                || started.elapsed() > longest
            {
                return;
            }
        }
    }
}

impl Settings {
    /// Lists the folder. Also returns the folder, unless it cannot be opened.
    fn list(&self) -> (Listing, Option<Folder>) {
        let started = Instant::now();
        loop {
            let configs = self.configs.in_use();
            let configs: Vec<_> = configs.iter().map(Arc::as_ref).collect();
            match Folder::open(&self.tree, &configs) {
                Ok(folder) => return (folder.walk(|_| true).into_listing(), Some(folder)),
                Err(_) if started.elapsed() < GRACE => sleep(TICK),
                Err(lost) => return (Listing::of_error(lost), None),
            }
        }
    }
}

fn load(name: &str, cache: Option<&Cache>, trusts_cache: bool) -> tantivy::Result<Writer> {
    let loaded = cache.filter(|_| trusts_cache).map(Writer::load);
    let unusable =
        |error| log::debug!("{name}: building the index anew, as the cache is no use: {error}");
    loaded
        .and_then(|loaded| loaded.map_err(unusable).ok())
        .map_or_else(|| Writer::on_disk(cache), Ok)
}
