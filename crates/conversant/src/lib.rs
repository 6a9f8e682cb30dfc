//! A dialogue engine that works out the speaker's emotion, topic and persona, and what the user's documents say,
//! before it answers, and shows its evidence.
//!
//! ```no_run
//! use conversant::{Dialogue, Engine, Settings};
//!
//! let engine = Engine::load(Settings::default())?;
//! let turn = futures::executor::block_on(engine.reply(&Dialogue::from("I finally passed my driving test!")))?;
//! for knowledge in &turn.knowledge {
//!     println!("{}: {}", knowledge.kind, knowledge.text);
//! }
//! println!("{}", turn.reply);
//! # Ok::<(), conversant::Error>(())
//! ```
//!
//! Loading blocks. Turns are futures that run on any executor; those awaited together share the model's batches,
//! and dropping one stops its work. Implement [`Backbone`] to put another model behind the same [`Engine`].

mod backbone;
mod caches;
mod character;
mod cite;
mod classify;
mod compose;
mod compute;
mod converse;
mod documents;
mod echo;
mod engine;
mod error;
mod explore;
mod kind;
mod looping;
mod memory;
mod method;
mod plan;
mod progress;
mod prompt;
mod recital;
mod relay;
mod resources;
mod settings;
mod shots;
mod sources;
mod statement;
mod turn;
mod write;

pub use backbone::{
    Backbone, Bert2transBackbone, Enough, Key, Likelihood, LocalBackbone, Piece, RemoteBackbone, Request,
    UpstreamError, UpstreamFailure, Usage,
};
pub use conversant_formats::documents::{ChildReader, Location};
pub use conversant_formats::{Dataset, Dialogue, Example, Message, Role};
pub use conversant_nn::{Decoding, Device, ModelError, Precision, StopReason};
pub use conversant_store::{Contents, Fact, FactId, Source, Store, StoreError, StoredFile, StoredPassage};
pub use documents::{Documents, Glossary, Hit, Synced};
pub use engine::{Embedded, Engine, Event};
pub use error::{Error, Result};
pub use kind::{Kind, Scope};
pub use memory::Memory;
pub use method::{Explorer, Injection, Method};
pub use plan::Variation;
pub use progress::{OnProgress, Progress, Unit};
pub use prompt::{Conversation, FewShot, Note, NotedMessage, Prompt};
pub use relay::Relay;
pub use settings::{Settings, read_toml};
pub use sources::{Imported, Sources};
pub use turn::{Call, Citation, Dropped, Exploration, Grounding, Knowledge, Origin, Place, Seconds, Stage, Turn};

/// A regular expression that ignores case and its own white space.
fn pattern(source: &str) -> regex::Regex {
    regex::RegexBuilder::new(source).case_insensitive(true).ignore_whitespace(true).build().expect("a valid pattern")
}
