//! A trained model, loaded to reply.

use std::ops::Range;

use super::saving::{MODEL, SPELLING};
use super::spelling::Spelling;
use super::whole_words::WholeWords;
use super::{Context, Design, Layout, Network, Source};
use crate::architectures::bert2trans::Config;
use crate::architectures::{Architecture, Size};
use crate::checkpoint::Weights;
use crate::{Checkpoint, Decoding, ModelError, Result, Runtime, StopReason, Tokenizer};

/// A checkpoint that a [`Trainer`](crate::Trainer) wrote.
pub struct Bert2trans {
    network: Network,
    layout: Layout,
    spelling: Spelling,
    whole_words: WholeWords,
    positions: usize,
    runtime: Runtime,
}

/// What the model wrote.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The reply.
    pub text: String,
    /// The bytes of it that the copy gate took from the source.
    pub copied: Vec<Range<usize>>,
    /// Every token generated, the one that ended it included.
    pub tokens: Vec<u32>,
    /// Why it ended.
    pub reason: StopReason,
}

impl Bert2trans {
    /// Whether `checkpoint` is of this architecture.
    pub fn is_in(checkpoint: &Checkpoint) -> Result<bool> {
        Ok(Architecture::of(checkpoint)?.0 == Architecture::Bert2trans)
    }

    /// Reads the checkpoint and converts it to the runtime's precision.
    pub fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Self> {
        let (config, layout) = (Config::read(checkpoint)?, Layout::load(checkpoint)?);
        if checkpoint.find(MODEL)?.is_none() {
            return Err(ModelError::Untrained { model: checkpoint.name().to_owned() });
        }
        let network = runtime.run(|| config.network(Weights::open(checkpoint, "")?, runtime, &layout))?;
        let mut spelling: Spelling = checkpoint.json(SPELLING)?.unwrap_or_default();
        let [vocabulary, positions] =
            [config.encoder.vocab_size, config.encoder.max_position_embeddings].map(Size::get);
        let whole_words = WholeWords::new(std::mem::take(&mut spelling.words), &layout.tokenizer, vocabulary);
        Ok(Self { network, layout, spelling, whole_words, positions, runtime: runtime.clone() })
    }

    /// Its parts and limits.
    pub fn design(&self) -> &Design {
        &self.network.design
    }

    /// Its encoder's tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.layout.tokenizer
    }

    /// What it would read of `context`.
    pub fn source(&self, context: &Context) -> Result<Source> {
        self.layout.source(context, self.design())
    }

    /// With a deliberation decoder, the draft is decoded in the same way.
    pub fn reply(&self, source: &Source, decoding: &Decoding) -> Result<Reply> {
        decoding.check()?;
        self.runtime.run(|| {
            let (network, sources) = (&self.network, [&source.tokens[..]]);
            let read = network.read(&sources)?;
            let first = network.first_pass(&read)?;
            let drafting = Decoding { max_tokens: usize::MAX, min_tokens: 0, ..decoding.clone() };
            let pass = network.second_pass(&read, &first, &drafting)?.unwrap_or(first);
            // Finishing a name from the source is a way of copying, which a baseline without the gate must not have.
            let rule = self.design().copy.then(|| self.whole_words.for_source(source));
            let tokens = network.generate(&read, pass.clone(), decoding, rule.as_ref())?.remove(0);

            let (prediction, said) =
                (network.follow(&read, pass, &[&tokens])?, tokens.strip_suffix(&[self.layout.end]));
            let words = self.tokenizer().words_of(said.unwrap_or(&tokens)).into_iter().map(|word| {
                let (row, token) = (word.place.start, word.tokens[0]);
                let [generated, copied] = prediction.shares(row, token);
                let pointed = prediction.rows[row].places_of(token).max_by(|a, b| a.1.total_cmp(&b.1));
                (word, pointed.filter(|_| copied > generated).map(|(at, _)| at))
            });
            let (mut text, mut copied) = self.spelling.write(&Vec::from_iter(words), source);
            let stop = decoding.stop.iter().filter(|stop| !stop.is_empty()).filter_map(|stop| text.find(stop)).min();
            text.truncate(text[..stop.unwrap_or(text.len())].trim_end().len());
            copied.retain(|run| run.end <= text.len());
            let reason = if said.is_some() || stop.is_some() { StopReason::Stop } else { StopReason::Length };
            Ok(Reply { text, copied, tokens, reason })
        })
    }

    /// Minus the log-probability of each token of `reply`, and of the one that ends it.
    pub fn surprises(&self, source: &Source, reply: &str) -> Result<Vec<f64>> {
        let reply = self.layout.reply(reply, self.positions)?;
        let mut passes = self.runtime.run(|| self.network.surprises(&[&source.tokens], &[&reply], 0.0))?;
        passes.pop().filter(|nats| nats.iter().all(|nats| nats.is_finite())).ok_or(ModelError::NotANumber)
    }
}
