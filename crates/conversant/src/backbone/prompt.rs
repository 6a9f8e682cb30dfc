//! What a backbone is asked. A prompt keeps its structure, and each backbone renders it in its own form.

use std::sync::Arc;

use crate::{Example, Relay, Role};

/// Starts the notes that follow a message in a chat.
pub(crate) const NOTES_OPENING: &str = "(Background";
/// Opens each passage in a chat.
pub(crate) const PASSAGE_OPENING: &str = "<document";
/// The label of the user's own words that the prompt no longer shows in their place.
pub(crate) const REMEMBERED: &str = "The user said earlier";

/// A request for text.
#[derive(Clone, Debug, PartialEq)]
pub enum Prompt {
    /// Asks for knowledge, by example.
    FewShot(FewShot),
    /// Asks for the assistant's next message.
    Conversation(Conversation),
}

impl Prompt {
    pub(crate) fn relay(&self) -> Option<&Relay> {
        match self {
            Self::Conversation(conversation) => conversation.relay.as_deref(),
            Self::FewShot(_) => None,
        }
    }
}

/// Examples, and then a query to treat in the same way.
#[derive(Clone, Debug, PartialEq)]
pub struct FewShot {
    /// The instruction that opens the prompt.
    pub instruction: String,
    /// Names the knowledge after each content, such as `Emotion`.
    pub label: String,
    /// Nearest first.
    pub examples: Vec<Example>,
    /// The content whose knowledge is wanted.
    pub query: String,
}

/// A dialogue with knowledge injected.
#[derive(Clone, Debug, PartialEq)]
pub struct Conversation {
    /// The caller's system prompt and then the method's; may be empty.
    pub instruction: String,
    /// Knowledge that goes before the dialogue.
    pub background: Vec<Note>,
    /// Other exchanges to imitate, each ending with the assistant's message. The nearest comes last.
    pub shots: Vec<Vec<NotedMessage>>,
    /// The messages of the user and the assistant, ending with the user's.
    pub messages: Vec<NotedMessage>,
    /// Passages, each under its file's name and headings, to answer the last message from.
    pub passages: Vec<Note>,
    /// What to do with the last message and the passages; empty for an ordinary reply.
    pub task: String,
    /// The request whose last turns these messages stand for.
    pub relay: Option<Arc<Relay>>,
}

/// A message with the knowledge that goes with it.
#[derive(Clone, Debug, PartialEq)]
pub struct NotedMessage {
    /// The user or the assistant.
    pub role: Role,
    /// The knowledge that goes with this message; often none.
    pub notes: Vec<Note>,
    /// As the speaker wrote it.
    pub content: String,
}

/// Knowledge as a prompt shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// Such as `Emotion`.
    pub label: String,
    /// Such as `joy`.
    pub text: String,
}
