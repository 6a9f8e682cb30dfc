//! Files in, passages, dialogues and labelled examples out.
//!
//! - [`documents`] finds a user's documents and cuts them into passages that know their place.
//! - [`read_dialogues`] reads conversations, one JSON line each.
//! - [`Dataset::read`] reads a public data set as its authors distribute it.
//! - [`read_table`] reads a user's own examples.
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
mod table;

pub use batch::read_dialogues;
pub use dataset::Dataset;
pub use dialogue::Dialogue;
pub use error::{DialogueError, FormatError};
pub use example::{Example, ExampleSet, Split};
pub use input::open;
pub use message::{Message, Role};
pub use table::{parse_table, read_table};
