//! The choices that make one Bert2trans model differ from another with the same encoder.

use serde::{Deserialize, Serialize};

use crate::architectures::bert;
use crate::{ModelError, Result};

/// The parts and sizes of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Design {
    /// How the decoder reads the history and the knowledge.
    pub decoder: Fusion,
    /// Whether it has the copy gate.
    pub copy: bool,
    /// Whether a second decoder writes the reply from the first one's draft.
    pub deliberation: bool,
    /// What the vocabulary's distribution is computed from.
    pub predict_from: PredictFrom,
    /// Of each decoder.
    pub decoder_layers: usize,
    /// Of each decoder.
    pub decoder_heads: usize,
    /// Of each decoder's feed-forward layers.
    pub decoder_inner_width: usize,
    /// It reads so much of the start of the knowledge. With zero, it has none.
    pub knowledge_tokens: usize,
    /// It reads so much of the end of the history.
    pub history_tokens: usize,
    /// The longest reply, with the token that ends it.
    pub reply_tokens: usize,
}

/// The paper's two decoders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fusion {
    /// Attends to the history and then to the knowledge.
    #[serde(rename = "a")]
    InTurn,
    /// Attends to both at once.
    #[serde(rename = "b")]
    Joint,
}

/// The input of the output layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PredictFrom {
    /// What the decoder attends to in the source, as in the paper's equation 9.
    Attended,
    /// The decoder's own state, as in a plain Transformer.
    State,
    /// The two together.
    Both,
}

const MOST_LAYERS: usize = 48;
const WIDEST: usize = 16_384;

impl Design {
    pub(crate) fn check(&self, encoder: &bert::Config) -> Result<()> {
        let (width, positions) = (encoder.hidden_size.get(), encoder.max_position_embeddings.get());
        let source = self.knowledge_tokens.saturating_add(self.history_tokens).saturating_add(3);
        let rules = [
            (
                (1..=MOST_LAYERS).contains(&self.decoder_layers),
                format!("decoder-layers must be from 1 to {MOST_LAYERS}"),
            ),
            (
                (1..=WIDEST).contains(&self.decoder_inner_width),
                format!("decoder-inner-width must be from 1 to {WIDEST}"),
            ),
            (
                width.is_multiple_of(self.decoder_heads),
                format!("decoder-heads must divide the encoder's width of {width}"),
            ),
            (self.history_tokens > 0, "history-tokens must be at least 1".into()),
            (
                source <= positions,
                format!(
                    "knowledge-tokens and history-tokens must add up to at most {} for this encoder",
                    positions.saturating_sub(3)
                ),
            ),
            ((2..positions).contains(&self.reply_tokens), format!("reply-tokens must be from 2 to {}", positions - 1)),
        ];
        rules.into_iter().try_for_each(|(holds, rule)| if holds { Ok(()) } else { Err(ModelError::Design(rule)) })
    }
}
