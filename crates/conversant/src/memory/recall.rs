//! Chooses the facts that bear on a message: those like it in meaning, and those of an aspect that such a message
//! calls for, as a request for a recipe calls for a diet.

use conversant_store::Fact;

use super::learn::{is_same, still_standing};
use super::{Memory, PendingFacts};
use crate::Result;
use crate::classify::dot;
use crate::examples::{self, OCCASIONS};

const MOST_FACTS: usize = 5;
const MIN_RELEVANCE: f32 = 0.26;
/// A fact this relevant is what the message asks for, as in "what is my dog called?".
const ASKED_FOR: f32 = 1.15;

#[derive(Default)]
pub(crate) struct Recalled {
    /// Oldest first.
    pub facts: Vec<Fact>,
    pub is_asked_for: bool,
}

impl Memory {
    /// What the dialogue itself says or contradicts is left out.
    pub(crate) fn recall(&self, pending: &PendingFacts, message: &str) -> Result<Recalled> {
        self.notice_erasures()?;
        let (resources, embedder) = (&self.resources, self.resources.embedder()?);
        let known = resources.store.facts(&pending.user)?;
        if known.is_empty() {
            return Ok(Recalled::default());
        }
        let stands = still_standing(&known, &self.unheard(pending)?);
        let mut known = Vec::from_iter(known.into_iter().zip(stands).filter(|(_, stands)| *stands).map(|(old, _)| old));
        known.retain(|old| pending.statements.iter().all(|said| !is_same(&said.text, &old.fact.text)));

        let mut foreign = Vec::from_iter(known.iter_mut().filter(|old| old.fingerprint != embedder.fingerprint()));
        let mut vectors =
            embedder.embed(&Vec::from_iter(foreign.iter().map(|old| &*old.fact.text).chain([message])))?;
        let asked = vectors.remove(foreign.len());
        foreign.iter_mut().zip(vectors).for_each(|(old, vector)| old.vector = vector);

        let classifier = examples::classifier(resources, OCCASIONS)?;
        let called_for = classifier.probabilities(message, &asked);
        let mut scored = Vec::from_iter(known.into_iter().map(|old| {
            let share =
                called_for.iter().find(|(aspect, _)| *aspect == old.fact.aspect).map_or(0.0, |(_, share)| *share);
            (dot(&old.vector, &asked) + share.sqrt(), old.fact)
        }));
        scored.retain(|(relevance, _)| *relevance >= MIN_RELEVANCE);
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let is_asked_for = scored.first().is_some_and(|(relevance, _)| *relevance >= ASKED_FOR);
        let mut facts = Vec::from_iter(scored.into_iter().take(MOST_FACTS).map(|(_, fact)| fact));
        facts.sort_by_key(|fact| fact.id);
        Ok(Recalled { facts, is_asked_for })
    }
}
