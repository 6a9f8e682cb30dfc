//! What cannot be joined, compared or computed, and what to do about it.

/// Why the lab gave no result.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
#[non_exhaustive]
pub enum LabError {
    #[error("one side was scored as {ours} and the other as {theirs}; score both with the same settings")]
    Signatures { ours: String, theirs: String },
    #[error("only one side has the metric {name}; score both with the same metrics")]
    MissingMetric { name: String },
    #[error("a paired test needs the same items on both sides, but {name} has {ours} and {theirs}")]
    Unpaired { name: String, ours: usize, theirs: usize },
    #[error("item {item} has {found} ratings and the first has {expected}; keep only the items that all have rated")]
    UnequalRaters { item: usize, expected: usize, found: usize },
}
