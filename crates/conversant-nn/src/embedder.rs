//! Sentence vectors from a BERT encoder, pooled as its sentence-transformers files say.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Deserialize;
use sha2::Digest;

use crate::architectures::{Architecture, bert};
use crate::kernels::rowwise;
use crate::layers::{Stack, with_values};
use crate::{Checkpoint, ModelError, Result, Runtime, Tokenizer};

/// Turns texts into vectors of length one, whose dot product is their cosine similarity.
pub struct Embedder {
    name: String,
    fingerprint: String,
    stack: Stack,
    tokenizer: Tokenizer,
    pooling: Pooling,
    max_tokens: usize,
    lower_case: bool,
    runtime: Runtime,
}

#[derive(Clone, Copy, Debug)]
enum Pooling {
    First,
    Mean,
    Max,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TextConfig {
    #[serde(alias = "model_max_length")]
    max_seq_length: Option<f64>,
    do_lower_case: bool,
}

impl Pooling {
    /// The mean for a bare encoder, as in sentence-transformers.
    fn of(checkpoint: &Checkpoint, modules: &[Module]) -> Result<Self> {
        let mut pooling = Self::Mean;
        for module in modules {
            match module.r#type.rsplit('.').next() {
                Some("Transformer" | "Normalize") => {}
                Some("Pooling") => pooling = Self::read(checkpoint, &format!("{}/config.json", module.path))?,
                _ => return Err(checkpoint.unsupported(format!("the module {}", module.r#type))),
            }
        }
        Ok(pooling)
    }

    fn read(checkpoint: &Checkpoint, file: &str) -> Result<Self> {
        checkpoint.require(file)?;
        let config: BTreeMap<String, serde_json::Value> = checkpoint.json(file)?.unwrap_or_default();
        // Older versions set a flag for each mode, newer ones name it.
        let flagged =
            config.iter().filter(|(_, on)| **on == true).filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
        let modes: Vec<_> = flagged.chain(config.get("pooling_mode").and_then(|mode| mode.as_str())).collect();
        match modes[..] {
            ["cls" | "cls_token"] => Ok(Self::First),
            ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(Self::Mean),
            ["max" | "max_tokens"] => Ok(Self::Max),
            _ => Err(checkpoint.unsupported(format!("pooling by {modes:?}"))),
        }
    }

    fn pool(self, tokens: &[f32], width: usize) -> Vec<f32> {
        let mut vector = tokens[..width].to_vec();
        for token in tokens.chunks(width).skip(1) {
            match self {
                Self::First => break,
                Self::Mean => rowwise::add(&mut vector, token),
                Self::Max => vector.iter_mut().zip(token).for_each(|(largest, value)| *largest = largest.max(*value)),
            }
        }
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-12);
        vector.iter_mut().for_each(|value| *value /= length);
        vector
    }
}

impl Embedder {
    /// Reads the checkpoint and converts it to the runtime's precision.
    pub fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Self> {
        let name = checkpoint.name().to_owned();
        let (architecture, model_type) = Architecture::of(checkpoint)?;
        if architecture != Architecture::Bert {
            let instead = "a bert model such as sentence-transformers/all-MiniLM-L6-v2";
            return Err(ModelError::WrongJob { model: name, architecture: model_type, job: "embed text", instead });
        }
        let pooling = Pooling::of(checkpoint, &checkpoint.json::<Vec<Module>>("modules.json")?.unwrap_or_default())?;
        let TextConfig { mut max_seq_length, do_lower_case: lower_case } =
            checkpoint.json("sentence_bert_config.json")?.unwrap_or_default();
        if max_seq_length.is_none() {
            max_seq_length =
                checkpoint.json::<TextConfig>("tokenizer_config.json")?.and_then(|config| config.max_seq_length);
        }
        let tokenizer = Tokenizer::load(checkpoint)?;
        let bert::Encoder { stack, context, fingerprint, .. } = runtime.run(|| bert::load(checkpoint, runtime))?;
        let max_tokens = max_seq_length.map_or(context, |length| context.min(length as usize));
        let digest = fingerprint.chain_update(format!("{pooling:?} {max_tokens} {lower_case}")).finalize();
        let fingerprint = digest[..12].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { name, fingerprint, stack, tokenizer, pooling, max_tokens, lower_case, runtime: runtime.clone() })
    }

    /// The hub id or folder that it was loaded from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Equal for embedders whose vectors can be compared, whatever their name or precision.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The model's own tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// A vector for each text, of which only as much is read as the model was trained on.
    pub fn embed(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Vec<f32>>> {
        Ok(self.embed_counting(texts)?.0)
    }

    /// As [`Self::embed`], with the number of tokens that were read.
    pub fn embed_counting(&self, texts: &[impl AsRef<str> + Sync]) -> Result<(Vec<Vec<f32>>, usize)> {
        self.runtime.run(|| {
            let tokens = texts.par_iter().map(|text| match text.as_ref() {
                text if self.lower_case => self.tokenizer.encode_start(&text.to_lowercase(), self.max_tokens),
                text => self.tokenizer.encode_start(text, self.max_tokens),
            });
            let tokens: Vec<Vec<u32>> = tokens.collect::<Result<_>>()?;
            let vectors = self
                .stack
                .in_passes(&tokens.iter().map(Vec::as_slice).collect::<Vec<_>>(), |pass| self.embed_pass(pass))?;
            Ok((vectors, tokens.iter().map(Vec::len).sum()))
        })
    }

    fn embed_pass(&self, sequences: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let hidden = self.stack.encode(sequences)?;
        let width = hidden.dim(1)?;
        let vectors: Vec<_> = with_values(&hidden, |mut rows| {
            let sequences = sequences.iter().filter_map(|tokens| rows.split_off(..tokens.len() * width));
            sequences.map(|tokens| self.pooling.pool(tokens, width)).collect()
        })?;
        if vectors.iter().any(|vector| vector[0].is_nan()) { Err(ModelError::NotANumber) } else { Ok(vectors) }
    }
}
