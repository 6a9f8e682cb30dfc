//! Runs the encoder and the decoders: freely to write a reply, or along a given one to learn from it or score it.

use rten_simd::SimdUnaryOp;
use rten_vecmath::Ln;

use super::pointer::{LEAST, Prediction, Read};
use super::whole_words::Rule;
use super::{Design, Fusion, Pointer};
use crate::decode::Search;
use crate::layers::{Stack, with_values};
use crate::learning::{Tape, rows_of};
use crate::{Cache, Decoding, Result, Step};

pub(crate) struct Network {
    pub encoder: Stack,
    pub decoder: Stack,
    pub deliberation: Option<Stack>,
    pub pointer: Pointer,
    pub design: Design,
    /// The tokens that start and end a reply.
    pub marks: [u32; 2],
}

/// A decoder, with a fresh cache for each source.
#[derive(Clone)]
pub(super) struct Pass<'a> {
    decoder: &'a Stack,
    caches: Vec<Cache>,
}

impl Network {
    fn tape(&self) -> Option<&Tape> {
        self.pointer.vocabulary.tape()
    }

    pub(super) fn read<'a>(&self, sources: &'a [&'a [u32]]) -> Result<Read<'a>> {
        Read::new(sources, self.encoder.encode(sources)?)
    }

    /// The rows of the knowledge, with `[CLS]` and the first `[SEP]`, or those of the history, and their lengths.
    fn part(&self, read: &Read, is_knowledge: bool) -> Result<(candle_core::Tensor, Vec<usize>)> {
        let spans = Vec::from_iter(read.sources.iter().zip(&read.spans).map(|(source, span)| {
            let middle = span.start + 1 + source.iter().take_while(|&&token| token != self.marks[1]).count();
            if is_knowledge { span.start..middle } else { middle..span.end }
        }));
        let lengths = spans.iter().map(ExactSizeIterator::len).collect();
        Ok((rows_of(&read.hidden, spans, self.tape())?, lengths))
    }

    pub(super) fn first_pass(&self, read: &Read) -> Result<Pass<'_>> {
        let memories = match self.design.decoder {
            Fusion::InTurn => vec![self.part(read, false)?, self.part(read, true)?],
            Fusion::Joint => vec![(read.hidden.clone(), read.sources.iter().map(|source| source.len()).collect())],
        };
        Pass::new(&self.decoder, &memories)
    }

    /// The deliberation decoder, if there is one. Its draft is written freely, so it holds nothing of a reference.
    pub(super) fn second_pass(&self, read: &Read, first: &Pass, decoding: &Decoding) -> Result<Option<Pass<'_>>> {
        let (Some(decoder), [start, end]) = (&self.deliberation, self.marks) else { return Ok(None) };
        let draft = || self.generate(read, first.clone(), decoding, None);
        let drafts = self.tape().map_or_else(draft, |tape| tape.paused(draft))?;
        let framed = |draft: &Vec<u32>| [&[start], draft.strip_suffix(&[end]).unwrap_or(draft), &[end]].concat();
        let drafts = Vec::from_iter(drafts.iter().map(framed));
        let encoded = self.encoder.encode(&Vec::from_iter(drafts.iter().map(Vec::as_slice)))?;
        Pass::new(decoder, &[self.part(read, true)?, (encoded, drafts.iter().map(Vec::len).collect())]).map(Some)
    }

    /// A reply for each source. Each ends with the end token, unless it reached its limit.
    pub(super) fn generate(
        &self,
        read: &Read,
        Pass { decoder, caches }: Pass,
        decoding: &Decoding,
        rule: Option<&Rule>,
    ) -> Result<Vec<Vec<u32>>> {
        let (max_tokens, min_tokens) =
            (decoding.max_tokens.min(self.design.reply_tokens - 1), decoding.min_tokens.max(1));
        let start = |(source, cache): (&&[u32], _)| {
            Some(Search::new(
                source,
                Decoding { max_tokens, min_tokens, ..decoding.clone() },
                cache,
                vec![self.marks[0]],
            ))
        };
        let mut searches = Vec::from_iter(read.sources.iter().zip(caches).map(start));
        let mut replies = vec![Vec::new(); searches.len()];
        while searches.iter().any(Option::is_some) {
            let counts =
                Vec::from_iter(searches.iter().map(|search| search.as_ref().map_or(0, |one| one.sequences.len())));
            let sequences = searches.iter_mut().flatten().flat_map(|search| &mut search.sequences);
            let steps = sequences.map(|one| Step {
                tokens: &one.tokens[one.cache.tokens()..],
                cache: &mut one.cache,
                predictions: 1,
            });
            let prediction = self.pointer.predict(read, &decoder.decode(&mut Vec::from_iter(steps))?, &counts)?;
            let mut rows = 0..;
            for (place, reply) in searches.iter_mut().zip(&mut replies) {
                let Some(search) = place else { continue };
                let logits = search
                    .sequences
                    .iter()
                    .zip(&mut rows)
                    .map(|(one, row)| next_logits(&prediction, row, one.reply(), rule));
                if let Some(whole) = search.advance(&mut Vec::from_iter(logits), &self.marks[1..])? {
                    (*reply, *place) = (whole, None);
                }
            }
        }
        Ok(replies)
    }

    /// A row for each token of each of the `replies`, which has seen only those before it.
    pub(super) fn follow<'a>(&self, read: &Read<'a>, pass: Pass, replies: &[&[u32]]) -> Result<Prediction<'a>> {
        self.pointer.predict(
            read,
            &self.states(pass, replies)?,
            &Vec::from_iter(replies.iter().map(|reply| reply.len())),
        )
    }

    fn states(&self, Pass { decoder, mut caches }: Pass, replies: &[&[u32]]) -> Result<candle_core::Tensor> {
        let inputs = Vec::from_iter(replies.iter().map(|reply| [&self.marks[..1], &reply[..reply.len() - 1]].concat()));
        let steps =
            inputs.iter().zip(&mut caches).map(|(tokens, cache)| Step { tokens, cache, predictions: tokens.len() });
        decoder.decode(&mut Vec::from_iter(steps))
    }

    /// For each pass, minus the log-probability of every token of the `replies`. In training, each has that `weight`.
    pub(super) fn surprises(&self, sources: &[&[u32]], replies: &[&[u32]], weight: f32) -> Result<Vec<Vec<f64>>> {
        let (read, targets) = (self.read(sources)?, replies.concat());
        let first = self.first_pass(&read)?;
        let second = self.second_pass(&read, &first, &Decoding::greedy(usize::MAX))?;
        let passes = [first].into_iter().chain(second);
        let surprises = passes.map(|pass| match self.tape().zip(self.decoder.runtime.accelerator()) {
            Some((tape, _)) => {
                let surprises = self.pointer.twin_surprises(&read, &self.states(pass, replies)?, replies)?;
                tape.add_loss((surprises.sum_all()? * f64::from(weight))?);
                with_values(&surprises, |nats| nats.iter().copied().map(f64::from).collect())
            }
            None => Ok(self.follow(&read, pass, replies)?.surprises(&targets, self.tape(), weight)),
        });
        surprises.collect()
    }
}

impl<'a> Pass<'a> {
    fn new(decoder: &'a Stack, memories: &[(candle_core::Tensor, Vec<usize>)]) -> Result<Self> {
        let memories = Vec::from_iter(memories.iter().map(|(rows, lengths)| (rows, &lengths[..])));
        Ok(Self { decoder, caches: decoder.caches_for(&memories)? })
    }
}

/// Log-probabilities. A small model loops, so three tokens come again only as often as the source has them.
fn next_logits(prediction: &Prediction, row: usize, reply: &[u32], rule: Option<&Rule>) -> Vec<f32> {
    let (mut logits, source) = (prediction.distribution(row), prediction.rows[row].source);
    let count = |tokens: &[u32], three: &[u32]| tokens.windows(3).filter(|others| *others == three).count();
    for three in reply.windows(3).filter(|three| reply.ends_with(&three[..2])) {
        if count(reply, three) >= count(source, three) {
            logits[three[2] as usize] = LEAST;
        }
    }
    rule.inspect(|rule| rule.apply(reply, &mut logits));
    Ln {}.map_mut(&mut logits);
    logits
}
