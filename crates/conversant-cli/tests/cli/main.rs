//! The binary, as a user runs it.

mod batch;
mod chat;
mod docs;
mod eval;
mod memory;
mod remote;
mod score;
mod serve;
mod served;
mod sources;
mod support;
mod train;
mod upstream;
