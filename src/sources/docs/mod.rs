//! Documents: `docs_search` and `docs_read`, over one index for each collection.

mod collection;
mod index;
mod keeper;
mod manual;
mod page;
mod read;
mod search;
mod text;
mod uri;

use std::io;
use std::sync::Arc;

use collection::Collection;
use keeper::Origin;

use crate::config::Config;
use crate::registry::Registry;

/// Adds the tools if there is anything to search, and starts indexing.
pub fn register(registry: &mut Registry, config: &Config) -> io::Result<()> {
    let mut collections = Vec::new();
    if config.serves_manual {
        let description = "the manual of this server, toolbooth".to_owned();
        collections.push(Arc::new(Collection::start(
            "manual".into(),
            Some(description),
            Origin::Manual,
        )?));
    }
    for docs in &config.docs {
        let origin = Origin::Folder {
            tree: docs.tree.clone(),
            document_bytes: config.limits.document_bytes,
        };
        collections.push(Arc::new(Collection::start(
            docs.name.clone(),
            docs.description.clone(),
            origin,
        )?));
    }
    if collections.is_empty() {
        return Ok(());
    }
    collections.iter().for_each(|collection| registry.add_index(collection.clone()));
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
