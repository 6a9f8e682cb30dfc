//! The binary, as a user runs it.

mod batch;
mod chat;
mod sources;
mod support;
