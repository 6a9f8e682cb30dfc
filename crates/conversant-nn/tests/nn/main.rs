//! The engine against transformers, and against itself: batched and single, cached and uncached.

mod batching;
mod checkpoints;
mod control_tokens;
mod support;
mod transformers;
