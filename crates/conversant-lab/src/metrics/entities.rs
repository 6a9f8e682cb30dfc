//! How many names from a given list a reply mentions.

use std::collections::HashSet;

use crate::ngrams::{Token, fingerprint};
use crate::words::lower_tokens;
use crate::{Tally, word_tokens};

/// Names to look for as whole words, in any letter case. A name may have several words.
#[derive(Clone, Debug)]
pub struct Entities {
    names: HashSet<Token>,
    /// In words.
    longest: usize,
}

impl Entities {
    /// Every name counts, so leave out those that are also ordinary words. `None` if there is no name.
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Self> {
        let mut names: Vec<_> = names.into_iter().map(|name| lower_tokens(&word_tokens(name.as_ref()))).collect();
        names.retain(|words| !words.is_empty());
        let longest = names.iter().map(Vec::len).max()?;
        Some(Self { names: names.into_iter().map(fingerprint).collect(), longest })
    }

    pub(crate) fn tally(&self, replies: &[Vec<&str>]) -> Tally {
        let (names, list) = (self.names.len(), self.names.iter().copied().fold(0, u64::wrapping_add) as u32);
        let signature = format!("entities|tok:nltk|case:lower|names:{names}|list:{list:08x}|rev:1");
        Tally::mean("entities", &signature, replies.iter().map(|words| self.mentions(&lower_tokens(words)) as f64))
    }

    /// Where names overlap, the one that starts first wins, and then the longest.
    fn mentions(&self, mut words: &[Token]) -> usize {
        let mut mentions = 0;
        while !words.is_empty() {
            let is_name = |&length: &usize| self.names.contains(&fingerprint(words[..length].iter().copied()));
            let length = (1..=self.longest.min(words.len())).rfind(is_name);
            mentions += usize::from(length.is_some());
            words = &words[length.unwrap_or(1)..];
        }
        mentions
    }
}
