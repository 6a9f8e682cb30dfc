//! Turns through the engine: with a scripted backbone and the real embedder, and with real small models.

mod citing;
mod deciding;
mod documents;
mod extending;
mod fitting;
mod grounded;
mod knowee;
mod layers;
mod local;
mod memory;
mod sources;
mod support;
