//! Bert2trans (Wang, Rong, Zhang, Ouyang and Xiong): a BERT encoder, one or two decoders and the copy gate.

use serde::{Deserialize, Serialize};

use super::bert::{self, Side};
use crate::bert2trans::{Design, Fusion, Layout, Network, Pointer, PredictFrom};
use crate::checkpoint::Weights;
use crate::{Checkpoint, ModelError, Result, Runtime};

pub(crate) const MODEL_TYPE: &str = "bert2trans";
/// Of a checkpoint's files together.
const FORMAT: u32 = 1;
/// The decoders' table of words, which is also their output layer.
pub(crate) const WORDS: &str = "decoder.embeddings.word_embeddings";

#[derive(Serialize, Deserialize)]
pub(crate) struct Config {
    model_type: String,
    format: u32,
    pub design: Design,
    #[serde(flatten)]
    pub encoder: bert::Config,
}

impl Config {
    pub fn new(encoder: &Checkpoint, design: Design) -> Result<Self> {
        let config = Self { model_type: MODEL_TYPE.into(), format: FORMAT, design, encoder: encoder.config()? };
        if config.encoder.type_vocab_size.get() < 2 {
            return Err(encoder.unsupported("one type of token, where the knowledge indicator needs two"));
        }
        config.design.check(&config.encoder)?;
        Ok(config)
    }

    /// The format is read first, since the rest of a later one may not parse.
    pub fn read(checkpoint: &Checkpoint) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        match checkpoint.config::<Version>()?.format {
            FORMAT => {
                checkpoint.config::<Self>().and_then(|config| config.design.check(&config.encoder).map(|()| config))
            }
            found => Err(ModelError::Format { model: checkpoint.name().to_owned(), found, known: FORMAT }),
        }
    }

    pub fn network(&self, weights: Weights, runtime: &Runtime, layout: &Layout) -> Result<Network> {
        let (Self { design, encoder: bert, .. }, load) = (self, self.encoder.loader(weights, runtime)?);
        let decoder = |name, memories| {
            let (layers, heads, inner_width) =
                (design.decoder_layers, design.decoder_heads, design.decoder_inner_width);
            bert.stack(&load, &Side { names: ["decoder.embeddings", name], layers, heads, inner_width, memories })
        };
        let mut encoder = bert.encoder(&load)?;
        encoder.embedding.separator = Some(layout.end);

        let width = bert.hidden_size.get();
        let (name, inputs) = match design.predict_from {
            PredictFrom::Attended => ("attended", width),
            PredictFrom::State => ("state", width),
            PredictFrom::Both => ("both", 2 * width),
        };
        let norm = load.layer_norm("head.LayerNorm", width)?;
        let pointer = Pointer {
            predict_from: design.predict_from,
            transform: load.linear("head.", &[(name, width)], inputs)?,
            vocabulary: load.linear_after(Some(&norm), "", &[(WORDS, bert.vocab_size.get())], width)?,
            norm,
            gate: design.copy.then(|| load.linear("head.", &[("gate", 1)], 2 * width)).transpose()?,
        };
        Ok(Network {
            encoder,
            decoder: decoder("decoder", if design.decoder == Fusion::InTurn { 2 } else { 1 })?,
            deliberation: design.deliberation.then(|| decoder("deliberation", 2)).transpose()?,
            pointer,
            design: design.clone(),
            marks: [layout.start, layout.end],
        })
    }
}
