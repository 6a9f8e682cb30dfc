//! Decides what the documents have to say to a dialogue's last message.

use std::sync::Arc;

use conversant_store::{StoredPassage, keywords};

use super::Documents;
use super::asking::{asks_about, asks_what_is, has_a_premise, superlative};
use super::bonus::is_option;
use super::entities::Entity;
use super::evidence::{Evidence, MOST_DOUBT};
use super::purpose::{Purpose, is_put_as_a_question, purpose, tells_of_trouble, without_pleasantry};
use super::question::{Question, closing_question};
use super::readings::Exchange;
use super::search::{Hit, RERANK_TOKENS, Searcher};
use super::verifier::Verifier;
use crate::{Dialogue, Result};

/// The least score of a passage that may show a premise to be false.
const FLOOR_OF_A_NEAR_MISS: f32 = 2.0;
/// The least for a request to a named manual, whose options are too terse to score well.
const FLOOR_IN_A_MANUAL: f32 = -5.0;
/// A longer opening of a document is more than a description of its name.
const DESCRIPTION_BYTES: usize = 500;
const OWN_KEYWORDS: usize = 3;
const OVERVIEW_DOCUMENTS: usize = 6;

/// What the documents have to say.
#[derive(Clone, Debug, Default)]
pub(crate) enum Consulted {
    /// Nothing was asked of them.
    #[default]
    Nothing,
    /// Nothing was asked, but this bears on the chat.
    Background(StoredPassage),
    /// With a passage that at least bears on the conversation.
    NotFound(Option<StoredPassage>),
    /// How many documents there are, and the openings of some.
    Overview(usize, Vec<StoredPassage>),
    Evidence(Evidence),
}

impl Consulted {
    /// What is left should the documents turn out not to answer.
    pub fn failing(&self) -> Self {
        match self {
            Self::Evidence(Evidence { is_for_a_remark: true, background, .. }) => Self::around(background.clone()),
            Self::Evidence(evidence) => Self::NotFound(evidence.near_miss().or(evidence.background.clone())),
            Self::Overview(..) => Self::Nothing,
            other => other.clone(),
        }
    }

    fn around(background: Option<StoredPassage>) -> Self {
        background.map_or(Self::Nothing, Self::Background)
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

impl Documents {
    /// `None` when there are no documents.
    pub(crate) async fn consult(self: &Arc<Self>, dialogue: &Dialogue, judging: Judging) -> Result<Option<Consulted>> {
        let exchanges = Exchange::recent(dialogue);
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
        let is_chat = Exchange::is_chat(message, earlier);
        let background = || is_chat.then(|| self.searcher.background(exchanges)).transpose().map(Option::flatten);
        let asks = match purpose(message) {
            Purpose::SmallTalk => return Ok(Consulted::Nothing),
            Purpose::Overview => return self.overview(),
            Purpose::Personal => return Ok(Consulted::around(background()?)),
            Purpose::Remark if is_chat && !tells_of_trouble(message) => return Ok(Consulted::around(background()?)),
            // In a chat, a few bare words are an answer and not a search.
            purpose => purpose == Purpose::Question && (!is_chat || is_put_as_a_question(message)),
        };
        let readings = self.searcher.readings(without_pleasantry(message), earlier)?;
        for (question, floor) in &readings {
            if let Some(evidence) = self.evidence(question, *floor)? {
                let (said, background) = (format!("{message} {}", question.text), background()?);
                return Ok(Consulted::Evidence(Evidence { said, is_for_a_remark: !asks, background, ..evidence }));
            }
        }
        if !asks {
            return Ok(Consulted::around(background()?));
        }
        // The passage may be silent on it because the premise is false, which its own words would show.
        let hits =
            if has_a_premise(message) { self.searcher.search(&readings[0].0, RERANK_TOKENS)? } else { Vec::new() };
        Ok(Consulted::NotFound(match hits.into_iter().next().filter(|hit| hit.score >= FLOOR_OF_A_NEAR_MISS) {
            Some(hit) => Some(hit.passage),
            // Someone who has been chatting, and not looking things up, is not left with a bare refusal.
            None => background()?,
        }))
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
        // A follow-up with this much of its own to say, and none of it in the passage, has changed the subject.
        if let Some(added) = question.added.as_ref().filter(|added| added.len() >= OWN_KEYWORDS) {
            hits.retain(|Hit { passage, .. }| keywords(&passage.text).iter().any(|word| added.contains(word)));
        }
        let is_named = hits.first().is_some_and(|best| {
            Entity::documents(entities).any(|(_, described)| described.about.contains(&best.passage.id))
        });
        let is_in_a_manual = is_named && *is_how_to && (question.added.is_some() || is_option(&hits[0].passage));
        let floor = if is_in_a_manual { floor.min(FLOOR_IN_A_MANUAL) } else { floor };
        let is_asked_about = hits.first().is_some_and(|best| asks_about(text, &best.passage.heading));
        let floor = if is_asked_about { f32::MIN } else { floor };
        let mut passages = Vec::from_iter(Hit::worth_a_look(hits, floor).take(MOST_DOUBT.len()));
        if passages.is_empty() {
            return Ok(None);
        }
        descriptions.retain(|description| {
            let is_written = entities.iter().any(|entity| text.contains(&entity.name));
            is_written && description.text.len() <= DESCRIPTION_BYTES && !passages.contains(description)
        });
        let unjudged = passages.len();
        passages.extend(descriptions);
        let languages = self.searcher.languages()?;
        let is_foreign = languages.is_foreign(text) || languages.is_foreign(&passages[0].text);
        let evidence =
            Evidence { passages, unjudged, is_named, verifier: evidence.verifier.filter(|_| !is_foreign), ..evidence };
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
