//! Builds folders and archives from lists of files.

use std::fmt::{Debug, Display};
use std::fs;
use std::io::{Cursor, Write};

use conversant_formats::ExampleSet;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub type Files<'a> = &'a [(&'a str, &'a [u8])];

pub fn folder(files: Files) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

pub fn tar(files: Files) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn zip(files: Files) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Little-endian, with a byte-order mark, as Windows saves it.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn pairs(set: &ExampleSet) -> Vec<(&str, &str)> {
    set.examples.iter().map(|example| (&*example.content, &*example.knowledge)).collect()
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, impl Display>, cause: &str) {
    let message = result.map_err(|error| error.to_string()).expect_err(cause);
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
