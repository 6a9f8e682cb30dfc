//! The ways in which the metrics split text into words. Each follows the tool that defines its metric, quirks
//! included, since published numbers depend on them.

mod mteval;
mod sentences;
mod treebank;

pub(crate) use mteval::mteval_tokens;
pub(crate) use sentences::sentences;
pub use treebank::word_tokens;

use crate::ngrams::{Token, token, tokens};

/// White space as Python has it, which includes the ASCII separators.
fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)
}

/// What regular expressions call a word character.
fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(crate) fn space_separated(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

pub(crate) fn lower_tokens(words: &[&str]) -> Vec<Token> {
    tokens(words.iter().map(|word| word.to_lowercase()))
}

/// Runs of letters and digits in any script, in lower case.
pub(crate) fn bare_tokens(text: &str) -> Vec<Token> {
    runs(&text.to_lowercase(), char::is_alphanumeric)
}

/// rouge-score keeps only `a-z` and `0-9`, so other scripts vanish.
pub(crate) fn rouge_tokens(text: &str) -> Vec<Token> {
    runs(&text.to_lowercase(), |c| c.is_ascii_alphanumeric())
}

fn runs(text: &str, keep: impl Fn(char) -> bool) -> Vec<Token> {
    tokens(text.split(|c| !keep(c)).filter(|word| !word.is_empty()))
}

/// ParlAI drops case, ASCII punctuation and articles. Other punctuation stays, but an article beside it goes.
pub(crate) fn parlai_tokens(text: &str) -> Vec<Token> {
    let mut words = Vec::new();
    for piece in text.to_lowercase().split(|c: char| is_space(c) || c.is_ascii_punctuation()) {
        let (mut start, mut end) = (0, 0);
        for run in piece.split_inclusive(|c| !is_word(c)) {
            let word = run.trim_end_matches(|c| !is_word(c));
            if matches!(word, "a" | "an" | "the") {
                words.extend((start < end).then(|| token(&piece[start..end])));
                start = end + word.len();
            }
            end += run.len();
        }
        words.extend((start < end).then(|| token(&piece[start..end])));
    }
    words
}
