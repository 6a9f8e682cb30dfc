//! Finding, reading and cutting documents.

mod binary;
#[cfg(unix)]
mod children;
mod cutting;
mod listing;
mod manuals;
mod markup;
mod records;

use conversant_formats::documents::{self, Document, DocumentError};

use crate::support::folder;

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Document, DocumentError> {
    documents::read(&folder(&[(name, bytes.as_ref())]).path().join(name), None)
}

/// Each passage as `heading|location|text`.
#[track_caller]
fn shown(name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    let passages = read(name, bytes).unwrap().passages;
    passages.iter().map(|passage| format!("{}|{}|{}", passage.heading, passage.location, passage.text)).collect()
}

/// Each passage's names, joined by commas.
#[track_caller]
fn names(name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    read(name, bytes).unwrap().passages.iter().map(|passage| passage.names.join(",")).collect()
}
