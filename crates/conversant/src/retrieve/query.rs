//! The parts of a conversation that a search weighs apart. No text is rewritten.

use crate::text::{self, marks};
use crate::{Dialogue, Role};

/// About what an embedder reads. A longer message is searched by its start and its end.
const MESSAGE_BYTES: usize = 1000;
const CONTEXT_BYTES: usize = 600;
const OLDER_MESSAGE_BYTES: usize = 200;

/// What to search for. A part that the conversation lacks is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    /// The user's last message.
    pub message: String,
    /// The user's message before that.
    pub previous: String,
    /// The last reply.
    pub reply: String,
    /// The user's older messages, newest first.
    pub older: String,
    /// More of the last reply, if it cites documents.
    pub(super) answer: String,
}

impl Query {
    pub(crate) fn of(dialogue: &Dialogue) -> Self {
        let newest_first = |role| {
            let own = dialogue.messages.iter().rev().filter(move |message| message.role == role);
            own.map(|message| message.content.trim()).filter(|content| !content.is_empty())
        };
        let unmarked = |reply: Option<&str>, bytes| marks::strip(text::start(reply.unwrap_or_default(), bytes)).into();
        let mut by_user = newest_first(Role::User);
        let (message, previous) = (by_user.next().unwrap_or_default(), by_user.next().unwrap_or_default());
        let older = Vec::from_iter(by_user.take(8).map(|message| text::start(message, OLDER_MESSAGE_BYTES))).join("\n");
        Self {
            message: edges(message, MESSAGE_BYTES),
            previous: edges(previous, CONTEXT_BYTES),
            reply: unmarked(newest_first(Role::Assistant).next(), CONTEXT_BYTES),
            older: text::start(&older, CONTEXT_BYTES).to_owned(),
            answer: unmarked(marks::last_answer(dialogue), MESSAGE_BYTES),
        }
    }

    /// The query that finds the passages behind the last answer from documents, if there was one.
    pub(super) fn for_last_answer(&self) -> Option<Self> {
        let message = Some(self.answer.clone()).filter(|answer| !answer.is_empty())?;
        Some(Self { message, previous: self.previous.clone(), ..Self::default() })
    }

    pub(super) fn parts(&self) -> [&str; 4] {
        [&self.message, &self.previous, &self.reply, &self.older]
    }
}

impl From<&str> for Query {
    /// A message with no conversation before it.
    fn from(message: &str) -> Self {
        Self { message: edges(message, MESSAGE_BYTES), ..Self::default() }
    }
}

fn edges(message: &str, bytes: usize) -> String {
    if message.len() <= bytes {
        return message.to_owned();
    }
    format!("{} {}", text::start(message, bytes / 2), text::end(message, bytes / 2))
}
