//! Validates the parsed file and builds a `Config`, collecting every diagnostic on the way.

mod access;
mod data_files;
mod declarations;
mod embeddings;
mod encoding;
mod include;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use globset::{GlobBuilder, GlobSet};
use toolbooth_util::name::{composed, on_disk};

use super::diagnostic::{Diagnostic, Error, Report};
use super::file;
use super::{
    Collection, Config, IpNet, Limits, MANUAL, Server, Spanned, Text, Tree, in_file_order, parse,
    vars,
};

pub use access::{key_name, scope};
pub use declarations::PORTABLE_NAME;

const GIB: i64 = 1 << 30;
/// The default rate limit per caller with `[keys]` or `[oauth]`. It admits one full batch at once.
const CALLS_PER_SECOND: f64 = 100.0;

pub fn read(path: &Path) -> Result<Config, Error> {
    let bytes = std::fs::read(path).map_err(|error| {
        Error::new(format!("cannot read the config {}: {error}", path.display()))
    })?;
    Ok(from_bytes(path, &bytes))
}

/// Builds the config from `text`, as if that were the content of the file at `path`.
pub fn from_text(path: &Path, text: &str) -> Config {
    from_bytes(path, text.as_bytes())
}

fn from_bytes(path: &Path, bytes: &[u8]) -> Config {
    let mut checker = Checker { report: Report::default() };
    checker.report.inputs.contents.insert(path.into(), Ok(bytes.into()));
    let text = checker.report.add_file(path, bytes).map(|(_, text)| text).unwrap_or_default();
    let (mut file, mut dropped) = parse::file(&text, &mut checker.report);
    checker.include(path, &mut file, &mut dropped);
    let mut config = checker.config(file, &dropped);
    config.report.grants = (config.keys.clone(), config.oauth.clone().map(Spanned::into_inner));
    config
}

struct Checker {
    report: Report,
}

impl Checker {
    fn config(mut self, file: file::File, dropped: &[String]) -> Config {
        let manual = file.docs.keys().find(|name| name.get_ref() == MANUAL);
        if let Some(name) = manual.filter(|_| file.server.manual) {
            self.report.add(Diagnostic::at(name, "this name is taken, since server.manual is on"));
        }
        let dropped = || dropped.iter().map(String::as_str);
        let databases: Vec<_> =
            file.databases.keys().map(|name| name.get_ref().as_str()).chain(dropped()).collect();
        let apis: Vec<_> =
            file.apis.keys().map(|name| name.get_ref().as_str()).chain(dropped()).collect();
        let declared =
            file.tools.keys().chain(file.prompts.keys()).map(|name| name.get_ref().as_str());
        let has_callers = !file.keys.is_empty() || file.oauth.is_some();
        Config {
            declared: declared.chain(dropped()).map(str::to_owned).collect(),
            tools: self
                .entries(file.tools, |this, name, tool| this.tool(name, *tool, &databases, &apis)),
            prompts: self.entries(file.prompts, |this, name, prompt| {
                this.scopes(&prompt.scopes);
                Some((this.public_name(name)?, prompt))
            }),
            toolsets: self
                .entries(file.toolsets, |this, name, tools| Some((this.public_name(name)?, tools))),
            confirmations: file
                .confirmations
                .filter(|to| self.is_declared("database", &to.database, &databases))
                .map(|to| to.database),
            databases: self.entries(file.databases, Self::database),
            apis: self.entries(file.apis, Self::api),
            docs: self.entries(file.docs, Self::collection),
            embeddings: file.embeddings.and_then(|embeddings| self.embeddings(embeddings)),
            files: file.files.and_then(|files| self.tree(files)),
            keys: self.keys(file.keys),
            oauth: file.oauth.and_then(|oauth| self.oauth(oauth)),
            audit: file.audit.and_then(|audit| self.audit(audit)),
            serves_manual: file.server.manual,
            server: self.server(file.server),
            limits: self.limits(file.limits, has_callers),
            other_files: self.report.inputs.paths().into_iter().collect(),
            report: self.report,
            ..Config::default()
        }
    }

    fn entries<A, B>(
        &mut self,
        table: BTreeMap<Text, A>,
        mut check: impl FnMut(&mut Self, Text, A) -> Option<B>,
    ) -> Vec<B> {
        let entries = in_file_order(table).into_iter();
        entries.filter_map(|(name, entry)| check(self, name, entry)).collect()
    }

    fn server(&mut self, server: file::Server) -> Server {
        Server {
            instructions: server.instructions,
            listen: server.listen.and_then(|listen| self.expanded(&listen, |text| Ok(text.into()))),
            workers: self.within(server.workers, 1..=256).map(|workers| workers as usize),
            drain: self.within(server.drain_seconds, 0.0..=3600.0).map(Duration::from_secs_f64),
            allowed_origins: self.each(&server.allowed_origins, origin),
            allowed_hosts: self.each(&server.allowed_hosts, host),
            tls: server.tls.and_then(|tls| {
                let [cert, key] = [&tls.cert, &tls.key].map(|path| self.path(path));
                Some(Spanned::new(tls.cert.span(), [cert?, key?]))
            }),
            trusted_proxies: self.each(&server.trusted_proxies, network),
            no_auth: false,
        }
    }

    fn collection(&mut self, name: Text, docs: file::Collection) -> Option<Collection> {
        let file::Collection { path, description, url, include, exclude, encoding, scopes } = docs;
        let name = self.checked(&name, |name| collection_name(name));
        let tree = self.tree(file::Files { path, include, exclude, encoding, scopes });
        let url = url.and_then(|url| self.expanded(&url, link_template));
        Some(Collection { name: name?, description, url, tree: tree? })
    }

    fn tree(&mut self, files: file::Files) -> Option<Tree> {
        let base = self.report.folder_of(&files.path).to_owned();
        let path = self.expanded(&files.path, |path| match path {
            "" => Err("the path is empty; write \".\" for the config's own folder".into()),
            _ => folder(&base.join(path)),
        });
        let globs = [&files.include, &files.exclude];
        let patterns = globs.map(|texts| texts.iter().map(Text::to_string).collect());
        let [include, exclude] = globs.map(|texts| self.globs(texts));
        let scopes = self.scopes(&files.scopes);
        let encoding = self.encoding(files.encoding.as_ref())?;
        Some(Tree { path: path?, include: include?, exclude: exclude?, patterns, scopes, encoding })
    }

    fn encoding(&mut self, label: Option<&Text>) -> Option<&'static Encoding> {
        label.map_or(Some(UTF_8), |label| self.checked(label, |label| encoding::named(label)))
    }

    fn globs(&mut self, patterns: &[Text]) -> Option<GlobSet> {
        let globs: Vec<_> =
            patterns.iter().filter_map(|text| self.checked(text, |text| glob(text))).collect();
        match (GlobSet::new(globs), patterns.first()) {
            (Err(error), Some(first)) => self.checked(first, |_| Err(error.to_string())),
            (set, _) => set.ok(),
        }
    }

    fn limits(&mut self, limits: file::Limits, has_callers: bool) -> Limits {
        let default = Limits::default();
        let mut count =
            |value, range, default| self.within(value, range).map_or(default, |n| n as usize);
        Limits {
            body_bytes: count(limits.body_bytes, 1024..=GIB, default.body_bytes),
            batch_size: count(limits.batch_size, 1..=10_000, default.batch_size),
            result_bytes: count(limits.result_bytes, 2048..=GIB, default.result_bytes),
            resource_bytes: count(limits.resource_bytes, 1024..=GIB, default.resource_bytes),
            reply_bytes: count(limits.reply_bytes, 1024..=GIB, default.reply_bytes),
            streams: count(limits.streams, 1..=1_000_000, default.streams),
            calls_at_once: count(limits.calls_at_once, 1..=100_000, default.calls_at_once),
            calls_per_second: self
                .within(limits.calls_per_second, 0.01..=1_000_000.0)
                .or(has_callers.then_some(CALLS_PER_SECOND)),
            confirm_time: self
                .within(limits.confirm_seconds, 0.001..=3600.0)
                .map_or(default.confirm_time, Duration::from_secs_f64),
            document_bytes: self
                .within(limits.document_bytes, 1..=GIB)
                .map_or(default.document_bytes, |n| n as u64),
            call_time: self
                .within(limits.call_seconds, 0.001..=3600.0)
                .map_or(default.call_time, Duration::from_secs_f64),
        }
    }

    fn within<T: Copy + PartialOrd + Display>(
        &mut self,
        value: Option<Spanned<T>>,
        range: RangeInclusive<T>,
    ) -> Option<T> {
        self.checked(&value?, |value| match range.contains(value) {
            true => Ok(*value),
            false => Err(format!("this must be from {} to {}", range.start(), range.end())),
        })
    }

    fn each<T>(&mut self, texts: &[Text], check: fn(&str) -> Result<T, String>) -> Vec<T> {
        texts.iter().filter_map(|text| self.expanded(text, check)).collect()
    }

    fn expanded<T>(
        &mut self,
        text: &Text,
        check: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let read = |path: &str| self.secret_file(&self.report.folder_of(text).join(path));
        let expanded = vars::expand(text.get_ref(), |name| std::env::var(name).ok(), read);
        self.checked(text, |_| check(&expanded?))
    }

    /// Returns the text of a `${file:…}`, without the line break that an editor adds.
    fn secret_file(&mut self, path: &Path) -> Result<String, String> {
        self.report.inputs.secrets.insert(path.into());
        let text = self.report.inputs.read(path).and_then(|bytes| match UTF_8.decode(&bytes) {
            (_, _, true) => Err("it is not UTF-8".into()),
            (text, ..) if text.trim().is_empty() => Err("it is empty".into()),
            (text, ..) => Ok(text.trim().to_owned()),
        });
        text.map_err(|cause| format!("cannot read {}: {cause}", path.display()))
    }

    fn checked<V, T>(
        &mut self,
        value: &Spanned<V>,
        check: impl FnOnce(&V) -> Result<T, String>,
    ) -> Option<T> {
        self.report.record(check(value.get_ref()).map_err(|message| Diagnostic::at(value, message)))
    }
}

pub fn fits_a_name(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

fn link_template(text: &str) -> Result<String, String> {
    let example = text.replace("{page}", "a").replace("{path}", "a");
    let is_web = |url: url::Url| url.scheme().starts_with("http") && url.password().is_none();
    match url::Url::parse(&example).is_ok_and(is_web) {
        true if example != text && !example.contains(['{', '}']) => Ok(text.to_owned()),
        true => Err("it needs `{page}` or `{path}`, as in https://docs.example.com/{page}/".into()),
        false => Err("it must be an http or https URL without a password".into()),
    }
}

fn collection_name(name: &str) -> Result<String, String> {
    match !name.is_empty() && name.chars().all(fits_a_name) {
        true => Ok(name.to_owned()),
        false => Err("a collection's name has only letters, digits, `-`, `_` and `.`".into()),
    }
}

/// Checks that a folder can be read, and returns its absolute path.
pub fn folder(path: &Path) -> Result<PathBuf, String> {
    let (shown, path) = (path.display(), &on_disk(path));
    path.read_dir().and_then(|_| std::path::absolute(path)).map_err(|error| match error.kind() {
        ErrorKind::NotFound if path.iter().any(|part| part == "~") => {
            format!("the folder {shown} does not exist; write ${{HOME}} in place of ~")
        }
        ErrorKind::NotFound => format!("the folder {shown} does not exist"),
        ErrorKind::NotADirectory => format!("{shown} is a file; name the folder that holds it"),
        _ => format!("cannot read the folder {shown}: {error}"),
    })
}

/// Validates an origin, and normalizes it to the form that a browser sends.
pub fn origin(text: &str) -> Result<String, String> {
    let text = text.trim().trim_end_matches('/');
    let Some((scheme, _)) = text.split_once("://").filter(|(_, rest)| host(rest).is_ok()) else {
        return Err(format!("`{text}` is not an origin such as https://app.example.com"));
    };
    let implied_port = match scheme {
        "https" => text.strip_suffix(":443"),
        "http" => text.strip_suffix(":80"),
        _ => None,
    };
    Ok(implied_port.unwrap_or(text).to_owned())
}

fn network(text: &str) -> Result<IpNet, String> {
    let single = text.trim().parse::<IpAddr>().map(|address| address.to_canonical().into());
    (single.or_else(|_| text.trim().parse()))
        .map_err(|_| "this is not an address, or a network such as 10.0.0.0/8".into())
}

/// Validates a host name or address, with or without a port.
pub fn host(text: &str) -> Result<String, String> {
    let text = text.trim();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.:[]".contains(c);
    if !text.is_empty() && text.chars().all(is_allowed) {
        return Ok(text.to_owned());
    }
    Err(format!("`{text}` is not a host such as tools.example.com; wildcards do not work"))
}

/// Compiles a glob. As in `.gitignore`, one with no slash before its end matches at any depth.
fn glob(pattern: &str) -> Result<globset::Glob, String> {
    if pattern.starts_with('!') {
        return Err("a pattern cannot start with `!`; use `include` and `exclude`".into());
    }
    let pattern = composed(pattern).replace('\\', "/");
    let pattern = pattern.trim_end_matches('/');
    let pattern = match pattern.contains('/') {
        true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
        false => format!("**/{pattern}"),
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    glob.map_err(|error| format!("bad pattern: {}", error.kind()))
}
