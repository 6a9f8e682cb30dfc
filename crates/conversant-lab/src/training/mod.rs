//! Trains Bert2trans: a [`Recipe`] and some [`Material`] in, a model's folder out.

mod lessons;
mod plot;
mod recipe;
mod run;
mod schedule;
mod standing;

pub use lessons::Material;
pub use recipe::{Changes, Recipe};
pub use run::Training;
pub use standing::{Ending, Standing, Validation};
