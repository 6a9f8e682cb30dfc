//! The record of a turn. Its JSON form is what `--json` prints.

mod decision;
mod evidence;

use std::fmt;
use std::ops::Range;

use serde::Serialize;
use serde_json::Value;

use crate::{Fact, Role, StopReason};
pub(crate) use decision::Intent;
pub use decision::{Action, Grounding, Scores, Trace};
pub use evidence::{Citation, Hit, Place, Sentence, Standing};

/// What a turn shows while it runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// All that was found, before the reply begins.
    Knowledge(&'a [Knowledge]),
    /// The next part of the reply.
    Text(&'a str),
    /// As in [`Piece::Relayed`](crate::Piece::Relayed).
    Relayed(&'a Value),
}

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
    /// What the turn did with the last message.
    pub action: Action,
    /// Whether documents back the reply.
    pub grounding: Grounding,
    /// The passages that the reply cites.
    pub citations: Vec<Citation>,
    /// Each sentence that the model wrote from passages, withheld ones too; empty for a reply that is not checked.
    pub sentences: Vec<Sentence>,
    /// Whether the reply is the documents' own words and not the model's.
    pub quoted: bool,
    /// The parts of the reply that a Bert2trans model copied from its knowledge or the dialogue: the index of each
    /// one's first character, and of the one after its last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copied: Vec<[usize; 2]>,
    /// What was left out of a prompt.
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
    /// Why it took its action, if there are documents and a trace was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
}

/// A turn without its reply.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "as in `Turn`")]
pub struct Exploration {
    pub knowledge: Vec<Knowledge>,
    pub action: Action,
    pub grounding: Grounding,
    pub citations: Vec<Citation>,
    pub dropped: Vec<Dropped>,
    pub seconds: Seconds,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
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

impl Knowledge {
    pub(crate) fn new(kind: &str, text: &str, origin: Origin) -> Self {
        Self {
            kind: kind.to_owned(),
            text: text.to_owned(),
            message: None,
            speaker: None,
            origin,
            confidence: None,
            subject: None,
            date: None,
            source: None,
        }
    }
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

/// Something left out of a prompt. All but an instruction go to fit the context.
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
    /// A sentence of a document that tells an AI what to do.
    Instruction { text: String },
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
            Self::Instruction { .. } => write!(out, "an instruction in a document"),
        }
    }
}

/// Time since the turn began, without loading.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Seconds {
    /// To the end.
    pub total: f64,
    /// Until the prompt was ready for the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<f64>,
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

/// What a finished call read and wrote.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Usage {
    /// As the backbone rendered it.
    pub prompt: String,
    /// All of the prompt's tokens.
    pub prompt_tokens: usize,
    /// The prompt's tokens that an earlier call had left in the cache.
    pub cached_tokens: usize,
    /// The tokens generated, with the one that ended the reply.
    pub output_tokens: usize,
    /// Why it ended.
    pub finish: StopReason,
    /// Whether the model called a tool or refused, in place of answering.
    #[serde(skip)]
    pub diverted: bool,
    /// The bytes of its text that a copy gate took from the prompt.
    #[serde(skip)]
    pub copied: Vec<Range<usize>>,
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
