//! Counts every metric that needs nothing but text.

use conversant_formats::{Dialogue, Message};
use rayon::prelude::*;

use crate::metrics::{bleu, distinct, echo, f1, meteor, rouge};
use crate::ngrams::tokens;
use crate::{Entities, Scorecard, Tally, Unigrams, word_tokens};

/// Items that one thread counts at a time.
const SHARD: usize = 2048;

/// A reply, and what it is measured against.
#[derive(Clone, Copy, Debug, Default)]
pub struct Item<'a> {
    /// What the system said.
    pub reply: &'a str,
    /// What it should have said.
    pub reference: &'a str,
    /// What was said before. Without it, the item has no part in `echo`.
    pub history: &'a [Message],
    /// What the reply should draw on. Without it, the item has no part in `knowledge-f1`.
    pub knowledge: Option<&'a str>,
}

impl<'a> Item<'a> {
    /// A reply and its reference alone.
    pub fn new(reply: &'a str, reference: &'a str) -> Self {
        Self { reply, reference, ..Self::default() }
    }

    /// A reply to `dialogue`, whose `response` is the reference. A missing one counts as empty.
    pub fn answering(reply: &'a str, dialogue: &'a Dialogue) -> Self {
        let Dialogue { messages, knowledge, response, .. } = dialogue;
        Self {
            history: messages,
            knowledge: knowledge.as_deref(),
            ..Self::new(reply, response.as_deref().unwrap_or(""))
        }
    }
}

/// The metrics of text. Two of them need to know more than the items.
#[derive(Clone, Debug, Default)]
pub struct Scorer {
    /// Adds `word-entropy` (H_w) and `reply-entropy` (H_U).
    pub unigrams: Option<Unigrams>,
    /// Adds `entities`.
    pub entities: Option<Entities>,
}

impl Scorer {
    /// Counts `bleu`, `bleu-1` to `bleu-4`, `rouge-1`, `rouge-2`, `rouge-l`, `meteor`, `f1`, `knowledge-f1`,
    /// `distinct-1`, `distinct-2`, `echo` and `length`, on rayon's threads.
    pub fn score(&self, items: &[Item]) -> Scorecard {
        // Starting from no items gives even an empty shard all its metrics.
        let mut card = self.score_shard(&[]);
        for shard in items.par_chunks(SHARD).map(|items| self.score_shard(items)).collect::<Vec<_>>() {
            card.append(shard).expect("one scorer gives one set of signatures");
        }
        card
    }

    fn score_shard(&self, items: &[Item]) -> Scorecard {
        let words: Vec<_> = items.iter().map(|item| word_tokens(item.reply)).collect();
        let hashes: Vec<_> = words.iter().map(tokens).collect();
        let mut card = Scorecard::default();
        card.insert(bleu::sacrebleu(items));
        card.extend(bleu::nlg_eval(items));
        card.extend(rouge::tallies(items));
        card.insert(meteor::tally(&words, items));
        card.extend(f1::tallies(items));
        card.extend([1, 2].map(|n| distinct::tally(&hashes, n)));
        card.insert(echo::tally(items));
        card.insert(Tally::mean("length", "length|tok:nltk|rev:1", words.iter().map(|words| words.len() as f64)));
        card.extend(self.unigrams.iter().flat_map(|unigrams| unigrams.tallies(&words)));
        card.extend(self.entities.iter().map(|entities| entities.tally(&words)));
        card
    }
}
