//! What a run tells of its progress.

use serde::{Deserialize, Serialize};

/// The loss on the held-out replies at one point.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Validation {
    /// After so many steps.
    pub step: u64,
    /// Nats for each word piece.
    pub loss: f64,
}

/// Where a run stands after a step.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// So far, with those before it was resumed.
    pub steps: u64,
    /// Likewise.
    pub epochs: f64,
    /// Likewise, without loading.
    pub seconds: f64,
    /// How much of its budget is spent, up to one.
    pub share: f64,
    /// The mean of the last steps, in nats for each word piece.
    pub loss: f64,
    /// The latest.
    pub validation: Option<Validation>,
    /// That of the model in the folder.
    pub best: Option<Validation>,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Its epochs, steps or minutes are spent.
    Budget,
    /// The validation loss has stopped falling.
    NoBetter,
    /// The caller asked.
    Interrupted,
}
