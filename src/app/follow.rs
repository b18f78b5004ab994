//! Reloading the config when its file changes.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Booth;
use crate::config::{self, Config};
use crate::lock::lock;

/// The file is read and not watched, which works alike for editors, ConfigMaps and network drives.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// With its time, so that `touch` tries again what failed for a cause outside the file.
type Version = Option<(Vec<u8>, SystemTime)>;

impl Booth {
    /// From now on, reloads whenever the config's file has changed. `load` reads it anew. A broken
    /// one is logged, and the old one goes on serving.
    pub fn follow(
        &self,
        load: impl Fn() -> Result<Config, config::Error> + Send + 'static,
    ) -> std::io::Result<()> {
        let parts = lock(&self.parts);
        let Some(path) = parts.assembly.config.file.clone().filter(|path| path.is_file()) else {
            return Ok(());
        };
        let mut served =
            version(&path).filter(|(bytes, _)| parts.assembly.config.report.is_of(bytes));
        let (hub, parts) = (Arc::downgrade(&self.hub), Arc::downgrade(&self.parts));
        let mut seen = served.clone();
        let follow = move || loop {
            std::thread::sleep(LOOK_EVERY);
            let Some(booth) =
                hub.upgrade().zip(parts.upgrade()).map(|(hub, parts)| Self { hub, parts })
            else {
                return;
            };
            let before = std::mem::replace(&mut seen, version(&path));
            // A file that is still being written differs from one look to the next.
            if seen == served || seen != before {
                continue;
            }
            // With the default file gone, `load` would give a config that has none of its scopes.
            let loaded = match seen {
                Some(_) => load(),
                None => {
                    Err(config::Error::new(format!("cannot read the config {}", path.display())))
                }
            };
            if version(&path) != seen {
                continue;
            }
            served.clone_from(&seen);
            match loaded.map_err(Into::into).and_then(|config| booth.reload(config)) {
                Ok(()) => log::info!("reloaded {}", path.display()),
                Err(error) => {
                    let cause = error
                        .downcast_ref()
                        .map(config::Error::brief)
                        .map_or_else(|| format!("{error:#}"), Into::into);
                    log::error!(
                        "the config is not reloaded, and the old one goes on serving: {cause}"
                    );
                }
            }
        };
        std::thread::Builder::new().name("config".into()).spawn(follow).map(drop)
    }
}

fn version(path: &Path) -> Version {
    Some((std::fs::read(path).ok()?, path.metadata().ok()?.modified().ok()?))
}
