//! Documents: `docs_search` and `docs_read`, over one index for each collection.

mod collection;
mod convert;
mod index;
mod keeper;
mod manual;
mod mirror;
mod page;
mod read;
mod resources;
mod search;
mod text;
mod uri;

use std::io;
use std::sync::Arc;

use collection::Collection;
pub use convert::serve as serve_conversions;
use mirror::Mirror;

use crate::config::{Config, MANUAL};
use crate::registry::Registry;

/// Adds the tools if there is anything to search, and starts indexing.
pub fn register(registry: &mut Registry, config: &Config) -> io::Result<()> {
    let mut collections = Vec::new();
    if config.serves_manual {
        let description = "the manual of this server, toolbooth".to_owned();
        collections.push(Collection::start(MANUAL.into(), Some(description), manual::index)?);
    }
    for docs in &config.docs {
        let mirror = Mirror::new(docs, config);
        let work = move |keeper: &mut _| mirror.run(keeper);
        collections.push(Collection::start(docs.name.clone(), docs.description.clone(), work)?);
    }
    if collections.is_empty() {
        return Ok(());
    }
    for collection in &collections {
        registry.add_index(collection.clone());
        registry.add_resources(resources::Documents::new(collection.clone()));
    }
    let library = Library(collections.into());
    registry.add(search::Search::new(library.clone()));
    registry.add(read::Read::new(library));
    Ok(())
}

#[derive(Clone)]
struct Library(Arc<[Arc<Collection>]>);

impl Library {
    /// The collection of that name, or all of them.
    fn select<'a>(&'a self, name: Option<&'a str>) -> impl Iterator<Item = &'a Collection> + Clone {
        let all = self.0.iter().map(|collection| &**collection);
        all.filter(move |collection| name.is_none_or(|name| collection.name == name))
    }

    async fn built(&self) {
        for collection in self.select(None) {
            collection.built().await;
        }
    }
}
