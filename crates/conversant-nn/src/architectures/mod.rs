//! Each architecture says which settings and weights fill the shared layers. None has a forward pass of its own.

pub(crate) mod bert;
pub(crate) mod bert2trans;
mod gpt2;
mod llama;
mod t5;

use std::num::NonZeroUsize;

use crate::checkpoint::{Matrix, Weights};
use crate::kernels::Rows;
use crate::layers::{Linear, Norm, Stack};
use crate::learning::Held;
use crate::twins::TwinNorm;
use crate::{Checkpoint, ModelError, Result, Runtime};

/// The parts of a model that writes text.
pub(crate) struct Network {
    /// The encoder, and the token that starts the decoder after it.
    pub encoder: Option<(Stack, u32)>,
    pub decoder: Stack,
    pub head: Linear,
    /// The length that it was trained on.
    pub context: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Architecture {
    Llama,
    Gpt2,
    T5,
    Bert,
    Bert2trans,
}

#[derive(serde::Deserialize)]
struct Identity {
    #[serde(default)]
    model_type: String,
    architectures: Option<Vec<String>>,
    quantization_config: Option<serde::de::IgnoredAny>,
}

impl Architecture {
    /// Reads only `config.json`, so that no weights are downloaded in vain. Also gives the name found there.
    pub fn of(checkpoint: &Checkpoint) -> Result<(Self, String)> {
        let Identity { model_type, architectures, quantization_config } = checkpoint.config()?;
        let architecture = match model_type.as_str() {
            "llama" | "mistral" | "qwen2" | "qwen3" | "smollm3" => Self::Llama,
            "gpt2" => Self::Gpt2,
            "t5" => Self::T5,
            "bert" => Self::Bert,
            bert2trans::MODEL_TYPE => Self::Bert2trans,
            _ => {
                let classes = architectures.map(|classes| format!(" ({})", classes.join(", "))).unwrap_or_default();
                let architecture = format!("{model_type:?}{classes}");
                return Err(ModelError::UnsupportedArchitecture { model: checkpoint.name().to_owned(), architecture });
            }
        };
        match quantization_config {
            Some(_) => Err(checkpoint.unsupported("weights that are already quantised")),
            None => Ok((architecture, model_type)),
        }
    }

    /// `None` for an architecture that is no [`Network`].
    pub fn network_loader(self) -> Option<fn(&Checkpoint, &Runtime) -> Result<Network>> {
        match self {
            Self::Llama => Some(llama::load),
            Self::Gpt2 => Some(gpt2::load),
            Self::T5 => Some(t5::load),
            Self::Bert | Self::Bert2trans => None,
        }
    }
}

/// A size in a config, where zero would only fail later and less clearly.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct Size(NonZeroUsize);

impl Size {
    pub fn get(self) -> usize {
        self.0.get()
    }
}

/// Makes layers from the tensors `NAME.weight` and `NAME.bias`.
struct Loader<'a> {
    weights: Weights<'a>,
    runtime: &'a Runtime,
    epsilon: f32,
}

impl Loader<'_> {
    /// One product for all `parts`, each a name after `prefix` and its number of outputs.
    fn linear(&self, prefix: &str, parts: &[(&str, usize)], inputs: usize) -> Result<Linear> {
        self.linear_after(None, prefix, parts, inputs)
    }

    /// As [`Self::linear`], for an input that may come straight from a `norm`.
    fn linear_after(
        &self,
        norm: Option<&Norm>,
        prefix: &str,
        parts: &[(&str, usize)],
        inputs: usize,
    ) -> Result<Linear> {
        let (weights, bias) = self.fuse(prefix, parts, inputs)?;
        let learning = parts.iter().map(|&(name, rows)| self.learning(&format!("{prefix}{name}"), &[rows, inputs]));
        match (learning.collect::<Result<Option<Vec<_>>>>()?, norm) {
            (Some(parts), _) => Linear::learning(parts, weights.shape(), self.runtime),
            (None, Some(norm)) => Linear::after_norm(&weights, bias, self.runtime, norm),
            (None, None) => Linear::new(&weights, bias, self.runtime),
        }
    }

    /// The weight of that `shape` and its bias, if they are being trained.
    fn learning(&self, name: &str, shape: &[usize]) -> Result<Option<[Held; 2]>> {
        let weight = self.weights.learning(&format!("{name}.weight"), shape)?;
        Ok(weight.zip(self.weights.learning(&format!("{name}.bias"), &shape[..1])?).map(Into::into))
    }

    fn fuse(&self, prefix: &str, parts: &[(&str, usize)], inputs: usize) -> Result<(Vec<Matrix>, Option<Vec<f32>>)> {
        let matrices =
            parts.iter().map(|&(name, rows)| self.weights.matrix(&format!("{prefix}{name}.weight"), rows, inputs));
        let biases = parts.iter().map(|&(name, rows)| self.weights.vector(&format!("{prefix}{name}.bias"), rows));
        let has_bias = self.weights.has(&format!("{prefix}{}.bias", parts[0].0));
        let bias = has_bias.then(|| biases.collect::<Result<Vec<_>>>()).transpose()?.map(|parts| parts.concat());
        Ok((matrices.collect::<Result<_>>()?, bias))
    }

    fn rms_norm(&self, name: &str, width: usize) -> Result<Norm> {
        self.norm(name, width, false)
    }

    fn layer_norm(&self, name: &str, width: usize) -> Result<Norm> {
        self.norm(name, width, true)
    }

    fn norm(&self, name: &str, width: usize, has_bias: bool) -> Result<Norm> {
        let part = |part: &str| self.weights.tensor(&format!("{name}.{part}"), &[width]);
        let (weight, bias) = (part("weight")?, has_bias.then(|| part("bias")).transpose()?);
        let twin = self.runtime.accelerator().map(|accelerator| -> Result<_> {
            let there = |part: &Matrix| part.variable().cloned().map_or_else(|| accelerator.upload(part), Ok);
            Ok(TwinNorm { weight: there(&weight)?, bias: bias.as_ref().map(there).transpose()? })
        });
        let learning = weight.learning().zip(bias.as_ref().and_then(Matrix::learning));
        Ok(Norm {
            learning: learning.map(|(weight, bias)| [weight.clone(), bias.clone()]),
            twin: twin.transpose()?,
            weight: weight.row(0),
            bias: bias.map(|bias| bias.row(0)),
            epsilon: self.epsilon,
        })
    }

    /// The output layer after `norm`: the checkpoint's own, or else the embedding `table` if the two are `tied`.
    fn head(&self, table: &str, tied: bool, vocabulary: usize, norm: &Norm) -> Result<Linear> {
        let name = if tied && !self.weights.has("lm_head.weight") { table } else { "lm_head" };
        self.linear_after(Some(norm), "", &[(name, vocabulary)], norm.weight.len())
    }

    fn head_size(&self, width: usize, heads: usize) -> Result<usize> {
        if !width.is_multiple_of(heads) {
            return Err(self.weights.checkpoint.mismatch(format!("{heads} heads do not divide a width of {width}")));
        }
        Ok(width / heads)
    }
}

fn yes() -> bool {
    true
}
