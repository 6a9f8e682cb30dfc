//! Cuts conversations into what a system is asked, and what it should answer.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Conversation, Corpus, Labels};
use crate::{Dialogue, Message};

/// Which replies of each conversation to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Replies {
    /// Only the last, as KnowEE does.
    Last,
    /// Only the one halfway through, for a set whose last replies are mostly farewells.
    Middle,
    /// All of them. Those of one conversation are not independent.
    Every,
}

/// One reply to produce. It serializes to a line that `conversant reply` and `conversant score` read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Case {
    /// The conversation's id, `#`, and the 0-based place of the reply in it.
    pub id: String,
    /// The id of its conversation.
    pub conversation: String,
    /// What came before, with the reference in `response` and the gold knowledge in `knowledge`. The engine grounds
    /// its reply on `knowledge`, so take that out where the system is to find its own.
    #[serde(flatten)]
    pub dialogue: Dialogue,
    /// Those of the conversation, and of the turn that is answered.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// The [`Conversation::checks`], if this is its last reply.
    #[serde(flatten)]
    pub checks: Map<String, Value>,
}

impl Corpus {
    /// The cases, in order. A conversation without a reply gives none.
    pub fn cases(&self, which: Replies) -> impl Iterator<Item = Case> {
        self.conversations.iter().flat_map(move |conversation| {
            let only = match which {
                Replies::Last => conversation.replies().next_back(),
                Replies::Middle => conversation.replies().nth(conversation.replies().count() / 2),
                Replies::Every => None,
            };
            let places = conversation.replies().filter(move |&place| only.is_none_or(|only| place == only));
            places.map(|place| conversation.case(place))
        })
    }
}

impl Conversation {
    fn case(&self, place: usize) -> Case {
        let (history, reply) = (&self.utterances[..place], &self.utterances[place]);
        let is_own = |speaker| speaker == reply.speaker;
        // Where more than two talk, all the others together are the user, so that the roles still alternate.
        let turns = history.chunk_by(|a, b| a.speaker != b.speaker && !is_own(a.speaker) && !is_own(b.speaker));
        let messages = turns.map(|turns| {
            let text = turns.iter().map(|turn| turn.text.as_str()).collect::<Vec<_>>().join("\n");
            if is_own(turns[0].speaker) { Message::assistant(text) } else { Message::user(text) }
        });
        let checks = if place + 1 == self.utterances.len() { self.checks.clone() } else { Map::new() };
        Case {
            id: format!("{}#{place}", self.id),
            conversation: self.id.clone(),
            dialogue: Dialogue {
                messages: self.instructions.iter().cloned().chain(messages).collect(),
                user: self.user.clone(),
                knowledge: reply.knowledge.clone(),
                response: Some(reply.text.clone()).filter(|text| !text.is_empty() || checks.is_empty()),
            },
            labels: self.labels.clone().into_iter().chain(history[place - 1].labels.clone()).collect(),
            checks,
        }
    }
}
