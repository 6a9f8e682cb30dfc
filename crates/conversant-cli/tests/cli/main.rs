//! The binary, as a user runs it.

mod batch;
mod chat;
mod docs;
mod score;
mod sources;
mod support;
