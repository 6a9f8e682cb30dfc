//! Passages that were found or cited, and how each sentence of a reply stands with them.

use conversant_store::{StoredPassage, label, searched_text};
use serde::Serialize;

use super::Scores;
use crate::Location;

/// A passage that a search found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The passage and its place.
    #[serde(flatten)]
    pub passage: StoredPassage,
    /// Higher is better. Only scores of one search can be compared.
    pub score: f32,
    /// The signals that the score was summed from.
    #[serde(skip_serializing_if = "Scores::is_empty")]
    pub scores: Scores,
}

impl Hit {
    /// Some `text` of the document at `path`, as a [`Retriever`](crate::Retriever) of your own returns it.
    pub fn new(path: &str, text: &str, score: f32) -> Self {
        let (path, text, location) = (path.to_owned(), text.to_owned(), Location::default());
        let (name, title) = (path.clone(), path.rsplit('/').next().unwrap_or_default().to_owned());
        let passage = StoredPassage { id: 0, path, name, location, title, heading: String::new(), text };
        Self { passage, score, scores: Scores::new() }
    }

    /// Its text after its folders, title and headings.
    pub(crate) fn in_context(&self) -> String {
        let StoredPassage { name, title, heading, text, .. } = &self.passage;
        searched_text(name, title, heading, text)
    }
}

/// Where a passage stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Its file.
    pub path: String,
    /// Its lines, page or row.
    #[serde(flatten)]
    pub location: Location,
    /// The document's title and the headings above it.
    pub heading: String,
}

impl Place {
    pub(crate) fn of(StoredPassage { path, location, title, heading, .. }: &StoredPassage) -> Self {
        Self { path: path.clone(), location: *location, heading: label(title, heading) }
    }
}

/// A passage that a reply cites.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Citation {
    /// As in the reply's marks, from one.
    pub number: usize,
    /// Where it stands.
    #[serde(flatten)]
    pub place: Place,
    /// The part of it that the reply rests on.
    pub quote: String,
    /// The whole passage.
    pub passage: String,
}

/// A sentence, line or block of code that the model wrote, after its check.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sentence {
    /// Without marks.
    pub text: String,
    /// How it stands with the passages.
    pub standing: Standing,
    /// The numbers of the citations that support it.
    pub citations: Vec<usize>,
    /// The probability that the passages support it.
    pub score: f32,
    /// In a trace, the signals behind its standing.
    #[serde(skip_serializing_if = "Scores::is_empty")]
    pub scores: Scores,
}

/// How a sentence stands with the passages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// They support it, singly or together. It is shown with their marks.
    Supported,
    /// It is sympathy, a question, a lead-in or the user's own words, and is shown as it is.
    NoClaim,
    /// They neither support nor contradict it. It is shown with `[?]`.
    Unverified,
    /// It is not shown: they contradict it, or it has a number, name, flag or path from nowhere.
    Withheld,
}
