//! Files in, passages, dialogues and labelled examples out.
//!
//! - [`documents`] finds a user's documents and cuts them into passages that know their place.
//! - [`read_dialogues`] reads conversations, one JSON line each.
//! - [`Dataset::read`] reads a public data set as its authors distribute it.
//! - [`read_table`] reads a user's own examples.
//! - [`DialogueSet::read`] reads dialogues with their reference replies, for evaluation and training.
//! - [`read_replies`] and [`read_references`] read what is to be scored.
//!
//! A file is read as its writer meant it, or refused with an error that names the place, the cause and the remedy.
//!
//! ```
//! use conversant_formats::{Dialogue, Message, parse_table};
//!
//! let dialogue = Dialogue::from_json(r#"{"dialogue": ["Tea or coffee?", "Tea, please."]}"#)?;
//! assert_eq!(dialogue.messages, [Message::assistant("Tea or coffee?"), Message::user("Tea, please.")]);
//!
//! let table = parse_table("moods.csv", b"content,knowledge\nWe won the cup!,joy\n")?;
//! assert_eq!(table.examples[0].knowledge, "joy");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod batch;
mod catalog;
mod columns;
mod corpus;
mod dataset;
mod delimited;
mod dialogue;
pub mod documents;
mod error;
mod example;
mod input;
mod json;
pub mod limits;
mod message;
mod parquet;
mod replies;
mod table;

pub use batch::read_dialogues;
pub use corpus::{Case, Conversation, Corpus, DialogueSet, Labels, Replies, Seen, Utterance};
pub use dataset::Dataset;
pub use dialogue::Dialogue;
pub use error::{DialogueError, FormatError};
pub use example::{Example, ExampleSet, Split, letters_and_digits};
pub use input::open;
pub use message::{Message, Role};
pub use replies::{Reference, Reply, read_lines, read_references, read_replies};
pub use table::{parse_table, read_glossary, read_table};
