//! The binary, as a user runs it.

mod batch;
mod chat;
mod docs;
mod eval;
mod keys;
mod memory;
mod remote;
mod score;
mod serve;
mod served;
mod sources;
mod store;
mod support;
mod train;
mod upstream;
