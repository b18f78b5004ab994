//! `read_file`.

use super::{Files, path_of};
use crate::registry::{Answer, Arguments, Context, Kind, Output, Param, Spec, Tool, ToolError};
use crate::wording::quoted;
use crate::{folder, paging};

pub struct Read {
    spec: Spec,
    files: Files,
}

impl Read {
    pub fn new(files: Files) -> Self {
        let about = "Read a text file. A long one comes in parts: call again with `offset` set to `next_offset`.";
        let uri = Param::new("uri", Kind::String, "A `uri` from find_files, or a relative path.");
        let spec = Spec::new("read_file", about)
            .param(Param { max_length: Some(8000), ..uri })
            .param(paging::offset_param());
        Self { spec: Spec { scopes: files.tree.scopes.clone(), ..spec }, files }
    }
}

impl Tool for Read {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a> {
        let (files, room) = (self.files.clone(), cx.room().min(paging::PART_BYTES));
        Box::pin(cx.blocking(move || {
            let path = path_of(arguments.text("uri").unwrap_or_default());
            read(&files, &path, arguments.count("offset").unwrap_or(0), room)
        }))
    }
}

fn read(files: &Files, path: &str, offset: usize, room: usize) -> Result<Output, ToolError> {
    let folder = files.open()?;
    // One answer for absent, hidden and outside, so that none can be told from another.
    let Some(entry) = folder.find(path) else {
        return Ok(Output::not_found(format!(
            "There is no file {}. Find one with find_files.",
            quoted(path)
        )));
    };
    let text = folder
        .read_whole(&entry, files.document_bytes)
        .and_then(|bytes| folder::decode(&bytes, files.tree.encoding))
        .map_err(|cause| {
            ToolError::failed(format!("{} cannot be read as text: {cause}.", quoted(path)))
        })?;
    paging::part(paging::skip(&text, offset), offset, text.chars().count(), room)
}
