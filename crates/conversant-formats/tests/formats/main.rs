//! The readers, through the public API, on files that the tests write.

mod archives;
mod datasets;
mod dialogues;
mod documents;
mod support;
mod tables;
