//! Writing lines to a pipe or terminal whose reader may stop reading.
//!
//! A dedicated thread does the writing, so only that thread ever blocks. While a server is running,
//! its workers queue their lines and continue. Other threads wait until their line is written, so a
//! program loses no line when it exits, and its own messages stay in order.

use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use toolbooth_util::lock;

/// A reader that takes nothing for this long has stalled, and nobody waits for it any more.
const STALLED_AFTER: Duration = Duration::from_secs(1);
/// Nobody waits longer than this for a reader that is only slow.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const RETRY_EVERY: Duration = Duration::from_millis(20);
/// How long lines may collect while nobody waits for them. Waking the writer for each line would
/// cost about as much CPU as a small call.
const BATCH_TIME: Duration = Duration::from_millis(5);
/// Lines share a write up to this size. A pipe keeps it in one piece, whoever else writes to it.
const BATCH_BYTES: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

static SERVERS: AtomicUsize = AtomicUsize::new(0);

pub struct LineQueue {
    lines: mpsc::Sender<Line>,
    state: Arc<State>,
    writer: Option<thread::Thread>,
}

#[derive(Default)]
struct State {
    queued_bytes: AtomicUsize,
    /// When the writing of the present line began.
    busy_since: Mutex<Option<Instant>>,
}

struct Line {
    bytes: Vec<u8>,
    written: Option<mpsc::Sender<io::Result<()>>>,
}

/// A guard for a running server. While one exists, async threads do not wait for their lines.
pub struct Serving(());

impl LineQueue {
    /// Starts the writer thread. `write` may block indefinitely.
    pub fn start(mut write: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static) -> Self {
        let ((lines, queued), state) = (mpsc::channel::<Line>(), Arc::<State>::default());
        let shared = state.clone();
        // If there is no thread, `queued` is dropped, and every line is refused.
        let writer = thread::Builder::new().name("lines".into()).spawn(move || {
            let next = || {
                queued.try_recv().or_else(|_| {
                    thread::park_timeout(BATCH_TIME);
                    queued.recv()
                })
            };
            let mut left_over = None;
            while let Some(mut batch) = left_over.take().or_else(|| next().ok()) {
                left_over = batch.gather(&queued);
                let Line { bytes, written } = batch;
                *lock(&shared.busy_since) = Some(Instant::now());
                let result = if bytes.is_empty() { Ok(()) } else { write(&bytes) };
                *lock(&shared.busy_since) = None;
                shared.queued_bytes.fetch_sub(bytes.len(), Relaxed);
                let _ = written.map(|written| written.send(result));
            }
        });
        Self { lines, state, writer: writer.ok().map(|writer| writer.thread().clone()) }
    }

    /// Queues a line. Returns false, and drops the line, if `most_bytes` are already queued.
    pub fn push(&self, line: &[u8], most_bytes: usize) -> bool {
        let bytes = line.to_vec();
        if self.queued_bytes() >= most_bytes || self.enqueue(Line { bytes, written: None }).is_err()
        {
            return false;
        }
        if SERVERS.load(Relaxed) == 0 || tokio::runtime::Handle::try_current().is_err() {
            self.flush();
        }
        true
    }

    /// Succeeds only once the operating system has taken the line. After an error it may still be
    /// written later.
    pub fn write(&self, line: &[u8]) -> io::Result<()> {
        let (deadline, (written, result)) = (Instant::now() + LONGEST_WAIT, mpsc::channel());
        if !self.is_stalled() {
            self.enqueue(Line { bytes: line.to_vec(), written: Some(written) })?;
            self.writer.iter().for_each(thread::Thread::unpark);
        }
        while !self.is_stalled() && Instant::now() < deadline {
            match result.recv_timeout(RETRY_EVERY) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(io::Error::new(ErrorKind::TimedOut, "its reader is not taking lines"))
    }

    /// Waits for the lines that are queued, and returns whether they were all taken.
    pub fn flush(&self) -> bool {
        self.write(&[]).is_ok()
    }

    pub fn queued_bytes(&self) -> usize {
        self.state.queued_bytes.load(Relaxed)
    }

    fn enqueue(&self, line: Line) -> io::Result<()> {
        self.state.queued_bytes.fetch_add(line.bytes.len(), Relaxed);
        self.lines.send(line).map_err(|_| io::Error::other("there is no thread to write it"))
    }

    fn is_stalled(&self) -> bool {
        lock(&self.state.busy_since).is_some_and(|since| since.elapsed() > STALLED_AFTER)
    }
}

impl Line {
    /// Appends the queued lines that fit, and returns the first that does not. A line whose result
    /// is awaited is written alone.
    fn gather(&mut self, queued: &mpsc::Receiver<Self>) -> Option<Self> {
        while self.written.is_none() {
            let next = queued.try_recv().ok()?;
            if next.written.is_some() || self.bytes.len() + next.bytes.len() > BATCH_BYTES {
                return Some(next);
            }
            self.bytes.extend(next.bytes);
        }
        None
    }
}

impl Serving {
    pub fn begin() -> Self {
        SERVERS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        SERVERS.fetch_sub(1, Relaxed);
        super::stderr::QUEUE.flush();
    }
}

/// Like `write_all`, but it also waits on a pipe that another process has made non-blocking.
pub fn write_whole(mut output: impl Write, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match output.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(count) => bytes = &bytes[count..],
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                thread::sleep(RETRY_EVERY)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
