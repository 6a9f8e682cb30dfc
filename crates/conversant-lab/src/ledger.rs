//! A file of JSON lines that only grows, so that whatever was written before a kill is still there after it.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{LabError, Result};

pub(crate) struct Ledger {
    path: PathBuf,
    file: File,
}

impl Ledger {
    /// No other process can open it until this is dropped. A last line that was cut short is taken off.
    pub fn open(path: &Path) -> Result<Self> {
        let failed = LabError::file(path);
        let file = OpenOptions::new().create(true).append(true).read(true).open(path).map_err(&failed)?;
        file.try_lock().map_err(|_| LabError::InUse { path: path.to_owned() })?;
        let mut whole = 0;
        each_line(&file, path, |line| {
            whole += line.len() as u64;
            Ok(())
        })?;
        file.set_len(whole).map_err(&failed)?;
        Ok(Self { path: path.to_owned(), file })
    }

    pub fn append(&self, entry: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(entry).expect("plain data") + "\n";
        (&self.file).write_all(line.as_bytes()).map_err(LabError::file(&self.path))
    }

    /// Returns once the entries would outlast a power cut.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(LabError::file(&self.path))
    }
}

/// The entries in order; none if there is no such file.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let (file, mut entries) = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        file => (file.map_err(LabError::file(path))?, Vec::new()),
    };
    each_line(&file, path, |line| {
        let damaged = |cause| LabError::Damaged { path: path.to_owned(), line: entries.len() + 1, cause };
        let entry = serde_json::from_slice(line).map_err(damaged)?;
        entries.push(entry);
        Ok(())
    })?;
    Ok(entries)
}

/// Only lines that have their end.
fn each_line(file: &File, path: &Path, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    while reader.read_until(b'\n', &mut line).map_err(LabError::file(path))? > 0 && line.ends_with(b"\n") {
        take(&line)?;
        line.clear();
    }
    Ok(())
}

/// A reader sees the old file or the new one, never a part. Several shards may do this at once.
pub(crate) fn replace(path: &Path, text: &str) -> Result<()> {
    let partial = path.with_added_extension(format!("{}.part", std::process::id()));
    let written =
        File::create(&partial).and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()));
    let replaced = written.and_then(|()| std::fs::rename(&partial, path));
    replaced.inspect_err(|_| drop(std::fs::remove_file(&partial))).map_err(LabError::file(path))
}

/// Stands for `value` in a key.
pub(crate) fn digest(value: &impl Serialize) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&serde_json::to_vec(value).expect("plain data")))
}

/// Of the file at `path`, or the files in that folder. `None` if there is no such path, as for a hub's model.
pub(crate) fn digest_of_files(path: &str) -> Result<Option<String>> {
    let (path, mut hasher) = (Path::new(path), xxhash_rust::xxh3::Xxh3::new());
    let inside = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for file in
        std::collections::BTreeSet::from_iter(inside.chain([path.to_owned()])).iter().filter(|file| file.is_file())
    {
        let mut reader = BufReader::with_capacity(1 << 20, File::open(file).map_err(LabError::file(file))?);
        while let bytes @ [_, ..] = reader.fill_buf().map_err(LabError::file(file))? {
            let read = bytes.len();
            hasher.update(bytes);
            reader.consume(read);
        }
    }
    Ok(path.exists().then(|| format!("{:032x}", hasher.digest128())))
}
