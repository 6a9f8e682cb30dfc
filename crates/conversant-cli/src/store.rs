//! `store`: export and import all that is stored.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use conversant::{Contents, Settings};

use crate::show::{self, Format};

#[derive(Subcommand)]
pub enum Command {
    /// Write the examples, documents and memory to a new file; servers may keep running
    Export { file: PathBuf },
    /// Fill an empty store from such a file, whole or not at all
    Import {
        file: PathBuf,
        /// Erase all that the store holds, if it is not empty
        #[arg(long)]
        replace: bool,
    },
}

pub fn run(settings: &Settings, format: Format, command: Command) -> Result<()> {
    let store = settings.open_store()?;
    let (done, contents) = match command {
        Command::Export { file } => ("exported", store.export(&file)?),
        Command::Import { file, replace } => ("imported", store.import(&file, replace)?),
    };
    let Contents { sources, examples, collections, files, passages, facts } = contents;
    let line = format!(
        "{done} sources: {sources}, examples: {examples}, collections: {collections}, files: {files}, passages: {passages}, facts: {facts}"
    );
    Ok(if format.json { show::json(&contents) } else { show::line(line) }?)
}
