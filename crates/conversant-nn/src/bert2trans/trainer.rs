//! A model while it learns. Its layers are made anew from the parameters for each step, since the kernels must pack the
//! changed weights anyway.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::spelling::Spelling;
use super::{Context, Design, Layout, Network};
use crate::architectures::Architecture;
use crate::architectures::bert2trans::{Config, WORDS};
use crate::checkpoint::Weights;
use crate::kernels::{Rows, fill_rows};
use crate::learning::{Held, Moments, Parameter, Tape, gradient_length};
use crate::{Checkpoint, MAX_BYTES_PER_TOKEN, ModelError, Result, Runtime, Tokenizer};

/// Tokens of the sources in one forward and backward pass. A batch takes as many as it needs, so memory is bounded.
const PASS_TOKENS: usize = 2048;
/// The spelling is learnt from so many replies at most.
const SPELLING_REPLIES: usize = 200_000;

/// A reply to learn.
#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    /// What came before it.
    pub context: Context,
    /// The reference.
    pub reply: String,
}

/// The weights that training starts from.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// Without this, the encoder gives only its sizes and its tokenizer.
    pub pretrained: bool,
    /// So many of the encoder's lowest layers stay as they are, and its embeddings with them.
    pub frozen_layers: usize,
    /// For the weights that start at random.
    pub seed: u64,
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

/// Trains a [`Bert2trans`](crate::Bert2trans). The same calls give the same weights on one machine, bit for bit.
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

fn is_of_the_encoder(name: &str) -> bool {
    name.starts_with("embeddings.") || name.starts_with("encoder.")
}

impl Start {
    fn freezes(&self, name: &str) -> bool {
        let layer = name.strip_prefix("encoder.layer.").and_then(|rest| rest.split('.').next()?.parse().ok());
        is_of_the_encoder(name) && layer.unwrap_or(0) < self.frozen_layers
    }

    /// As BERT starts. Each parameter has its own generator, so that a switch changes no other.
    fn fresh(&self, name: &str, shape: &[usize]) -> Vec<f32> {
        const BOUND: f32 = 0.02 * 1.732_050_8;
        let seed = name.bytes().fold(self.seed, |seed, byte| seed.wrapping_mul(0x100_0000_01B3) ^ u64::from(byte));
        let mut random = StdRng::seed_from_u64(seed);
        match shape {
            [rows, columns] => (0..rows * columns).map(|_| random.random_range(-BOUND..BOUND)).collect(),
            _ => vec![f32::from(name.ends_with("LayerNorm.weight")); shape[0]],
        }
    }
}

impl Trainer {
    /// `encoder` is a BERT model, or a Bert2trans model to go on from. The `lessons` show how replies are spelt, and how
    /// often each word comes.
    pub fn new(
        encoder: Checkpoint,
        design: Design,
        start: Start,
        lessons: &[Lesson],
        runtime: &Runtime,
    ) -> Result<Self> {
        match Architecture::of(&encoder)? {
            (Architecture::Bert, _) => {}
            (Architecture::Bert2trans, _) => drop(Config::read(&encoder)?),
            (_, architecture) => {
                let (model, instead) =
                    (encoder.name().to_owned(), "a bert model such as google-bert/bert-base-uncased");
                return Err(ModelError::WrongJob { model, architecture, job: "be Bert2trans's encoder", instead });
            }
        }
        let (config, layout) = (Config::new(&encoder, design)?, Layout::load(&encoder)?);
        if start.frozen_layers > config.encoder.num_hidden_layers.get() {
            return Err(ModelError::Design(format!(
                "the encoder has only {} layers to freeze",
                config.encoder.num_hidden_layers.get()
            )));
        }
        let most_bytes = config.design.reply_tokens * MAX_BYTES_PER_TOKEN;
        let replies = lessons.iter().step_by(lessons.len() / SPELLING_REPLIES + 1).map(|lesson| &lesson.reply);
        let replies = Vec::from_iter(replies.map(|reply| &reply[..reply.floor_char_boundary(most_bytes)]));
        let words: Vec<_> =
            runtime.run(|| replies.par_iter().map(|reply| layout.tokenizer.words(reply)).collect::<Result<_>>())?;
        let mut counts = HashMap::from([(layout.end, replies.len() as f32)]);
        words
            .iter()
            .flatten()
            .flat_map(|word| &word.tokens)
            .for_each(|&token| *counts.entry(token).or_default() += 1.0);

        let (pretrained, made) =
            (start.pretrained.then(|| Weights::open(&encoder, "bert.")).transpose()?, Mutex::new(BTreeMap::new()));
        let initial = |name: &str, shape: &[usize]| -> Result<Vec<f32>> {
            // The decoder's embeddings start as the encoder's.
            let names = [Some(name), name.strip_prefix("decoder.").filter(|name| name.starts_with("embeddings."))];
            let known = |weights: &Weights| {
                names.into_iter().flatten().find(|name| weights.has(name)).or(is_of_the_encoder(name).then_some(name))
            };
            Ok(
                match pretrained
                    .as_ref()
                    .and_then(|weights| Some(weights.tensor(known(weights)?, shape)))
                    .transpose()?
                {
                    Some(matrix) => fill_rows(matrix.shape().0, matrix.shape().1, |row, out| matrix.read_row(row, out)),
                    // The output starts at each word's frequency, which would otherwise take thousands of steps to learn.
                    None if name.strip_prefix(WORDS) == Some(".bias") => {
                        (0..shape[0] as u32).map(|token| (counts.get(&token).unwrap_or(&0.0) + 0.1).ln()).collect()
                    }
                    None => start.fresh(name, shape),
                },
            )
        };
        let tape = Arc::new(Tape::new(runtime.precision, 0.0, None));
        let make = |name: &str, shape: &[usize]| {
            let mut made = made.lock().unwrap_or_else(PoisonError::into_inner);
            if !made.contains_key(name) {
                made.insert(
                    name.to_owned(),
                    Arc::new(Parameter::new(shape.to_vec(), initial(name, shape)?, !start.freezes(name))),
                );
            }
            Ok(Held { parameter: Arc::clone(&made[name]), tape: Arc::clone(&tape) })
        };
        runtime.run(|| config.network(Weights::held(&encoder, &make), runtime.precision, &layout))?;

        let parameters = made.into_inner().unwrap_or_else(PoisonError::into_inner);
        let learning = parameters.iter().filter(|(_, parameter)| parameter.learns());
        let moments = learning
            .map(|(name, one)| (name.clone(), Moments([(); 2].map(|()| vec![0.0; one.values.len()]))))
            .collect();
        let spelling = Spelling::learn(replies.into_iter().zip(words.iter().map(Vec::as_slice)));
        Ok(Self { origin: encoder, config, layout, spelling, parameters, moments, steps: 0, runtime: runtime.clone() })
    }

    /// The updates so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Its encoder's tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.layout.tokenizer
    }

    /// Of each parameter that learns, as summed since the last update.
    pub fn gradients(&self) -> impl Iterator<Item = (&str, Vec<f32>)> {
        self.moments.keys().map(|name| (name.as_str(), self.parameters[name].gradient().clone()))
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
            let length = gradient_length(parameters.values().map(Arc::as_ref)) as f32;
            if !length.is_finite() {
                return Err(ModelError::Diverged);
            }
            *steps += 1;
            for (name, moments) in moments {
                let parameter = parameters.get_mut(name).and_then(Arc::get_mut).expect("no layer outlives its pass");
                let rate = if is_of_the_encoder(name) { rates.encoder } else { rates.decoder };
                moments.update(parameter, *steps, rate, (rates.clip / length).min(1.0));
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
        self.config.network(Weights::held(&self.origin, &hold), self.runtime.precision, &self.layout)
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
            }
            if (loss.nats + loss.draft_nats).is_finite() { Ok(loss) } else { Err(ModelError::Diverged) }
        })
    }
}
