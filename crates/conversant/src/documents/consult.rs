//! Decides what the documents have to say to a dialogue's last message.

use std::sync::Arc;

use conversant_store::{StoredPassage, searched_text};

use super::Documents;
use super::question::{Purpose, Question, asks_for_a_fact, asks_how_to, asks_what_is, is_yes_or_no, purpose};
use super::search::{Hit, Searcher};
use super::verifier::{Verdict, Verifier};
use crate::resources::Resources;
use crate::{Dialogue, Result, Role};

/// A passage that scores less is beside the point.
const FLOOR: f32 = -2.5;
/// One that is this far behind the best is not worth a look.
const BEHIND: f32 = 2.5;
/// The most doubt allowed of each of the best passages. Every further look is a chance to be wrong, so it is stricter.
const MOST_DOUBT: [f32; 3] = [0.75, 0.4, 0.3];
/// The verifier learnt from questions of fact, and doubts many a passage that says how to do something.
const MOST_DOUBT_HOW_TO: [f32; 3] = [0.92, 0.92, 0.9];
/// About 400 tokens.
const EVIDENCE_BYTES: usize = 1600;
/// A longer opening of a document is more than a description of its name.
const DESCRIPTION_BYTES: usize = 500;
/// The user's messages that a follow-up may lean on, with itself.
const RECENT_MESSAGES: usize = 6;
const MESSAGE_BYTES: usize = 2000;
const OVERVIEW_DOCUMENTS: usize = 6;

/// What the documents have to say.
#[derive(Clone, Debug, Default)]
pub(crate) enum Consulted {
    /// Nothing was asked of them.
    #[default]
    Nothing,
    NotFound,
    /// How many documents there are, and the openings of some.
    Overview(usize, Vec<StoredPassage>),
    Evidence(Evidence),
}

/// What a question is to be answered from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// As it would stand alone.
    pub question: String,
    /// Best first.
    pub passages: Vec<StoredPassage>,
    /// The first passage's own few words that answer it.
    pub answer: Option<String>,
    /// Whether the first passage passed only as one that may say how to do something.
    pub is_doubtful: bool,
    /// For checking the reply.
    pub verifier: Option<Arc<Verifier>>,
}

pub(crate) struct Consultant {
    searcher: Searcher,
    pub skipped: Vec<crate::StoredFile>,
    /// Only for a method that cites.
    verifier: Option<Arc<Verifier>>,
}

impl Consultant {
    /// `None` when there are no documents.
    pub fn load(resources: &Arc<Resources>, verifies: bool) -> Result<Option<Arc<Self>>> {
        let Some((collection, skipped)) = Documents::for_turns(resources)? else { return Ok(None) };
        let searcher = Searcher::load(resources, collection)?;
        Ok(Some(Arc::new(Self {
            searcher,
            skipped,
            verifier: verifies.then(|| Verifier::load(resources).map(Arc::new)).transpose()?,
        })))
    }

    pub async fn consult(self: &Arc<Self>, dialogue: &Dialogue) -> Result<Consulted> {
        let recent = dialogue.messages.iter().rev().filter(|message| message.role == Role::User).take(RECENT_MESSAGES);
        let recent = recent
            .map(|message| message.content[..message.content.floor_char_boundary(MESSAGE_BYTES)].trim().to_owned());
        let (this, newest_first) = (Arc::clone(self), recent.collect::<Vec<_>>());
        self.searcher.resources.compute(move || this.decide(&newest_first)).await
    }

    fn decide(&self, newest_first: &[String]) -> Result<Consulted> {
        let last = &newest_first[0];
        let otherwise = match purpose(last) {
            Purpose::SmallTalk => return Ok(Consulted::Nothing),
            Purpose::Overview => return self.overview(),
            Purpose::Question => Consulted::NotFound,
            Purpose::Remark => Consulted::Nothing,
        };
        let mut question = None;
        for message in
            newest_first.iter().rev().filter(|message| matches!(purpose(message), Purpose::Question | Purpose::Remark))
        {
            question = Some(Question::new(message, self.searcher.entities(message)?, question));
        }
        let question = question.unwrap_or_default();
        // A pronoun need not point back: "how long does it take to ship?"
        let literal = (question.text != *last).then(|| self.searcher.entities(last)).transpose()?;
        let literal = literal.filter(|entities| entities.is_empty() && conversant_store::keywords(last).len() > 2);
        for question in
            [Some(question), literal.map(|entities| Question::new(last, entities, None))].into_iter().flatten()
        {
            if let Some(evidence) = self.evidence(question)? {
                return Ok(Consulted::Evidence(evidence));
            }
        }
        Ok(otherwise)
    }

    fn evidence(&self, Question { text, entities, lingering, .. }: Question) -> Result<Option<Evidence>> {
        let verifier = self.verifier.clone();
        let descriptions: Vec<_> =
            entities.iter().filter_map(|entity| Some(entity.described.first()?.passage)).collect();
        let mut descriptions = self.searcher.present(&descriptions)?;
        if matches!(&entities[..], [only] if asks_what_is(&text, &only.name)) && !descriptions.is_empty() {
            return Ok(Some(Evidence { question: text, passages: descriptions, verifier, ..Evidence::default() }));
        }
        let limits = if asks_how_to(&text) { MOST_DOUBT_HOW_TO } else { MOST_DOUBT };
        let hits = self.searcher.search(&text, &entities, &lingering)?;
        let least = hits.first().map_or(FLOOR, |best| FLOOR.max(best.score - BEHIND));
        let (mut passages, mut answer, mut is_doubtful) = (Vec::new(), None, false);
        for (Hit { passage, .. }, most_doubt) in hits.into_iter().take_while(|hit| hit.score >= least).zip(limits) {
            let verdict = self.judge(&text, &passage, passages.is_empty())?;
            if verdict.doubt <= most_doubt {
                is_doubtful |= passages.is_empty() && verdict.doubt > MOST_DOUBT[0];
                passages.push(passage);
                answer = verdict.answer;
            }
            // More passages would only give the model something else to pick.
            if answer.is_some() {
                break;
            }
        }
        if passages.is_empty() {
            return Ok(None);
        }
        descriptions
            .retain(|description| description.text.len() <= DESCRIPTION_BYTES && !passages.contains(description));
        passages.extend(descriptions);
        let mut bytes = 0;
        passages.retain(|passage| {
            let is_kept = bytes == 0 || bytes + passage.text.len() <= EVIDENCE_BYTES;
            bytes += if is_kept { passage.text.len() } else { 0 };
            is_kept
        });
        Ok(Some(Evidence { question: text, passages, answer, is_doubtful, verifier }))
    }

    fn judge(&self, question: &str, passage: &StoredPassage, is_first: bool) -> Result<Verdict> {
        let Some(verifier) = &self.verifier else { return Ok(Verdict { doubt: 0.0, answer: None }) };
        // "Is it 30 days?" is answered by a passage that says 14.
        let is_polar = is_yes_or_no(question);
        let question = &question.replace(|c: char| c.is_ascii_digit() && is_polar, "");
        let text = searched_text(&passage.title, &passage.heading, &passage.text);
        verifier.judge(question, &text, is_first && asks_for_a_fact(question))
    }

    fn overview(&self) -> Result<Consulted> {
        let openings = self.searcher.resources.store.openings(&self.searcher.collection)?;
        let spread: Vec<_> =
            openings.iter().copied().step_by(openings.len().div_ceil(OVERVIEW_DOCUMENTS).max(1)).collect();
        let passages = self.searcher.present(&spread)?;
        Ok(if passages.is_empty() { Consulted::NotFound } else { Consulted::Overview(openings.len(), passages) })
    }
}
