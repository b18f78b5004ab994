//! The product's own manual, which is served when nothing else is configured.

use super::index::{Input, Skip, Writer};
use super::keeper::Keeper;
use super::page::{Format, Page};
use crate::folder::Stamp;

struct Chapter(&'static str, &'static str);

const PAGES: &[Chapter] = &[
    Chapter("access.md", include_str!("../../../docs/access.md")),
    Chapter("architecture.md", include_str!("../../../docs/architecture.md")),
    Chapter("configuration.md", include_str!("../../../docs/configuration.md")),
    Chapter("console.md", include_str!("../../../docs/console.md")),
    Chapter("data-files.md", include_str!("../../../docs/data-files.md")),
    Chapter("tools.md", include_str!("../../../docs/tools.md")),
    Chapter("deploy.md", include_str!("../../../docs/deploy.md")),
    Chapter("extending.md", include_str!("../../../docs/extending.md")),
    Chapter("getting-started.md", include_str!("../../../docs/getting-started.md")),
    Chapter("performance.md", include_str!("../../../docs/performance.md")),
    Chapter("protocol.md", include_str!("../../../docs/protocol.md")),
    Chapter("search.md", include_str!("../../../docs/search.md")),
    Chapter("security.md", include_str!("../../../docs/security.md")),
    Chapter("writes.md", include_str!("../../../docs/writes.md")),
];

pub fn index(keeper: &mut Keeper) -> tantivy::Result<()> {
    let mut writer = Writer::new()?;
    writer.update(PAGES, &keeper.progress)?;
    keeper.publish(&mut writer, Vec::new(), None)
}

impl Input for Chapter {
    fn path(&self) -> &str {
        self.0
    }

    fn stamp(&self) -> Option<Stamp> {
        None
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        Ok(self.1.into())
    }

    fn page(&self, _: &[u8]) -> Result<Page, Skip> {
        Ok(Page::parse(self.0, Format::Markdown, self.1.to_owned())?)
    }
}
