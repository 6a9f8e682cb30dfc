//! Turns tokens into text as they come. It never splits a character, nor shows any part of a stop string.

use super::tokenizer::{Tokenizer, failed};
use crate::Result;

#[derive(Default)]
pub(crate) struct TextStream {
    /// The state of the library's incremental decoder.
    tokens: Vec<u32>,
    prefix: String,
    prefix_index: usize,
    stop: Vec<String>,
    /// Text that may yet turn out to start a stop string or to be white space at the end.
    held: String,
    started: bool,
    stopped: bool,
}

impl TextStream {
    pub fn new(stop: &[String]) -> Self {
        Self { stop: stop.iter().filter(|stop| !stop.is_empty()).cloned().collect(), ..Self::default() }
    }

    /// Whether a stop string has come.
    pub fn stopped(&self) -> bool {
        self.stopped
    }

    /// The text that `token` makes safe to show.
    pub fn push(&mut self, tokenizer: &Tokenizer, token: u32) -> Result<String> {
        let Self { tokens, prefix, prefix_index, .. } = self;
        let text = tokenizers::step_decode_stream(&tokenizer.inner, vec![token], true, tokens, prefix, prefix_index);
        Ok(self.push_text(&text.map_err(failed)?.unwrap_or_default()))
    }

    /// What is still held, less a character that the last token left unfinished.
    pub fn finish(&mut self, tokenizer: &Tokenizer) -> Result<String> {
        let decoded = tokenizer.decode(&self.tokens)?;
        let unseen =
            decoded.strip_prefix(&self.prefix).unwrap_or_default().trim_end_matches(char::REPLACEMENT_CHARACTER);
        Ok(self.push_text(unseen) + std::mem::take(&mut self.held).trim_end())
    }

    fn push_text(&mut self, text: &str) -> String {
        if self.stopped {
            return String::new();
        }
        let text = if self.started { text } else { text.trim_start() };
        self.started |= !text.is_empty();
        self.held.push_str(text);
        if let Some(at) = self.stop.iter().filter_map(|stop| self.held.find(stop)).min() {
            self.held.truncate(at);
            self.stopped = true;
        }
        let may_stop = |&at: &usize| !self.stopped && self.stop.iter().any(|stop| stop.starts_with(&self.held[at..]));
        let safe = self.held.char_indices().map(|(at, _)| at).find(may_stop).unwrap_or(self.held.len());
        let safe = self.held[..safe].trim_end().len();
        self.held.drain(..safe).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    #[test]
    fn however_text_is_cut_it_ends_before_the_first_stop_string() {
        let mut random = StdRng::seed_from_u64(1);
        let stop = ["aé\n".to_owned(), "bb".to_owned(), String::new()];
        for _ in 0..2000 {
            let characters: Vec<char> =
                (0..12).map(|_| *['a', 'é', 'b', ' ', '\n'].choose(&mut random).unwrap()).collect();
            let mut stream = TextStream::new(&stop);
            let pieces = characters.chunks(random.random_range(1..5));
            let shown: String = pieces.map(|piece| stream.push_text(&String::from_iter(piece))).collect();

            let whole = String::from_iter(characters);
            let whole = whole.trim_start();
            let end = stop[..2].iter().filter_map(|stop| whole.find(stop)).min();
            assert_eq!(stream.stopped(), end.is_some(), "{whole:?}");
            assert_eq!(shown + stream.held.trim_end(), whole[..end.unwrap_or(whole.len())].trim_end());
        }
    }
}
