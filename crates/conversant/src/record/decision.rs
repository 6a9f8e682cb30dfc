//! What a turn decided to do, and the scores behind that.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Hit;

/// Named signals and the sums fitted to them.
pub type Scores = BTreeMap<&'static str, f32>;

/// What the last message asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Intent {
    /// A fact, a rule or a procedure that a document might hold.
    #[default]
    Lookup,
    /// Help with a problem or circumstance that it describes.
    Situation,
    Talk,
    /// Ideas, opinions or writing that need no document.
    Advice,
    /// Something that the user has said.
    Recall,
    /// A summary or comparison of particular files.
    Summarise,
    /// A summary of whatever files there are.
    Overview,
    /// The names of the files.
    List,
    /// A change to the last reply or to pasted text, or a draft.
    Rework,
    /// Where the last answer came from.
    Source,
}

impl Intent {
    /// Whether only the documents may answer, so that the message is refused if they do not.
    pub fn asks_for_facts(self) -> bool {
        matches!(self, Self::Lookup | Self::Summarise | Self::Overview | Self::List)
    }
}

/// What a turn does with the last message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// An ordinary reply.
    #[default]
    Chat,
    /// Answers from passages.
    Answer,
    /// Says that the documents lack the answer.
    NotFound,
    /// Asks which of several documents is meant.
    Clarify,
    /// Summarises or compares whole files.
    Summarise,
    /// Names the documents.
    List,
    /// Works on the last reply, or on text in the message.
    Rework,
    /// Says where the last answer came from.
    Source,
    /// Erases what the user asked to have forgotten.
    Forget,
}

/// Whether documents back a reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Grounding {
    /// Talk, no documents, or a method that does not cite.
    #[default]
    None,
    /// The reply cites passages.
    Cited,
    /// The documents do not answer the question.
    NotFound,
}

/// Why a turn took its action. [`Variation::trace`](crate::Variation::trace) asks for it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Trace {
    /// The probability of each intent, the signals of retrieval, and the logits fitted to them.
    pub scores: Scores,
    /// The passages that the ranking chose.
    pub chosen: Vec<Hit>,
    /// The other candidates, best first.
    pub rejected: Vec<Hit>,
}
