//! A kind of knowledge, as data.

use conversant_nn::Decoding;
use serde::{Deserialize, Serialize};

/// Something to work out about a dialogue, such as emotion. Its examples are the sources imported for its name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Kind {
    /// Lower-case letters, digits and hyphens.
    pub name: String,
    /// What prompts call it, if not its name.
    pub label: Option<String>,
    /// What it describes.
    #[serde(default)]
    pub scope: Scope,
    /// How many of the last turns a kind of the dialogue or of a speaker reads.
    #[serde(default = "count::<4>")]
    pub turns: usize,
    /// How many of the nearest examples the backbone is shown when it generates this kind.
    #[serde(default = "count::<5>")]
    pub examples: usize,
    /// The most tokens to generate.
    #[serde(default = "count::<25>")]
    pub max_tokens: usize,
    /// The temperature at which it is generated; zero is greedy.
    #[serde(default)]
    pub temperature: f32,
    /// A classifier that is less sure than this finds nothing.
    #[serde(default = "Kind::default_min_confidence")]
    pub min_confidence: f32,
    /// Labels that are reported but not put in the prompt, because they say nothing.
    #[serde(default)]
    pub silent: Vec<String>,
}

/// What a kind of knowledge describes, and so what its query is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// One message of the user's.
    #[default]
    Utterance,
    /// The last turns of both speakers.
    Dialogue,
    /// Each speaker, by their own messages among the last turns.
    Speaker,
}

pub(crate) fn count<const N: usize>() -> usize {
    N
}

impl Kind {
    /// The kind of the text that a dialogue gives in its `knowledge` field.
    pub(crate) const WORLD: &str = "world";
    /// The kind whose label may call for sympathy.
    pub(crate) const EMOTION: &str = "emotion";
    /// The kind that also names a subject.
    pub(crate) const TOPIC: &str = "topic";

    fn default_min_confidence() -> f32 {
        0.3
    }

    pub(crate) fn label(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    pub(crate) fn decoding(&self) -> Decoding {
        Decoding {
            temperature: self.temperature,
            top_p: 0.9,
            stop: vec!["\n".into()],
            ..Decoding::greedy(self.max_tokens)
        }
    }

    /// The rule that this kind breaks.
    pub(crate) fn check(&self) -> Result<(), String> {
        let is_plain = |c: char| c.is_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        if self.name.is_empty() || !self.name.chars().all(is_plain) || crate::Dataset::named(&self.name).is_some() {
            return Err("its name must be of lower-case letters, digits and hyphens, and not a data set's".into());
        }
        if self.turns == 0 {
            return Err("turns must be at least 1".into());
        }
        if !(0.0..=1.0).contains(&self.min_confidence) {
            return Err("min-confidence must be from 0 to 1".into());
        }
        self.decoding().check().map_err(|error| error.to_string())
    }
}
