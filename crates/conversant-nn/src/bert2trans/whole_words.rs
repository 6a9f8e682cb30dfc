//! Keeps a reply to whole words. A model that copies piece by piece may skip or repeat one, and `QZ-7781` for
//! `QZ-7781X` looks right. So a word must be one of the source's or one that the model has learnt, and a name that it
//! has begun to copy must be finished.

use std::collections::BTreeSet;

use super::Source;
use super::pointer::LEAST;
use crate::Tokenizer;
use crate::text::Word;

/// Far below the least probability of what is allowed.
const FORBIDDEN: f32 = LEAST * 1e-6;
/// What holds the words of a name together.
const JOINERS: &str = "-/_.+@:\\";

/// Each word as its tokens.
pub(super) type Lexicon = BTreeSet<Vec<u32>>;

pub(super) struct WholeWords {
    learnt: Lexicon,
    /// For each token, whether it goes on with a word.
    is_ending: Vec<bool>,
    /// Those that have no letters, such as the one for an unknown character.
    unwritable: Vec<u32>,
}

/// The rule for the replies to one source.
pub(super) struct Rule<'a> {
    general: &'a WholeWords,
    source: &'a Source,
    words: Lexicon,
    /// Runs of words such as `/dev/sdb1`, and all the other words.
    names: Lexicon,
}

/// The tokens that may follow `start` to make one of `words`.
fn continuations<'a>(words: &'a Lexicon, start: &'a [u32]) -> impl Iterator<Item = u32> {
    words
        .range(start.to_vec()..)
        .take_while(|word| word.starts_with(start))
        .filter_map(|word| word.get(start.len()).copied())
}

fn names(source: &Source) -> Lexicon {
    let text = |word: &Word| &source.text[word.place.clone()];
    let is_joiner = |word: &Word| JOINERS.contains(text(word));
    let is_plain = |word: &Word| text(word).starts_with(|c: char| c.is_ascii_alphanumeric());
    let runs = source.words.chunk_by(|(_, left), (_, right)| {
        // A capital after a stop starts a sentence whose space was left out.
        let is_new_sentence = text(left) == "." && text(right).starts_with(char::is_uppercase);
        left.place.end == right.place.start
            && !is_new_sentence
            && [left, right].iter().all(|word| is_joiner(word) || is_plain(word))
    });
    let names = runs.map(|run| {
        let closing = run.iter().rev().take_while(|(_, word)| is_joiner(word) && text(word) != "+").count();
        run[..run.len() - closing].iter().flat_map(|(_, word)| &word.tokens).copied().collect()
    });
    names.collect()
}

impl WholeWords {
    pub fn new(learnt: Lexicon, tokenizer: &Tokenizer, vocabulary: usize) -> Self {
        let tokens = 0..vocabulary as u32;
        let is_ending = tokens.clone().map(|token| tokenizer.piece(token).1).collect();
        Self { learnt, is_ending, unwritable: tokens.filter(|&token| tokenizer.is_control(token)).collect() }
    }

    pub fn for_source<'a>(&'a self, source: &'a Source) -> Rule<'a> {
        let words = source.words.iter().map(|(_, word)| word.tokens.clone()).collect();
        Rule { general: self, source, words, names: names(source) }
    }
}

impl Rule<'_> {
    /// Changes the `probabilities` of the token after `reply`.
    pub fn apply(&self, reply: &[u32], probabilities: &mut [f32]) {
        let WholeWords { learnt, is_ending, unwritable } = self.general;
        let mut starts = (0..reply.len()).filter(|&at| !is_ending[reply[at] as usize]);
        let word = &reply[starts.clone().next_back().unwrap_or(0)..];
        let name = starts.find_map(|at| {
            Some(&reply[at..]).filter(|name| name.len() > 1 && continuations(&self.names, name).next().is_some())
        });
        let (allowed, may_end) = match name.filter(|&name| {
            !self.names.contains(name) && continuations(learnt, name).next().is_none() && !learnt.contains(name)
        }) {
            Some(name) => (Vec::from_iter(continuations(&self.names, name)), false),
            None if word.is_empty() => (Vec::new(), true),
            None => {
                let allowed =
                    Vec::from_iter([&self.words, learnt].into_iter().flat_map(|words| continuations(words, word)));
                let may_end = allowed.is_empty() || self.words.contains(word) || learnt.contains(word);
                (allowed, may_end)
            }
        };
        let kept = Vec::from_iter(allowed.iter().map(|&token| probabilities[token as usize]));
        for (probability, &is_ending) in probabilities.iter_mut().zip(is_ending) {
            *probability = if may_end && !is_ending { *probability } else { FORBIDDEN };
        }
        // `[SEP]` ends the source too, and `[CLS]` is its first token.
        let absent = unwritable.iter().copied().filter(|token| !self.source.tokens[1..].contains(token));
        absent.chain(self.stutter(word)).for_each(|token| probabilities[token as usize] = FORBIDDEN);
        allowed.iter().zip(kept).for_each(|(&token, probability)| probabilities[token as usize] = probability);
    }

    /// The token with which `word` would begin again, if it is one of the source's and is not doubled there.
    fn stutter(&self, word: &[u32]) -> Option<u32> {
        let mut places = self
            .source
            .words
            .iter()
            .filter(|(_, other)| other.tokens == word && other.normal.contains(char::is_alphanumeric))
            .peekable();
        let first = places.peek().map(|_| word[0])?;
        places.all(|(at, _)| self.source.tokens[at + word.len()] != first).then_some(first)
    }
}
