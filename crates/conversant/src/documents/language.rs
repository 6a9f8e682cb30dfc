//! Text that is not English. An English cross-encoder scores it at random, and often highly, and so does the verifier.
//! It is ranked by what it shares with the question instead.

use conversant_nn::{Embedder, Reranker};
use conversant_store::{is_stop_word, keywords};

/// Of the words of an English text, at least the first share are stop words or the second are in its vocabulary.
const ENGLISH_STOP_WORDS: f32 = 0.15;
const ENGLISH_KNOWN_WORDS: f32 = 0.75;
const LEAST_WORDS: usize = 4;

/// These put a pair on the cross-encoder's scale: its floor is a quarter of the keywords, or a cosine of 0.35.
const UNRELATED: f32 = -6.0;
const ALL_KEYWORDS: f32 = 14.0;
const UNRELATED_COSINE: f32 = 0.21;
const PER_COSINE: f32 = 25.0;

pub(super) struct Languages<'a> {
    pub embedder: &'a Embedder,
    pub reranker: &'a Reranker,
}

impl Languages<'_> {
    /// Another language in Latin letters is only looked for if the embedder can do better with it.
    pub fn is_foreign(&self, text: &str) -> bool {
        if is_in_another_script(text) {
            return true;
        }
        let text = if self.embedder.tokenizer().is_multilingual() { text.to_lowercase() } else { return false };
        let words = Vec::from_iter(text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1));
        let share =
            |is: &dyn Fn(&str) -> bool| words.iter().filter(|word| is(word)).count() as f32 / words.len() as f32;
        words.len() >= LEAST_WORDS
            && share(&is_stop_word) < ENGLISH_STOP_WORDS
            && share(&|word| self.reranker.tokenizer().has_token(word)) < ENGLISH_KNOWN_WORDS
    }

    pub fn can_rerank(&self, text: &str) -> bool {
        self.reranker.tokenizer().is_multilingual() || !self.is_foreign(text)
    }

    /// For a passage's `text`, given the keywords that were `asked` for and the cosine with the question.
    pub fn score(&self, asked: &[String], text: &str, cosine: f32) -> f32 {
        let said = keywords(text);
        let shared = asked.iter().filter(|word| said.contains(word)).count() as f32 / asked.len().max(1) as f32;
        let nearness = if self.embedder.tokenizer().is_multilingual() { cosine - UNRELATED_COSINE } else { 0.0 };
        // The vector of a single word is near to much that has nothing to do with it.
        UNRELATED + ALL_KEYWORDS * shared + PER_COSINE * nearness / if asked.len() > 1 { 1.0 } else { 4.0 }
    }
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
