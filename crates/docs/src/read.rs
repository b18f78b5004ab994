//! The `docs_read` tool. It reads from the index, so a file that is not indexed cannot be read.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbooth_registry::{
    Answer, Arguments, Caller, Context, Kind, LocalBoxFuture, Output, Param, Spec, Tool, ToolError,
    json_len,
};
use toolbooth_toolkit::paging;
use toolbooth_util::text::quoted;
use unicode_normalization::UnicodeNormalization;

use super::Collections;
use super::collection::Collection;
use super::index::{Entry, OutlineEntry, Snapshot};
use super::page::{Section, slug};
use super::uri::{self, Address};

pub struct Read {
    spec: Spec,
    collections: Collections,
}

/// A page, or one section of it with its subsections.
pub struct Passage {
    collection: String,
    snapshot: Arc<Snapshot>,
    page: usize,
    outline: Vec<OutlineEntry>,
    sections: Range<usize>,
}

/// The reason that a passage was not found.
pub struct Missing {
    pub message: String,
    /// The page's outline if the page exists but the section does not, and otherwise empty.
    outline: Vec<OutlineEntry>,
}

impl Read {
    pub fn new(collections: Collections) -> Self {
        let about = "Read a document or one section of it. A long text comes in parts: call again \
                     with `offset` set to `next_offset`, or with a section from `outline`.";
        let uri =
            "A `uri` from docs_search. With `#section` just that section, without it the page.";
        let spec = Spec::new("docs_read", about)
            .title("Read a document")
            .returns(super::results::READ)
            .param(Param { max_length: Some(8000), ..Param::new("uri", Kind::String, uri) })
            .param(paging::offset_param());
        Self { spec, collections }
    }
}

impl Tool for Read {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn spec_for(&self, caller: &Caller) -> Option<Cow<'_, Spec>> {
        self.collections.open_to(caller).next().map(|_| Cow::Borrowed(&self.spec))
    }

    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a> {
        Box::pin(async move {
            let uri = arguments.text("uri").filter(|uri| !uri.trim().is_empty());
            let address = uri.and_then(uri::parse).ok_or_else(|| {
                ToolError::invalid("`uri` must be docs://COLLECTION/PATH, as docs_search gives it.")
            })?;
            let room = cx.available_bytes().min(paging::PART_BYTES);
            let collections = self.collections.select(address.collection.as_deref(), cx);
            match Passage::find(&collections, &address, cx).await? {
                Ok(passage) => {
                    let anchor =
                        passage.outline.get(passage.sections.start).map_or("", |it| &it.link);
                    let url = self.collections.link(&passage.collection, passage.entry(), anchor);
                    let room = room.saturating_sub(url.as_ref().map_or(0, json_len)).max(room / 2);
                    let part = passage.part(arguments.count("offset").unwrap_or(0), room)?;
                    Ok(part.with_some("url", url))
                }
                Err(missing) => Ok(Output::not_found(missing.message)
                    .with_some("outline", outline(&missing.outline, room / 2))),
            }
        })
    }

    fn ready(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(self.collections.built())
    }
}

impl Passage {
    pub async fn find(
        collections: &[&Collection],
        address: &Address,
        cx: &Context,
    ) -> Result<Result<Self, Missing>, ToolError> {
        let mut found = Vec::new();
        let mut message =
            format!("There is no document {}. Find one with docs_search.", quoted(&address.path));
        let snapshots = Collection::snapshots(collections, cx).await?;
        let not_ready = snapshots.iter().position(Option::is_none);
        for (collection, snapshot) in collections.iter().zip(snapshots) {
            let Some(snapshot) = snapshot else { continue };
            let skipped = snapshot.skipped.iter().find(|(path, _)| *path == address.path);
            if let Some((path, cause)) = skipped {
                message = format!("{} is not indexed: {cause}.", quoted(path));
            }
            if let Some((pattern, cause)) = super::unread::kind(&address.path)
                && snapshot.skipped.iter().any(|(path, _)| *path == pattern)
            {
                message = format!("{} is not indexed: {cause}.", quoted(&address.path));
            }
            let page = position(&snapshot.pages, &address.path);
            found.extend(page.map(|page| (collection.name.clone(), snapshot, page)));
        }
        let section = address.section.clone();
        match (found.pop(), found.is_empty()) {
            (None, _) => match not_ready {
                Some(at) => Err(collections[at].not_ready()),
                None => Ok(Err(Missing { message, outline: Vec::new() })),
            },
            (Some((collection, snapshot, page)), true) => {
                cx.blocking(move || Self::open(collection, snapshot, page, section)).await
            }
            (Some(_), false) => Err(ToolError::invalid(
                "Several collections have that path. Give the whole `uri`, as docs_search gives it.",
            )),
        }
    }

    fn open(
        collection: String,
        snapshot: Arc<Snapshot>,
        page: usize,
        section: Option<String>,
    ) -> Result<Result<Self, Missing>, ToolError> {
        let outline = snapshot.outline(&snapshot.pages[page]).map_err(ToolError::internal)?;
        let sections =
            section.as_ref().map_or(Some(0..outline.len()), |name| extent(&outline, name));
        let Some(sections) = sections else {
            let name = section.unwrap_or_default();
            let message = format!("The document has no section {}.", quoted(&name));
            return Ok(Err(Missing { message, outline }));
        };
        Ok(Ok(Self { collection, snapshot, page, outline, sections }))
    }

    pub fn entry(&self) -> &Entry {
        &self.snapshot.pages[self.page]
    }

    /// Returns the text from character `offset` on. It may stop once it has over `enough` bytes.
    pub fn text(&self, mut offset: usize, enough: usize) -> Result<String, ToolError> {
        let mut text = String::new();
        for index in self.sections.clone() {
            let length = self.outline[index].length;
            if offset < length && text.len() <= enough {
                let section = self.snapshot.section(self.entry(), index as u32);
                text.push_str(paging::skip(&section.map_err(ToolError::internal)?.source, offset));
            }
            offset = offset.saturating_sub(length);
        }
        Ok(text)
    }

    fn part(&self, offset: usize, room: usize) -> Result<Output, ToolError> {
        let entries = &self.outline[self.sections.clone()];
        let length = entries.iter().map(|entry| entry.length).sum();
        let rest = self.text(offset, room)?;
        let is_long = offset == 0 && json_len(&rest) > room;
        let outline = is_long.then(|| outline(entries, room / 4)).flatten();
        let room = room - outline.as_ref().map_or(0, json_len);
        Ok(paging::part(&rest, offset, length, room)?.with_some("outline", outline))
    }
}

/// Finds a page by path. It also compares in NFC, because macOS may store file names decomposed.
fn position(pages: &[Entry], path: &str) -> Option<usize> {
    let exact = pages.binary_search_by(|page| (*page.path).cmp(path)).ok();
    let alike = |page: &Entry| !page.path.is_ascii() && page.path.nfc().eq(path.nfc());
    exact.or_else(|| pages.iter().position(alike))
}

/// Finds the section with this anchor, alias or heading, and returns it with its subsections.
fn extent(outline: &[OutlineEntry], name: &str) -> Option<Range<usize>> {
    let by_anchor = |anchor: &str| outline.iter().position(|entry| entry.anchor == anchor);
    let start = by_anchor(name)
        .or_else(|| outline.iter().position(|entry| entry.alias.as_deref() == Some(name)))
        .or_else(|| outline.iter().position(|entry| !name.is_empty() && entry.link == name))
        .or_else(|| by_anchor(Some(&*slug(name)).filter(|slug| !slug.is_empty())?))?;
    let level = outline[start].level.min(Section::OPENING);
    let inside = outline[start + 1..].iter().take_while(|entry| entry.level > level);
    Some(start..start + 1 + inside.count())
}

/// Lists the headings and their anchors, dropping the deepest levels to fit in `room` bytes.
fn outline(entries: &[OutlineEntry], room: usize) -> Option<Value> {
    let item = |entry: &OutlineEntry| {
        let section = format!("#{}", entry.anchor);
        json!({"level": entry.level, "heading": entry.heading, "section": section})
    };
    let mut best = Vec::new();
    for depth in 1..Section::OPENING {
        let mut used = 0;
        let mut fits = |item: &Value| {
            used += json_len(item) + 1;
            used <= room
        };
        let shallow = entries.iter().filter(|entry| entry.level <= depth);
        let items: Vec<Value> = shallow.map(item).take_while(&mut fits).collect();
        if used <= room || best.len() <= 1 {
            best = items;
        }
    }
    (!best.is_empty()).then(|| best.into())
}
