//! Attention of packed sequences over their pages. Prompts, decoding, encoders and cross-attention all use it.

use std::ops::Range;

use rayon::prelude::*;
use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::pages::{Line, PAGE, Pages, padded};
#[cfg(target_arch = "x86_64")]
use super::words::native::NativePairs;
use super::words::{Pairs, Singles, Words};
use super::{TILE_ROWS, rowwise, with_tile_rows};

/// Queries of one sequence that a task takes, so that a head's pages stay in cache between tiles.
const TASK_TOKENS: usize = 48;

/// Which keys a query sees, and how they are weighed.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub heads: usize,
    pub scale: f32,
    /// A query sees itself and the keys before it, this many in all; `None` sees every key.
    pub look_back: Option<usize>,
    /// For each head, what to add to a score by the key's position less the query's, with zero in the
    /// middle. Keys further away get the outermost value.
    pub distance_bias: Option<std::sync::Arc<Vec<Vec<f32>>>>,
}

impl Pattern {
    /// Scaled dot products with every key.
    pub fn scaled(heads: usize, head_size: usize) -> Self {
        Self { heads, scale: (head_size as f32).sqrt().recip(), look_back: None, distance_bias: None }
    }

    /// Those of a sequence's `keys` that the query at `position` sees.
    pub fn visible(&self, position: usize, keys: usize) -> Range<usize> {
        self.look_back.map_or(0..keys, |count| (position + 1).saturating_sub(count)..position + 1)
    }
}

/// The next `tokens` rows of the queries belong to the sequence whose keys and values are `pages`.
pub(crate) struct Span<'a> {
    pub tokens: usize,
    pub pages: &'a Pages,
}

/// `queries` is `[tokens, width]` with the heads at the start of each row; returns `[tokens, heads * head_size]`.
pub(crate) fn attend(pattern: &Pattern, spans: &[Span], queries: &[f32], width: usize) -> Vec<f32> {
    attend_by(pattern, spans, queries, width, |task| {
        #[cfg(target_arch = "x86_64")]
        if let Some(words) = NativePairs::supported().filter(|_| task.pages.layout.depth == 2) {
            // SAFETY: the processor has the instructions.
            return unsafe { task.run_natively(words) };
        }
        task.dispatch();
    })
}

fn attend_by(pattern: &Pattern, spans: &[Span], queries: &[f32], width: usize, run: fn(Task)) -> Vec<f32> {
    let shape = spans[0].pages.layout.shape;
    let (out_width, group_width) = (pattern.heads * shape.head_size, pattern.heads / shape.heads * shape.head_size);
    let mut out = vec![0.0; queries.len() / width * out_width];
    let (mut out_rows, mut query_rows) = (out.chunks_exact_mut(out_width), queries.chunks_exact(width));
    let mut tasks = Vec::new();
    for span in spans {
        for first in (0..span.tokens).step_by(TASK_TOKENS) {
            let position = span.pages.len().saturating_sub(span.tokens) + first;
            let (start, tokens) = (tasks.len(), TASK_TOKENS.min(span.tokens - first));
            tasks.extend((0..shape.heads).map(|kv_head| Task {
                pattern,
                pages: span.pages,
                kv_head,
                position,
                groups: Vec::with_capacity(tokens),
            }));
            for (queries, out) in query_rows.by_ref().zip(out_rows.by_ref()).take(tokens) {
                let groups = queries.chunks(group_width).zip(out.chunks_mut(group_width));
                tasks[start..].iter_mut().zip(groups).for_each(|(task, group)| task.groups.push(group));
            }
        }
    }
    tasks.into_par_iter().with_max_len(4).for_each(run);
    out
}

/// The query heads that share one key and value head, for some consecutive tokens.
struct Task<'a> {
    pattern: &'a Pattern,
    pages: &'a Pages,
    kv_head: usize,
    position: usize,
    /// For each token, those heads' queries and their place in the output.
    groups: Vec<(&'a [f32], &'a mut [f32])>,
}

/// One head of one token.
struct Query<'a> {
    values: &'a [f32],
    out: &'a mut [f32],
    position: usize,
    visible: Range<usize>,
    distance_bias: Option<&'a [f32]>,
}

impl SimdOp for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        if self.pages.layout.depth == 1 { self.run(isa, Singles, false) } else { self.run(isa, Pairs, false) }
    }
}

impl Task<'_> {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512bf16")]
    fn run_natively(self, words: NativePairs) {
        self.run(words.0, words, true);
    }

    /// `double_tiles` are for a product that takes long, on a processor with registers to spare.
    #[inline(always)]
    fn run<I: Isa>(self, isa: I, words: impl Words<I>, double_tiles: bool) {
        let Self { pattern, pages, kv_head, position, groups } = self;
        let (size, sharing) = (pages.layout.shape.head_size, pattern.heads / pages.layout.shape.heads);
        let mut queries = Vec::with_capacity(groups.len() * sharing);
        for (position, (values, out)) in (position..).zip(groups) {
            for (head, (values, out)) in (kv_head * sharing..).zip(values.chunks(size).zip(out.chunks_mut(size))) {
                let distance_bias = pattern.distance_bias.as_ref().map(|heads| &heads[head][..]);
                queries.push(Query {
                    values,
                    out,
                    position,
                    visible: pattern.visible(position, pages.len()),
                    distance_bias,
                });
            }
        }
        let first_line = kv_head * pages.layout.head_lines();
        let mut head = Head { pages, first_line, scale: pattern.scale, scratch: Vec::new() };
        let mut rest = &mut queries[..];
        while double_tiles && let Some(tile) = rest.split_off_mut(..2 * TILE_ROWS) {
            head.attend::<_, _, { 2 * TILE_ROWS }>(isa, words, tile);
        }
        for tile in rest.chunks_mut(TILE_ROWS) {
            with_tile_rows!(tile.len(), ROWS => head.attend::<_, _, ROWS>(isa, words, tile));
        }
    }
}

/// The keys and values of one head.
struct Head<'a> {
    pages: &'a Pages,
    first_line: usize,
    scale: f32,
    scratch: Vec<Line>,
}

impl Head<'_> {
    #[inline(always)]
    fn attend<I: Isa, W: Words<I>, const ROWS: usize>(&mut self, isa: I, words: W, tile: &mut [Query]) {
        let (ops, layout) = (isa.f32(), self.pages.layout);
        let (step, zeros, size) = (2 * ops.len(), [[ops.zero(); 2]; ROWS], layout.shape.head_size);
        let (start, end) = (tile[0].visible.start / PAGE * PAGE, tile[ROWS - 1].visible.end);
        let (pages, len) = (&self.pages.pages[start / PAGE..end.div_ceil(PAGE)], end - start);
        // With an odd number of lines between them, the rows do not compete for the same sets of the cache.
        let (query_stride, stride) = (size.next_multiple_of(PAGE), (pages.len() | 1) * PAGE);
        self.scratch.resize(ROWS * (query_stride + stride) / PAGE, Line([0.0; PAGE]));
        let (queries, scores) = Line::flatten(&mut self.scratch).split_at_mut(ROWS * query_stride);
        let line = |page: usize, line: usize| pages[page][self.first_line + line..].as_ptr();

        for (query, row) in tile.iter().zip(queries.chunks_exact_mut(query_stride)) {
            for (values, out) in query.values.chunks(PAGE).zip(row.as_chunks_mut::<PAGE>().0) {
                *out = padded(values);
                out.iter_mut().for_each(|value| *value *= self.scale);
            }
            words.prepare(row);
        }
        for key in (0..len).step_by(step) {
            let (page, mut sums) = (key / PAGE, zeros);
            let next = if page + 1 < pages.len() { line(page + 1, 0) } else { line(0, layout.key_lines()) };
            let keys = &pages[page][self.first_line..][..layout.key_lines()];
            words.add_lines(isa, &mut sums, (queries, query_stride), (keys, key % PAGE), next);
            for (row, [low, high]) in sums.into_iter().enumerate() {
                let out = &mut scores[row * stride + key..][..step];
                ops.store(low, out);
                ops.store(high, &mut out[ops.len()..]);
            }
        }

        let whole = pages.len() * PAGE;
        for (query, scores) in tile.iter().zip(scores.chunks_exact_mut(stride)) {
            let visible = query.visible.start - start..query.visible.end - start;
            if let Some(bias) = query.distance_bias {
                add_distance_bias(&mut scores[visible.clone()], bias, query.position - query.visible.start);
            }
            scores[..visible.start].iter_mut().for_each(|score| *score = f32::NEG_INFINITY);
            hide_from(isa, &mut scores[..whole], visible.end);
        }
        let shares = exponentiate::<_, ROWS>(isa, scores, whole, stride);
        for row in 0..ROWS {
            words.prepare(&mut scores[row * stride..][..whole]);
        }

        for dimension in (0..size).step_by(step) {
            let (strip, mut sums) = (layout.key_lines() + dimension / PAGE * layout.strip_lines(), zeros);
            for (index, page) in pages.iter().enumerate() {
                let values = &page[self.first_line + strip..][..PAGE.min(len - index * PAGE).div_ceil(W::DEPTH)];
                let weights = &scores[index * layout.strip_lines() * W::FACTORS..];
                let next = line((index + 2) % pages.len(), strip)
                    .wrapping_add((index + 2) / pages.len() * layout.strip_lines());
                words.add_lines(isa, &mut sums, (weights, stride), (values, dimension % PAGE), next);
            }
            for ((query, [low, high]), share) in tile.iter_mut().zip(sums).zip(shares) {
                let (out, mut line) = (&mut query.out[dimension..], [0.0; PAGE]);
                ops.store(ops.mul(low, ops.splat(share)), &mut line);
                ops.store(ops.mul(high, ops.splat(share)), &mut line[ops.len()..]);
                match out.get_mut(..step) {
                    Some(out) => out.copy_from_slice(&line[..step]),
                    None => out.copy_from_slice(&line[..out.len()]),
                }
            }
        }
    }
}

/// In whole registers, since a register that is read just after a part of it was written has to wait.
#[inline(always)]
fn hide_from<I: Isa>(isa: I, scores: &mut [f32], end: usize) {
    let ops = isa.f32();
    let mut kept = end % ops.len();
    for scores in scores[end - kept..].chunks_exact_mut(ops.len()) {
        let mask = ops.first_n_mask(std::mem::take(&mut kept));
        ops.store(ops.select(ops.load(scores), ops.splat(f32::NEG_INFINITY), mask), scores);
    }
}

/// Softmax over rows of `len` scores, a multiple of sixteen, but for the division: returns what to multiply each by.
/// The rows go through each step together, so that short ones do not wait for their own results.
#[inline(always)]
pub(super) fn exponentiate<I: Isa, const ROWS: usize>(
    isa: I,
    scores: &mut [f32],
    len: usize,
    stride: usize,
) -> [f32; ROWS] {
    let ops = isa.f32();
    assert!((ROWS - 1) * stride + len <= scores.len() && len.is_multiple_of(ops.len()));
    let (mut largest, mut totals, scores) = ([ops.splat(f32::MIN); ROWS], [ops.zero(); ROWS], scores.as_mut_ptr());
    for at in (0..len).step_by(ops.len()) {
        for (row, largest) in largest.iter_mut().enumerate() {
            // SAFETY: the length was checked above.
            *largest = ops.max(*largest, unsafe { ops.load_ptr(scores.add(row * stride + at)) });
        }
    }
    for largest in &mut largest {
        *largest = ops.splat(joined(isa, *largest, |a, b| if a > b { a } else { b }));
    }
    for (row, total) in totals.iter_mut().enumerate() {
        for at in (row * stride..row * stride + len).step_by(ops.len()) {
            // SAFETY: as above.
            unsafe {
                let weights = exp_of_negative(isa, ops.sub(ops.load_ptr(scores.add(at)), largest[row]));
                ops.store_ptr(weights, scores.add(at));
                *total = ops.add(*total, weights);
            }
        }
    }
    let mut shares = [0.0; ROWS];
    for (share, total) in shares.iter_mut().zip(totals) {
        *share = joined(isa, total, |a, b| a + b).recip();
    }
    shares
}

#[inline(always)]
fn joined<I: Isa>(isa: I, register: I::F32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [0.0; 16];
    isa.f32().store(register, &mut lanes);
    rowwise::by_halves(&mut lanes[..isa.f32().len()], join)
}

/// A third of the work of a general exponential. Weights too small to matter become zero, since products of
/// denormal numbers are slow.
#[inline(always)]
fn exp_of_negative<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    /// Of two to a power from -0.5 to 0.5, highest first.
    const COEFFICIENTS: [f32; 5] = [1.321868e-03, 9.671708e-03, 5.550893e-02, 2.402224e-01, 6.931469e-01];
    let (ops, ints) = (isa.f32(), isa.i32());
    let power = ops.mul(x, ops.splat(std::f32::consts::LOG2_E));
    let whole = ops.round_ties_even(power);
    let fraction = ops.sub(power, whole);
    let mut result = ops.splat(COEFFICIENTS[0]);
    for coefficient in [COEFFICIENTS[1], COEFFICIENTS[2], COEFFICIENTS[3], COEFFICIENTS[4], 1.0] {
        result = ops.mul_add(result, fraction, ops.splat(coefficient));
    }
    let bits = ints.add(ints.from_bits(result.to_bits()), ints.shift_left::<23>(ops.to_int_round(whole)));
    ops.select(ops.zero(), ops.from_bits(bits.to_bits()), ops.lt(x, ops.splat(-40.0)))
}

/// `own` is the index in `scores` of the query's own position.
#[inline(always)]
fn add_distance_bias(scores: &mut [f32], bias: &[f32], own: usize) {
    let reach = bias.len() / 2;
    let (far_before, rest) = scores.split_at_mut(own.saturating_sub(reach));
    let near_bias = &bias[reach.saturating_sub(own)..];
    let (near, far_after) = rest.split_at_mut(near_bias.len().min(rest.len()));
    far_before.iter_mut().for_each(|score| *score += bias[0]);
    rowwise::add(near, near_bias);
    far_after.iter_mut().for_each(|score| *score += bias[2 * reach]);
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device, Tensor};

    use super::*;
    use crate::Result;
    use crate::kernels::pages::KvShape;
    use crate::kernels::testing::{relative_error, seeded};
    use crate::twins::{self, Accelerator, TwinKeys};

    /// For rows of queries, keys and values.
    fn twin(pattern: &Pattern, shape: KvShape, rows: &Tensor) -> Result<Tensor> {
        let mut keys = TwinKeys::new(shape, &Accelerator { device: Device::Cpu, numbers: DType::F32 });
        keys.append(rows)?;
        twins::attend(pattern, rows, &[keys.len], &[&keys])
    }

    #[test]
    fn paged_attention_matches_plain_tensor_operations() -> Result<()> {
        for (tokens, heads, kv_heads, head_size, look_back, biased) in [
            (1, 2, 2, 64, Some(usize::MAX), false),
            (101, 6, 2, 12, Some(usize::MAX), false),
            (70, 7, 1, 80, Some(9), false),
            (33, 3, 3, 32, None, true),
            (64, 2, 2, 16, Some(usize::MAX), true),
        ] {
            let distance_bias =
                biased.then(|| (0..heads).map(|head| seeded(head as u64, 11)).collect::<Vec<_>>().into());
            let pattern = Pattern { heads, scale: 0.2, look_back, distance_bias };
            let shape = KvShape { heads: kv_heads, head_size };
            let width = heads * head_size + 2 * shape.width();
            let rows = seeded(7, tokens * width);
            let want = twin(&pattern, shape, &Tensor::from_slice(&rows, (tokens, width), &Device::Cpu)?)?;
            for (half, tolerance) in [(false, 1e-5), (true, 6e-3)] {
                let mut pages = Pages::new(shape, half);
                pages.append(&rows, width);
                let spans = [Span { tokens, pages: &pages }];
                for got in [
                    attend(&pattern, &spans, &rows, width),
                    attend_by(&pattern, &spans, &rows, width, |task| task.dispatch()),
                ] {
                    let error = relative_error(&got, &want.flatten_all()?.to_vec1()?);
                    assert!(error < tolerance, "{error} for {tokens} tokens, half {half}");
                }
            }
        }
        Ok(())
    }

    #[test]
    fn writing_to_a_clone_leaves_the_original_alone() {
        let pattern = Pattern { heads: 1, scale: 1.0, look_back: None, distance_bias: None };
        let mut pages = Pages::new(KvShape { heads: 1, head_size: 8 }, true);
        pages.append(&seeded(1, 40 * 16), 16);
        let read = |pages: &Pages| attend(&pattern, &[Span { tokens: 1, pages }], &seeded(2, 8), 8);
        let before = read(&pages);
        let mut clone = pages.clone();
        clone.truncate(35);
        clone.append(&seeded(3, 5 * 16), 16);
        assert_ne!(read(&clone), before);
        assert_eq!(read(&pages), before);
    }
}
