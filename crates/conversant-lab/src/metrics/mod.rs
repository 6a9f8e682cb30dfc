//! One metric a module. Raise the `rev` in a signature with any change that moves its number.

pub(crate) mod bleu;
pub(crate) mod distinct;
pub(crate) mod echo;
mod entities;
mod entropy;
pub(crate) mod f1;
mod grounding;
pub(crate) mod labels;
pub(crate) mod meteor;
pub(crate) mod rouge;

pub use entities::Entities;
pub use entropy::Unigrams;
pub use grounding::Grounding;
pub use labels::Labelled;
