//! A model while it learns. Its layers are made anew from the parameters for each step, since the kernels must pack the
//! changed weights anyway.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::spelling::Spelling;
use super::start::is_of_the_encoder;
use super::{Context, Layout, Network};
use crate::architectures::bert2trans::Config;
use crate::checkpoint::Weights;
use crate::learning::{Held, Moments, Parameter, Tape, gradient_length};
use crate::{Checkpoint, ModelError, Result, Runtime, Tokenizer};

/// Tokens of the sources in one forward and backward pass. A batch takes as many as it needs, so memory is bounded.
const PASS_TOKENS: usize = 2048;

/// A reply to learn.
#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    /// What came before it.
    pub context: Context,
    /// The reference.
    pub reply: String,
}

/// How far one step goes.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    /// The encoder's learning rate.
    pub encoder: f32,
    /// That of all the rest.
    pub decoder: f32,
    /// A longer gradient is scaled down to this length.
    pub clip: f32,
}

/// Minus the log-probability of some replies. They add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// Under the decoder that writes the reply.
    pub nats: f64,
    /// Under the first decoder, where a deliberation decoder follows it. Training lowers the sum of the two.
    pub draft_nats: f64,
    /// Word pieces, with each reply's end.
    pub tokens: usize,
}

impl Loss {
    /// Nats for each token, whose exponential is the perplexity.
    pub fn mean(&self) -> f64 {
        self.nats / self.tokens as f64
    }
}

impl std::ops::AddAssign for Loss {
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            nats: self.nats + other.nats,
            draft_nats: self.draft_nats + other.draft_nats,
            tokens: self.tokens + other.tokens,
        };
    }
}

/// Trains a [`Bert2trans`](crate::Bert2trans). The same calls give the same weights on one CPU, bit for bit.
pub struct Trainer {
    /// Has the tokenizer's file.
    pub(super) origin: Checkpoint,
    pub(super) config: Config,
    pub(super) layout: Layout,
    pub(super) spelling: Spelling,
    pub(super) parameters: BTreeMap<String, Arc<Parameter>>,
    /// Of those that learn.
    pub(super) moments: BTreeMap<String, Moments>,
    pub(super) steps: u64,
    pub(super) runtime: Runtime,
}

impl Trainer {
    /// The updates so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Where it trains.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Its encoder's tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.layout.tokenizer
    }

    /// Of each parameter that learns, as summed since the last update.
    pub fn gradients(&self) -> Result<Vec<(&str, Vec<f32>)>> {
        self.moments.keys().map(|name| Ok((name.as_str(), self.parameters[name].current_gradient()?))).collect()
    }

    /// The loss on `lessons`, without dropout.
    pub fn measure(&self, lessons: &[&Lesson]) -> Result<Loss> {
        self.pass(lessons, Tape::new(self.runtime.precision, 0.0, None))
    }

    /// Adds the gradient of the mean loss on `lessons`. The `seed` decides which values are dropped.
    pub fn learn(&mut self, lessons: &[&Lesson], dropout: f32, seed: u64) -> Result<Loss> {
        self.pass(lessons, Tape::new(self.runtime.precision, dropout, Some(seed)))
    }

    /// Takes one step along the gradient, and clears it. One that is not a number changes nothing.
    pub fn update(&mut self, rates: Rates) -> Result<()> {
        let Self { parameters, moments, steps, runtime, .. } = self;
        runtime.run(|| {
            let length = gradient_length(parameters.values().map(Arc::as_ref))? as f32;
            if !length.is_finite() {
                return Err(ModelError::Diverged);
            }
            *steps += 1;
            for (name, moments) in moments {
                let parameter = parameters.get_mut(name).and_then(Arc::get_mut).expect("no layer outlives its pass");
                let rate = if is_of_the_encoder(name) { rates.encoder } else { rates.decoder };
                moments.update(parameter, *steps, rate, (rates.clip / length).min(1.0))?;
            }
            Ok(())
        })
    }

    fn network(&self, tape: &Arc<Tape>) -> Result<Network> {
        let hold = |name: &str, shape: &[usize]| {
            let parameter = self.parameters.get(name).filter(|parameter| parameter.shape == shape);
            let parameter =
                parameter.ok_or_else(|| self.origin.mismatch(format!("{name} is missing or of another size")))?;
            Ok(Held { parameter: Arc::clone(parameter), tape: Arc::clone(tape) })
        };
        self.config.network(Weights::held(&self.origin, &hold), &self.runtime, &self.layout)
    }

    fn pass(&self, lessons: &[&Lesson], tape: Tape) -> Result<Loss> {
        let (design, tape) = (&self.config.design, Arc::new(tape));
        self.runtime.run(|| {
            let tokens = lessons.par_iter().map(|Lesson { context, reply }| {
                Ok((self.layout.source(context, design)?.tokens, self.layout.reply(reply, design.reply_tokens)?))
            });
            let (tokens, network) = (tokens.collect::<Result<Vec<_>>>()?, self.network(&tape)?);
            let mut loss = Loss { tokens: tokens.iter().map(|(_, reply)| reply.len()).sum(), ..Loss::default() };
            let passes = tokens.iter().map(|(source, _)| source.len()).sum::<usize>().div_ceil(PASS_TOKENS);
            for pass in tokens.chunks(tokens.len().div_ceil(passes.max(1)).max(1)) {
                let (sources, replies): (Vec<_>, Vec<_>) =
                    pass.iter().map(|(source, reply)| (&source[..], &reply[..])).unzip();
                let surprises = match network.surprises(&sources, &replies, (loss.tokens as f32).recip()) {
                    Err(ModelError::NotANumber) => return Err(ModelError::Diverged),
                    surprises => surprises?,
                };
                let mut sums = surprises.iter().rev().map(|pass| pass.iter().sum::<f64>());
                loss += Loss { nats: sums.next().unwrap_or_default(), draft_nats: sums.sum(), tokens: 0 };
                tape.play_backward()?;
                if let Some(gradients) = tape.differentiate()? {
                    self.parameters.values().try_for_each(|parameter| parameter.add_gradient(&gradients))?;
                }
            }
            if (loss.nats + loss.draft_nats).is_finite() { Ok(loss) } else { Err(ModelError::Diverged) }
        })
    }
}
