//! The one transformer: an encoder or a decoder of any supported architecture is a [`Stack`].

use std::sync::Arc;

use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::attention::Memory;
use super::{CrossAttention, FeedForward, Input, Norm, Rotary, SelfAttention, from_rows, spans};
use crate::checkpoint::Matrix;
use crate::kernels::pages::Pages;
use crate::kernels::{Rows, fill_rows, rowwise};
use crate::learning::Held;
use crate::{ModelError, Precision, Result};

/// What a decoder keeps of the tokens that it has read. Clones share memory until they differ.
#[derive(Clone)]
pub struct Cache {
    own: Vec<Pages>,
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
        self.own.iter_mut().for_each(|pages| pages.truncate(tokens));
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

/// The tables stay in the checkpoint's file, of which a conversation reads only a few rows.
pub(crate) struct Embedding {
    pub tokens: Matrix,
    pub positions: Option<Matrix>,
    /// BERT's embeddings of the first and second text of a pair.
    pub segments: Option<Matrix>,
    /// The token that ends the first text, where sequences are pairs.
    pub separator: Option<u32>,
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
    pub precision: Precision,
}

impl Stack {
    fn empty_pages(&self) -> Pages {
        Pages::new(self.blocks[0].attention.1.shape, self.precision == Precision::Int8)
    }

    pub fn cache_bytes_per_token(&self) -> usize {
        self.blocks.len() * self.empty_pages().bytes_per_token()
    }

    pub fn empty_cache(&self) -> Cache {
        Cache { own: vec![self.empty_pages(); self.blocks.len()], source: Arc::new([]) }
    }

    /// An empty cache for each sequence, which holds what cross-attention reads: `encoded` has an output with its
    /// sequences' lengths for each cross-attention of a layer.
    pub fn caches_for(&self, encoded: &[(&Tensor, &[usize])]) -> Result<Vec<Cache>> {
        let mut sources = Vec::from_iter(encoded[0].1.iter().map(|_| Vec::new()));
        for ((_, cross), (rows, lengths)) in
            self.blocks.iter().flat_map(|block| block.cross_attention.iter().zip(encoded))
        {
            let memories = cross.read_source(rows, lengths, self.empty_pages())?;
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
        let firsts = spans.into_iter().map(|rows| rows.start as u32);
        self.forward(sequences, &mut [], Some(&Tensor::from_iter(firsts, &Device::Cpu)?))
    }

    /// Returns a row for each prediction asked for.
    pub fn decode(&self, steps: &mut [Step]) -> Result<Tensor> {
        let (mut wanted, mut end) = (Vec::new(), 0);
        for step in steps.iter() {
            end += step.tokens.len() as u32;
            wanted.extend(end - step.predictions.min(step.tokens.len()) as u32..end);
        }
        let (sequences, mut caches): (Vec<_>, Vec<_>) =
            steps.iter_mut().map(|step| (step.tokens, &mut *step.cache)).unzip();
        let wanted = (wanted.len() < end as usize).then(|| Tensor::new(wanted, &Device::Cpu)).transpose()?;
        self.forward(&sequences, &mut caches, wanted.as_ref())
    }

    /// `caches` is empty, or has one for each sequence. Only the `wanted` rows take the last steps.
    fn forward(&self, sequences: &[&[u32]], caches: &mut [&mut Cache], wanted: Option<&Tensor>) -> Result<Tensor> {
        sequences.iter().try_for_each(|tokens| self.check_tokens(tokens))?;
        let lengths: Vec<_> = sequences.iter().map(|tokens| tokens.len()).collect();
        let starts = caches.iter().map(|cache| cache.tokens()).chain(std::iter::repeat(0));
        let positions: Vec<_> = lengths.iter().zip(starts).flat_map(|(length, start)| start..start + length).collect();
        let angles: Vec<_> =
            self.rotary.iter().flat_map(|rotary| positions.iter().map(|&at| rotary.angles(at))).collect();

        let mut hidden = self.embedding.forward(sequences, &positions)?;
        if self.norm_order == NormOrder::After {
            hidden = self.norm.forward(&hidden)?;
        }
        for (layer, block) in self.blocks.iter().enumerate() {
            let mut passing = vec![self.empty_pages(); sequences.len() - caches.len()];
            let pages = caches.iter_mut().map(|cache| &mut cache.own[layer]).chain(&mut passing).collect();
            let (norm, attention) = &block.attention;
            hidden = self.around(norm, &hidden, |x| attention.forward_onto(x, &hidden, &lengths, &angles, pages))?;
            for (index, (norm, cross)) in (layer * block.cross_attention.len()..).zip(&block.cross_attention) {
                let memories = Vec::from_iter(caches.iter().map(|cache| &cache.source[index]));
                hidden = self.around(norm, &hidden, |x| cross.forward_onto(x, &hidden, &lengths, &memories))?;
            }
            if let Some(wanted) = wanted.filter(|_| layer + 1 == self.blocks.len()) {
                hidden = hidden.index_select(wanted, 0)?;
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

/// Gives whole `sequences` to an encoder in parallel passes, each long enough to use a weight many times and
/// short enough for its activations to stay in cache. `pass` returns one result for each sequence.
pub(crate) fn in_passes<T: Send>(
    sequences: &[&[u32]],
    pass: impl Fn(&[&[u32]]) -> Result<Vec<T>> + Sync + Send,
) -> Result<Vec<T>> {
    const PASS_TOKENS: usize = 128;
    let (mut passes, mut start, mut tokens) = (Vec::new(), 0, 0);
    for (index, sequence) in sequences.iter().enumerate() {
        tokens += sequence.len();
        if tokens >= PASS_TOKENS || index + 1 == sequences.len() {
            passes.push(&sequences[start..=index]);
            (start, tokens) = (index + 1, 0);
        }
    }
    Ok(passes.into_par_iter().map(pass).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

impl Embedding {
    pub fn of_tokens(tokens: Matrix) -> Self {
        Self { tokens, positions: None, segments: None, separator: None }
    }

    fn forward(&self, sequences: &[&[u32]], positions: &[usize]) -> Result<Tensor> {
        if self.positions.as_ref().is_some_and(|table| positions.iter().any(|&at| at >= table.shape().0)) {
            return Err(ModelError::BadRequest("the sequence is longer than the model's table of positions"));
        }
        let segments = sequences.iter().flat_map(|tokens| {
            let first_len = tokens.iter().position(|&token| Some(token) == self.separator).unwrap_or(tokens.len());
            (0..tokens.len()).map(move |at| usize::from(at > first_len))
        });
        let tables = [
            Some((&self.tokens, sequences.iter().copied().flatten().map(|&token| token as usize).collect())),
            self.segments
                .as_ref()
                .map(|table| (table, segments.map(|segment| segment.min(table.shape().0 - 1)).collect())),
            self.positions.as_ref().map(|table| (table, positions.to_vec())),
        ];
        let (tables, width): (Vec<(&Matrix, Vec<usize>)>, _) =
            (tables.into_iter().flatten().collect(), self.tokens.shape().1);
        let rows = fill_rows(positions.len(), width, |row, out| {
            self.tokens.read_row(tables[0].1[row], out);
            tables[1..].iter().for_each(|(table, rows)| rowwise::add(out, &table.row(rows[row])));
        });
        let output = from_rows(rows, width)?;
        if let Some(Held { tape, .. }) = self.tokens.learning() {
            tape.embedded(
                &output,
                tables.into_iter().filter_map(|(table, rows)| Some((table.learning()?, rows))).collect(),
            );
        }
        Ok(output)
    }
}
