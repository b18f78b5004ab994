//! Serves a collection's documents as MCP resources, with the same text as `docs_read` returns.

use std::sync::Arc;

use toolbooth_registry::{
    Census, Contents, Context, Data, Family, Pending, Resource, Resources, completions,
};
use toolbooth_util::uri::{as_variable, decode};

use super::collection::Collection;
use super::page::Format;
use super::publisher::Published;
use super::read::Passage;
use super::{CollectionEntry, uri};

pub struct Documents {
    family: Family,
    collection: Arc<Collection>,
}

impl Documents {
    pub fn new(CollectionEntry { collection, description, scopes, .. }: &CollectionEntry) -> Self {
        let name = collection.name.clone();
        let description = description.clone().unwrap_or_else(|| format!("A document of {name}"));
        let template = uri::of_resource(&name, "") + "{+path}";
        let (reader, scopes) = ("docs_read".into(), scopes.clone());
        let family = Family { name, description, template, reader, scopes };
        Self { family, collection: collection.clone() }
    }
}

impl Resources for Documents {
    fn family(&self) -> &Family {
        &self.family
    }

    fn list<'a>(
        &'a self,
        after: Option<&'a str>,
        limit: usize,
        cx: &'a Context,
    ) -> Pending<'a, Vec<Resource>> {
        Box::pin(async move {
            let Some(Published { snapshot, .. }) = self.collection.if_ready(cx).await else {
                return Ok(Vec::new());
            };
            let after = after.and_then(uri::parse).map(|address| address.path).unwrap_or_default();
            let pages =
                &snapshot.pages[snapshot.pages.partition_point(|page| *page.path <= *after)..];
            let resources = pages.iter().take(limit).map(|page| Resource {
                uri: uri::of_resource(&self.collection.name, &page.path),
                name: page.path.to_string(),
                title: Some(page.title.to_string()),
                mime_type: mime_type(&page.path),
                bytes: None,
            });
            Ok(resources.collect())
        })
    }

    fn complete<'a>(&'a self, typed: &'a str, cx: &'a Context) -> Pending<'a, Vec<String>> {
        Box::pin(async move {
            let Some(Published { snapshot, .. }) = self.collection.if_ready(cx).await else {
                return Ok(Vec::new());
            };
            let paths = completions(snapshot.pages.iter().map(|page| &*page.path), &decode(typed));
            Ok(paths.into_iter().map(as_variable).collect())
        })
    }

    fn census<'a>(&'a self, cx: &'a Context) -> Pending<'a, Option<Arc<Census>>> {
        Box::pin(async {
            let Some(published) = self.collection.if_ready(cx).await else { return Ok(None) };
            let (name, taken) = (self.collection.name.clone(), published.census.clone());
            let take = || cx.blocking(move || Ok(census(&name, &published)));
            Ok(Some(taken.get_or_try_init(take).await?.clone()))
        })
    }

    fn read<'a>(&'a self, uri: &'a str, cx: &'a Context) -> Pending<'a, Option<Contents>> {
        Box::pin(async move {
            let Some(address) = uri::parse(uri) else { return Ok(None) };
            let Ok(passage) = Passage::find(&[&self.collection], &address, cx).await? else {
                return Ok(None);
            };
            let context = cx.clone();
            cx.blocking(move || {
                let text = passage.text(0, context.resource_bytes())?;
                context.admit_resource(text.len(), "docs_read")?;
                let mime_type = mime_type(&passage.entry().path);
                Ok(Some(Contents { mime_type, data: Data::Text(text) }))
            })
            .await
        })
    }
}

fn census(collection: &str, published: &Published) -> Arc<Census> {
    let pages = published.snapshot.pages.iter();
    let mut census =
        Census::of(pages.map(|it| (uri::format(collection, &it.path, ""), &it.title, it.digest)));
    census.is_first = published.is_first;
    census.into()
}

fn mime_type(path: &str) -> &'static str {
    match Format::of(path) {
        Some(Format::Text | Format::AsciiDoc) => "text/plain",
        _ => "text/markdown",
    }
}
