//! The binary, as a user runs it.

mod batch;
mod chat;
mod docs;
mod sources;
mod support;
