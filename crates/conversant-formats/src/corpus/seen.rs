//! Finds the conversations that a system has already met, without regard to case, spaces and punctuation.

use std::collections::{BTreeMap, HashSet};

use super::{Conversation, Corpus};
use crate::letters_and_digits;

/// Bytes of letters and digits. Less than this, such as a greeting, is said in many conversations by chance.
const SHORTEST_PART: usize = 40;

/// What a system was trained on or is shown as examples.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    conversations: HashSet<String>,
    examples: HashSet<String>,
    /// Bytes in the longest example. Longer openings need not be hashed.
    longest: usize,
}

impl Seen {
    /// Adds conversations, which match only as a whole.
    pub fn add_corpus(&mut self, corpus: &Corpus) {
        self.conversations.extend(corpus.conversations.iter().map(|conversation| bare_turns(conversation).concat()));
    }

    /// Adds the texts of examples. These are cut from conversations, so one also matches an opening, a single turn, or
    /// all the turns of one speaker.
    pub fn add_examples(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        for example in texts.into_iter().map(|text| letters_and_digits(text.as_ref())) {
            self.longest = self.longest.max(example.len());
            self.examples.insert(example);
        }
    }

    /// Whether `conversation` has been seen.
    pub fn contains(&self, conversation: &Conversation) -> bool {
        let is_example =
            |part: &String| (SHORTEST_PART..=self.longest).contains(&part.len()) && self.examples.contains(part);
        let (mut so_far, mut by_speaker) = (String::new(), BTreeMap::<_, String>::new());
        for (turn, utterance) in bare_turns(conversation).iter().zip(&conversation.utterances) {
            so_far += turn;
            *by_speaker.entry(utterance.speaker).or_default() += turn;
            if is_example(turn) || is_example(&so_far) {
                return true;
            }
        }
        let is_whole = !so_far.is_empty() && (self.conversations.contains(&so_far) || self.examples.contains(&so_far));
        is_whole || by_speaker.values().any(is_example)
    }
}

impl Corpus {
    /// Takes out the conversations that have been seen, and returns them.
    pub fn remove_seen(&mut self, seen: &Seen) -> Vec<Conversation> {
        self.conversations.extract_if(.., |conversation| seen.contains(conversation)).collect()
    }
}

fn bare_turns(conversation: &Conversation) -> Vec<String> {
    conversation.utterances.iter().map(|utterance| letters_and_digits(&utterance.text)).collect()
}
