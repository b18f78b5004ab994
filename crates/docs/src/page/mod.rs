//! Parses a document of any format into a page with sections.

mod admonition;
mod builder;
pub mod fence;
mod format;
mod front_matter;
mod html;
mod html_table;
mod markdown;
mod mdx;
mod plain;
pub mod rst;
pub mod table;
mod tags;

pub use builder::slug;
use builder::{Builder, Heading};
pub use format::Format;
pub use front_matter::FrontMatter;
pub use markdown::without_attributes;
pub use plain::comment_length;

use super::convert::{Block, Body, Converted};
use super::language::Language;
use super::site::Route;
use toolbooth_util::text::clipped;

/// The most text in one vector. It is about 256 tokens of English, and of Japanese too.
pub const MAX_PASSAGE_BYTES: usize = 1024;

#[derive(Debug)]
pub struct Page {
    pub info: PageInfo,
    /// The text that `docs_read` returns.
    pub text: String,
    /// The sections in order. Together they cover the whole text.
    pub sections: Vec<Section>,
}

/// What is kept in memory about each page.
#[derive(Clone, Debug, Default)]
pub struct PageInfo {
    pub title: String,
    pub route: Route,
    pub language: Option<Language>,
    /// The sections, after the first, at which a passage starts that gets a vector of its own.
    pub passages: Box<[u32]>,
}

#[derive(Debug, Default)]
pub struct Section {
    /// A byte offset into the page's text.
    pub start: usize,
    /// The heading's level from 1 to 6, or else [`Section::OPENING`] or [`Section::CONTINUED`].
    pub level: u8,
    pub heading: String,
    /// The headings above this one, other than the title.
    pub trail: Vec<String>,
    /// The URI fragment, which is unique within the page. It is empty for the opening section.
    pub anchor: String,
    /// Another fragment that finds it.
    pub alias: Option<String>,
    /// The text from which a site makes the heading's anchor, and the id that its author gave it.
    pub written: String,
    pub id: Option<String>,
    /// Its anchor on the docs site, which is empty if there is none.
    pub link: String,
    /// The words without their markup, with a blank line between blocks.
    pub prose: String,
}

impl Section {
    /// The level of the text before the first heading.
    pub const OPENING: u8 = 7;
    /// The level of the second and later pieces of a long section.
    pub const CONTINUED: u8 = 8;
}

impl Page {
    /// Parses a text format. Fails, with a message for the operator, if the page has no words.
    pub fn parse(path: &str, format: Format, text: String) -> Result<Self, String> {
        let mut builder = Builder::new(&text);
        match format {
            Format::Markdown | Format::Mdx => markdown::read(&text, format, &mut builder),
            _ => plain::read(&text, format, &mut builder),
        }
        let (info, sections) = builder.finish(path)?;
        Ok(Self { info, text, sections })
    }

    pub fn of_converted(path: &str, converted: Converted) -> Result<Self, String> {
        let (text, blocks) = match converted.body {
            Body::Markdown(text) => (text, None),
            Body::Blocks(blocks) => (blocks.iter().map(Block::markdown).collect(), Some(blocks)),
        };
        let mut builder = Builder::new(&text);
        builder.title(&converted.title.unwrap_or_default());
        // Without this fallback, a PDF would take its first heading, "Page 1", as its title.
        if Format::of(path).is_some_and(Format::has_numbered_parts) {
            builder.title(stem(path));
        }
        match blocks {
            Some(blocks) => read_blocks(&blocks, &mut builder),
            None => markdown::read(&text, Format::Markdown, &mut builder),
        }
        let (info, sections) = builder.finish(path)?;
        Ok(Self { info, text, sections })
    }
}

fn read_blocks(blocks: &[Block], page: &mut Builder) {
    let mut at = 0;
    for block in blocks {
        let end = at + block.markdown().len();
        match block {
            Block::Heading(level, text) => page.heading(at, Heading::new(*level, text)),
            Block::Table(rows) => {
                for (index, line) in Block::table_lines(rows).enumerate() {
                    read_row(at, rows, index, page);
                    at += line.len();
                }
            }
            Block::Text(text) => {
                page.block(at);
                for line in text.split_inclusive('\n') {
                    plain::read_line(at, &without_struck(line), page);
                    at += line.len();
                }
            }
        }
        at = end;
    }
}

/// Reads a table of a text format, with its titles. It starts at the offset `at`.
fn read_table(mut at: usize, blocks: &[Block], page: &mut Builder) {
    for block in blocks {
        match block {
            Block::Table(rows) => {
                for (index, row) in rows.iter().enumerate() {
                    read_row(at, rows, index, page);
                    at += row.iter().map(String::len).sum::<usize>();
                }
            }
            Block::Heading(_, text) | Block::Text(text) => {
                page.block(at);
                page.prose(at, text);
            }
        }
    }
    page.block(at);
}

fn read_row(at: usize, rows: &[Vec<String>], index: usize, page: &mut Builder) {
    page.start_row(at, index == 0);
    for cell in &rows[index] {
        page.prose(at, &format!("{}{}", without_struck(cell), table::CELL_END));
    }
}

/// Leaves out the text that a converter has marked as struck out, since it is no longer true.
fn without_struck(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once("~~") {
        // Tildes that the author typed, as in `9~~17`, touch the word before them.
        let opens = !before.ends_with(char::is_alphanumeric) && !after.starts_with([' ', '~']);
        let rest = after.split_once("~~").filter(|_| opens).map(|(_, rest)| rest);
        kept.extend([before, if rest.is_some() { " " } else { "~~" }]);
        text = rest.unwrap_or(after);
    }
    kept + text
}

/// Returns a file's name without its extension.
fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Puts a title or heading on one line, and shortens it to fit in a search hit.
fn label(text: &str) -> String {
    clipped(&text.split_whitespace().collect::<Vec<_>>().join(" "), 200).into_owned()
}

#[cfg(test)]
mod tests;
