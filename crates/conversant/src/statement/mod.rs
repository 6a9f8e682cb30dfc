//! What the user says of themselves, word for word: lasting facts, and what they want now.

mod clauses;
mod forms;
mod mood;
mod replace;
mod split;

use std::sync::Arc;

pub(crate) use crate::caches::Reading;
use crate::examples::{self, STATEMENTS};
use crate::resources::Resources;
use crate::{Dialogue, Result, Role};
pub(crate) use mood::Mood;
pub(crate) use replace::{Claim, standing};

const NEED: &str = "need";
const NOT_LASTING: [&str; 3] = [NEED, "passing", "other"];
/// The aspect of a lasting fact that the classifier cannot place, which therefore replaces nothing by its aspect.
const UNPLACED: &str = "background";
const MIN_CONFIDENCE: f32 = 0.6;
const MIN_ASPECT_SHARE: f32 = 0.4;
/// Only the newest so many messages and clauses are read.
const MOST_MESSAGES: usize = 200;
const MOST_CLAUSES: usize = 400;

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub text: String,
    pub message: usize,
    pub mood: Mood,
    pub reading: Reading,
    /// Whether its message takes back something said before.
    pub corrects: bool,
}

impl Statement {
    /// Also of a request to forget, which takes the place of facts and does not itself stand.
    pub fn is_lasting(&self) -> bool {
        self.reading.lasting >= MIN_CONFIDENCE
    }

    pub fn is_need(&self) -> bool {
        self.reading.need >= MIN_CONFIDENCE
    }

    pub fn claim(&self) -> Claim<'_> {
        Claim {
            text: &self.text,
            aspect: &self.reading.aspect,
            message: Some(self.message),
            mood: self.mood,
            corrects: self.corrects,
        }
    }
}

/// The user's lasting facts and needs in `dialogue`, oldest first.
pub(crate) async fn all(resources: &Arc<Resources>, dialogue: &Dialogue) -> Result<Vec<Statement>> {
    let by_user =
        Vec::from_iter(dialogue.messages.iter().enumerate().filter(|(_, message)| message.role == Role::User));
    let (mut reader, mut clauses) = (clauses::Reader::default(), Vec::new());
    for &(index, message) in &by_user[by_user.len().saturating_sub(MOST_MESSAGES)..] {
        let corrects = replace::is_correction(&message.content);
        clauses.extend(reader.clauses(&message.content).into_iter().map(|clause| (index, corrects, clause)));
    }
    clauses.drain(..clauses.len().saturating_sub(MOST_CLAUSES));
    let texts = Vec::from_iter(clauses.iter().map(|(.., clause)| clause.text.to_owned()));
    let (shared, user) = (Arc::clone(resources), dialogue.user.clone());
    let readings = resources.compute(move || read(&shared, user.as_deref(), &texts)).await?;
    let statements = clauses.into_iter().zip(readings).map(|((message, corrects, clause), mut reading)| {
        reading.lasting = match clause.mood {
            Mood::Tells => reading.lasting,
            Mood::Other => 0.0,
            Mood::AsksToRemember | Mood::AsksToForget | Mood::AsksToForgetAll => 1.0,
        };
        Statement { text: clause.text.to_owned(), message, mood: clause.mood, reading, corrects }
    });
    Ok(statements.filter(|statement| statement.is_lasting() || statement.is_need()).collect())
}

pub(crate) fn read(resources: &Arc<Resources>, user: Option<&str>, texts: &[String]) -> Result<Vec<Reading>> {
    let (cache, classifier) = (&resources.caches.readings, examples::classifier(resources, STATEMENTS)?);
    let mut readings = Vec::from_iter(texts.iter().map(|text| cache.get(user, text)));
    let new = Vec::from_iter(texts.iter().zip(&readings).filter(|(_, known)| known.is_none()).map(|(text, _)| text));
    let unread = readings.iter_mut().filter(|known| known.is_none());
    for ((text, vector), slot) in new.iter().zip(resources.embedder()?.embed(&new)?).zip(unread) {
        let mut shares = classifier.probabilities(text, &vector);
        let need = shares.iter().find(|(label, _)| *label == NEED).map_or(0.0, |(_, share)| *share);
        shares.retain(|(label, _)| !NOT_LASTING.contains(label));
        let lasting: f32 = shares.iter().map(|(_, share)| share).sum();
        let best =
            shares.iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, share)| *share >= MIN_ASPECT_SHARE * lasting);
        let aspect = best.map_or(UNPLACED, |(label, _)| label);
        let (aspect, lasting) = forms::revised(text, aspect, lasting.min(1.0));
        cache.put(user, text, slot.insert(Reading { aspect: aspect.to_owned(), lasting, need }).clone());
    }
    Ok(readings.into_iter().flatten().collect())
}
