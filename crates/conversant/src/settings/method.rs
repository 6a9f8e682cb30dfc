//! A method, as data: where each kind of knowledge comes from, where it goes, and how the reply is decoded.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::kind::count;

/// A way of answering. Decoding defaults to that of KnowEE's release.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Method {
    /// What selects it.
    pub name: String,
    /// The explorer of every kind that `explorers` does not name.
    pub explorer: Explorer,
    /// The explorers of particular kinds, by the kind's name.
    #[serde(default)]
    pub explorers: BTreeMap<String, Explorer>,
    /// Where knowledge goes in the prompt.
    pub injection: Injection,
    /// Kinds that are reported but left out of the prompt.
    #[serde(default)]
    pub report_only: Vec<String>,
    /// The system prompt of a dialogue that has none.
    #[serde(default)]
    pub system: String,
    /// Follows the system prompt.
    #[serde(default)]
    pub instruction: String,
    /// With this, answers from documents are checked and cited, and it is what the model is told to do with the
    /// passages. Without it, passages are only world knowledge.
    pub citing_instruction: Option<String>,
    /// How many of the nearest whole exchanges the prompt shows first.
    #[serde(default)]
    pub shots: usize,
    /// The temperature of the reply; zero is greedy.
    #[serde(default = "hundredths::<90>")]
    pub temperature: f32,
    /// The share of the probability that the reply is sampled from.
    #[serde(default = "hundredths::<95>")]
    pub top_p: f32,
    /// The model may not end the reply sooner.
    #[serde(default)]
    pub min_tokens: usize,
    /// The longest reply.
    #[serde(default = "count::<600>")]
    pub max_tokens: usize,
}

/// How one kind of knowledge is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Explorer {
    /// The backbone writes it after seeing the nearest examples, as in KnowEE.
    Generate,
    /// A classifier that was fitted to its examples labels it.
    Classify,
    /// It is the user's own words: lasting facts for a kind of a speaker, and otherwise what they want now.
    Quote,
    /// It is not looked for.
    None,
}

/// Where knowledge goes in the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Injection {
    /// KnowEE's FgKI: before each of the user's last two messages goes its own, and the rest before the dialogue.
    Fine,
    /// KnowEE's CgKI: all of it before the dialogue.
    Coarse,
    /// All of it with the last message, so that the prompt up to there stays cached.
    Late,
    /// As `Late`, and the passages found are always given, as in plain retrieval-augmented generation.
    Passages,
    /// Nowhere.
    None,
}

fn hundredths<const N: u8>() -> f32 {
    f32::from(N) / 100.0
}

impl Method {
    /// How it finds the kind with that name.
    pub fn explorer_for(&self, kind: &str) -> Explorer {
        self.explorers.get(kind).copied().unwrap_or(self.explorer)
    }
}
