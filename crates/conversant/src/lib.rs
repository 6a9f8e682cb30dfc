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

// Each module imports only from those above it, which `tests/engine/layers.rs` checks.
mod text;

mod error;
mod progress;
mod record;

mod compute;
mod fitted;
mod settings;

mod classify;
mod glossary;

mod backbone;

mod caches;
mod plan;

mod resources;

mod collection;
mod examples;

mod statement;
mod verify;

mod memory;
mod retrieve;

mod understand;

mod decide;

mod prompt;

mod generate;

mod engine;

pub use backbone::{
    Backbone, Bert2transBackbone, Capabilities, Conversation, FewShot, Likelihood, LocalBackbone, Note, NotedMessage,
    Piece, Prompt, Relay, RemoteBackbone, Request, StopSignal,
};
pub use collection::{Documents, Synced};
pub use conversant_formats::documents::{ChildReader, Location};
pub use conversant_formats::{Dataset, Dialogue, Example, Message, Role};
pub use conversant_nn::{Decoding, Device, ModelError, Precision, StopReason};
pub use conversant_store::{Contents, Fact, FactId, Source, Store, StoreError, StoredFile, StoredPassage};
pub use engine::{Embedded, Engine};
pub use error::{Error, Result, UpstreamError, UpstreamFailure};
pub use examples::{Imported, Sources};
pub use glossary::Glossary;
pub use memory::Memory;
pub use plan::Variation;
pub use progress::{OnProgress, Progress, Unit};
pub use record::{
    Action, Call, Citation, Dropped, Event, Exploration, Grounding, Hit, Knowledge, Origin, Place, Scores, Seconds,
    Sentence, Stage, Standing, Trace, Turn, Usage,
};
pub use retrieve::{Listed, Query, Retriever};
pub use settings::{Explorer, Injection, Key, Kind, Method, Scope, Settings, read_toml};
pub use verify::{Entailment, Verifier};
