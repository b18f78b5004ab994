//! Errors and warnings about a config, rendered with the lines that they refer to.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::{Inputs, Spanned};
use super::{Key, OAuth};

/// An error in the command line or the config. It prints as one or more full `error:` reports.
#[derive(Debug)]
pub struct Error {
    text: String,
    /// A one-line summary that quotes none of the file's lines.
    brief: String,
}

/// The config's files and its diagnostics, first from validating it and then from its sources.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The config's own file, and then those that it includes.
    files: Vec<SourceFile>,
    #[doc(hidden)]
    pub inputs: Inputs,
    /// The keys and OAuth settings as the file has them, since a program may change the config's.
    #[doc(hidden)]
    pub grants: (Vec<Key>, Option<OAuth>),
    diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
struct SourceFile {
    path: PathBuf,
    /// The position of its first byte. Each file has its own, so that a span also tells the file.
    start: usize,
    text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub(super) span: Range<usize>,
    pub(super) message: String,
    pub(super) help: Option<String>,
    /// The text to underline, if it appears literally in the span. Otherwise the whole span is.
    focus: Option<String>,
    severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    /// A source is unavailable. The server starts, but `check` fails.
    Outage,
    /// The config itself is wrong.
    Error,
}

impl Error {
    /// Creates an error that has no line in the config, such as an error in a flag.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { text: format!("error: {message}"), brief: message.to_string() }
    }

    pub fn brief(&self) -> &str {
        &self.brief
    }
}

impl Diagnostic {
    pub fn into_message(self) -> String {
        self.message
    }

    pub fn at<T>(place: &Spanned<T>, message: impl Into<String>) -> Self {
        Self::over(place.span(), message)
    }

    pub(super) fn over(span: Range<usize>, message: impl Into<String>) -> Self {
        let message = super::redact::without_credentials(&message.into());
        Self { span, message, help: None, focus: None, severity: Severity::Error }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn focus(self, text: impl Into<String>) -> Self {
        Self { focus: Some(text.into()), ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}

impl Report {
    /// Returns the file's position and its text, unless it is not UTF-8.
    pub(super) fn add_file(&mut self, path: &Path, bytes: &[u8]) -> Option<(usize, String)> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() + 1);
        self.files.push(SourceFile { path: path.into(), start, text: text.to_string() });
        if is_malformed {
            let at = start + text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            self.add(Diagnostic::over(at..at, "the config is not UTF-8").help("save it as UTF-8"));
        }
        (!is_malformed).then(|| (start, text.into()))
    }

    /// Returns the folder at which the relative paths of a setting start.
    pub(super) fn folder_of<T>(&self, setting: &Spanned<T>) -> &Path {
        let path = &self.file_at(setting.span().start).path;
        path.parent().unwrap_or(path)
    }

    /// Returns the file and the line of a position.
    pub(super) fn place(&self, position: usize) -> String {
        let file = self.file_at(position);
        let line = file.text[..position - file.start].matches('\n').count() + 1;
        format!("{}:{line}", file.path.display())
    }

    /// Returns the path of the config's own file, which is empty if there is none.
    #[doc(hidden)]
    pub fn path(&self) -> &Path {
        &self.file_at(0).path
    }

    fn file_at(&self, position: usize) -> &SourceFile {
        static NONE: SourceFile =
            SourceFile { path: PathBuf::new(), start: 0, text: String::new() };
        self.files[..self.files.partition_point(|it| it.start <= position)].last().unwrap_or(&NONE)
    }

    pub fn add(&mut self, diagnostic: Diagnostic) {
        if !self.diagnostics.contains(&diagnostic) {
            let at =
                self.diagnostics.partition_point(|known| known.span.start <= diagnostic.span.start);
            self.diagnostics.insert(at, diagnostic);
        }
    }

    /// Adds the diagnostics that were gathered in another report.
    pub fn merge(&mut self, other: Self) {
        other.diagnostics.into_iter().for_each(|diagnostic| self.add(diagnostic));
    }

    /// Returns the value of an `Ok`. For an `Err`, adds the diagnostic and returns `None`.
    pub fn record<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.add(diagnostic)).ok()
    }

    pub fn count(&self, at_least: Severity) -> usize {
        self.at_least(at_least).count()
    }

    /// Fails if the config itself is wrong.
    pub fn ensure_valid(&self) -> Result<(), Error> {
        if self.count(Severity::Error) == 0 {
            return Ok(());
        }
        let brief = self.lines(Severity::Error).collect::<Vec<_>>().join("; ");
        Err(Error { text: self.render(Severity::Error), brief })
    }

    /// Returns the message of the first diagnostic in the file, without its location.
    #[doc(hidden)]
    pub fn first_message(&self) -> Option<&str> {
        self.diagnostics.first().map(|diagnostic| diagnostic.message.as_str())
    }

    /// Formats each diagnostic of at least this severity as one line, for a log.
    pub fn lines(&self, at_least: Severity) -> impl Iterator<Item = String> {
        self.at_least(at_least).map(|it| format!("{}: {}", self.place(it.span.start), it.message))
    }

    pub fn render(&self, at_least: Severity) -> String {
        let mut texts = std::collections::HashMap::new();
        let reports = self.at_least(at_least).map(|diagnostic| {
            let file = self.file_at(diagnostic.span.start);
            let text =
                texts.entry(file.start).or_insert_with(|| super::redact::redacted(&file.text));
            let line = Snippet::source(&*text).path(file.path.to_string_lossy());
            let line = line.annotation(AnnotationKind::Primary.span(file.focused(diagnostic)));
            let is_warning = diagnostic.severity == Severity::Warning;
            let level = if is_warning { Level::WARNING } else { Level::ERROR };
            let help = diagnostic.help.iter().map(|help| Level::HELP.message(help));
            let report = level.primary_title(&diagnostic.message).element(line).elements(help);
            Renderer::plain().render(&[report])
        });
        reports.collect::<Vec<_>>().join("\n\n")
    }

    fn at_least(&self, severity: Severity) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(move |diagnostic| diagnostic.severity >= severity)
    }
}

impl SourceFile {
    /// Returns the range to underline, within this file.
    fn focused(&self, Diagnostic { span, focus, .. }: &Diagnostic) -> Range<usize> {
        let span = span.start - self.start..span.end - self.start;
        let within = self.text.get(span.clone()).unwrap_or_default();
        let is_whole_word = |(at, text): &(usize, &str)| {
            !within[at + text.len()..].starts_with(char::is_alphanumeric)
        };
        let found =
            focus.as_ref().and_then(|focus| within.match_indices(focus).find(is_whole_word));
        found.map_or(span.clone(), |(at, text)| span.start + at..span.start + at + text.len())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl std::error::Error for Error {}
