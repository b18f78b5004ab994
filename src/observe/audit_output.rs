//! Where the lines of the audit trail go: a file, a pipe, or standard error.
//!
//! A line for a file is handed to the operating system before its answer is sent, so none is lost
//! when the process ends. A pipe's reader may stall, so its lines go through a queue.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use toolbooth_toolkit::folder::{Node, node};
use toolbooth_util::lock;

use super::line_queue::LineQueue;
use super::stderr;

pub enum Audit {
    Log,
    File(AuditFile),
    /// A named pipe or a device.
    Stream(LineQueue),
}

pub struct AuditFile {
    path: PathBuf,
    /// It stays locked during a write, so a line that has left the queue has been written.
    state: Mutex<FileState>,
}

struct FileState {
    opened: Option<Opened>,
    /// The lines of calls that have ended, and are not answered yet.
    queued: Vec<u8>,
}

struct Opened {
    file: Arc<File>,
    node: Node,
}

impl Audit {
    pub fn open(path: &Path) -> io::Result<Self> {
        if !Self::is_stream(path) {
            let state = FileState { opened: Some(Opened::at(path)?), queued: Vec::new() }.into();
            return Ok(Self::File(AuditFile { path: path.to_owned(), state }));
        }
        // Opening a named pipe waits for its reader, so that too is left to the queue's thread.
        let (path, mut opened) = (path.to_owned(), None);
        Ok(Self::Stream(LineQueue::start(move |lines| {
            let open = || OpenOptions::new().append(true).open(&path);
            let stream = opened.take().map_or_else(open, Ok);
            let written = stream
                .and_then(|mut stream| stream.write_all(lines).map(|()| opened = Some(stream)));
            written.inspect_err(|error| divert(lines, error, stderr::AUDIT_BYTES))
        })))
    }

    pub fn is_stream(path: &Path) -> bool {
        path.metadata().is_ok_and(|found| !found.is_file())
    }

    /// Waits for the lines that are queued, unless their reader has stalled.
    pub fn flush(&self) {
        match self {
            Self::File(file) => file.write_queued(),
            Self::Stream(queue) if !queue.flush() => {
                log::error!("nothing reads the audit trail, so its last lines are lost");
            }
            Self::Stream(_) | Self::Log => {}
        }
    }

    pub(super) fn as_file(&self) -> Option<&AuditFile> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// Appends a line without waiting for a reader. It is not queued if `most_bytes` already are.
    pub(super) fn append(&self, line: &[u8], most_bytes: usize) {
        let result = match self {
            Self::Log => return stderr::audit(line, most_bytes),
            Self::File(file) => file.append(line).map(drop),
            Self::Stream(queue) if queue.push(line, most_bytes) => Ok(()),
            Self::Stream(_) => Err(io::Error::other("its reader has fallen behind")),
        };
        result.unwrap_or_else(|error| divert(line, &error, most_bytes));
    }

    /// Blocks until the line is on disk, or in the pipe.
    pub(super) fn append_durably(&self, line: &[u8]) -> io::Result<()> {
        match self {
            Self::Log => stderr::QUEUE.write(line),
            Self::File(file) => file.append(line)?.sync_data(),
            Self::Stream(queue) => queue.write(line),
        }
    }
}

fn divert(lines: &[u8], error: &io::Error, most_bytes: usize) {
    for line in lines.split_inclusive(|byte| *byte == b'\n') {
        log::error!("cannot write to the audit file, so its line goes to the log: {error}");
        stderr::audit(line, most_bytes);
    }
}

impl AuditFile {
    pub(super) fn queue(&self, line: &[u8]) {
        lock(&self.state).queued.extend_from_slice(line);
    }

    pub(super) fn write_queued(&self) {
        lock(&self.state).write_queued(&self.path);
    }

    /// Writes a line after the queued ones. Returns the file that it is in.
    fn append(&self, line: &[u8]) -> io::Result<Arc<File>> {
        let mut state = lock(&self.state);
        state.write_queued(&self.path);
        state.write(&self.path, &mut &*line)
    }
}

impl FileState {
    fn write_queued(&mut self, path: &Path) {
        let lines = std::mem::take(&mut self.queued);
        let mut unwritten = &lines[..];
        if !lines.is_empty()
            && let Err(error) = self.write(path, &mut unwritten)
        {
            let written = &lines[..lines.len() - unwritten.len()];
            let whole = written.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
            divert(&lines[whole..], &error, stderr::AUDIT_BYTES);
        }
    }

    /// Advances `lines` past what was written, which after an error may be a part of them.
    fn write(&mut self, path: &Path, lines: &mut &[u8]) -> io::Result<Arc<File>> {
        // After a rotation, or a failure, the path is opened anew.
        let is_in_place = |old: &Opened| path.metadata().is_ok_and(|now| node(&now) == old.node);
        let current =
            self.opened.take().filter(is_in_place).map_or_else(|| Opened::at(path), Ok)?;
        while !lines.is_empty() {
            match (&*current.file).write(lines) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => *lines = &lines[count..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.opened.insert(current).file.clone())
    }
}

impl Opened {
    fn at(path: &Path) -> io::Result<Self> {
        if Audit::is_stream(path) {
            return Err(io::Error::other("it is no longer a regular file"));
        }
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.create(true).append(true).open(path)?;
        let metadata = file.metadata()?;
        // End a partial line, which a full disk can leave, so that it does not corrupt the next.
        if metadata.len() > 0 && last_byte(path).is_ok_and(|byte| byte != b'\n') {
            file.write_all(b"\n")?;
        }
        // Sync the folder so that a new file's name is durable too. Not every system supports this.
        let _ = path.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(Self { file: file.into(), node: node(&metadata) })
    }
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte).map(|()| byte[0])
}
