//! The syntax of text: sentences, citation marks, numbers and flags, scripts. Nothing here decides what text means.

pub(crate) mod literals;
pub(crate) mod marks;
pub(crate) mod sentences;

use std::collections::HashSet;

use conversant_nn::Tokenizer;
use conversant_store::{is_stop_word, keywords};

/// Of the words of an English text, at least the first share are stop words or the second are in an English vocabulary.
const ENGLISH_STOP_WORDS: f32 = 0.15;
const ENGLISH_KNOWN_WORDS: f32 = 0.75;
const SURE_OF_LANGUAGE: f64 = 0.5;
/// A shorter text in Latin letters tells too little of its language.
const LEAST_WORDS: usize = 6;

/// A regular expression that ignores case and its own white space.
pub(crate) fn pattern(source: &str) -> regex::Regex {
    regex::RegexBuilder::new(source).case_insensitive(true).ignore_whitespace(true).build().expect("a valid pattern")
}

/// At most the first so many `bytes` of `text`.
pub(crate) fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most the last so many `bytes` of `text`.
pub(crate) fn end(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The number of words. A script without spaces counts a word for each dozen bytes.
pub(crate) fn word_count(text: &str) -> usize {
    text.split_whitespace().count().max(text.len() / 12)
}

pub(crate) fn keyword_set(text: &str) -> HashSet<String> {
    keywords(text).into_iter().collect()
}

/// The share of the `wanted` items that are `present`; zero when none is wanted.
pub(crate) fn share<T>(wanted: impl IntoIterator<Item = T>, present: impl Fn(T) -> bool) -> f32 {
    let (found, all) =
        wanted.into_iter().fold((0, 0), |(found, all), item| (found + u32::from(present(item)), all + 1));
    found as f32 / all.max(1) as f32
}

/// Whether `text` is in a language that a model with this English `tokenizer` would score at random.
pub(crate) fn is_foreign(text: &str, tokenizer: &Tokenizer) -> bool {
    let lower = text.to_lowercase();
    let words = Vec::from_iter(lower.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1));
    is_in_another_script(text)
        || words.len() >= LEAST_WORDS
            && share(&words, |word| is_stop_word(word)) < ENGLISH_STOP_WORDS
            && share(&words, |word| tokenizer.has_token(word)) < ENGLISH_KNOWN_WORDS
            // A table or a list of options has few English words too.
            && whatlang::detect(text).is_some_and(|found| found.lang() != whatlang::Lang::Eng && found.confidence() >= SURE_OF_LANGUAGE)
}

/// By bytes, which count a Chinese character as three letters.
fn is_in_another_script(text: &str) -> bool {
    let is_latin = |letter: char| letter <= '\u{24F}' || ('\u{1E00}'..='\u{1EFF}').contains(&letter);
    let letters = text.chars().filter(|c| c.is_alphabetic());
    letters.map(|letter| if is_latin(letter) { -1 } else { letter.len_utf8() as isize }).sum::<isize>() > 0
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_few_foreign_words_leave_a_text_english() {
        for (text, want) in [
            ("What does 退货 mean?", false),
            ("tar 怎么用", true),
            ("ما هي مدة الضمان؟", true),
            ("Việt ☕ α = 2", false),
            ("", false),
        ] {
            assert_eq!(super::is_in_another_script(text), want, "{text}");
        }
    }
}
