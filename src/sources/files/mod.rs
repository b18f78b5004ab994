//! A folder of files, read-only: `find_files`, `read_file`, and the resources at `file-content://`.

mod find;
mod read;
mod resources;
mod survey;

use std::sync::Arc;

use crate::config::{Config, Tree};
use crate::folder::{Entry, Folder, Listing};
use crate::registry::{Context, Health, Pending, Probe, Registry, Source, SourceKind, ToolError};
use crate::uri;

const SCHEME: &str = "file-content://";

pub fn register(registry: &mut Registry, config: &Config) {
    let Some(tree) = config.files.clone() else { return };
    let files = Files { tree: Arc::new(tree), document_bytes: config.limits.document_bytes };
    registry.add(find::Find::new(files.clone()));
    registry.add(read::Read::new(files.clone()));
    let tools = ["find_files", "read_file"];
    registry.add_source(Source::new(SourceKind::Files, "files", tools, Arc::new(files.clone())));
    registry.add_resources(resources::FileResources::new(files));
}

/// Nothing is kept between calls, so every answer is of the folder as it is now.
#[derive(Clone)]
struct Files {
    tree: Arc<Tree>,
    document_bytes: u64,
}

impl Files {
    fn open(&self) -> Result<Folder, ToolError> {
        let gone =
            ToolError::failed("The folder of files cannot be read just now. Try again later.");
        Folder::open(&self.tree).map_err(|error| gone.because(error))
    }

    /// Every visible file, sorted by path.
    fn list(&self, cx: &Context) -> Result<Listing, ToolError> {
        let context = cx.clone();
        let listing = self.open()?.list_where(move |_| context.proceed().is_ok());
        if cx.time_left().is_zero() {
            return Err(ToolError::failed(
                "The folder is too large to list in time; narrow it with `exclude`.",
            ));
        }
        cx.proceed().map(|()| listing)
    }
}

impl Probe for Files {
    fn probe<'a>(self: Arc<Self>, cx: &'a Context) -> Pending<'a, Health> {
        Box::pin(cx.blocking(move || self.open().map(|_| Health::Reached)))
    }
}

fn uri_of(path: &str) -> String {
    format!("{SCHEME}{}", uri::encode(path))
}

/// The path in a URI. Anything else is taken to be a path as it stands.
fn path_of(uri: &str) -> String {
    uri.strip_prefix(SCHEME).map_or(uri.into(), uri::decode).into_owned()
}
