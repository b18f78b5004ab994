//! Documents: `docs_search` and `docs_read`, over one index for each collection.

mod collection;
mod convert;
mod index;
mod keeper;
mod library;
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
use library::{Library, Shelf};
use mirror::Mirror;

use crate::config::{Config, MANUAL};
use crate::kept::Kept;
use crate::registry::{Registry, Source, SourceKind};

/// Whether a collection would index a file of this name.
pub fn is_document(path: &str) -> bool {
    page::Format::of(path).is_some()
}

/// Adds the tools if there is anything to search, and starts indexing what is new.
pub fn register(
    registry: &mut Registry,
    config: &Config,
    kept: &mut Kept,
    is_reload: bool,
) -> io::Result<()> {
    let mut shelves = Vec::new();
    if config.serves_manual {
        let collection =
            kept.or_make(MANUAL, || Collection::start(MANUAL, is_reload, manual::index))?;
        let description = Some("the manual of this server, toolbooth".to_owned());
        shelves.push(Arc::new(Shelf { collection, description, scopes: Vec::new() }));
    }
    for docs in &config.docs {
        let tree = &docs.tree;
        let settings = (
            &docs.name,
            &tree.path,
            &tree.patterns,
            &tree.withheld,
            tree.encoding,
            config.limits.document_bytes,
        );
        let collection = kept.or_make(settings, || {
            let mirror = Mirror::new(docs, config);
            Collection::start(&docs.name, is_reload, move |keeper| mirror.run(keeper))
        })?;
        shelves.push(Arc::new(Shelf {
            collection,
            description: docs.description.clone(),
            scopes: tree.scopes.clone(),
        }));
    }
    if shelves.is_empty() {
        return Ok(());
    }
    for shelf in &shelves {
        let (collection, tools) = (&shelf.collection, ["docs_search", "docs_read"]);
        let source =
            Source::new(SourceKind::Collection, &collection.name, tools, collection.clone());
        registry.add_source(Source { scopes: shelf.scopes.clone(), ..source });
        registry.add_index(shelf.clone());
        registry.add_resources(resources::Documents::new(shelf));
    }
    let library = Library(shelves.into());
    registry.add(search::Search::new(library.clone()));
    registry.add(read::Read::new(library));
    Ok(())
}
