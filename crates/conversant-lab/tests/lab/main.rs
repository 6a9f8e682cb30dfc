//! The metrics and statistics, through the public API.

mod definitions;
mod peers;
mod shards;
mod statistics;
mod support;
