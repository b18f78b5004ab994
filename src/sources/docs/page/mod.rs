//! A document cut into sections, whatever its format.

mod builder;
mod front_matter;
mod markdown;
mod mdx;
mod plain;
mod tags;

pub use builder::slug;

use crate::wording::clipped;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Mdx,
    Text,
}

#[derive(Debug)]
pub struct Page {
    pub title: String,
    /// What a reader gets.
    pub text: String,
    /// They cover the text from its start to its end.
    pub sections: Vec<Section>,
}

#[derive(Debug, Default)]
pub struct Section {
    /// A byte offset into the page's text.
    pub start: usize,
    /// 1 to 6 under a heading, else [`Section::OPENING`] or [`Section::CONTINUED`].
    pub level: u8,
    pub heading: String,
    /// The headings above this one, other than the title.
    pub trail: Vec<String>,
    /// Unique within the page. Empty for the opening.
    pub anchor: String,
    /// An anchor that the author gave.
    pub alias: Option<String>,
    /// The words without their markup, with a blank line between blocks.
    pub prose: String,
}

impl Section {
    /// What comes before the first heading.
    pub const OPENING: u8 = 7;
    /// A later piece of a long section.
    pub const CONTINUED: u8 = 8;
}

impl Format {
    /// The format that a file's name promises, if it is a document at all.
    pub fn of(path: &str) -> Option<Self> {
        match &*path.rsplit_once('.')?.1.to_ascii_lowercase() {
            "md" | "markdown" => Some(Self::Markdown),
            "mdx" => Some(Self::Mdx),
            "txt" | "text" => Some(Self::Text),
            _ => None,
        }
    }
}

impl Page {
    /// An error is the cause and cure of why the text is not worth indexing.
    pub fn parse(path: &str, format: Format, text: String) -> Result<Self, String> {
        let mut builder = builder::Builder::new(&text);
        match format {
            Format::Markdown | Format::Mdx => markdown::read(&text, format, &mut builder),
            Format::Text => plain::read(&text, &mut builder),
        }
        let (title, sections) = builder.finish();
        let has_words = |text: &String| text.contains(char::is_alphanumeric);
        let texts = sections.iter().flat_map(|section| [&section.heading, &section.prose]);
        if !texts.chain(&title).any(has_words) {
            return Err("it has no text; add some, or leave it out with `exclude`".into());
        }
        let title = title.unwrap_or_else(|| {
            let name = path.rsplit('/').next().unwrap_or(path);
            name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned()
        });
        Ok(Self { title, text, sections })
    }

    /// The text of the section at `index`, up to where the next begins.
    pub fn source(&self, index: usize) -> &str {
        let end = self.sections.get(index + 1).map_or(self.text.len(), |next| next.start);
        &self.text[self.sections[index].start..end]
    }
}

/// A title or heading on one line, of a length fit for a search hit.
fn label(text: &str) -> String {
    clipped(&text.split_whitespace().collect::<Vec<_>>().join(" "), 200).into_owned()
}

#[cfg(test)]
mod tests;
