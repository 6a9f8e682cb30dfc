//! Text to tokens and back.

mod chat_template;
mod stream;
mod tokenizer;
mod words;

pub(crate) use stream::TextStream;
pub use tokenizer::{Encoded, MAX_BYTES_PER_TOKEN, Tokenizer};
pub(crate) use words::Word;
