//! Wizard of Wikipedia: an utterance, and the sentence that the wizard chose to answer it with.
//! Nearly all of the 900 MB of train.json is retrieved passages, which stream past without being kept.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Spec, is_split_file};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::example::Collector;

pub(super) const SPEC: Spec = Spec {
    name: "wizard-of-wikipedia",
    kind: "world",
    credit: "Wizard of Wikipedia, by Dinan et al. (2019)",
    licence: "CC BY 4.0",
    downloads: &["https://parl.ai/downloads/wizard_of_wikipedia/wizard_of_wikipedia.tgz"],
    expected: "wizard_of_wikipedia.tgz, train.json or valid_random_split.json",
    rank,
    read,
};

const NO_SENTENCE: &str = "no_passages_used";

pub(crate) fn rank(name: &str) -> Option<usize> {
    match name {
        "train.json" | "data.json" => Some(0),
        _ if is_split_file(name, "_split.json") => Some(0),
        _ if is_split_file(name, ".json") && name.starts_with("fsb_") => Some(1),
        _ => (is_split_file(name, ".json") || name == "original_examples.json").then_some(2),
    }
}

fn read(catalog: &mut Catalog, files: &[Member], examples: &mut Collector) -> Result<(), FormatError> {
    for file in files {
        for Conversation { turns, .. } in catalog.json(file)? {
            for (index, turn) in turns.iter().enumerate().filter(|(_, turn)| turn.by_wizard) {
                // A wizard who opens the dialogue answers nobody, so their own words stand in.
                examples.push(&turns[index.saturating_sub(1)].text, turn.sentence.as_deref().unwrap_or_default());
            }
        }
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(try_from = "Record")]
pub(crate) struct Conversation {
    pub turns: Vec<Turn>,
    pub topic: Option<String>,
}

#[derive(Deserialize)]
#[serde(from = "ReleasedTurn")]
pub(crate) struct Turn {
    pub by_wizard: bool,
    pub text: String,
    pub sentence: Option<String>,
}

impl Turn {
    fn new(by_wizard: bool, text: String, checked: impl IntoIterator<Item = String>) -> Self {
        Self { by_wizard, text, sentence: checked.into_iter().find(|sentence| sentence != NO_SENTENCE) }
    }
}

#[derive(Deserialize)]
struct ReleasedTurn {
    /// Such as `0_Wizard` or `1_Apprentice`.
    speaker: String,
    text: String,
    /// At most one entry, under a key that varies.
    checked_sentence: Option<BTreeMap<String, String>>,
}

impl From<ReleasedTurn> for Turn {
    fn from(turn: ReleasedTurn) -> Self {
        Self::new(turn.speaker.ends_with("Wizard"), turn.text, turn.checked_sentence.unwrap_or_default().into_values())
    }
}

/// The authors write `dialog`. The Few-Shot Bot release writes pairs of apprentice and wizard in `dialogue`, and each
/// pair's sentence in `meta`.
#[derive(Deserialize)]
#[serde(expecting = "a dialogue")]
struct Record {
    chosen_topic: Option<String>,
    dialog: Option<Vec<Turn>>,
    dialogue: Option<Vec<[String; 2]>>,
    meta: Option<Vec<Vec<String>>>,
}

impl TryFrom<Record> for Conversation {
    type Error = &'static str;

    fn try_from(record: Record) -> Result<Self, Self::Error> {
        match record {
            Record { dialog: Some(turns), chosen_topic: topic, .. } => Ok(Self { turns, topic }),
            Record { dialogue: Some(pairs), meta: Some(checked), .. } if pairs.len() == checked.len() => {
                let turns = pairs.into_iter().zip(checked).flat_map(|([apprentice, wizard], checked)| {
                    [Turn::new(false, apprentice, None), Turn::new(true, wizard, checked)]
                });
                Ok(Self { turns: turns.collect(), topic: None })
            }
            _ => Err("a dialogue needs `dialog`, or `dialogue` and `meta` of the same length"),
        }
    }
}
