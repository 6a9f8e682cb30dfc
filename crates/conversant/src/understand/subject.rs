//! Names what a conversation is about in its own words: the phrase whose meaning is nearest to that of the whole.

use std::sync::LazyLock;

use conversant_store::is_stop_word;
use regex::Regex;

use crate::classify::dot;
use crate::text::pattern;

const MOST_CANDIDATES: usize = 16;
const PHRASE_WORDS: usize = 3;
const MIN_SIMILARITY: f32 = 0.35;
/// Common in talk, and never its subject.
const FILLERS: &str = "hi hello hey thanks thank yes yeah yep ok okay oh well wow sure sorry good great nice fine bad \
    very really too much many more most get got getting go going went gone come came make made take took want wanted \
    need like likes love think thought know knew see saw say said tell told look looking feel felt try trying help \
    give let now today yesterday tomorrow tonight still always never ever again back out up down over off one two \
    thing things something anything lot little bit right because after before only even other another same new last \
    next finally actually maybe recommend suggest im dont cant won wasn haven couldn wouldn morning evening day time \
    way";

static WORDS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w[\w-]* | [^\w\s]"));

/// Runs of telling words, from the newest of `turns` on.
pub(super) fn candidates(newest_first: &[&str]) -> Vec<String> {
    let is_telling = |word: &str| {
        let lower = word.to_lowercase();
        word.contains(char::is_alphabetic) && !is_stop_word(&lower) && !FILLERS.split(' ').any(|filler| filler == lower)
    };
    let mut phrases = Vec::<String>::new();
    for turn in newest_first {
        let words = Vec::from_iter(WORDS.find_iter(turn).map(|word| word.as_str()));
        for run in words.split(|word| !is_telling(word)).filter(|run| !run.is_empty()) {
            let phrase = run[run.len().saturating_sub(PHRASE_WORDS)..].join(" ");
            if phrases.len() < MOST_CANDIDATES && !phrases.contains(&phrase) {
                phrases.push(phrase);
            }
        }
    }
    phrases
}

pub(super) fn best<'a>(candidates: impl Iterator<Item = (&'a String, &'a [f32])>, whole: &[f32]) -> Option<String> {
    let best = candidates.map(|(phrase, vector)| (phrase, dot(vector, whole))).max_by(|a, b| a.1.total_cmp(&b.1));
    best.filter(|(_, similarity)| *similarity >= MIN_SIMILARITY).map(|(phrase, _)| phrase.clone())
}
