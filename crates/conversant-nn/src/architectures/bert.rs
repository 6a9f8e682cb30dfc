//! BERT encoders.

use sha2::Sha256;

use super::{Loader, Size};
use crate::checkpoint::Weights;
use crate::kernels::attention::Pattern;
use crate::kernels::pages::KvShape;
use crate::kernels::rowwise::Activation;
use crate::layers::{Block, Embedding, FeedForward, Linear, NormOrder, SelfAttention, Stack};
use crate::{Checkpoint, Precision, Result};

#[derive(serde::Deserialize)]
struct Config {
    vocab_size: Size,
    hidden_size: Size,
    intermediate_size: Size,
    num_hidden_layers: Size,
    num_attention_heads: Size,
    max_position_embeddings: Size,
    type_vocab_size: Size,
    hidden_act: Activation,
    layer_norm_eps: Option<f32>,
    position_embedding_type: Option<String>,
}

pub(crate) struct Encoder {
    pub stack: Stack,
    pub context: usize,
    pub fingerprint: Sha256,
    /// A cross-encoder's pooler, and its classifier with one output.
    pub head: Option<[Linear; 2]>,
}

pub(crate) fn load(checkpoint: &Checkpoint, precision: Precision) -> Result<Encoder> {
    let config: Config = checkpoint.config()?;
    if let Some(kind) = config.position_embedding_type.as_ref().filter(|&kind| kind != "absolute") {
        return Err(checkpoint.unsupported(format!("{kind} positions")));
    }
    let (width, inner_width) = (config.hidden_size.get(), config.intermediate_size.get());
    let (heads, context) = (config.num_attention_heads.get(), config.max_position_embeddings.get());
    let epsilon = config.layer_norm_eps.unwrap_or(1e-12);
    let load = Loader { weights: Weights::open(checkpoint, "bert.")?, precision, epsilon };
    let head_size = load.head_size(width, heads)?;

    let block = |layer: usize| {
        let at = format!("encoder.layer.{layer}.");
        let projections = ["query", "key", "value"].map(|name| (name, width));
        let attention = SelfAttention {
            projection: load.linear(&format!("{at}attention.self."), &projections, width)?,
            head_norms: None,
            shape: KvShape { heads, head_size },
            pattern: Pattern::scaled(heads, head_size),
            output: load.linear(&at, &[("attention.output.dense", width)], width)?,
        };
        let norm = load.layer_norm(&format!("{at}attention.output.LayerNorm"), width)?;
        let (up, up_bias) = load.fuse(&at, &[("intermediate.dense", inner_width)], width)?;
        let feed_forward = FeedForward {
            up: Linear::after_norm(&up, up_bias, precision, &norm)?,
            activation: config.hidden_act,
            down: load.linear(&at, &[("output.dense", width)], inner_width)?,
        };
        Ok(Block {
            attention: (norm, attention),
            cross_attention: None,
            feed_forward: (load.layer_norm(&format!("{at}output.LayerNorm"), width)?, feed_forward),
        })
    };
    let table =
        |name: &str, rows: usize| load.weights.matrix(&format!("embeddings.{name}_embeddings.weight"), rows, width);
    let stack = Stack {
        embedding: Embedding {
            tokens: table("word", config.vocab_size.get())?,
            positions: Some(table("position", context)?),
            segments: Some(table("token_type", config.type_vocab_size.get())?),
            separator: None,
        },
        rotary: None,
        blocks: (0..config.num_hidden_layers.get()).map(block).collect::<Result<_>>()?,
        norm: load.layer_norm("embeddings.LayerNorm", width)?,
        norm_order: NormOrder::After,
        precision,
    };
    let is_cross_encoder = load.weights.matrix("classifier.weight", 1, width).is_ok();
    let head = is_cross_encoder.then(|| -> Result<_> {
        Ok([load.linear("", &[("pooler.dense", width)], width)?, load.linear("", &[("classifier", 1)], width)?])
    });
    Ok(Encoder { stack, context, fingerprint: load.weights.fingerprint()?, head: head.transpose()? })
}
