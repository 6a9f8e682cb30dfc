//! The readers, through the public API, on files that the tests write.

mod archives;
mod corpora;
mod datasets;
mod dialogues;
mod documents;
mod growth;
mod replies;
mod support;
mod tables;
