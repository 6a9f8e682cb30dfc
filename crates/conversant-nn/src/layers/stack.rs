//! The one transformer: an encoder or a decoder of any supported architecture is a [`Stack`].

use std::sync::Arc;

use candle_core::Tensor;
use rayon::prelude::*;

use super::attention::Memory;
use super::keys::Keys;
use super::{CrossAttention, Embedding, FeedForward, Input, Norm, Rotary, SelfAttention, select_rows, spans};
use crate::kernels::Rows;
use crate::{ModelError, Result, Runtime};

/// An encoder's pass is long enough to use a weight many times. On a CPU its activations must also stay in cache.
const PASS_TOKENS: usize = 128;
const GPU_PASS_TOKENS: usize = 8192;

/// What a decoder keeps of the tokens that it has read. Clones share memory until they differ.
#[derive(Clone)]
pub struct Cache {
    own: Vec<Keys>,
    /// One for each cross-attention of each layer.
    source: Arc<[Memory]>,
}

impl Cache {
    /// How many tokens the decoder has read.
    pub fn tokens(&self) -> usize {
        self.own[0].len()
    }

    /// Forgets all but the first `tokens`.
    pub fn truncate(&mut self, tokens: usize) {
        self.own.iter_mut().for_each(|keys| keys.truncate(tokens));
    }
}

/// The next tokens of one sequence in a batch.
pub struct Step<'a> {
    /// At least one.
    pub tokens: &'a [u32],
    /// Holds the earlier tokens, and gains these.
    pub cache: &'a mut Cache,
    /// For how many of the last tokens to return logits.
    pub predictions: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NormOrder {
    /// Each layer reads a normalised copy, and the stack's own norm comes last.
    Before,
    /// Each layer's sum is normalised, and the stack's own norm comes first.
    After,
}

pub(crate) struct Block {
    pub attention: (Norm, SelfAttention),
    /// One for each of the encoder's outputs that it reads in turn.
    pub cross_attention: Vec<(Norm, CrossAttention)>,
    pub feed_forward: (Norm, FeedForward),
}

pub(crate) struct Stack {
    pub embedding: Embedding,
    pub rotary: Option<Rotary>,
    pub blocks: Vec<Block>,
    pub norm: Norm,
    pub norm_order: NormOrder,
    pub runtime: Runtime,
}

impl Stack {
    fn empty_keys(&self) -> Keys {
        Keys::new(self.blocks[0].attention.1.shape, &self.runtime)
    }

    pub fn cache_bytes_per_token(&self) -> usize {
        self.blocks.len() * self.empty_keys().bytes_per_token()
    }

    pub fn empty_cache(&self) -> Cache {
        Cache { own: vec![self.empty_keys(); self.blocks.len()], source: Arc::new([]) }
    }

    /// An empty cache for each sequence, which holds what cross-attention reads: `encoded` has an output with its
    /// sequences' lengths for each cross-attention of a layer.
    pub fn caches_for(&self, encoded: &[(&Tensor, &[usize])]) -> Result<Vec<Cache>> {
        let mut sources = Vec::from_iter(encoded[0].1.iter().map(|_| Vec::new()));
        for ((_, cross), (rows, lengths)) in
            self.blocks.iter().flat_map(|block| block.cross_attention.iter().zip(encoded))
        {
            let memories = cross.read_source(rows, lengths, self.empty_keys())?;
            sources.iter_mut().zip(memories).for_each(|(source, memory)| source.push(memory));
        }
        Ok(sources.into_iter().map(|source| Cache { source: source.into(), ..self.empty_cache() }).collect())
    }

    pub fn check_tokens(&self, tokens: &[u32]) -> Result<()> {
        match tokens.iter().max() {
            None => Err(ModelError::BadRequest("the text has no tokens")),
            Some(&id) if id as usize >= self.embedding.tokens.shape().0 => {
                Err(ModelError::BadRequest("a token is outside the model's vocabulary; is the tokenizer its own?"))
            }
            Some(_) => Ok(()),
        }
    }

    /// Reads whole sequences and keeps nothing.
    pub fn encode(&self, sequences: &[&[u32]]) -> Result<Tensor> {
        self.forward(sequences, &mut [], None)
    }

    /// As [`Self::encode`], for the first row of each sequence only.
    pub fn encode_first_tokens(&self, sequences: &[&[u32]]) -> Result<Tensor> {
        let spans = spans(&Vec::from_iter(sequences.iter().map(|tokens| tokens.len())));
        self.forward(sequences, &mut [], Some(&Vec::from_iter(spans.into_iter().map(|rows| rows.start))))
    }

    /// Gives whole `sequences` to `pass` in parallel batches. It returns one result for each sequence.
    pub fn in_passes<T: Send>(
        &self,
        sequences: &[&[u32]],
        pass: impl Fn(&[&[u32]]) -> Result<Vec<T>> + Sync + Send,
    ) -> Result<Vec<T>> {
        let enough = if self.runtime.accelerator().is_some() { GPU_PASS_TOKENS } else { PASS_TOKENS };
        let (mut passes, mut start, mut tokens) = (Vec::new(), 0, 0);
        for (index, sequence) in sequences.iter().enumerate() {
            tokens += sequence.len();
            if tokens >= enough || index + 1 == sequences.len() {
                passes.push(&sequences[start..=index]);
                (start, tokens) = (index + 1, 0);
            }
        }
        Ok(passes.into_par_iter().map(pass).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Returns a row for each prediction asked for.
    pub fn decode(&self, steps: &mut [Step]) -> Result<Tensor> {
        let (mut wanted, mut end) = (Vec::new(), 0);
        for step in steps.iter() {
            end += step.tokens.len();
            wanted.extend(end - step.predictions.min(step.tokens.len())..end);
        }
        let (sequences, mut caches): (Vec<_>, Vec<_>) =
            steps.iter_mut().map(|step| (step.tokens, &mut *step.cache)).unzip();
        self.forward(&sequences, &mut caches, (wanted.len() < end).then_some(&wanted))
    }

    /// `caches` is empty, or has one for each sequence. Only the `wanted` rows take the last steps.
    fn forward(&self, sequences: &[&[u32]], caches: &mut [&mut Cache], wanted: Option<&[usize]>) -> Result<Tensor> {
        sequences.iter().try_for_each(|tokens| self.check_tokens(tokens))?;
        let lengths: Vec<_> = sequences.iter().map(|tokens| tokens.len()).collect();
        let starts = caches.iter().map(|cache| cache.tokens()).chain(std::iter::repeat(0));
        let positions: Vec<_> = lengths.iter().zip(starts).flat_map(|(length, start)| start..start + length).collect();
        let device = self.runtime.tensor_device();
        let angles = self.rotary.as_ref().map(|rotary| rotary.angles(&positions)).transpose()?;
        let angles = angles.map(|angles| angles.to_device(device)).transpose()?;

        let mut hidden = self.embedding.forward(sequences, &positions)?.to_device(device)?;
        if self.norm_order == NormOrder::After {
            hidden = self.norm.forward(&hidden)?;
        }
        for (layer, block) in self.blocks.iter().enumerate() {
            let mut passing = vec![self.empty_keys(); sequences.len() - caches.len()];
            let keys = caches.iter_mut().map(|cache| &mut cache.own[layer]).chain(&mut passing).collect();
            let (norm, attention) = &block.attention;
            hidden =
                self.around(norm, &hidden, |x| attention.forward_onto(x, &hidden, &lengths, angles.as_ref(), keys))?;
            for (index, (norm, cross)) in (layer * block.cross_attention.len()..).zip(&block.cross_attention) {
                let memories = Vec::from_iter(caches.iter().map(|cache| &cache.source[index]));
                hidden = self.around(norm, &hidden, |x| cross.forward_onto(x, &hidden, &lengths, &memories))?;
            }
            if let Some(wanted) = wanted.filter(|_| layer + 1 == self.blocks.len()) {
                hidden = select_rows(&hidden, wanted.iter().copied())?;
            }
            let (norm, feed_forward) = &block.feed_forward;
            hidden = self.around(norm, &hidden, |x| feed_forward.forward_onto(x, &hidden))?;
        }
        if self.norm_order == NormOrder::Before { self.norm.forward(&hidden) } else { Ok(hidden) }
    }

    fn around(&self, norm: &Norm, hidden: &Tensor, layer: impl FnOnce(Input) -> Result<Tensor>) -> Result<Tensor> {
        match self.norm_order {
            NormOrder::Before => layer(Input::Normalized(hidden, norm)),
            NormOrder::After => norm.forward(&layer(Input::Plain(hidden))?),
        }
    }
}
