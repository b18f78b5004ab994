//! From the file as typed to the config as checked, gathering every fault on the way.

use std::fmt::Display;
use std::io::ErrorKind;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use globset::{GlobBuilder, GlobSet};
use toml::Spanned;

use super::fault::{Error, Fault};
use super::file::{self, Text};
use super::{Collection, Config, Limits, MANUAL, Server, Tree, vars};

const GIB: i64 = 1 << 30;

pub fn read(path: &Path) -> Result<Config, Error> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path)
        .map_err(|error| Error::new(format!("cannot read the config {name}: {error}")))?;
    let (text, _, malformed) = UTF_8.decode(&bytes);
    let report = |faults| Error::in_file(&name, &text, faults);
    if malformed {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        let (message, help) = ("the config is not UTF-8".into(), Some("save it as UTF-8".into()));
        return Err(report(vec![Fault { span: at..at, message, help }]));
    }
    let file: file::File = toml::from_str(&text).map_err(|error| report(vec![error.into()]))?;
    let mut checker = Checker { base: path.parent().unwrap_or(path), faults: Vec::new() };
    if let Some(name) = file.docs.keys().find(|name| file.server.manual && name.get_ref() == MANUAL)
    {
        checker.checked::<_, ()>(name, |_| {
            Err("this name is taken, since server.manual is on".into())
        });
    }
    let config = Config {
        serves_manual: file.server.manual,
        server: checker.server(file.server),
        docs: file
            .docs
            .into_iter()
            .filter_map(|(name, docs)| checker.collection(name, docs))
            .collect(),
        files: file.files.and_then(|files| {
            checker.tree(&files.path, &files.include, &files.exclude, files.encoding.as_ref())
        }),
        limits: checker.limits(file.limits),
        ..Config::default()
    };
    if checker.faults.is_empty() { Ok(config) } else { Err(report(checker.faults)) }
}

struct Checker<'a> {
    /// Where relative paths start.
    base: &'a Path,
    faults: Vec<Fault>,
}

impl Checker<'_> {
    fn server(&mut self, server: file::Server) -> Server {
        Server {
            instructions: server.instructions,
            listen: server.listen.and_then(|listen| self.expanded(&listen, |text| Ok(text.into()))),
            workers: self.within(server.workers, 1..=256).map(|workers| workers as usize),
            drain: self.within(server.drain_seconds, 0.0..=3600.0).map(Duration::from_secs_f64),
            allowed_origins: self.each(&server.allowed_origins, origin),
            allowed_hosts: self.each(&server.allowed_hosts, host),
        }
    }

    fn collection(&mut self, name: Text, docs: file::Collection) -> Option<Collection> {
        let name =
            self.checked(&name, |name| match !name.is_empty() && name.chars().all(fits_a_name) {
                true => Ok(name.clone()),
                false => {
                    Err("a collection's name has only letters, digits, `-`, `_` and `.`".into())
                }
            });
        let tree = self.tree(&docs.path, &docs.include, &docs.exclude, docs.encoding.as_ref());
        Some(Collection { name: name?, description: docs.description, tree: tree? })
    }

    fn tree(
        &mut self,
        path: &Text,
        include: &[Text],
        exclude: &[Text],
        encoding: Option<&Text>,
    ) -> Option<Tree> {
        let base = self.base;
        let path = self.expanded(path, |path| match path {
            "" => Err("the path is empty; write \".\" for the config's own folder".into()),
            _ => folder(&base.join(path)),
        });
        let [include, exclude] = [include, exclude].map(|patterns| self.globs(patterns));
        let encoding = encoding
            .map_or(Some(UTF_8), |label| self.checked(label, |label| self::encoding(label)));
        Some(Tree { path: path?, include: include?, exclude: exclude?, encoding: encoding? })
    }

    fn globs(&mut self, patterns: &[Text]) -> Option<GlobSet> {
        let globs: Vec<_> =
            patterns.iter().filter_map(|text| self.checked(text, |text| glob(text))).collect();
        match (GlobSet::new(globs), patterns.first()) {
            (Err(error), Some(first)) => self.checked(first, |_| Err(error.to_string())),
            (set, _) => set.ok(),
        }
    }

    fn limits(&mut self, limits: file::Limits) -> Limits {
        let default = Limits::default();
        let mut count =
            |value, range, default| self.within(value, range).map_or(default, |n| n as usize);
        Limits {
            body_bytes: count(limits.body_bytes, 1024..=GIB, default.body_bytes),
            batch_size: count(limits.batch_size, 1..=10_000, default.batch_size),
            result_bytes: count(limits.result_bytes, 2048..=GIB, default.result_bytes),
            resource_bytes: count(limits.resource_bytes, 1024..=GIB, default.resource_bytes),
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
        self.checked(text, |text| check(&vars::expand(text, |name| std::env::var(name).ok())?))
    }

    fn checked<V, T>(
        &mut self,
        value: &Spanned<V>,
        check: impl FnOnce(&V) -> Result<T, String>,
    ) -> Option<T> {
        let fault = |message| Fault { span: value.span(), message, help: None };
        check(value.get_ref()).map_err(|message| self.faults.push(fault(message))).ok()
    }
}

pub fn fits_a_name(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// The absolute path of a folder that can be read.
pub fn folder(path: &Path) -> Result<PathBuf, String> {
    let shown = path.display();
    path.read_dir().and_then(|_| std::path::absolute(path)).map_err(|error| match error.kind() {
        ErrorKind::NotFound => format!("the folder {shown} does not exist"),
        ErrorKind::NotADirectory => format!("{shown} is a file; name the folder that holds it"),
        _ => format!("cannot read the folder {shown}: {error}"),
    })
}

/// An origin as a browser sends it.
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

/// A host name or address, with or without a port.
pub fn host(text: &str) -> Result<String, String> {
    let text = text.trim();
    match !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c))
    {
        true => Ok(text.to_owned()),
        false => {
            Err(format!("`{text}` is not a host such as tools.example.com; wildcards do not work"))
        }
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        format!("unknown encoding `{label}`; try shift_jis, euc-jp, windows-1252 or utf-16le")
    })
}

/// As in `.gitignore`, a pattern with no slash before its end matches at any depth.
fn glob(pattern: &str) -> Result<globset::Glob, String> {
    if pattern.starts_with('!') {
        return Err("a pattern cannot start with `!`; use `include` and `exclude`".into());
    }
    let pattern = pattern.replace('\\', "/");
    let pattern = pattern.trim_end_matches('/');
    let pattern = match pattern.contains('/') {
        true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
        false => format!("**/{pattern}"),
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    glob.map_err(|error| format!("bad pattern: {}", error.kind()))
}
