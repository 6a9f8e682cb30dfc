//! One request while it runs: its search, and the text so far.

use super::draft::Drafter;
use super::prefixes::Caches;
use super::{Decoding, Finish, Output, Search, StopReason};
use crate::text::TextStream;
use crate::{LanguageModel, Result};

pub(super) struct Job {
    pub search: Search,
    drafter: Drafter,
    /// How many of the last tokens of its sequence are only guessed.
    pub guessed: usize,
    text: TextStream,
    cached_tokens: usize,
}

impl Job {
    pub fn new(prompt: &[u32], decoding: Decoding, (cache, draft_cache): Caches, tokens: Vec<u32>) -> Self {
        let (text, cached_tokens) = (TextStream::new(&decoding.stop), cache.tokens());
        let mut search = Search::new(prompt, decoding, cache, tokens);
        search.sequences[0].draft_cache = draft_cache;
        Self { search, drafter: Drafter::new(prompt), guessed: 0, text, cached_tokens }
    }

    pub fn end_soon(&mut self) {
        self.search.decoding.max_tokens = 0;
    }

    /// Adds at most `most` guessed tokens, for the next pass to read too.
    pub fn draft(&mut self, most: usize, model: Option<&LanguageModel>) -> Result<()> {
        let Search { sequences, decoding, .. } = &mut self.search;
        if let ([sequence], 1) = (&mut sequences[..], decoding.beams) {
            let left = decoding.max_tokens.saturating_sub(sequence.reply().len() + 1);
            self.guessed = self.drafter.extend(sequence, most.min(left), model)?;
        }
        Ok(())
    }

    /// Takes a row of logits for each sequence, and one for each guessed token. The last output is [`Output::Finished`]
    /// when the job is over.
    pub fn advance(&mut self, model: &LanguageModel, logits: &mut [Vec<f32>]) -> Result<Vec<Output>> {
        let (tokens, mut outputs) = (&mut self.search.sequences[0].tokens, Vec::new());
        let guess = tokens.split_off(tokens.len() - std::mem::take(&mut self.guessed));
        let mut right = 0;
        for (rows, guess) in logits.chunks_mut(self.search.sequences.len()).zip(guess.iter().map(Some).chain([None])) {
            outputs.extend(self.take_token(model, rows)?);
            if matches!(outputs.last(), Some(Output::Finished(_))) || self.search.sequences[0].tokens.last() != guess {
                break;
            }
            right += 1;
        }
        if let (false, [sequence]) = (guess.is_empty(), &mut self.search.sequences[..]) {
            self.drafter.hear(right);
            for cache in sequence.draft_cache.iter_mut().chain([&mut sequence.cache]) {
                cache.truncate(sequence.tokens.len() - 1);
            }
        }
        Ok(outputs)
    }

    fn take_token(&mut self, model: &LanguageModel, logits: &mut [Vec<f32>]) -> Result<Vec<Output>> {
        let written = (self.search.decoding.beams == 1).then(|| self.search.sequences[0].reply().len());
        match (self.search.advance(logits, model.end_tokens())?, written) {
            (Some(reply), _) => self.write(model, reply, written.unwrap_or(0), true),
            (None, Some(written)) => self.write(model, self.search.sequences[0].reply().to_vec(), written, false),
            (None, None) => Ok(Vec::new()),
        }
    }

    /// Streams the `reply` from its token `from` on.
    fn write(&mut self, model: &LanguageModel, reply: Vec<u32>, from: usize, is_last: bool) -> Result<Vec<Output>> {
        let (mut text, mut ended) = (String::new(), false);
        for &token in &reply[from..] {
            ended = model.end_tokens().contains(&token);
            if !ended {
                text += &self.text.push(model.tokenizer(), token)?;
            }
        }
        let mut finish = None;
        if ended || is_last || self.text.stopped() {
            text += &self.text.finish(model.tokenizer())?;
            let reason = if ended || self.text.stopped() { StopReason::Stop } else { StopReason::Length };
            finish = Some(Output::Finished(Finish { reason, tokens: reply, cached_tokens: self.cached_tokens }));
        }
        Ok((!text.is_empty()).then_some(Output::Text(text)).into_iter().chain(finish).collect())
    }
}
