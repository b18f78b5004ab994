//! Files as resources: text as it was saved, and anything else as a blob.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::survey::Survey;
use super::{Files, SCHEME, path_of, uri_of};
use crate::folder::{self, Entry};
use crate::lock::lock;
use crate::registry::{
    Census, Contents, Context, Data, Family, Pending, Resource, Resources, ToolError, completions,
};

/// Later pages reuse a listing this new, so that paging through a large tree does not walk it
/// once for each page.
const REUSED_FOR: Duration = Duration::from_secs(1);
/// Each holds a whole file in memory.
const MOST_READERS: usize = 2;

type Listed = (Instant, Arc<Vec<Entry>>);

pub struct FileResources {
    family: Family,
    files: Files,
    recent: Mutex<Option<Listed>>,
    readers: tokio::sync::Semaphore,
    survey: tokio::sync::Mutex<Option<Survey>>,
}

impl FileResources {
    pub fn new(files: Files) -> Self {
        let (name, description) = ("files".to_owned(), "A file, by its relative path".to_owned());
        let family = Family {
            name,
            description,
            template: format!("{SCHEME}{{+path}}"),
            reader: "read_file".into(),
            scopes: files.tree.scopes.clone(),
        };
        Self {
            family,
            files,
            recent: Mutex::default(),
            readers: tokio::sync::Semaphore::new(MOST_READERS),
            survey: None.into(),
        }
    }

    async fn listing(&self, may_reuse: bool, cx: &Context) -> Result<Arc<Vec<Entry>>, ToolError> {
        let recent = lock(&self.recent).clone();
        if let Some((_, listing)) =
            recent.filter(|(made, _)| may_reuse && made.elapsed() < REUSED_FOR)
        {
            return Ok(listing);
        }
        let (files, context) = (self.files.clone(), cx.clone());
        let listing = Arc::new(cx.blocking(move || files.list(&context)).await?.files);
        *lock(&self.recent) = Some((Instant::now(), listing.clone()));
        Ok(listing)
    }
}

impl Resources for FileResources {
    fn family(&self) -> &Family {
        &self.family
    }

    fn list<'a>(
        &'a self,
        after: Option<&'a str>,
        limit: usize,
        cx: &'a Context,
    ) -> Pending<'a, Vec<Resource>> {
        Box::pin(async move {
            let files = self.listing(after.is_some(), cx).await?;
            let after = after.map(path_of).unwrap_or_default();
            let resources =
                files[files.partition_point(|file| file.path <= after)..].iter().map(|file| {
                    Resource {
                        uri: uri_of(&file.path),
                        name: file.path.clone(),
                        title: None,
                        mime_type: mime_type(&file.path).unwrap_or("text/plain"),
                        bytes: Some(file.bytes),
                    }
                });
            Ok(resources.take(limit).collect())
        })
    }

    fn read<'a>(&'a self, uri: &'a str, cx: &'a Context) -> Pending<'a, Option<Contents>> {
        let (files, path, context) = (self.files.clone(), path_of(uri), cx.clone());
        Box::pin(async move {
            let _turn = self.readers.acquire().await;
            cx.blocking(move || read(&files, &path, &context)).await
        })
    }

    fn complete<'a>(&'a self, typed: &'a str, cx: &'a Context) -> Pending<'a, Vec<String>> {
        Box::pin(async move {
            let files = self.listing(true, cx).await?;
            let paths =
                completions(files.iter().map(|file| &*file.path), &crate::uri::decode(typed));
            Ok(paths.into_iter().map(crate::uri::as_variable).collect())
        })
    }

    fn census<'a>(&'a self, cx: &'a Context) -> Pending<'a, Option<Arc<Census>>> {
        Box::pin(async move {
            let mut survey = self.survey.lock().await;
            if !survey.as_ref().is_some_and(Survey::holds) {
                let (last, files, context) = (survey.take(), self.files.clone(), cx.clone());
                *survey = Some(cx.blocking(move || Survey::take(&files, last, &context)).await?);
            }
            Ok(survey.as_ref().map(|survey| survey.census.clone()))
        })
    }
}

fn read(files: &Files, path: &str, cx: &Context) -> Result<Option<Contents>, ToolError> {
    let folder = files.open()?;
    let Some(entry) = folder.find(path) else { return Ok(None) };
    cx.admit_resource(entry.bytes.try_into().unwrap_or(usize::MAX), "read_file")?;
    let bytes = folder.read(&entry, cx.resource_bytes() as u64 + 1).map_err(ToolError::internal)?;
    cx.admit_resource(bytes.len(), "read_file")?;
    let named = mime_type(path);
    // A PDF may happen to be all ASCII.
    let text = folder::decode_exactly(&bytes, files.tree.encoding)
        .ok()
        .filter(|_| named != Some("application/pdf"));
    let (unnamed, data) = match text {
        // A copy would double the memory that a large file takes.
        Some(Cow::Borrowed(text)) if text.len() == bytes.len() => {
            ("text/plain", Data::Text(String::from_utf8(bytes).map_err(ToolError::internal)?))
        }
        Some(text) => ("text/plain", Data::Text(text.into_owned())),
        None => ("application/octet-stream", Data::Binary(bytes)),
    };
    Ok(Some(Contents { mime_type: named.unwrap_or(unnamed), data }))
}

fn mime_type(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        // The library takes these for video, a compiled class and a music module.
        "ts" | "tsx" | "mts" => Some("text/x-typescript"),
        "java" => Some("text/x-java"),
        "mod" => None,
        extension => mime_guess::from_ext(extension).first_raw(),
    }
}
