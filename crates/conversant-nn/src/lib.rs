//! Tokens in, tokens or vectors out, on a CPU or a GPU. Everything here is synchronous.
//!
//! A [`Checkpoint`] loads as a [`LanguageModel`], which a [`Batcher`] runs for many requests at once, or as an
//! [`Embedder`] or a [`Reranker`]. A [`Trainer`] makes the checkpoints that load as a [`Bert2trans`].

mod architectures;
mod bert2trans;
#[allow(unsafe_code, reason = "maps files")]
mod checkpoint;
mod decode;
mod device;
mod divergence;
mod embedder;
mod error;
#[allow(unsafe_code, reason = "SIMD intrinsics")]
mod kernels;
mod language_model;
mod layers;
mod learning;
mod reranker;
mod runtime;
mod text;
mod twins;

pub use bert2trans::{
    Bert2trans, Context, Design, Fusion, Lesson, Loss, PredictFrom, Rates, Reply, Source, Start, Trainer, capitalized,
};
pub use checkpoint::{Checkpoint, Download, OnDownload, write_atomically};
pub use decode::{Batcher, Decoding, Finish, Output, RequestId, StopReason};
pub use device::Device;
pub use divergence::kl_divergence;
pub use embedder::Embedder;
pub use error::{ModelError, Result};
pub use kernels::int8::int8_kernel;
pub use language_model::LanguageModel;
pub use layers::{Cache, Step};
pub use reranker::Reranker;
pub use runtime::{Precision, Runtime};
pub use text::{Encoded, MAX_BYTES_PER_TOKEN, Tokenizer};
