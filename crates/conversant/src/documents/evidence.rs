//! The passages that a question is answered from, and the verifier's choice among them.

use std::sync::Arc;

use conversant_store::{StoredPassage, keywords, searched_text};

use super::asking::{asks_about, asks_for_a_fact, has_a_premise, is_yes_or_no};
use super::bonus::is_option;
use super::subject::names;
use super::verifier::{ShortAnswer, Verifier};
use crate::Result;

/// The most doubt allowed of each of the best passages. Every further look is a chance to be wrong, so it is stricter.
pub(super) const MOST_DOUBT: [f32; 3] = [0.75, 0.4, 0.3];
/// The verifier learnt from questions of fact. It doubts many a passage that says how to do something, and most that
/// contradict the question.
const MOST_DOUBT_IF_OPEN: [f32; 3] = [0.92, 0.92, 0.9];
/// About 400 tokens.
const EVIDENCE_BYTES: usize = 1600;

/// What a question is to be answered from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// As it would stand alone.
    pub question: String,
    /// With whatever was said before it in the same message.
    pub said: String,
    /// A remark that the passages fail to answer gets an ordinary reply.
    pub is_for_a_remark: bool,
    /// In a chat, a passage that bears on all of it.
    pub background: Option<StoredPassage>,
    pub is_how_to: bool,
    /// Whether the question names the first passage's document, or follows one that it answered.
    pub is_named: bool,
    /// Best first, and then the descriptions of the names in the question.
    pub passages: Vec<StoredPassage>,
    /// How many of the first passages the verifier has yet to judge.
    pub unjudged: usize,
    /// From the first passage.
    pub answer: Option<ShortAnswer>,
    /// The verifier's, that the first passage answers.
    pub confidence: Option<f32>,
    /// Whether the first passage passed only as one that may say how to do something.
    pub is_doubtful: bool,
    /// Absent for a method that does not cite, and for text that is not English.
    pub verifier: Option<Arc<Verifier>>,
}

impl Evidence {
    /// Its best passage, if that could show the question's premise to be false.
    pub fn near_miss(&self) -> Option<StoredPassage> {
        self.passages.first().filter(|_| self.unjudged == 0 && has_a_premise(&self.question)).cloned()
    }

    /// As [`Self::judge`], on the compute threads.
    pub async fn judged(self) -> Result<Option<Self>> {
        match self.verifier.clone().filter(|_| self.unjudged > 0) {
            Some(verifier) => verifier.resources.compute(move || self.judge()).await,
            None => Ok(Some(self)),
        }
    }

    /// Keeps the passages that hold what is asked for, as far as they fit the budget. `None` if none does.
    pub(super) fn judge(mut self) -> Result<Option<Self>> {
        let is_polar = is_yes_or_no(&self.question);
        // "Is it 30 days?" is answered by a passage that says 14.
        let question = self.question.replace(|c: char| c.is_ascii_digit() && is_polar, "");
        let descriptions = self.passages.split_off(std::mem::take(&mut self.unjudged));
        for (rank, passage) in std::mem::take(&mut self.passages).into_iter().enumerate() {
            let text = searched_text(&passage.title, &passage.heading, &passage.text);
            let (said, is_first) = (keywords(&text), self.passages.is_empty());
            let has_names = names(&question).into_iter().flat_map(keywords).all(|word| said.contains(&word));
            // The verifier cannot read an option's few words, and here the ranking had only one document to go by.
            let is_beyond_doubt = rank == 0
                && (self.is_named && has_names && is_option(&passage) || asks_about(&question, &passage.heading));
            let Some(verifier) = self.verifier.as_ref().filter(|_| !is_beyond_doubt) else {
                self.passages.push(passage);
                continue;
            };
            let limits = if is_polar || self.is_how_to && has_names { MOST_DOUBT_IF_OPEN } else { MOST_DOUBT };
            let verdict = verifier.judge(&question, &text, is_first && asks_for_a_fact(&question))?;
            if verdict.doubt <= limits[rank] {
                self.is_doubtful |= is_first && verdict.doubt > MOST_DOUBT[0];
                self.confidence = self.confidence.or(is_first.then_some(1.0 - verdict.doubt));
                self.passages.push(passage);
                self.answer = verdict.answer;
            }
            // More passages would only give the model something else to pick.
            if self.answer.is_some() {
                break;
            }
        }
        if self.passages.is_empty() {
            return Ok(None);
        }
        self.passages.extend(descriptions);
        let mut bytes = 0;
        self.passages.retain(|passage| {
            let is_kept = bytes == 0 || bytes + passage.text.len() <= EVIDENCE_BYTES;
            bytes += if is_kept { passage.text.len() } else { 0 };
            is_kept
        });
        Ok(Some(self))
    }
}
