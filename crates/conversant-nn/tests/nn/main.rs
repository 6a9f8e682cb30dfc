//! The engine against transformers, and against itself: batched and single, cached and uncached.

mod batching;
mod bert2trans;
mod checkpoints;
mod control_tokens;
mod support;
mod transformers;
