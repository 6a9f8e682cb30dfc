//! BERT encoders, and decoders made of the same layers.

use sha2::Sha256;

use super::{Loader, Size};
use crate::checkpoint::Weights;
use crate::kernels::attention::Pattern;
use crate::kernels::pages::KvShape;
use crate::kernels::rowwise::Activation;
use crate::layers::{Block, CrossAttention, Embedding, FeedForward, Linear, NormOrder, SelfAttention, Stack};
use crate::{Checkpoint, Result, Runtime};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Config {
    pub vocab_size: Size,
    pub hidden_size: Size,
    intermediate_size: Size,
    pub num_hidden_layers: Size,
    num_attention_heads: Size,
    pub max_position_embeddings: Size,
    pub type_vocab_size: Size,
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

/// What tells one stack of BERT's layers from another.
pub(super) struct Side<'a> {
    /// What the names of its embeddings start with, and those of its layers.
    pub names: [&'a str; 2],
    pub layers: usize,
    pub heads: usize,
    pub inner_width: usize,
    /// How many of an encoder's outputs it reads. A stack that reads any is a decoder.
    pub memories: usize,
}

pub(crate) fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Encoder> {
    let config: Config = checkpoint.config()?;
    let (load, width) = (config.loader(Weights::open(checkpoint, "bert.")?, runtime)?, config.hidden_size.get());
    let is_cross_encoder = load.weights.matrix("classifier.weight", 1, width).is_ok();
    let head = is_cross_encoder.then(|| -> Result<_> {
        Ok([load.linear("", &[("pooler.dense", width)], width)?, load.linear("", &[("classifier", 1)], width)?])
    });
    let (stack, context) = (config.encoder(&load)?, config.max_position_embeddings.get());
    Ok(Encoder { stack, context, fingerprint: load.weights.fingerprint()?, head: head.transpose()? })
}

impl Config {
    pub(super) fn loader<'a>(&self, weights: Weights<'a>, runtime: &'a Runtime) -> Result<Loader<'a>> {
        if let Some(kind) = self.position_embedding_type.as_ref().filter(|&kind| kind != "absolute") {
            return Err(weights.checkpoint.unsupported(format!("{kind} positions")));
        }
        Ok(Loader { weights, runtime, epsilon: self.layer_norm_eps.unwrap_or(1e-12) })
    }

    pub(super) fn encoder(&self, load: &Loader) -> Result<Stack> {
        let [layers, heads, inner_width] =
            [self.num_hidden_layers, self.num_attention_heads, self.intermediate_size].map(Size::get);
        self.stack(load, &Side { names: ["embeddings", "encoder"], layers, heads, inner_width, memories: 0 })
    }

    pub(super) fn stack(&self, load: &Loader, side: &Side) -> Result<Stack> {
        let (width, embeddings) = (self.hidden_size.get(), side.names[0]);
        let table = |name: &str, rows: Size| {
            load.weights.matrix(&format!("{embeddings}.{name}_embeddings.weight"), rows.get(), width)
        };
        Ok(Stack {
            embedding: Embedding {
                tokens: table("word", self.vocab_size)?,
                positions: Some(table("position", self.max_position_embeddings)?),
                segments: (side.memories == 0).then(|| table("token_type", self.type_vocab_size)).transpose()?,
                separator: None,
            },
            rotary: None,
            blocks: (0..side.layers).map(|layer| self.block(load, side, layer)).collect::<Result<_>>()?,
            norm: load.layer_norm(&format!("{embeddings}.LayerNorm"), width)?,
            norm_order: NormOrder::After,
            runtime: load.runtime.clone(),
        })
    }

    fn block(&self, load: &Loader, side: &Side, layer: usize) -> Result<Block> {
        let (width, heads, at) = (self.hidden_size.get(), side.heads, format!("{}.layer.{layer}.", side.names[1]));
        let (head_size, [query, key, value]) =
            (load.head_size(width, heads)?, ["query", "key", "value"].map(|name| (name, width)));
        let pattern = Pattern::scaled(heads, head_size);
        let input = |part: &str, names: &[_]| load.linear(&format!("{at}{part}.self."), names, width);
        let output = |part: &str| load.linear(&format!("{at}{part}."), &[("output.dense", width)], width);
        let norm = |part: &str| load.layer_norm(&format!("{at}{part}.output.LayerNorm"), width);

        let attention = SelfAttention {
            projection: input("attention", &[query, key, value])?,
            head_norms: None,
            rotates: false,
            shape: KvShape { heads, head_size },
            pattern: Pattern { look_back: (side.memories > 0).then_some(usize::MAX), ..pattern.clone() },
            output: output("attention")?,
        };
        let cross_attention = (0..side.memories).map(|memory| {
            let part = &format!("crossattention.{memory}");
            let (query, source) = (input(part, &[query])?, input(part, &[key, value])?);
            Ok((norm(part)?, CrossAttention { query, source, pattern: pattern.clone(), output: output(part)? }))
        });
        let (own_norm, cross_attention) = (norm("attention")?, cross_attention.collect::<Result<Vec<_>>>()?);
        let last_norm = cross_attention.last().map_or(&own_norm, |(norm, _)| norm);
        let feed_forward = FeedForward {
            up: load.linear_after(Some(last_norm), &at, &[("intermediate.dense", side.inner_width)], width)?,
            activation: self.hidden_act,
            down: load.linear(&at, &[("output.dense", width)], side.inner_width)?,
        };
        let feed_forward = (load.layer_norm(&format!("{at}output.LayerNorm"), width)?, feed_forward);
        Ok(Block { attention: (own_norm, attention), cross_attention, feed_forward })
    }
}
