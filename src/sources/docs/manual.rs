//! The product's own manual, which is served when nothing else is configured.

use super::index::Input;
use super::page::{Format, Page};

pub struct Chapter(&'static str, &'static str);

pub const PAGES: &[Chapter] = &[
    Chapter("architecture.md", include_str!("../../../docs/architecture.md")),
    Chapter("configuration.md", include_str!("../../../docs/configuration.md")),
    Chapter("protocol.md", include_str!("../../../docs/protocol.md")),
    Chapter("search.md", include_str!("../../../docs/search.md")),
    Chapter("security.md", include_str!("../../../docs/security.md")),
];

impl Input for Chapter {
    fn path(&self) -> &str {
        self.0
    }

    fn page(&self) -> Result<Page, String> {
        Page::parse(self.0, Format::Markdown, self.1.to_owned())
    }
}
