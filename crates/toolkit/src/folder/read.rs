//! Reads listed files in chunks. All reads go through here, so that their content is screened.

use std::fs::File;
use std::io::{self, Read};

use toolbooth_util::text::size;

use super::{Entry, Folder, credentials, live_databases, unreadable};

const CHUNK_BYTES: u64 = 64 << 10;
/// How many bytes of a file are screened when it is only listed, or is too large to read.
const START_BYTES: u64 = 1 << 20;
/// The prefix of every audit line. It identifies an audit file that rotation has moved or renamed.
const AUDIT_START: &[u8] = br#"{"audit_format":"#;

pub enum ReadError {
    /// The file is never served because of its content, for the given reason.
    Withheld(&'static str),
    /// The file is larger than this limit, in bytes.
    TooLarge(u64),
    Io(io::Error),
}

impl Folder {
    /// Returns whether the start of a file shows that it must not be served. A listing calls this
    /// only for the files that it is about to return.
    pub fn is_withheld(&self, entry: &Entry) -> bool {
        self.read_start(entry, |_| {}).is_err_and(|error| error.is_absence())
    }

    /// Passes the start of a file to `take` in chunks. The rest of the file is not screened.
    pub fn read_start(&self, entry: &Entry, take: impl FnMut(&[u8])) -> Result<(), ReadError> {
        self.with_file(entry, |file| scan(file.take(START_BYTES), always(take))).map(drop)
    }

    pub fn read_whole(&self, entry: &Entry, limit: u64) -> Result<Vec<u8>, ReadError> {
        let mut bytes =
            Vec::with_capacity(if entry.bytes > limit { 0 } else { entry.bytes as usize });
        self.read(entry, limit, |chunk| bytes.extend_from_slice(chunk)).map(|()| bytes)
    }

    /// Passes a whole file to `take` in chunks. After an error, the chunks must be discarded.
    pub fn read(
        &self,
        entry: &Entry,
        limit: u64,
        take: impl FnMut(&[u8]),
    ) -> Result<(), ReadError> {
        self.read_while(entry, limit, always(take))
    }

    /// Is like [`read`](Self::read), but stops once `take` returns false. The rest of the file is
    /// then not screened, so the chunks must be discarded.
    pub fn read_while(
        &self,
        entry: &Entry,
        limit: u64,
        take: impl FnMut(&[u8]) -> bool,
    ) -> Result<(), ReadError> {
        let is_too_large = entry.bytes > limit;
        // Screen an oversized file too, so that `TooLarge` does not reveal that a key file exists.
        let bytes = self.with_file(entry, |file| match is_too_large {
            true => scan(file.take(START_BYTES), |_| true),
            false => scan(file.take(limit + 1), take),
        })?;
        if is_too_large || bytes > limit { Err(ReadError::TooLarge(limit)) } else { Ok(()) }
    }

    /// Opens a file through the folder's handle, so that no symlink can lead outside the folder.
    fn with_file<T>(
        &self,
        entry: &Entry,
        read: impl FnOnce(&File) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        let path = entry.target.as_deref().unwrap_or(&entry.path);
        // The file may have been replaced by a symlink or a pipe since it was listed.
        let metadata = self.place.root.join(path).symlink_metadata()?;
        if !metadata.is_file() {
            return Err(ReadError::Io(io::ErrorKind::NotFound.into()));
        }
        let open = || self.dir.open(path).map(cap_std::fs::File::into_std);
        live_databases::unless_database(&metadata, open, |file| Ok(read(file)))?
    }
}

fn always(mut take: impl FnMut(&[u8])) -> impl FnMut(&[u8]) -> bool {
    move |chunk| {
        take(chunk);
        true
    }
}

/// Passes each chunk to `take` unless it shows that the file must be withheld. Returns the size.
fn scan(mut file: impl Read, mut take: impl FnMut(&[u8]) -> bool) -> Result<u64, ReadError> {
    let mut window = Vec::with_capacity(CHUNK_BYTES as usize + 2 * credentials::LOOKAHEAD);
    let mut total = 0;
    loop {
        // Keep the end of the previous chunk, since a key may span two chunks.
        window.drain(..window.len().saturating_sub(2 * credentials::LOOKAHEAD));
        let start = window.len();
        let count = file.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? as u64;
        let has_key = match total {
            0 if window.starts_with(AUDIT_START) => {
                return Err(ReadError::Withheld("it is an audit file"));
            }
            0 => credentials::begins_with_private_key(&window),
            _ => credentials::has_pem_key(&window),
        };
        if has_key {
            let cause = "it holds a private key; remove the key, or shorten it with `...`";
            return Err(ReadError::Withheld(cause));
        }
        total += count;
        if !take(&window[start..]) || count < CHUNK_BYTES {
            return Ok(total);
        }
    }
}

impl ReadError {
    /// Returns whether the caller should be told that the file does not exist.
    pub fn is_absence(&self) -> bool {
        match self {
            Self::Withheld(_) => true,
            Self::TooLarge(_) => false,
            Self::Io(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    /// Describes the problem and how to fix it.
    pub fn cause(&self) -> String {
        match self {
            Self::Withheld(cause) => (*cause).into(),
            Self::TooLarge(limit) => {
                format!("it is over {}; split it, or raise limits.document_bytes", size(*limit))
            }
            Self::Io(error) => unreadable(error),
        }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
