//! Files of a model on the Hugging Face hub. Once they are cached, starting needs no network.

use std::path::PathBuf;
use std::sync::Arc;

use hf_hub::progress::{DownloadEvent, Progress, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError, HFRepositorySync, RepoTypeModel};

use crate::{ModelError, Result};

/// How far the download of one file has come.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    /// The model's id and the file's name.
    pub file: &'a str,
    /// Bytes received.
    pub done: u64,
    /// Bytes in all.
    pub total: u64,
}

/// Called as downloads advance.
pub type OnDownload = Arc<dyn Fn(Download) + Send + Sync>;

pub(super) struct Repository {
    name: String,
    remote: HFRepositorySync<RepoTypeModel>,
    /// The revision asked for at first, then its commit, so that all files are of one version.
    pub revision: String,
    offline: bool,
    on_download: Option<OnDownload>,
}

impl Repository {
    pub fn open(name: &str, on_download: Option<OnDownload>) -> Result<Self> {
        let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if id.split('/').count() > 2 || !id.split('/').chain(revision.split('/')).all(is_part) {
            return Err(ModelError::BadName { model: name.to_owned() });
        }
        let (owner, repository) = hf_hub::split_id(id);
        let client = HFClientSync::new().map_err(|error| download_failed(name, &error))?;
        // hf-hub ignores this variable.
        let offline = std::env::var("HF_HUB_OFFLINE")
            .is_ok_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()));
        let remote = client.model(owner, repository);
        let mut opened = Self { name: name.to_owned(), remote, revision: revision.to_owned(), offline, on_download };
        match opened.find("config.json")?.as_deref().and_then(|path| path.parent()?.file_name()?.to_str()) {
            Some(commit) => opened.revision = commit.to_owned(),
            None if offline => return Err(ModelError::Offline { model: opened.name }),
            None => {
                return Err(download_failed(
                    name,
                    &HFError::Other("the hub has no config.json for it at that revision".into()),
                ));
            }
        }
        Ok(opened)
    }

    pub fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        let get = |cache_only: bool, progress: Option<Progress>| {
            let request = self.remote.download_file().filename(file).revision(&self.revision);
            request.local_files_only(cache_only).maybe_progress(progress).send()
        };
        let found = match get(true, None) {
            Err(HFError::LocalEntryNotFound { .. }) if !self.offline => {
                let file = format!("{} {file}", self.name);
                get(false, self.on_download.clone().map(|on_download| Progress::new(Reporter { file, on_download })))
            }
            cached => cached,
        };
        match found {
            Ok(path) => Ok(Some(path)),
            Err(HFError::EntryNotFound { .. } | HFError::LocalEntryNotFound { .. }) => Ok(None),
            Err(error) => Err(download_failed(&self.name, &error)),
        }
    }
}

fn download_failed(model: &str, error: &HFError) -> ModelError {
    ModelError::Download { model: model.to_owned(), cause: error.to_string() }
}

struct Reporter {
    file: String,
    on_download: OnDownload,
}

impl ProgressHandler for Reporter {
    fn on_progress(&self, event: &ProgressEvent) {
        let (done, total) = match event {
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. }) => {
                (*bytes_completed, *total_bytes)
            }
            ProgressEvent::Download(DownloadEvent::Progress { files }) if !files.is_empty() => {
                (files[0].bytes_completed, files[0].total_bytes)
            }
            _ => return,
        };
        (self.on_download)(Download { file: &self.file, done, total });
    }
}
