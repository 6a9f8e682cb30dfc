//! Finds a passage that bears on a conversation in which nothing has been asked of the documents. The cross-encoder
//! learnt from questions and is no judge of that, so the vectors decide alone.

use conversant_store::{EVERYWHERE, StoredPassage, keywords};

use super::question::has_pronoun;
use super::readings::Exchange;
use super::search::Searcher;
use crate::Result;
use crate::classify::dot;

const CANDIDATES: u32 = 6;
const MESSAGE_BYTES: usize = 200;
/// Of the passage with the whole conversation, and with a last message that does not point back.
const MIN_SIMILARITY: f32 = 0.35;
const MIN_SIMILARITY_OF_LAST: f32 = 0.15;
/// A passage has been used if the conversation has this share of its keywords.
const USED: f32 = 0.6;

impl Searcher {
    pub fn background(&self, exchanges: &[Exchange]) -> Result<Option<StoredPassage>> {
        let said = exchanges
            .iter()
            .rev()
            .flat_map(|Exchange { message, reply, .. }| [reply, message])
            .filter(|text| !text.is_empty());
        let newest_first = Vec::from_iter(said.map(|text| &text[..text.floor_char_boundary(MESSAGE_BYTES)]));
        let (last, whole) = (newest_first.first().copied().unwrap_or_default(), newest_first.join(" "));
        let vectors = self.resources.embedder()?.embed(&[last, &whole])?;
        let mut both = Vec::from_iter(vectors[0].iter().zip(&vectors[1]).map(|(last, whole)| last + whole));
        let length = dot(&both, &both).sqrt();
        both.iter_mut().for_each(|value| *value /= length);

        let store = &self.resources.store;
        let near = store.nearest(&self.index, &both, &EVERYWHERE, CANDIDATES)?;
        let (to_both, to_last) = (store.similarities(&near, &both)?, store.similarities(&near, &vectors[0])?);
        let bears =
            |at: usize| to_both[at] >= MIN_SIMILARITY && (has_pronoun(last) || to_last[at] >= MIN_SIMILARITY_OF_LAST);
        let ids = Vec::from_iter((0..near.len()).filter(|&at| bears(at)).map(|at| near[at]));
        let said = keywords(&whole);
        Ok(self.present(&ids)?.into_iter().find(|passage| {
            let words = keywords(&passage.text);
            (words.iter().filter(|word| said.contains(word)).count() as f32) < USED * words.len() as f32
        }))
    }
}
