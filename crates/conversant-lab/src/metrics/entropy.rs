//! How informative the words of a reply are: their bits under a unigram model of the training text.

use std::collections::HashMap;

use crate::ngrams::{Token, fingerprint};
use crate::words::lower_tokens;
use crate::{Tally, word_tokens};

/// How often each word occurs in some training text, in any letter case.
#[derive(Clone, Debug)]
pub struct Unigrams {
    counts: HashMap<Token, u64>,
    total: u64,
    /// Tells models apart in a signature, whatever the order of their texts.
    fingerprint: u64,
}

impl Unigrams {
    /// The model of `texts`; `None` if they hold no word.
    pub fn learn(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Self> {
        let mut counts = HashMap::<Token, u64>::new();
        for text in texts {
            lower_tokens(&word_tokens(text.as_ref()))
                .into_iter()
                .for_each(|word| *counts.entry(word).or_default() += 1);
        }
        let entries = counts.iter().map(|(&word, &count)| fingerprint([word, count]));
        let (total, fingerprint) = (counts.values().sum(), entries.fold(0, u64::wrapping_add));
        (total > 0).then_some(Self { counts, total, fingerprint })
    }

    pub(crate) fn tallies(&self, replies: &[Vec<&str>]) -> [Tally; 2] {
        let bits = |words: &Vec<&str>| lower_tokens(words).iter().map(|word| self.bits(word)).sum();
        let rows: Vec<[f64; 2]> = replies.iter().map(|words| [bits(words), words.len() as f64]).collect();
        let (total, model) = (self.total, self.fingerprint as u32);
        let signature = |per| format!("entropy|per:{per}|tok:nltk|case:lower|words:{total}|model:{model:08x}|rev:1");
        [
            Tally::ratio("word-entropy", &signature("word"), rows.iter().copied()),
            Tally::mean("reply-entropy", &signature("reply"), rows.iter().map(|[bits, _]| *bits)),
        ]
    }

    /// A word that was never seen counts as seen once, which keeps the sum finite.
    fn bits(&self, word: &Token) -> f64 {
        (self.total as f64 / *self.counts.get(word).unwrap_or(&1) as f64).log2()
    }
}
