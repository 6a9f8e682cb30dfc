//! Tokenizes so that only a template can produce a control token: a caller's `</s>` stays four characters.

use std::collections::HashSet;

use aho_corasick::{AhoCorasick, MatchKind};
use tokenizers::{Model, OffsetType, PostProcessor, PreTokenizer, Token, TruncationDirection};

use super::chat_template::ChatTemplate;
use crate::checkpoint::read_text;
use crate::{Checkpoint, ModelError, Result};

/// Text with more bytes than this for each token of a limit is over that limit, and need not be tokenized.
pub const MAX_BYTES_PER_TOKEN: usize = 64;

/// Put inside a look-alike until the real control tokens have been found. Unicode keeps it for such private use.
const BREAK: char = '\u{FDD0}';

/// A model's tokenizer and chat template.
pub struct Tokenizer {
    pub(super) inner: tokenizers::Tokenizer,
    control_texts: AhoCorasick,
    control_ids: HashSet<u32>,
    chat_template: Option<ChatTemplate>,
}

/// A prompt as the model gets it.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// The text, with the template's control tokens spelt out.
    pub text: String,
    /// Its tokens.
    pub tokens: Vec<u32>,
}

pub(super) fn failed(error: tokenizers::Error) -> ModelError {
    ModelError::Tokenizer(error.to_string())
}

impl Tokenizer {
    /// Without its chat template.
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let path = checkpoint.require("tokenizer.json")?;
        let mut inner: tokenizers::Tokenizer =
            read_text(&path)?.parse().map_err(|error| ModelError::bad_file(&path, error))?;
        inner.with_padding(None).with_truncation(None).map_err(failed)?;
        // Markup such as Qwen's `<tool_call>` steers the model without being flagged as special.
        let added = inner.get_added_tokens_decoder().into_iter();
        let controls =
            added.filter(|(_, token)| token.special || token.content.starts_with('<') && token.content.ends_with('>'));
        let (control_ids, texts): (HashSet<_>, Vec<_>) = controls.map(|(id, token)| (id, token.content)).unzip();
        let control_texts = AhoCorasick::builder().match_kind(MatchKind::Standard).build(texts);
        let control_texts = control_texts.map_err(|error| ModelError::bad_file(&path, error))?;
        Ok(Self { inner, control_texts, control_ids, chat_template: None })
    }

    pub(crate) fn load_chat_template(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.chat_template = ChatTemplate::load(checkpoint)?;
        Ok(())
    }

    /// Whether the model was trained on conversations in a form of its own.
    pub fn has_chat_template(&self) -> bool {
        self.chat_template.is_some()
    }

    /// Fine-tuned checkpoints often name this token only in the tokenizer's settings.
    pub(crate) fn end_of_turn(&self) -> Option<u32> {
        self.inner.token_to_id(self.chat_template.as_ref()?.token("eos_token")?)
    }

    /// The tokens of `text`, between those with which the model starts and ends its input.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        self.encode_start(text, usize::MAX)
    }

    /// The tokens of `text` alone.
    pub fn encode_bare(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenize(&self.disarm(text)).map_err(failed)?.get_ids().to_vec())
    }

    /// As [`Self::encode`], with the text cut to leave `max_tokens` in all.
    pub(crate) fn encode_start(&self, text: &str, max_tokens: usize) -> Result<Vec<u32>> {
        let text = &text[..text.floor_char_boundary(max_tokens.saturating_mul(MAX_BYTES_PER_TOKEN))];
        let mut encoding = self.tokenize(&self.disarm(text)).map_err(failed)?;
        let added = self.inner.get_post_processor().map_or(0, |processor| processor.added_tokens(false));
        encoding.truncate(max_tokens.saturating_sub(added), 0, TruncationDirection::Right);
        Ok(self.inner.post_process(encoding, None, true).map_err(failed)?.get_ids().to_vec())
    }

    /// Renders `messages`, each a role and its text, up to the start of the assistant's next turn.
    pub fn encode_chat(&self, messages: &[(&str, &str)]) -> Result<Encoded> {
        let template = self.chat_template.as_ref().ok_or(ModelError::BadRequest("the model has no chat template"))?;
        let text = template.render(messages.iter().map(|&(role, content)| (role, self.disarm(content))))?;
        let tokens = self.tokenize(&text).map_err(failed)?.get_ids().to_vec();
        Ok(Encoded { text: text.replace(BREAK, ""), tokens })
    }

    /// Whether `word` is common enough to be one token.
    pub fn has_token(&self, word: &str) -> bool {
        // SentencePiece marks the start of a word.
        [word, &format!("▁{word}")].into_iter().any(|token| self.inner.token_to_id(token).is_some())
    }

    /// For an encoder: English ones have about 30,000 tokens, and multilingual ones 105,000 or more.
    pub fn is_multilingual(&self) -> bool {
        self.inner.get_vocab_size(false) > 100_000
    }

    pub(crate) fn is_control(&self, token: u32) -> bool {
        self.control_ids.contains(&token)
    }

    /// The text of `tokens`, without the special ones.
    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.inner.decode(tokens, true).map_err(failed)
    }

    /// Puts a [`BREAK`] after the first character of everything in `text` that spells a control token.
    fn disarm(&self, text: &str) -> String {
        let starts: HashSet<_> = self.control_texts.find_overlapping_iter(text).map(|found| found.start()).collect();
        if starts.is_empty() {
            return text.to_owned();
        }
        text.char_indices().flat_map(|(at, c)| [Some(c), starts.contains(&at).then_some(BREAK)]).flatten().collect()
    }

    /// The library's own pipeline, with the breaks taken out between finding added tokens and splitting words.
    fn tokenize(&self, text: &str) -> tokenizers::Result<tokenizers::Encoding> {
        let mut pieces = self.inner.get_added_vocabulary().extract_and_normalize(self.inner.get_normalizer(), text);
        if text.contains(BREAK) {
            pieces.normalize(|piece| {
                piece.filter(|c| c != BREAK);
                Ok(())
            })?;
        }
        if let Some(pre_tokenizer) = self.inner.get_pre_tokenizer() {
            pre_tokenizer.pre_tokenize(&mut pieces)?;
        }
        pieces.tokenize(|word| self.tokenize_word(word.get()))?;
        pieces.into_encoding(None, 0, OffsetType::None)
    }

    /// A SentencePiece vocabulary also has the control tokens as ordinary pieces; those are spelt out instead.
    pub(super) fn tokenize_word(&self, word: &str) -> tokenizers::Result<Vec<Token>> {
        let (model, mut tokens) = (self.inner.get_model(), Vec::new());
        for token in model.tokenize(word)? {
            if self.control_ids.contains(&token.id)
                && word.contains(&token.value)
                && self.control_texts.is_match(&token.value)
            {
                for character in token.value.chars() {
                    tokens.extend(model.tokenize(character.encode_utf8(&mut [0; 4]))?);
                }
            } else {
                tokens.push(token);
            }
        }
        Ok(tokens)
    }
}
