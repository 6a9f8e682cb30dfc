//! What cannot be read, joined, compared or computed, and what to do about it.

use std::path::{Path, PathBuf};

/// The result of the lab's work.
pub type Result<T> = std::result::Result<T, LabError>;

/// Why the lab gave no result.
#[derive(Debug, thiserror::Error)]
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
    #[error("cannot use the experiment {}: {cause}", path.display())]
    Experiment { path: PathBuf, cause: String },
    #[error("there is no {what} named {name:?}; choose from {known}")]
    Unknown { what: &'static str, name: String, known: String },
    #[error("every case of the set {set} occurs among the examples or training data; test on another split")]
    AllLeaked { set: String },
    #[error("cannot read the case {id} in {}: {cause}", path.display())]
    Case { path: PathBuf, id: String, cause: String },
    #[error("{} holds no cases; give each a folder with a case.json or a cases.jsonl", path.display())]
    NoCases { path: PathBuf },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("line {line} of {} is damaged: {cause}; delete that line", path.display())]
    Damaged { path: PathBuf, line: usize, cause: serde_json::Error },
    #[error("another process is writing {}; wait for it, or stop it", path.display())]
    InUse { path: PathBuf },
    #[error("{} holds no finished run; name the folder that `conversant eval` wrote, and --merge \
     shards first", path.display())]
    NoRun { path: PathBuf },
    #[error("the run in {} was written by a newer version; upgrade, or choose another folder", path.display())]
    Newer { path: PathBuf },
    #[error("one run used {ours} and the other {theirs}; give the revision in the experiment, and run one again")]
    Revisions { ours: String, theirs: String },
    #[error("stopped after {count} failures in a row, and will resume from here; the last was: {last}")]
    Failing { count: usize, last: String },
    #[error("{model} cannot measure perplexity by itself; use a model such as openai-community/gpt2")]
    NotForFluency { model: String },
    #[error("cannot train with this recipe: {0}")]
    Recipe(String),
    #[error(
        "{} gives {training} replies to learn from and {validation} to validate on; add more dialogues, or for the \
         Ubuntu formats a glossary with the terms that they mention", path.display()
    )]
    TooFew { path: PathBuf, training: usize, validation: usize },
    #[error("{} is not empty; {remedy}", path.display())]
    Occupied { path: PathBuf, remedy: &'static str },
    #[error(
        "the run in {} began with other dialogues or knowledge; give it the same, or name it as a new run's --encoder",
        path.display()
    )]
    OtherData { path: PathBuf },
    #[error("the loss is not a number after {steps} steps, and {kept}; train again with lower rates")]
    Diverged { steps: u64, kept: String },
    #[error("{0}")]
    Rating(String),
    #[error(transparent)]
    Engine(#[from] conversant::Error),
    #[error(transparent)]
    Format(#[from] conversant_formats::FormatError),
}

impl From<conversant::ModelError> for LabError {
    fn from(error: conversant::ModelError) -> Self {
        Self::Engine(error.into())
    }
}

impl LabError {
    pub(crate) fn file(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::File { path: path.to_owned(), cause }
    }

    pub(crate) fn unknown<'a>(what: &'static str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Unknown { what, name: name.to_owned(), known: Vec::from_iter(known).join(", ") }
    }
}
