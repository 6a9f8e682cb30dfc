//! Bert2trans's entity matcher: the knowledge for a dialogue is the description of each term that it mentions.

mod entities;

use std::collections::BTreeMap;
use std::path::Path;

use conversant_nn::{Checkpoint, Tokenizer};
use serde::{Deserialize, Serialize};

use crate::Result;

/// A term that was last mentioned longer ago is no longer the subject.
const TURNS: usize = 8;

/// Terms and what they mean. A model that was trained with one keeps it, and looks terms up in the same way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Glossary(
    /// Each term in lower case with its entry, in order.
    Vec<(String, String)>,
);

impl Glossary {
    /// Its name in a model's folder.
    pub const FILE: &str = "glossary.json";

    /// The one that a trained model keeps; empty for any other.
    pub fn of(model: &Checkpoint) -> Result<Self> {
        Ok(model.json(Self::FILE)?.unwrap_or_default())
    }

    /// Reads a table with the columns `term` and `description`. Of two rows for a term, the first counts.
    pub fn read(path: &Path) -> Result<Self> {
        let rows = conversant_formats::read_glossary(path)?.examples.into_iter().rev();
        let entries = rows.map(|row| (row.content.to_lowercase(), format!("{}: {}", row.content, row.knowledge)));
        Ok(Self(BTreeMap::from_iter(entries).into_iter().collect()))
    }

    /// How many terms it has.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no term.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The terms that are not also ordinary English words, in lower case.
    pub fn names(&self, tokenizer: &Tokenizer) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .map(|(term, _)| term.as_str())
            .filter(|term| !entities::is_ordinary(term, tokenizer.has_token(term)))
    }

    /// `term: description` for each term in the last `turns`, the newest first. A word that the `tokenizer` knows
    /// to be ordinary English counts only where it is used as a name.
    pub fn describe(&self, turns: &[String], tokenizer: &Tokenizer) -> Result<Vec<&str>> {
        let look_up = |name: &str| self.0.binary_search_by(|(term, _)| term.as_str().cmp(name)).ok();
        let mut entries = Vec::new();
        for turn in turns.iter().rev().take(if self.is_empty() { 0 } else { TURNS }) {
            let names = entities::find(turn, |word| entities::is_ordinary(word, tokenizer.has_token(word)), look_up);
            for entry in names.iter().map(|entity| self.0[entity.row].1.as_str()) {
                entries.extend((!entries.contains(&entry)).then_some(entry));
            }
        }
        Ok(entries)
    }
}
