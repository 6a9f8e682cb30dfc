//! Turns through the engine: with a scripted backbone and the real embedder, and with real small models.

mod citing;
mod documents;
mod fitting;
mod grounded;
mod knowee;
mod local;
mod memory;
mod sources;
mod support;
