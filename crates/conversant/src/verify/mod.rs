//! Checks what a model writes. An answer gets a standing for each sentence, and an ordinary reply passes filters for
//! echoes, loops and recited notes.

mod checked;
mod citations;
pub(crate) mod echo;
mod evidence;
mod features;
mod flan_t5;
pub(crate) mod looping;
pub(crate) mod quotation;
pub(crate) mod recital;
mod roles;

use crate::Result;
pub(crate) use checked::{CheckedReply, Policy};
pub(crate) use citations::Citations;
pub(crate) use evidence::{Evidence, Judges};
pub(crate) use flan_t5::FlanT5;
pub(crate) use roles::without_instructions;

/// A model that reads passages. Its judgements are combined with the words that a sentence shares with them, and with the
/// exact check of numbers, names, flags and paths.
///
/// Its methods may block; they run on the engine's compute threads.
pub trait Verifier: Send + Sync {
    /// Whether `premise`, a few sentences of the passages, entails `claim`.
    fn entailment(&self, premise: &str, claim: &str) -> Result<Entailment>;

    /// The probability that `passages` answer `question`. The default has no opinion.
    fn answers(&self, _passages: &str, _question: &str) -> Result<f32> {
        Ok(0.5)
    }
}

/// Two probabilities. What they leave of one is the probability that the premise does not tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entailment {
    /// The probability that the premise says what the claim says.
    pub entailed: f32,
    /// The probability that it says otherwise.
    pub contradicted: f32,
}
