//! Text as words that keep their place in it, so that what a model copies can be given back as it was written.

use std::ops::Range;

use tokenizers::{ModelWrapper, Normalizer, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer};

use super::tokenizer::{Tokenizer, failed};
use crate::Result;

/// What the tokenizer never joins to its neighbours: for BERT, a run of letters and digits or one other character.
#[derive(Clone)]
pub(crate) struct Word {
    pub place: Range<usize>,
    /// As the model sees it, which may be in lower case and without accents.
    pub normal: String,
    pub tokens: Vec<u32>,
}

/// With which SentencePiece starts a word.
const SPACE: char = '▁';

impl Tokenizer {
    /// No control token is looked for, so the text cannot make one.
    pub(crate) fn words(&self, text: &str) -> Result<Vec<Word>> {
        let mut words = PreTokenizedString::from(text);
        if let Some(normalizer) = self.inner.get_normalizer() {
            words.normalize(|text| normalizer.normalize(text)).map_err(failed)?;
        }
        if let Some(pre_tokenizer) = self.inner.get_pre_tokenizer() {
            pre_tokenizer.pre_tokenize(&mut words).map_err(failed)?;
        }
        let word = |(normal, (start, end), _): (&str, (usize, usize), _)| {
            let tokens = self.tokenize_word(normal).map_err(failed)?.iter().map(|token| token.id).collect();
            let start = end - text[start..end].trim_start().len();
            Ok(Word { place: start..end, normal: normal.trim_start_matches(SPACE).to_owned(), tokens })
        };
        let splits = words.get_splits(OffsetReferential::Original, OffsetType::Byte);
        let (mut words, mut next) = (splits.into_iter().map(word).collect::<Result<Vec<_>>>()?, text.len());
        // An accent that is a character of its own has been normalised away, and belongs to the word before it.
        for Word { place, .. } in words.iter_mut().rev() {
            let gap = text.get(place.end..next).unwrap_or_default();
            place.end += gap.find(|c: char| c.is_whitespace() || c.is_control()).unwrap_or(gap.len());
            next = place.start;
        }
        Ok(words)
    }

    /// The letters of `token`, none for a control token, and whether they go on with a word.
    pub(crate) fn piece(&self, token: u32) -> (String, bool) {
        let Some(text) = self.inner.id_to_token(token).filter(|_| !self.is_control(token)) else {
            return Default::default();
        };
        let ending = match self.inner.get_model() {
            ModelWrapper::WordPiece(model) => text.strip_prefix(&model.continuing_subword_prefix),
            _ => Some(&*text).filter(|text| !text.starts_with(SPACE)),
        };
        (ending.unwrap_or(text.trim_start_matches(SPACE)).to_owned(), ending.is_some())
    }

    /// The words that `tokens` make. Their places count tokens.
    pub(crate) fn words_of(&self, tokens: &[u32]) -> Vec<Word> {
        let mut words = Vec::<Word>::new();
        for (at, &token) in tokens.iter().enumerate() {
            let (text, is_ending) = self.piece(token);
            if !is_ending || words.is_empty() {
                words.push(Word { place: at..at, normal: String::new(), tokens: Vec::new() });
            }
            let word = words.last_mut().expect("one has been pushed");
            word.place.end += 1;
            word.normal += &text;
            word.tokens.push(token);
        }
        words
    }
}
