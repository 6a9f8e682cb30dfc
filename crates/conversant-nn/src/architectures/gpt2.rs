//! GPT-2.

use super::{Loader, Network, Size, yes};
use crate::checkpoint::Weights;
use crate::kernels::attention::Pattern;
use crate::kernels::pages::KvShape;
use crate::kernels::rowwise::Activation;
use crate::layers::{Block, Embedding, FeedForward, Linear, NormOrder, SelfAttention, Stack};
use crate::{Checkpoint, Result, Runtime};

#[derive(serde::Deserialize)]
struct Config {
    vocab_size: Size,
    n_positions: Size,
    n_embd: Size,
    n_inner: Option<Size>,
    n_layer: Size,
    n_head: Size,
    activation_function: Activation,
    layer_norm_epsilon: f32,
    #[serde(default = "yes")]
    scale_attn_weights: bool,
    #[serde(default)]
    scale_attn_by_inverse_layer_idx: bool,
}

pub(super) fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Network> {
    let config: Config = checkpoint.config()?;
    if !config.scale_attn_weights || config.scale_attn_by_inverse_layer_idx {
        return Err(checkpoint.unsupported("a changed attention scale"));
    }
    let (vocabulary, width, heads) = (config.vocab_size.get(), config.n_embd.get(), config.n_head.get());
    let (inner_width, context) = (config.n_inner.map_or(4 * width, Size::get), config.n_positions.get());
    let load =
        Loader { weights: Weights::open(checkpoint, "transformer.")?, runtime, epsilon: config.layer_norm_epsilon };
    let head_size = load.head_size(width, heads)?;

    let block = |layer: usize| {
        let linear = |name: &str, outputs: usize, inputs: usize| {
            let weights = load.weights.transposed(&format!("h.{layer}.{name}.weight"), outputs, inputs)?;
            Linear::new(&weights, Some(load.weights.vector(&format!("h.{layer}.{name}.bias"), outputs)?), runtime)
        };
        let attention = SelfAttention {
            projection: linear("attn.c_attn", 3 * width, width)?,
            head_norms: None,
            rotates: false,
            shape: KvShape { heads, head_size },
            pattern: Pattern { look_back: Some(usize::MAX), ..Pattern::scaled(heads, head_size) },
            output: linear("attn.c_proj", width, width)?,
        };
        let feed_forward = FeedForward {
            up: linear("mlp.c_fc", inner_width, width)?,
            activation: config.activation_function,
            down: linear("mlp.c_proj", width, inner_width)?,
        };
        Ok(Block {
            attention: (load.layer_norm(&format!("h.{layer}.ln_1"), width)?, attention),
            cross_attention: Vec::new(),
            feed_forward: (load.layer_norm(&format!("h.{layer}.ln_2"), width)?, feed_forward),
        })
    };
    let decoder = Stack {
        embedding: Embedding {
            tokens: load.weights.matrix("wte.weight", vocabulary, width)?,
            positions: Some(load.weights.matrix("wpe.weight", context, width)?),
            segments: None,
            separator: None,
        },
        rotary: None,
        blocks: (0..config.n_layer.get()).map(block).collect::<Result<_>>()?,
        norm: load.layer_norm("ln_f", width)?,
        norm_order: NormOrder::Before,
        runtime: runtime.clone(),
    };
    let head = load.head("wte", true, vocabulary, &decoder.norm)?;
    Ok(Network { encoder: None, decoder, head, context })
}
