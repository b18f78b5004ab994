//! The audit trail: one JSON line for each thing that a caller did, or was kept from doing.
//!
//! A line is handed to the operating system before its answer is sent. So there is no queue to
//! overflow, and none to lose when the process ends.

use std::borrow::Cow;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use chrono::{SecondsFormat, Utc};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Trace;
use crate::folder::{Node, node};
use crate::lock::lock;
use crate::registry::Caller;

/// The version of a line's format.
const FORMAT: u32 = 1;

pub enum Audit {
    Log,
    File(PathBuf, Mutex<Option<Opened>>),
}

pub struct Opened {
    file: Arc<File>,
    node: Node,
}

/// What a line is about.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject<'a> {
    Tool(Cow<'a, str>),
    Resource(Cow<'a, str>),
    Prompt(Cow<'a, str>),
    /// Anything else that was turned away.
    Request(Cow<'a, str>),
}

/// A line in the making. It is written when dropped, so a call that is abandoned leaves one too.
#[derive(Serialize)]
pub struct Entry<'a> {
    #[serde(skip)]
    audit: &'a Arc<Audit>,
    #[serde(skip)]
    started: Instant,
    audit_format: u32,
    time: String,
    request_id: &'a str,
    caller: Option<&'a str>,
    client: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_id: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<IpAddr>,
    #[serde(flatten)]
    subject: Subject<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Map<String, Value>>,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<u64>,
    duration_ms: f64,
}

impl Audit {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self::File(path.to_owned(), Mutex::new(Some(Opened::at(path)?))))
    }

    /// Returns the file that the line is in.
    fn append(&self, line: &[u8]) -> io::Result<Option<Arc<File>>> {
        let Self::File(path, opened) = self else {
            return io::stderr().write_all(line).map(|()| None);
        };
        let mut opened = lock(opened);
        // After a rotation, or a failure, the path is opened anew.
        let is_in_place = |old: &Opened| path.metadata().is_ok_and(|now| node(&now) == old.node);
        let current = opened.take().filter(is_in_place).map_or_else(|| Opened::at(path), Ok)?;
        (&*current.file).write_all(line)?;
        Ok(Some(opened.insert(current).file.clone()))
    }
}

impl Opened {
    fn at(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.create(true).append(true).open(path)?;
        let metadata = file.metadata()?;
        // Half a line, as a full disk leaves, must not spoil the next one.
        if metadata.len() > 0 && last_byte(path).is_ok_and(|byte| byte != b'\n') {
            file.write_all(b"\n")?;
        }
        // A new file is only as durable as its name. Not every system can sync a folder.
        let _ = path.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(Self { file: file.into(), node: node(&metadata) })
    }
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte).map(|()| byte[0])
}

impl<'a> Entry<'a> {
    pub fn new(
        audit: &'a Arc<Audit>,
        trace: &'a Trace<'a>,
        caller: Option<&'a Caller>,
        subject: Subject<'a>,
    ) -> Self {
        Self {
            audit,
            started: Instant::now(),
            audit_format: FORMAT,
            time: String::new(),
            request_id: &trace.request_id,
            caller: caller.map(|caller| &*caller.id),
            client: trace.client.as_deref(),
            client_id: caller.and_then(|caller| caller.claim("client_id").or(caller.claim("azp"))),
            address: trace.address,
            subject,
            arguments: None,
            outcome: "CANCELLED",
            confirmation: None,
            changed: None,
            duration_ms: 0.0,
        }
    }

    /// Puts on disk that a write is about to run.
    pub async fn announce(&mut self) -> io::Result<()> {
        let (audit, line) = (self.audit.clone(), self.line("STARTED"));
        let record = move || match audit.append(&line)? {
            Some(file) if file.metadata()?.is_file() => file.sync_data(),
            _ => Ok(()),
        };
        tokio::task::spawn_blocking(record).await?
    }

    fn line(&mut self, outcome: &'static str) -> Vec<u8> {
        let last = std::mem::replace(&mut self.outcome, outcome);
        self.time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
        self.duration_ms = self.started.elapsed().as_micros() as f64 / 1000.0;
        let mut line = Vec::with_capacity(512);
        serde_json::to_writer(&mut line, self).expect("an entry has only string keys");
        line.push(b'\n');
        self.outcome = last;
        line
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let line = self.line(self.outcome);
        if let Err(error) = self.audit.append(&line) {
            log::error!("cannot write to the audit file, so its line goes to the log: {error}");
            let _ = Audit::Log.append(&line);
        }
    }
}
