//! A new trainer's first weights: the encoder's pretrained ones, and random ones for the rest.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::spelling::Spelling;
use super::{Design, Layout, Lesson, Trainer};
use crate::architectures::Architecture;
use crate::architectures::bert2trans::{Config, WORDS};
use crate::checkpoint::Weights;
use crate::kernels::{Rows, fill_rows};
use crate::learning::{Held, Moments, Parameter, Tape};
use crate::{Checkpoint, MAX_BYTES_PER_TOKEN, ModelError, Result, Runtime};

/// The spelling is learnt from so many replies at most.
const SPELLING_REPLIES: usize = 200_000;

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

pub(super) fn is_of_the_encoder(name: &str) -> bool {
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
    /// `encoder` is a BERT model, or a Bert2trans model to go on from. The `lessons` show how replies are spelt,
    /// and how often each word comes.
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
            // An encoder that lacks one of its own weights is an error.
            let own = is_of_the_encoder(name).then_some(name);
            if let Some(weights) = &pretrained
                && let Some(name) = names.into_iter().flatten().find(|name| weights.has(name)).or(own)
            {
                let matrix = weights.tensor(name, shape)?;
                return Ok(fill_rows(matrix.shape().0, matrix.shape().1, |row, out| matrix.read_row(row, out)));
            }
            // The output starts at each word's frequency, which would otherwise take thousands of steps to learn.
            let frequencies = (0..shape[0] as u32).map(|token| (counts.get(&token).unwrap_or(&0.0) + 0.1).ln());
            Ok(if name.strip_prefix(WORDS) == Some(".bias") { frequencies.collect() } else { start.fresh(name, shape) })
        };
        let tape = Arc::new(Tape::new(runtime.precision, 0.0, None));
        let make = |name: &str, shape: &[usize]| {
            let mut made = made.lock().unwrap_or_else(PoisonError::into_inner);
            if !made.contains_key(name) {
                made.insert(
                    name.to_owned(),
                    Arc::new(Parameter::new(shape.to_vec(), initial(name, shape)?, !start.freezes(name), runtime)?),
                );
            }
            Ok(Held { parameter: Arc::clone(&made[name]), tape: Arc::clone(&tape) })
        };
        runtime.run(|| config.network(Weights::held(&encoder, &make), runtime, &layout))?;

        let parameters = made.into_inner().unwrap_or_else(PoisonError::into_inner);
        let learning = parameters.iter().filter(|(_, parameter)| parameter.learns());
        let moments = learning
            .map(|(name, one)| (name.clone(), Moments([(); 2].map(|()| vec![0.0; one.values.len()]))))
            .collect();
        let spelling = Spelling::learn(replies.into_iter().zip(words.iter().map(Vec::as_slice)));
        Ok(Self { origin: encoder, config, layout, spelling, parameters, moments, steps: 0, runtime: runtime.clone() })
    }
}
