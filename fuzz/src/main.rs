//! Feeds arbitrary files to the readers. An input's first line names a row of [`TARGETS`], and the rest is its files.
//!
//! libfuzzer-sys aborts in the panic hook, before any unwinding, so a panic that a reader would catch is reported too.

#![no_main]

mod targets;

use std::fs;
use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use targets::TARGETS;
use tempfile::TempDir;

/// ASCII's file separator.
const NEXT_FILE: u8 = 0x1c;

static SCRATCH: LazyLock<TempDir> = LazyLock::new(|| TempDir::with_prefix("conversant-fuzz-").unwrap());

fuzz_target!(|input: &[u8]| -> Corpus {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let (name, contents) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let Some((name, files, reader)) = TARGETS.iter().find(|(known, ..)| known.as_bytes() == name) else {
        return Corpus::Reject;
    };
    let paths: Vec<_> = files.iter().map(|file| SCRATCH.path().join(name).join(file)).collect();
    let mut contents = contents.splitn(paths.len(), |&byte| byte == NEXT_FILE);
    for path in &paths {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents.next().unwrap_or_default()).unwrap();
    }
    reader.run(&paths);
    Corpus::Keep
});
