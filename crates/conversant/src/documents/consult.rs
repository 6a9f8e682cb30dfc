//! Decides what the documents have to say to a dialogue's last message.

use std::sync::Arc;

use conversant_store::{StoredPassage, keywords};

use super::Documents;
use super::bonus::is_option;
use super::entities::Entity;
use super::evidence::{Evidence, MOST_DOUBT};
use super::purpose::{Purpose, asks_what_is, has_a_premise, purpose, superlative, without_pleasantry};
use super::question::{Question, closing_question, has_pronoun};
use super::search::{Hit, RERANK_TOKENS, Searcher};
use super::verifier::Verifier;
use crate::{Dialogue, Result, Role};

/// A passage that scores less is beside the point.
const FLOOR: f32 = -2.5;
/// The same for what looked like a follow-up, once it is taken for a change of subject.
const FLOOR_ELSEWHERE: f32 = 2.0;
/// The same for a request to a named manual, whose options are too terse to score well.
const FLOOR_IN_A_MANUAL: f32 = -5.0;
/// One that is this far behind the best is not worth a look.
const BEHIND: f32 = 2.5;
/// A longer opening of a document is more than a description of its name.
const DESCRIPTION_BYTES: usize = 500;
/// The messages that a follow-up may lean on, with itself.
const RECENT_MESSAGES: usize = 11;
const MESSAGE_BYTES: usize = 2000;
/// Of an earlier reply, and for the cross-encoder, in finding where that reply came from.
const REPLY_BYTES: usize = 200;
const RECALL_TOKENS: usize = 500;
const OVERVIEW_DOCUMENTS: usize = 6;

/// What the documents have to say.
#[derive(Clone, Debug, Default)]
pub(crate) enum Consulted {
    /// Nothing was asked of them.
    #[default]
    Nothing,
    /// Nothing was asked, but this bears on what was said.
    Background(StoredPassage),
    /// With a passage that at least bears on the conversation.
    NotFound(Option<StoredPassage>),
    /// How many documents there are, and the openings of some.
    Overview(usize, Vec<StoredPassage>),
    Evidence(Evidence),
}

impl Consulted {
    /// What to show of the documents should they turn out not to answer.
    pub fn related(&self) -> Option<StoredPassage> {
        match self {
            Self::NotFound(related) => related.clone(),
            Self::Evidence(evidence) => evidence.near_miss(),
            _ => None,
        }
    }
}

/// When the verifier judges the passages that were found.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Judging {
    /// The method does not cite.
    Never,
    Now,
    /// While another machine writes the reply.
    Later,
}

/// A message of the user's, and the start of the reply that it got.
struct Exchange {
    message: String,
    reply: String,
}

impl Documents {
    /// `None` when there are no documents.
    pub(crate) async fn consult(self: &Arc<Self>, dialogue: &Dialogue, judging: Judging) -> Result<Option<Consulted>> {
        let mut exchanges = Vec::<Exchange>::new();
        for message in &dialogue.messages[dialogue.messages.len().saturating_sub(RECENT_MESSAGES)..] {
            let start = |bytes| message.content[..message.content.floor_char_boundary(bytes)].trim().to_owned();
            match (message.role, exchanges.last_mut()) {
                (Role::User, _) => exchanges.push(Exchange { message: start(MESSAGE_BYTES), reply: String::new() }),
                (Role::Assistant, Some(last)) => last.reply = start(REPLY_BYTES),
                _ => {}
            }
        }
        let this = Arc::clone(self);
        let consult = move || {
            let Some(searcher) = this.current()? else { return Ok(None) };
            let verifier = (judging != Judging::Never).then(|| this.verifier()).transpose()?;
            Consultation { searcher, verifier, judging }.decide(&exchanges).map(Some)
        };
        self.resources.compute(consult).await
    }
}

struct Consultation {
    searcher: Arc<Searcher>,
    verifier: Option<Arc<Verifier>>,
    judging: Judging,
}

impl Consultation {
    fn decide(&self, exchanges: &[Exchange]) -> Result<Consulted> {
        let Some((Exchange { message, .. }, earlier)) = exchanges.split_last() else { return Ok(Consulted::Nothing) };
        let asks = match purpose(message) {
            Purpose::SmallTalk => return Ok(Consulted::Nothing),
            Purpose::Overview => return self.overview(),
            purpose => purpose == Purpose::Question,
        };
        let readings = self.readings(without_pleasantry(message), earlier)?;
        for (question, floor) in &readings {
            if let Some(evidence) = self.evidence(question, *floor)? {
                return Ok(Consulted::Evidence(Evidence { said: format!("{message} {}", question.text), ..evidence }));
            }
        }
        Ok(match () {
            () if !asks => self.background(exchanges)?.map_or(Consulted::Nothing, Consulted::Background),
            // The passage may be silent on it because the premise is false, which its own words would show.
            () if has_a_premise(message) => {
                let best = self.searcher.search(&readings[0].0, RERANK_TOKENS)?.into_iter().next();
                Consulted::NotFound(best.filter(|hit| hit.score >= FLOOR_ELSEWHERE).map(|hit| hit.passage))
            }
            // Someone who has been chatting, and not looking things up, is not left with a bare refusal.
            () if earlier.iter().any(|Exchange { message, .. }| purpose(message) == Purpose::Remark) => {
                Consulted::NotFound(self.background(exchanges)?)
            }
            () => Consulted::NotFound(None),
        })
    }

    /// What `message` may mean, the likeliest first, each with the least score of a passage that answers it.
    fn readings(&self, message: &str, earlier: &[Exchange]) -> Result<Vec<(Question, f32)>> {
        let alone = Question::new(message, self.searcher.names(message)?);
        let mut readings = vec![(alone.clone(), FLOOR)];
        if let Some((previous, reply)) = self.previous(earlier)? {
            let question = alone.clone().after(previous.clone());
            let may_lean = alone.entities.is_empty() && alone.is_short();
            readings = match question.added {
                Some(_) => vec![(alone.clone().after(self.with_its_document(previous, reply)?), FLOOR)],
                // "Can the public watch?" needs no pronoun to go on with the subject.
                None if may_lean && question.text == message => {
                    vec![
                        (question, FLOOR),
                        (alone.clone().going_on_from(self.with_its_document(previous, reply)?), FLOOR),
                    ]
                }
                None => vec![(question, FLOOR)],
            };
            // A pronoun need not point back: "how long does it take to ship?"
            let least_keywords = if has_pronoun(message) { 3 } else { 2 };
            if readings[0].0.text != message && alone.entities.is_empty() && keywords(message).len() >= least_keywords {
                readings.push((alone, FLOOR_ELSEWHERE));
            }
        }
        // What was said before the question may have led the search astray.
        if let Some(text) = closing_question(message) {
            readings.push((Question::new(text, self.searcher.names(text)?), FLOOR));
        }
        Ok(readings)
    }

    fn background(&self, exchanges: &[Exchange]) -> Result<Option<StoredPassage>> {
        let said =
            exchanges.iter().flat_map(|Exchange { message, reply }| [message, reply]).filter(|text| !text.is_empty());
        self.searcher.background(&Vec::from_iter(said.map(|text| &text[..text.floor_char_boundary(REPLY_BYTES)])))
    }

    /// The last of the `earlier` questions as it would stand alone, and its reply.
    fn previous<'a>(&self, earlier: &'a [Exchange]) -> Result<Option<(Question, &'a str)>> {
        let mut previous = None;
        for Exchange { message, reply } in earlier {
            if matches!(purpose(message), Purpose::Question | Purpose::Remark) {
                let alone = Question::new(message, self.searcher.names(message)?);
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
        if let Some(Hit { passage, score }) = self.searcher.search(&exchange, RECALL_TOKENS)?.first()
            && *score >= FLOOR
            && let Some(described) = self.searcher.resources.store.document_of(passage.id)?
        {
            let is_it = |entity: &&Entity| entity.described.iter().any(|named| named.about.contains(&passage.id));
            let unnamed = || Entity { name: passage.title.clone(), described: vec![described] };
            question.answered_by(question.entities.iter().find(is_it).cloned().unwrap_or_else(unnamed));
        }
        Ok(question)
    }

    fn evidence(&self, question: &Question, floor: f32) -> Result<Option<Evidence>> {
        let Question { text, entities, is_how_to, .. } = question;
        let descriptions: Vec<_> =
            entities.iter().filter_map(|entity| Some(entity.described.first()?.passage)).collect();
        let mut descriptions = self.searcher.present(&descriptions)?;
        let evidence = Evidence {
            question: closing_question(text).unwrap_or(text).to_owned(),
            is_how_to: *is_how_to,
            verifier: self.verifier.clone(),
            ..Evidence::default()
        };
        if matches!(&entities[..], [only] if asks_what_is(text, &only.name)) && !descriptions.is_empty() {
            return Ok(Some(Evidence { passages: descriptions, ..evidence }));
        }
        let mut hits = self.searcher.search(question, RERANK_TOKENS)?;
        // No one row can say which is the cheapest.
        if let Some(word) = superlative(text) {
            hits.retain(|Hit { passage, .. }| {
                passage.location.row.is_none() || passage.text.to_lowercase().contains(&word)
            });
        }
        // A section that only says "None." answers nothing.
        hits.retain(|Hit { passage, .. }| {
            passage.text.split_whitespace().nth(1).is_some() || !passage.text.ends_with('.')
        });
        let is_named = hits.first().is_some_and(|best| {
            Entity::documents(entities).any(|(_, described)| described.about.contains(&best.passage.id))
        });
        let is_in_a_manual = is_named && *is_how_to && (question.added.is_some() || is_option(&hits[0].passage));
        let floor = if is_in_a_manual { floor.min(FLOOR_IN_A_MANUAL) } else { floor };
        let least = hits.first().map_or(floor, |best| floor.max(best.score - BEHIND));
        let hits = hits.into_iter().take_while(|hit| hit.score >= least).take(MOST_DOUBT.len());
        let mut passages: Vec<_> = hits.map(|hit| hit.passage).collect();
        if passages.is_empty() {
            return Ok(None);
        }
        descriptions.retain(|description| {
            let is_written = entities.iter().any(|entity| text.contains(&entity.name));
            is_written && description.text.len() <= DESCRIPTION_BYTES && !passages.contains(description)
        });
        let unjudged = passages.len();
        passages.extend(descriptions);
        let evidence = Evidence { passages, unjudged, is_named, ..evidence };
        if self.judging == Judging::Later { Ok(Some(evidence)) } else { evidence.judge() }
    }

    fn overview(&self) -> Result<Consulted> {
        let openings = self.searcher.resources.store.openings(&self.searcher.collection)?;
        let spread: Vec<_> =
            openings.iter().copied().step_by(openings.len().div_ceil(OVERVIEW_DOCUMENTS).max(1)).collect();
        let passages = self.searcher.present(&spread)?;
        Ok(if passages.is_empty() { Consulted::NotFound(None) } else { Consulted::Overview(openings.len(), passages) })
    }
}
