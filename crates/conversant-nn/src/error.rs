//! What can go wrong in finding, loading and running a model.

use std::path::{Path, PathBuf};

/// The result of loading or running a model.
pub type Result<T> = std::result::Result<T, ModelError>;

/// Why a model could not be found, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ModelError {
    #[error("{model} is neither a folder nor a hub id; name a checkpoint's folder, or OWNER/NAME[@REVISION]")]
    BadName { model: String },
    #[error("{model} is not downloaded and HF_HUB_OFFLINE is set; unset it, or name a checkpoint's folder")]
    Offline { model: String },
    #[error(
        "cannot download {model}: {cause}; check the id, the network and the room on the disk, set HF_TOKEN for a gated model, or name a \
         checkpoint's folder"
    )]
    Download { model: String, cause: String },
    #[error("{model} has no {file}; a checkpoint needs config.json, tokenizer.json and safetensors weights")]
    MissingFile { model: String, file: String },
    #[error("cannot read {}: {cause}; if the file is damaged, delete the checkpoint and get it again", path.display())]
    BadFile { path: PathBuf, cause: String },
    #[error(
        "{model} has the architecture {architecture}, which is not supported; use a llama, mistral, qwen2, qwen3, \
         gpt2 or t5 model for replies and a bert model for embeddings"
    )]
    UnsupportedArchitecture { model: String, architecture: String },
    #[error("{model} is a {architecture} model, which cannot {job}; use {instead}")]
    WrongJob { model: String, architecture: String, job: &'static str, instead: &'static str },
    #[error("{model} uses {feature}, which is not supported; use a checkpoint without it")]
    UnsupportedFeature { model: String, feature: String },
    #[error("{model} does not match its config.json: {mismatch}; get the checkpoint again")]
    Mismatch { model: String, mismatch: String },
    #[error("{model} is a checkpoint of format {found}, and this version reads format {known}; upgrade Conversant")]
    Format { model: String, found: u32, known: u32 },
    #[error("{model} has no weights yet, as its training stopped early; go on with `conversant train --resume`")]
    Untrained { model: String },
    #[error("cannot build this model: {0}")]
    Design(String),
    #[error("the loss or its gradient is not a number; lower the learning rate")]
    Diverged,
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: std::io::Error },
    #[error("{model} reads at most {limit} tokens; set the context to that or less, not {requested}")]
    ContextTooLarge { model: String, requested: usize, limit: usize },
    #[error("the prompt has {tokens} tokens and the context holds {context}; shorten it or raise the context")]
    PromptTooLong { tokens: usize, context: usize },
    #[error("invalid request: {0}")]
    BadRequest(&'static str),
    #[error("the model's chat template refused the conversation: {0}")]
    Template(String),
    #[error("the tokenizer failed: {0}")]
    Tokenizer(String),
    #[error("the model's output is not a number; its weights are probably damaged, so get the checkpoint again")]
    NotANumber,
    #[error("the system has no room for the model: {0}; free some memory or use fewer threads")]
    Resources(String),
    #[error("cannot use the device {device}: {cause}")]
    Device { device: String, cause: String },
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

impl ModelError {
    pub(crate) fn bad_file(path: &Path, cause: impl ToString) -> Self {
        Self::BadFile { path: path.to_owned(), cause: cause.to_string() }
    }
}
