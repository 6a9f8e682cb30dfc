//! Replies in, scores with intervals out. An [`Experiment`] also produces the replies, and a [`Panel`] has them rated.
//! A [`Training`] makes a Bert2trans model.
//!
//! A [`Scorer`] counts every metric that needs only text, and gives a [`Scorecard`] with a [`Tally`] for each. A
//! tally keeps what each item counted, so that shards join exactly and resampling never reads the text again. Build
//! one yourself for anything else that is measured item by item, and it gets the same intervals and tests.
//!
//! ```
//! use conversant_lab::{Item, Resampling, Scorer, Tally};
//!
//! let items = [Item::new("The kettle is on.", "The kettle is on."), Item::new("No idea.", "Try the top shelf.")];
//! let mut card = Scorer::default().score(&items);
//! card.insert(Tally::mean("seconds", "seconds|rev:1", [0.4, 0.6]));
//!
//! let estimates = card.estimates(&Resampling::default());
//! let of = |name| estimates.iter().find(|estimate| estimate.name == name).unwrap();
//! assert_eq!((of("rouge-l").value, of("rouge-l").interval), (50.0, Some([0.0, 100.0])));
//! assert_eq!(of("seconds").value, 0.5);
//! ```

mod error;
mod experiment;
mod fluency;
mod ledger;
mod metrics;
mod ngrams;
mod rating;
mod report;
mod scorecard;
mod scorer;
mod statistics;
mod sums;
mod tally;
mod training;
mod words;

pub use error::{LabError, Result};
pub use experiment::{Experiment, Pace, Ran, Subset};
pub use fluency::Fluency;
pub use metrics::{Entities, Grounding, Labelled, Unigrams};
pub use rating::{Criterion, Line, Panel, Protocol, Selection, Summary, Task};
pub use report::Results;
pub use scorecard::Scorecard;
pub use scorer::{Item, Scorer};
pub use statistics::{Comparison, Estimate, Resampling, fleiss_kappa, sign_test};
pub use tally::Tally;
pub use training::{Changes, Ending, Material, Recipe, Standing, Training, Validation};
pub use words::word_tokens;
