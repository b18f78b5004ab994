//! An index saved as one file, so that the next start reads only what has changed.
//!
//! A process maps the file, and never changes it: it writes a new one and renames that into place.
//! So any number of processes can run at once, and each may be killed at any moment.
//!
//! The file has the index's own files, the records, a table of contents, the position of that table
//! and a checksum. The records are in postcard's format, since reading JSON would delay the start.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tantivy::directory::OwnedBytes;
use toolbooth_util::text::hex;

use super::directory::TEMPORARY_PREFIX;
use crate::cache_files::{self, MAX_UNUSED, make_writable, private};

/// How long a temporary file that a killed process left is kept.
const TEMPORARY_KEPT_FOR: Duration = Duration::from_secs(600);

pub struct Cache {
    folder: PathBuf,
    file: PathBuf,
}

#[derive(Deserialize, Serialize)]
struct Contents {
    build: String,
    files: Vec<(PathBuf, Range<usize>)>,
    records: Range<usize>,
}

/// Counts and sums what is written.
struct Output {
    file: File,
    length: usize,
    sum: crc32fast::Hasher,
}

impl Cache {
    /// `key` must describe everything, other than the files, that the index depends on.
    pub fn new(folder: &Path, key: &str) -> Self {
        let folder = folder.join("index");
        Self { file: folder.join(hex(&Sha256::digest(key)[..12]) + ".cache"), folder }
    }

    /// Returns the folder, after making sure that it exists, is private and may be written to.
    pub(super) fn writable_folder(&self) -> io::Result<PathBuf> {
        make_writable(&self.folder).map(|()| self.folder.clone())
    }

    /// Returns the index's files and the records.
    pub(super) fn load<T: DeserializeOwned>(
        &self,
    ) -> io::Result<(HashMap<PathBuf, OwnedBytes>, T)> {
        cache_files::check_trusted(&self.folder)?;
        let bytes = cache_files::map(&self.file)?;
        let damaged = || io::Error::other("it is damaged");
        let (summed, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let (body, start) = summed.split_last_chunk().ok_or_else(damaged)?;
        if crc32fast::hash(summed) != u32::from_le_bytes(*sum) {
            return Err(damaged());
        }
        let contents = body.get(u64::from_le_bytes(*start) as usize..).ok_or_else(damaged)?;
        let Contents { build: its_build, files, records } = serde_json::from_slice(contents)?;
        if its_build != build()? {
            return Err(io::Error::other("another build wrote it"));
        }
        cache_files::touch(&self.file);
        let records = postcard::from_bytes(&bytes[records]).map_err(io::Error::other)?;
        Ok((files.into_iter().map(|(name, part)| (name, bytes.slice(part))).collect(), records))
    }

    pub(super) fn save(
        &self,
        files: &[(PathBuf, OwnedBytes)],
        records: &impl Serialize,
    ) -> io::Result<()> {
        self.writable_folder()?;
        let lock = private().open(self.file.with_extension("lock"))?;
        match lock.try_lock() {
            // Another process is saving the same index.
            Err(fs::TryLockError::WouldBlock) => return Ok(()),
            result => result?,
        }
        let draft = self.file.with_extension("draft");
        let saved = write(&draft, files, records).and_then(|()| fs::rename(&draft, &self.file));
        if saved.is_err() {
            let _ = fs::remove_file(&draft);
        }
        cache_files::remove_old(&self.folder, |name| match name.rsplit_once('.') {
            _ if name.starts_with(TEMPORARY_PREFIX) => Some(TEMPORARY_KEPT_FOR),
            Some((_, "cache" | "lock" | "draft")) => Some(MAX_UNUSED),
            _ => None,
        });
        saved
    }
}

fn write(path: &Path, files: &[(PathBuf, OwnedBytes)], records: &impl Serialize) -> io::Result<()> {
    let output = Output { file: private().open(path)?, length: 0, sum: crc32fast::Hasher::new() };
    let mut output = BufWriter::with_capacity(64 << 10, output);
    let position = |output: &BufWriter<Output>| output.get_ref().length + output.buffer().len();
    let mut parts = Vec::new();
    for (name, bytes) in files {
        parts.push((name.clone(), position(&output)..position(&output) + bytes.len()));
        output.write_all(bytes)?;
    }
    let start = position(&output);
    output.write_all(&postcard::to_stdvec(records).map_err(io::Error::other)?)?;
    let end = position(&output);
    serde_json::to_writer(
        &mut output,
        &Contents { build: build()?, files: parts, records: start..end },
    )?;
    output.write_all(&(end as u64).to_le_bytes())?;
    let Output { mut file, sum, .. } = output.into_inner()?;
    file.write_all(&sum.finalize().to_le_bytes())
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.sum.update(&bytes[..count]);
        self.length += count;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Identifies this build of the program, because any change to the code may change the index. It
/// goes by samples of the content, since a copy in an image has other times.
fn build() -> io::Result<String> {
    static BUILD: OnceLock<String> = OnceLock::new();
    const SAMPLES: u64 = 64;
    if let Some(build) = BUILD.get() {
        return Ok(build.clone());
    }
    let mut program = File::open(toolbooth_config::this_program()?)?;
    let (length, mut sum, mut sample) =
        (program.metadata()?.len(), crc32fast::Hasher::new(), [0; 4096]);
    // The first sample has the linker's own hash of the whole program, where it writes one.
    for number in 0..SAMPLES {
        program.seek(SeekFrom::Start(length / SAMPLES * number))?;
        program.read_exact(&mut sample)?;
        sum.update(&sample);
    }
    let build = format!("toolbooth {} {length} {}", env!("CARGO_PKG_VERSION"), sum.finalize());
    Ok(BUILD.get_or_init(|| build).clone())
}
