//! Config errors that show the line.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::wording::suggestion;

/// Wrong usage or config. It prints as one or more complete `error:` reports.
#[derive(Debug)]
pub struct Error(String);

/// One mistake in the file.
#[derive(Debug)]
pub struct Fault {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Error {
    /// A mistake that has no line, such as one in a flag.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(format!("error: {message}"))
    }

    pub(super) fn in_file(path: &str, text: &str, mut faults: Vec<Fault>) -> Self {
        faults.sort_by_key(|fault| fault.span.start);
        let reports = faults.iter().map(|fault| {
            let line = Snippet::source(text).path(path);
            let line = line.annotation(AnnotationKind::Primary.span(fault.span.clone()));
            let help = fault.help.iter().map(|help| Level::HELP.message(help));
            let report = Level::ERROR.primary_title(&fault.message).element(line).elements(help);
            Renderer::plain().render(&[report])
        });
        Self(reports.collect::<Vec<_>>().join("\n\n"))
    }
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        let span = error.span().unwrap_or_default();
        // serde has no structured form of this error. It quotes the key, then the known ones.
        let names: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
        let (message, help) = match &names[..] {
            [key, known @ ..] if error.message().starts_with("unknown field") => {
                (format!("unknown key `{key}`"), Some(suggestion(key, known.iter().copied())))
            }
            _ if error.message().contains("escape")
                || error.message().contains("unicode value") =>
            {
                (
                    error.message().to_owned(),
                    Some(r"put text with backslashes in single quotes: 'C:\docs'".to_owned()),
                )
            }
            _ => (error.message().replace("missing field", "missing key"), None),
        };
        Self { span, message, help }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
