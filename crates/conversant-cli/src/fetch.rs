//! Downloads a public data set into the home folder, where its files stay until they have been imported.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use conversant::{Dataset, Error, Imported, Progress, Settings, Sources, Unit};

use crate::show;

const PATIENCE: Duration = Duration::from_secs(60);
/// Several times the largest data set.
const MAX_BYTES: u64 = 8 << 30;

pub async fn and_import(
    settings: &Settings,
    sources: &Sources,
    dataset: Dataset,
    mirror: Option<&str>,
) -> Result<Imported> {
    let name = dataset.name();
    show::aside(format!("{}. Licence: {}", dataset.credit(), dataset.licence()));
    let folder = settings.home.as_ref().context("there is no home folder")?.join("downloads").join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for official in dataset.downloads() {
        let file = official.rsplit('/').next().unwrap_or(official);
        let url =
            mirror.map_or_else(|| (*official).to_owned(), |mirror| format!("{}/{file}", mirror.trim_end_matches('/')));
        if !folder.join(file).exists() {
            show::aside(format!("from {url}"));
            download(settings, &url, &folder.join(file)).await.map_err(|error| {
                anyhow!(
                    "cannot download {url}: {error:#}; try again, or get the file another way and run \
                 `conversant sources import {name} PATH`"
                )
            })?;
        }
    }
    let imported = sources.import(name, &folder);
    // Files that cannot be read would fail the next attempt too; after any other failure they save a download.
    if matches!(imported, Ok(_) | Err(Error::Format(_))) {
        fs::remove_dir_all(&folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(imported?)
}

/// The file gets its name only when it is whole.
async fn download(settings: &Settings, url: &str, path: &Path) -> Result<()> {
    let client = reqwest::Client::builder().connect_timeout(PATIENCE).read_timeout(PATIENCE).build()?;
    let mut response = client
        .get(url)
        .send()
        .await
        .and_then(|response| response.error_for_status())
        .map_err(reqwest::Error::without_url)?;
    let (task, total) = (
        format!("downloading {}", path.file_name().unwrap_or_default().display()),
        response.content_length().unwrap_or(0),
    );
    let partial = path.with_added_extension("part");
    let (mut file, mut done) = (fs::File::create(&partial)?, 0);
    while let Some(chunk) = response.chunk().await? {
        done += chunk.len() as u64;
        ensure!(done.max(total) <= MAX_BYTES, "it is larger than {} GiB", MAX_BYTES >> 30);
        file.write_all(&chunk)?;
        settings.on_progress.report(Progress { task: &task, unit: Unit::Bytes, done, total });
    }
    file.sync_all()?;
    Ok(fs::rename(partial, path)?)
}
