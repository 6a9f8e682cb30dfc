//! T5 and Flan-T5.

use std::sync::Arc;

use super::{Loader, Network, Size, yes};
use crate::checkpoint::Weights;
use crate::kernels::attention::Pattern;
use crate::kernels::pages::KvShape;
use crate::kernels::rowwise::Activation;
use crate::layers::{Block, CrossAttention, Embedding, FeedForward, NormOrder, SelfAttention, Stack, bias_by_distance};
use crate::{Checkpoint, Result, Runtime};

#[derive(serde::Deserialize)]
struct Config {
    vocab_size: Size,
    d_model: Size,
    d_kv: Size,
    d_ff: Size,
    num_layers: Size,
    num_decoder_layers: Option<Size>,
    num_heads: Size,
    n_positions: Option<Size>,
    relative_attention_num_buckets: Size,
    relative_attention_max_distance: Option<Size>,
    layer_norm_epsilon: f32,
    feed_forward_proj: Option<String>,
    #[serde(default = "yes")]
    tie_word_embeddings: bool,
    /// transformers 5 writes this; before, tying implied it.
    scale_decoder_outputs: Option<bool>,
    #[serde(default)]
    decoder_start_token_id: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Encoder,
    Decoder,
}

pub(super) fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Network> {
    let config: Config = checkpoint.config()?;
    let load = Loader { weights: Weights::open(checkpoint, "")?, runtime, epsilon: config.layer_norm_epsilon };
    let width = config.d_model.get();
    let mut decoder = stack(&config, &load, Side::Decoder)?;
    if config.scale_decoder_outputs.unwrap_or(config.tie_word_embeddings) {
        decoder.norm.scale((width as f32).sqrt().recip())?;
    }
    let head = load.head("shared", config.tie_word_embeddings, config.vocab_size.get(), &decoder.norm)?;
    let encoder = Some((stack(&config, &load, Side::Encoder)?, config.decoder_start_token_id));
    Ok(Network { encoder, decoder, head, context: config.n_positions.map_or(512, Size::get) })
}

fn stack(config: &Config, load: &Loader, side: Side) -> Result<Stack> {
    let (name, layers) = match side {
        Side::Encoder => ("encoder", config.num_layers),
        Side::Decoder => ("decoder", config.num_decoder_layers.unwrap_or(config.num_layers)),
    };
    let (width, inner_width, heads) = (config.d_model.get(), config.d_ff.get(), config.num_heads.get());
    let shape = KvShape { heads, head_size: config.d_kv.get() };
    let (activation, up): (_, &[_]) = match config.feed_forward_proj.as_deref() {
        None | Some("relu") => (Activation::Relu, &[("wi", inner_width)]),
        Some("gated-gelu") => (Activation::GeluNew, &[("wi_0", inner_width), ("wi_1", inner_width)]),
        Some(other) => return Err(load.weights.checkpoint.unsupported(format!("{other} feed-forward layers"))),
    };
    // T5 was trained on unscaled scores.
    let cross_pattern = Pattern { heads, scale: 1.0, look_back: None, distance_bias: None };
    let own_pattern = Pattern {
        look_back: (side == Side::Decoder).then_some(usize::MAX),
        distance_bias: Some(Arc::new(distance_bias(config, load, name, side)?)),
        ..cross_pattern
    };

    let block = |layer: usize| {
        let norm = |part: usize| load.rms_norm(&format!("{name}.block.{layer}.layer.{part}.layer_norm"), width);
        let prefix = |part: usize, kind: &str| format!("{name}.block.{layer}.layer.{part}.{kind}.");
        let (own, cross, [q, k, v]) = (
            prefix(0, "SelfAttention"),
            prefix(1, "EncDecAttention"),
            ["q", "k", "v"].map(|name| (name, shape.width())),
        );
        let attention = SelfAttention {
            projection: load.linear(&own, &[q, k, v], width)?,
            head_norms: None,
            rotates: false,
            shape,
            pattern: own_pattern.clone(),
            output: load.linear(&own, &[("o", width)], shape.width())?,
        };
        let cross_attention = (side == Side::Decoder).then(|| -> Result<_> {
            let (query, source) = (load.linear(&cross, &[q], width)?, load.linear(&cross, &[k, v], width)?);
            let output = load.linear(&cross, &[("o", width)], shape.width())?;
            Ok((norm(1)?, CrossAttention { query, source, pattern: cross_pattern.clone(), output }))
        });
        let last = 1 + usize::from(cross_attention.is_some());
        let dense = prefix(last, "DenseReluDense");
        let (up, down) = (load.linear(&dense, up, width)?, load.linear(&dense, &[("wo", width)], inner_width)?);
        Ok(Block {
            attention: (norm(0)?, attention),
            cross_attention: Vec::from_iter(cross_attention.transpose()?),
            feed_forward: (norm(last)?, FeedForward { up, activation, down }),
        })
    };
    let tokens = load.weights.matrix("shared.weight", config.vocab_size.get(), width)?;
    Ok(Stack {
        embedding: Embedding::of_tokens(tokens),
        rotary: None,
        blocks: (0..layers.get()).map(block).collect::<Result<_>>()?,
        norm: load.rms_norm(&format!("{name}.final_layer_norm"), width)?,
        norm_order: NormOrder::Before,
        runtime: load.runtime.clone(),
    })
}

/// The first layer's buckets serve every layer.
fn distance_bias(config: &Config, load: &Loader, name: &str, side: Side) -> Result<Vec<Vec<f32>>> {
    let tensor = format!("{name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
    let heads = config.num_heads.get();
    let buckets = load.weights.transposed(&tensor, heads, config.relative_attention_num_buckets.get())?;
    let reach = config.relative_attention_max_distance.map_or(128, Size::get);
    Ok((0..heads).map(|head| bias_by_distance(&buckets.row(head), reach, side == Side::Encoder)).collect())
}
