//! The formats of documents, which are told by their extensions.

use std::borrow::Cow;

use crate::convert::RichFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Mdx,
    /// Plain text, whose headings may be underlined.
    Text,
    Rst,
    AsciiDoc,
    Rich(RichFormat),
}

impl Format {
    /// Returns the format for a file's extension, or `None` if the file is not a document.
    pub fn of(path: &str) -> Option<Self> {
        match &*Self::extension(path)? {
            "md" | "markdown" => Some(Self::Markdown),
            "mdx" => Some(Self::Mdx),
            "txt" | "text" => Some(Self::Text),
            "rst" => Some(Self::Rst),
            "adoc" | "asciidoc" => Some(Self::AsciiDoc),
            "html" | "htm" => Some(Self::Rich(RichFormat::Html)),
            "pdf" => Some(Self::Rich(RichFormat::Pdf)),
            "docx" | "docm" => Some(Self::Rich(RichFormat::Docx)),
            "pptx" | "pptm" | "ppsx" | "ppsm" => Some(Self::Rich(RichFormat::Pptx)),
            "xlsx" | "xlsm" => Some(Self::Rich(RichFormat::Xlsx)),
            "csv" | "tsv" => Some(Self::Rich(RichFormat::Csv)),
            "odt" => Some(Self::Rich(RichFormat::Odt)),
            "ipynb" => Some(Self::Rich(RichFormat::Ipynb)),
            "eml" => Some(Self::Rich(RichFormat::Eml)),
            _ => None,
        }
    }

    /// Returns a file's extension in lowercase, unless it is the lock file that Office keeps under
    /// the same extension beside an open document.
    pub fn extension(path: &str) -> Option<Cow<'_, str>> {
        let after = |text: &str, mark| text.bytes().rposition(|byte| byte == mark).map(|at| at + 1);
        let name = &path[after(path, b'/').unwrap_or(0)..];
        let start = after(name, b'.').filter(|_| !name.starts_with("~$"))?;
        let extension = &name[start..];
        let has_capitals = extension.bytes().any(|byte| byte.is_ascii_uppercase());
        Some(if has_capitals { extension.to_ascii_lowercase().into() } else { extension.into() })
    }

    /// Whether its headings name pages, slides or sheets, so that the first is not its title.
    pub fn has_numbered_parts(self) -> bool {
        matches!(self, Self::Rich(RichFormat::Pdf | RichFormat::Pptx | RichFormat::Xlsx))
    }
}
