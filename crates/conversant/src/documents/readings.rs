//! What a dialogue's last message may mean, given the exchanges before it.

use conversant_store::keywords;

use super::entities::Entity;
use super::purpose::{Purpose, is_chatty, purpose};
use super::question::{Question, closing_question, has_pronoun};
use super::search::{Hit, Searcher};
use crate::cite::is_an_answer;
use crate::{Dialogue, Result, Role};

/// The least score for what looked like a follow-up, once it is taken for a change of subject.
const FLOOR_ELSEWHERE: f32 = 2.0;
/// The messages that a follow-up may lean on, with itself.
const RECENT_MESSAGES: usize = 11;
const MESSAGE_BYTES: usize = 2000;
/// Of an earlier reply, and for the cross-encoder, in finding where that reply came from.
const REPLY_BYTES: usize = 200;
const RECALL_TOKENS: usize = 500;

/// A message of the user's, and the start of the reply that it got.
#[derive(Default)]
pub(super) struct Exchange {
    pub message: String,
    pub reply: String,
    was_looked_up: bool,
}

impl Exchange {
    pub fn recent(dialogue: &Dialogue) -> Vec<Self> {
        let mut exchanges = Vec::<Self>::new();
        for message in &dialogue.messages[dialogue.messages.len().saturating_sub(RECENT_MESSAGES)..] {
            let start = |bytes| message.content[..message.content.floor_char_boundary(bytes)].trim().to_owned();
            match (message.role, exchanges.last_mut()) {
                (Role::User, _) => exchanges.push(Self { message: start(MESSAGE_BYTES), ..Self::default() }),
                (Role::Assistant, Some(last)) => {
                    (last.reply, last.was_looked_up) = (start(REPLY_BYTES), is_an_answer(&message.content));
                }
                _ => {}
            }
        }
        exchanges
    }

    /// Whether `message` goes on with a chat, in which nothing has been looked up.
    pub fn is_chat(message: &str, earlier: &[Self]) -> bool {
        !earlier.is_empty()
            && !earlier.iter().any(|exchange| exchange.was_looked_up)
            && (is_chatty(message) || earlier.iter().any(|exchange| is_chatty(&exchange.message)))
    }
}

impl Searcher {
    /// What `message` may mean, the likeliest first, each with the least score of a passage that answers it.
    pub fn readings(&self, message: &str, earlier: &[Exchange]) -> Result<Vec<(Question, f32)>> {
        let alone = Question::new(message, self.names(message)?);
        let mut readings = vec![(alone.clone(), Hit::FLOOR)];
        if let Some((previous, reply)) = self.previous(earlier)? {
            let question = alone.clone().after(previous.clone());
            let may_lean = alone.entities.is_empty() && alone.is_short() && !Exchange::is_chat(message, earlier);
            readings = match question.added {
                Some(_) => vec![(alone.clone().after(self.with_its_document(previous, reply)?), Hit::FLOOR)],
                // "Can the public watch?" needs no pronoun to go on with the subject.
                None if may_lean && question.text == message => {
                    vec![
                        (question, Hit::FLOOR),
                        (alone.clone().going_on_from(self.with_its_document(previous, reply)?), Hit::FLOOR),
                    ]
                }
                None => vec![(question, Hit::FLOOR)],
            };
            // A pronoun need not point back: "how long does it take to ship?"
            let least_keywords = if has_pronoun(message) { 3 } else { 2 };
            if readings[0].0.text != message && alone.entities.is_empty() && keywords(message).len() >= least_keywords {
                readings.push((alone, FLOOR_ELSEWHERE));
            }
        }
        // What was said before the question may have led the search astray.
        if let Some(text) = closing_question(message) {
            readings.push((Question::new(text, self.names(text)?), Hit::FLOOR));
        }
        Ok(readings)
    }

    /// The last of the `earlier` questions as it would stand alone, and its reply.
    fn previous<'a>(&self, earlier: &'a [Exchange]) -> Result<Option<(Question, &'a str)>> {
        let mut previous = None;
        for Exchange { message, reply, .. } in earlier {
            if matches!(purpose(message), Purpose::Question | Purpose::Remark | Purpose::Personal) {
                let alone = Question::new(message, self.names(message)?);
                let mut question = previous.into_iter().fold(alone, |alone, (previous, _)| alone.after(previous));
                question.subject.hear(message, reply);
                previous = Some((question, reply.as_str()));
            }
        }
        Ok(previous)
    }

    /// A cited reply is made of its passage's words, so it leads back there with nothing kept between turns.
    fn with_its_document(&self, mut question: Question, reply: &str) -> Result<Question> {
        let exchange = Question { text: format!("{} {reply}", question.text), added: None, ..question.clone() };
        if let Some(Hit { passage, score }) = self.search(&exchange, RECALL_TOKENS)?.first()
            && *score >= Hit::FLOOR
            && let Some(described) = self.resources.store.document_of(passage.id)?
        {
            let is_it = |entity: &&Entity| entity.described.iter().any(|named| named.about.contains(&passage.id));
            let unnamed = || Entity { name: passage.title.clone(), described: vec![described] };
            question.answered_by(question.entities.iter().find(is_it).cloned().unwrap_or_else(unnamed));
        }
        Ok(question)
    }
}
