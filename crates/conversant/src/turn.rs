//! The record of a turn. Its JSON form is what `--json` prints.

use std::fmt;

use conversant_store::{StoredPassage, label};
use serde::Serialize;

use crate::documents::Consulted;
use crate::memory::Heard;
use crate::shots::Shot;
use crate::{Fact, Location, Role, StopReason, Usage};

/// A reply and how it came about.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Turn {
    /// The reply.
    pub reply: String,
    /// Whether it ended by itself or at its limit of tokens.
    pub finish: StopReason,
    /// What was found out before answering.
    pub knowledge: Vec<Knowledge>,
    /// Whether documents back the reply.
    pub grounding: Grounding,
    /// The passages that the reply cites.
    pub citations: Vec<Citation>,
    /// Whether the reply is the documents' own words and not the model's.
    pub quoted: bool,
    /// The parts of the reply that a Bert2trans model copied from its knowledge or the dialogue: the index of each
    /// one's first character, and of the one after its last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copied: Vec<[usize; 2]>,
    /// What was left out to fit the context.
    pub dropped: Vec<Dropped>,
    /// What was newly remembered of the user.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remembered: Vec<Fact>,
    /// The facts that those replaced, or that the user asked to have forgotten.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forgotten: Vec<Fact>,
    /// How long it took.
    pub seconds: Seconds,
    /// Every call of the backbone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
}

/// A turn without its reply.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "as in `Turn`")]
pub struct Exploration {
    pub knowledge: Vec<Knowledge>,
    pub grounding: Grounding,
    pub citations: Vec<Citation>,
    pub dropped: Vec<Dropped>,
    pub seconds: Seconds,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    #[serde(skip)]
    pub(crate) consulted: Consulted,
    /// Nearest first.
    #[serde(skip)]
    pub(crate) shots: Vec<Shot>,
    /// Present when the user is to be remembered.
    #[serde(skip)]
    pub(crate) heard: Option<Heard>,
}

/// One thing found out about a dialogue.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Knowledge {
    /// The name of its kind.
    pub kind: String,
    /// What was found.
    pub text: String,
    /// The index of the message that it is about; `None` for the whole dialogue.
    pub message: Option<usize>,
    /// Whom it describes, for a kind such as persona.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Role>,
    /// How it was found.
    pub origin: Origin,
    /// The probability that it is right; `None` for what was generated or given, or not judged.
    pub confidence: Option<f32>,
    /// What in particular is talked about, for a topic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// When it was said, if it was remembered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// Where it stands, when it was retrieved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Place>,
}

/// How knowledge was found, from the least trusted to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// Written by the backbone.
    Generated,
    /// Chosen by a classifier.
    Classified,
    /// The user's own words in an earlier conversation.
    Remembered,
    /// The speaker's own words.
    Quoted,
    /// A passage of the user's documents.
    Retrieved,
    /// From the dialogue's `knowledge` field.
    Given,
}

/// Whether documents back a reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Grounding {
    /// Small talk, no documents, or a method that does not cite.
    #[default]
    None,
    /// Each sentence has a citation.
    Cited,
    /// The documents do not answer the question.
    NotFound,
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
    pub(crate) fn of(passage: &StoredPassage) -> Self {
        Self {
            path: passage.path.clone(),
            location: passage.location,
            heading: label(&passage.title, &passage.heading),
        }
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
    /// The whole of it.
    pub passage: String,
}

/// Something left out of a prompt to fit the context.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "what", rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum Dropped {
    /// The furthest examples, from the prompt that explores `kind`; or as `shot`, from the reply's.
    Examples { kind: String, count: usize },
    /// The oldest turns, from the prompt that explores `kind`, or else from the reply's.
    Turns { kind: Option<String>, count: usize },
    /// A whole prompt for `kind`, since its last message alone was too long.
    Exploration { kind: String },
    /// Knowledge that was found but is not in the reply's prompt.
    Knowledge { kind: String, text: String },
}

impl fmt::Display for Dropped {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let plural = |count: &usize| if *count == 1 { "" } else { "s" };
        match self {
            Self::Examples { kind, count } => write!(out, "{count} {kind} example{}", plural(count)),
            Self::Turns { kind: None, count } => write!(out, "{count} early turn{}", plural(count)),
            Self::Turns { kind: Some(kind), count } => {
                write!(out, "{count} early turn{} in exploring {kind}", plural(count))
            }
            Self::Exploration { kind } => write!(out, "exploring {kind}"),
            Self::Knowledge { kind, .. } => write!(out, "{kind} knowledge"),
        }
    }
}

/// Time since the turn began, without loading.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Seconds {
    /// To the end.
    pub total: f64,
    /// To the first text of the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_token: Option<f64>,
}

/// One call of the backbone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// What it was for.
    pub stage: Stage,
    /// The kind that it explored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The prompt as rendered, and the counts of tokens.
    #[serde(flatten)]
    pub usage: Usage,
    /// What the backbone wrote.
    pub output: String,
}

/// The stage of a turn that made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Finding knowledge.
    Explore,
    /// Writing the reply.
    Reply,
}
