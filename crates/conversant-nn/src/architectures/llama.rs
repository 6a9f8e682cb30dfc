//! Llama and SmolLM2, and their near copies: Mistral has a sliding window, Qwen2 biases, Qwen3 head norms, and
//! SmolLM3 layers without rotary positions.

use std::f32::consts::TAU;

use serde::Deserialize;

use super::{Loader, Network, Size};
use crate::checkpoint::Weights;
use crate::kernels::attention::Pattern;
use crate::kernels::pages::KvShape;
use crate::kernels::rowwise::Activation;
use crate::layers::{Block, Embedding, FeedForward, NormOrder, Rotary, SelfAttention, Stack};
use crate::{Checkpoint, Result, Runtime};

#[derive(Deserialize)]
struct Config {
    model_type: String,
    vocab_size: Size,
    hidden_size: Size,
    intermediate_size: Size,
    num_hidden_layers: Size,
    num_attention_heads: Size,
    num_key_value_heads: Option<Size>,
    head_dim: Option<Size>,
    hidden_act: Activation,
    max_position_embeddings: Size,
    rms_norm_eps: f32,
    #[serde(default)]
    tie_word_embeddings: bool,
    /// transformers 5 writes `rope_parameters` where 4 wrote the two fields after it.
    rope_parameters: Option<Rope>,
    rope_scaling: Option<Rope>,
    rope_theta: Option<f32>,
    sliding_window: Option<Size>,
    #[serde(default)]
    use_sliding_window: bool,
    #[serde(default)]
    max_window_layers: usize,
    layer_types: Option<Vec<String>>,
    /// Despite its name, 1 for a layer that has rotary positions and 0 for one that has none.
    no_rope_layers: Option<Vec<u8>>,
    no_rope_layer_interval: Option<Size>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Config {
    fn look_back(&self, layer: usize) -> usize {
        let slides = match (self.model_type.as_str(), &self.layer_types) {
            ("llama", _) => false,
            ("mistral", _) => true,
            (_, Some(types)) => types.get(layer).is_some_and(|kind| kind == "sliding_attention"),
            (_, None) => self.use_sliding_window && layer >= self.max_window_layers,
        };
        self.sliding_window.filter(|_| slides).map_or(usize::MAX, Size::get)
    }

    fn rotates(&self, layer: usize) -> bool {
        match &self.no_rope_layers {
            _ if self.model_type != "smollm3" => true,
            Some(layers) => layers.get(layer) != Some(&0),
            None => !(layer + 1).is_multiple_of(self.no_rope_layer_interval.map_or(4, Size::get)),
        }
    }

    fn rotary(&self, checkpoint: &Checkpoint, head_size: usize) -> Result<Rotary> {
        let rope = self.rope_parameters.clone().or_else(|| self.rope_scaling.clone()).unwrap_or_default();
        let mut rotary = Rotary::new(head_size, rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0));
        let factor = rope.factor.unwrap_or(1.0);
        for frequency in &mut rotary.frequencies {
            // The share of the frequency that is not slowed by `factor`.
            let kept = match rope.rope_type.as_deref().or(rope.r#type.as_deref()) {
                // Dynamic scaling starts beyond the context that we allow.
                None | Some("default" | "dynamic") => 1.0,
                Some("linear") => 0.0,
                Some("llama3") => {
                    let turns = rope.original_max_position_embeddings * *frequency / TAU;
                    ((turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor)).clamp(0.0, 1.0)
                }
                Some(other) => return Err(checkpoint.unsupported(format!("{other} scaling of rotary positions"))),
            };
            *frequency *= kept + (1.0 - kept) / factor;
        }
        Ok(rotary)
    }
}

pub(super) fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Network> {
    let config: Config = checkpoint.config()?;
    let (vocabulary, width, inner_width) =
        (config.vocab_size.get(), config.hidden_size.get(), config.intermediate_size.get());
    let heads = config.num_attention_heads.get();
    let head_size = config.head_dim.map_or(width / heads, Size::get);
    let shape = KvShape { heads: config.num_key_value_heads.map_or(heads, Size::get), head_size };
    if !heads.is_multiple_of(shape.heads) {
        return Err(checkpoint.mismatch(format!("{heads} heads cannot share {} key heads", shape.heads)));
    }
    let rotary = config.rotary(checkpoint, head_size)?;
    let load = Loader { weights: Weights::open(checkpoint, "model.")?, runtime, epsilon: config.rms_norm_eps };
    let norm = load.rms_norm("norm", width)?;
    // The largest tensor goes first, while its file pages come on top of nothing else.
    let head = load.head("embed_tokens", config.tie_word_embeddings, vocabulary, &norm)?;

    let block = |layer: usize| {
        let (at, mlp) = (format!("layers.{layer}.self_attn."), format!("layers.{layer}.mlp."));
        let projections = [("q_proj", heads * head_size), ("k_proj", shape.width()), ("v_proj", shape.width())];
        let head_norm = |name: &str| load.rms_norm(&format!("{at}{name}"), head_size);
        let look_back = Some(config.look_back(layer));
        let attention = SelfAttention {
            projection: load.linear(&at, &projections, width)?,
            head_norms: if config.model_type == "qwen3" {
                Some([head_norm("q_norm")?, head_norm("k_norm")?])
            } else {
                None
            },
            rotates: config.rotates(layer),
            shape,
            pattern: Pattern { look_back, ..Pattern::scaled(heads, head_size) },
            output: load.linear(&at, &[("o_proj", width)], heads * head_size)?,
        };
        let feed_forward = FeedForward {
            up: load.linear(&mlp, &[("gate_proj", inner_width), ("up_proj", inner_width)], width)?,
            activation: config.hidden_act,
            down: load.linear(&mlp, &[("down_proj", width)], inner_width)?,
        };
        Ok(Block {
            attention: (load.rms_norm(&format!("layers.{layer}.input_layernorm"), width)?, attention),
            cross_attention: Vec::new(),
            feed_forward: (load.rms_norm(&format!("layers.{layer}.post_attention_layernorm"), width)?, feed_forward),
        })
    };
    let tokens = load.weights.matrix("embed_tokens.weight", vocabulary, width)?;
    let decoder = Stack {
        embedding: Embedding::of_tokens(tokens),
        rotary: Some(rotary),
        blocks: (0..config.num_hidden_layers.get()).map(block).collect::<Result<_>>()?,
        norm,
        norm_order: NormOrder::Before,
        runtime: runtime.clone(),
    };
    Ok(Network { encoder: None, decoder, head, context: config.max_position_embeddings.get() })
}
