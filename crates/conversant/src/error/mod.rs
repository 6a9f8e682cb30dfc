//! What can go wrong in setting up the engine or taking a turn.

mod upstream;

use std::path::PathBuf;
use std::sync::Arc;

use conversant_formats::FormatError;
use conversant_nn::ModelError;
use conversant_store::StoreError;

pub use upstream::{UpstreamError, UpstreamFailure};

/// The result of the engine's work.
pub type Result<T> = std::result::Result<T, Error>;

/// Why the engine could not start, or could not answer a dialogue.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("cannot use the file {}: {cause}", path.display())]
    Config { path: PathBuf, cause: String },
    #[error("cannot create the home folder {}: {cause}; choose one that you may write to", path.display())]
    Home { path: PathBuf, cause: std::io::Error },
    #[error("there is no {what} named {name:?}; {}{}", choices(known), if what.ends_with("kind") { ", or declare it under [[kinds]] in the config file" } else { "" })]
    Unknown { what: &'static str, name: String, known: Vec<String> },
    #[error("the {what} {name:?} is invalid: {rule}")]
    Invalid { what: &'static str, name: String, rule: String },
    #[error(
        "the kind {kind} has no examples; import some with `conversant sources import {kind} FILE`, or leave it out"
    )]
    NoExamples { kind: String },
    #[error(
        "the source {name} was embedded with {stored}, which differs from {requested}; use that embedder, or \
         import the source again"
    )]
    EmbedderMismatch { name: String, stored: String, requested: String },
    #[error(
        "the collection was embedded with {stored}, which differs from {requested}; use that embedder or \
         another collection"
    )]
    CollectionEmbedder { stored: String, requested: String },
    #[error("cannot read {}: {cause}; check the path and that its disk is mounted, and take a path that is gone \
     for good out with `conversant docs remove`", path.display())]
    Root { path: PathBuf, cause: String },
    #[error("none of the documents could be read, such as {path}: {cause}")]
    NothingRead { path: String, cause: String },
    #[error("there are no documents; add some with `conversant docs add PATH` or name them with --docs")]
    NoDocuments,
    #[error("there is nothing to answer; a dialogue needs some text, and must end with a message from the user")]
    NothingToAnswer,
    #[error(
        "the last message, with the system prompt and the method's instruction, does not fit the context of \
         {context} tokens; shorten it or raise the context"
    )]
    TooLong { context: usize },
    #[error(
        "the method {method} has no shots; import some with `conversant sources import SET PATH --shots-for {method}`"
    )]
    NoShots { method: String },
    #[error("{user} has no fact {id}; list their facts to see the number of each")]
    NoSuchFact { user: String, id: i64 },
    #[error("cannot use the persona {name:?}: {cause}")]
    Persona { name: String, cause: String },
    #[error("cannot use the upload {name:?}: {cause}")]
    Upload { name: String, cause: String },
    #[error("{host} has several models; name one with --model: {}", choices(names))]
    WhichModel { host: String, names: Vec<String> },
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    #[error("this engine was loaded only to explore; use `Engine::load` for replies")]
    ExploresOnly,
    #[error("the model stopped before it finished: {0}")]
    Backbone(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Model(#[from] Arc<ModelError>),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Format(#[from] FormatError),
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::Model(Arc::new(error))
    }
}

impl Error {
    pub(crate) fn unknown(what: &'static str, name: &str, known: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::Unknown { what, name: name.to_owned(), known: known.into_iter().map(|name| name.to_string()).collect() }
    }
}

fn choices(known: &[String]) -> String {
    if known.is_empty() { "there are none yet".into() } else { format!("choose from {}", known.join(", ")) }
}
