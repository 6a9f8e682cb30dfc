//! Lays a dialogue out as `[CLS] knowledge [SEP] history [SEP]`, in the same way for training and for replies.

use super::Design;
use crate::text::Word;
use crate::{Checkpoint, MAX_BYTES_PER_TOKEN, Result, Tokenizer};

/// Between two turns of the history.
const TURN: &str = " ¶ ";

/// What a reply is to follow from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    /// May be empty.
    pub knowledge: String,
    /// Oldest first.
    pub turns: Vec<String>,
}

/// A [`Context`] as the encoder gets it, cut to the model's limits.
pub struct Source {
    /// With the control tokens spelt out.
    pub text: String,
    /// Its tokens.
    pub tokens: Vec<u32>,
    /// How many bytes of the knowledge it has.
    pub knowledge_bytes: usize,
    /// How many of the oldest turns it lacks, in whole or in part.
    pub lost_turns: usize,
    /// Each with its place in `text`, after the index of its first token.
    pub(super) words: Vec<(usize, Word)>,
}

pub(crate) struct Layout {
    pub tokenizer: Tokenizer,
    /// `[CLS]`, which also starts a reply, and `[SEP]`, which also ends it.
    pub start: u32,
    pub end: u32,
}

/// How many of `words` have at most so many tokens together.
fn fitting<'a>(words: impl Iterator<Item = &'a Word>, mut room: usize) -> usize {
    words.map_while(|word| room.checked_sub(word.tokens.len()).map(|left| room = left)).count()
}

impl Layout {
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let tokenizer = Tokenizer::load(checkpoint)?;
        match tokenizer.encode("")?[..] {
            [start, end] => Ok(Self { tokenizer, start, end }),
            _ => Err(checkpoint.unsupported("a tokenizer that does not put one token at either end of a text")),
        }
    }

    pub fn source(&self, Context { knowledge, turns }: &Context, design: &Design) -> Result<Source> {
        let knowledge = &knowledge[..knowledge.floor_char_boundary(design.knowledge_tokens * MAX_BYTES_PER_TOKEN)];
        let mut known = self.tokenizer.words(knowledge)?;
        known.truncate(fitting(known.iter(), design.knowledge_tokens));

        // No word is less than a token, so earlier turns than these cannot fit.
        let newer_words = turns
            .iter()
            .rev()
            .scan(0, |words, turn| Some(std::mem::replace(words, *words + turn.split_whitespace().count() + 1)));
        let recent = &turns[turns.len() - newer_words.take_while(|&words| words < design.history_tokens).count()..];
        let whole = recent.join(TURN);
        let skipped = whole.ceil_char_boundary(whole.len().saturating_sub(design.history_tokens * MAX_BYTES_PER_TOKEN));
        let mut said = self.tokenizer.words(&whole[skipped..])?;
        said.drain(..said.len() - fitting(said.iter().rev(), design.history_tokens));

        let starts = recent.iter().scan(0, |end, turn| {
            Some(std::mem::replace(end, *end + turn.len() + TURN.len()) + turn.len() - turn.trim_start().len())
        });
        let first_read = said.first().map_or(0, |word| skipped + word.place.start);
        let mut source = Source {
            text: "[CLS]".into(),
            tokens: vec![self.start],
            knowledge_bytes: known.last().map_or(0, |word| word.place.end),
            lost_turns: turns.len() - starts.filter(|&start| start >= first_read).count(),
            words: Vec::new(),
        };
        source.push(knowledge, known, self.end);
        source.push(&whole[skipped..], said, self.end);
        Ok(source)
    }

    /// The tokens that are learnt from `reply`, at most `limit`. One that is cut short has no end.
    pub fn reply(&self, reply: &str, limit: usize) -> Result<Vec<u32>> {
        let words = self.tokenizer.words(&reply[..reply.floor_char_boundary(limit * MAX_BYTES_PER_TOKEN)])?;
        Ok(words.into_iter().flat_map(|word| word.tokens).chain([self.end]).take(limit).collect())
    }
}

impl Source {
    fn push(&mut self, text: &str, words: Vec<Word>, end: u32) {
        if let Some((first, last)) =
            words.first().map(|word| word.place.start).zip(words.last().map(|word| word.place.end))
        {
            self.text.push(' ');
            let moved = |at: usize| self.text.len() + at - first;
            for word in words {
                let at = self.tokens.len();
                self.tokens.extend(&word.tokens);
                self.words.push((at, Word { place: moved(word.place.start)..moved(word.place.end), ..word }));
            }
            self.text += &text[first..last];
        }
        self.text += " [SEP]";
        self.tokens.push(end);
    }
}
