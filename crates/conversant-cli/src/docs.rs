//! `docs`: add, sync, list, remove and search documents.

use std::time::Instant;

use anyhow::{Result, ensure};
use conversant::{Documents, Hit, Settings, StoredFile, Synced};
use serde_json::json;

use crate::arguments::Docs;
use crate::show::{self, Format};

pub fn run(mut settings: Settings, format: Format, command: Docs) -> Result<()> {
    // Only the collection can be changed.
    if !matches!(command, Docs::List | Docs::Search { .. }) {
        settings.docs.clear();
    }
    let documents = Documents::open(&settings)?;
    match command {
        Docs::Add { paths } => {
            let synced = documents.add(&paths)?;
            report(format, &synced)?;
            ensure!(synced.read + synced.unchanged > 0, "no document could be read; `conversant docs list` says why");
            Ok(())
        }
        Docs::Sync => report(format, &documents.sync()?),
        Docs::List => list(format, &documents.list()?),
        Docs::Remove { path } => {
            let removed = documents.remove(&path)?;
            Ok(if format.json {
                show::json(&json!({ "removed": removed }))
            } else {
                show::line(format!("files: {removed} removed"))
            }?)
        }
        Docs::Search { text, limit } => {
            documents.prepare()?;
            let start = Instant::now();
            let hits = documents.search(&text.join(" "))?;
            show::aside(format!("searched in {} ms", start.elapsed().as_millis()));
            Ok(hits.iter().take(limit).try_for_each(|hit| if format.json { show::json(hit) } else { show_hit(hit) })?)
        }
    }
}

fn show_hit(Hit { passage, score, .. }: &Hit) -> std::io::Result<()> {
    let place = show::place(&passage.path, passage.location);
    show::line(show::printable(&format!(
        "{place}  {}  ({score:.1})\n    {}",
        passage.heading,
        passage.text.replace('\n', "\n    ")
    )))
}

fn report(format: Format, synced: &Synced) -> Result<()> {
    let Synced { read, unchanged, removed, embedded, passed_over, skipped, failed_roots, .. } = synced;
    show::skipped(skipped);
    if format.json {
        show::json(synced)?;
    } else {
        let skipped = skipped.len() + passed_over;
        show::line(format!(
            "files: {read} read, {unchanged} unchanged, {removed} removed, {skipped} skipped; {embedded} passages embedded"
        ))?;
    }
    failed_roots.iter().for_each(|error| show::error(error));
    ensure!(failed_roots.is_empty(), "not everything was synced; nothing under those paths was deleted");
    Ok(())
}

fn list(format: Format, files: &[StoredFile]) -> Result<()> {
    if files.is_empty() {
        show::aside("There are no documents; `conversant docs add PATH` adds some.");
    }
    for file in files {
        let outcome = file.skipped.as_ref().map_or_else(
            || format!("{} passage{}", file.passages, if file.passages == 1 { "" } else { "s" }),
            |why| format!("skipped: {why}"),
        );
        if format.json { show::json(file) } else { show::line(show::printable(&format!("{}  {outcome}", file.path))) }?;
    }
    Ok(())
}
