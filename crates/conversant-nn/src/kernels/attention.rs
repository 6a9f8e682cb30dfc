//! Attention of packed sequences over their pages. Prompts, decoding, encoders and cross-attention all use it.

use std::ops::Range;

use rayon::prelude::*;
use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::pages::{PAGE, Page, Pages, Storage, Stored};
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
}

/// The next `tokens` rows of the queries belong to the sequence whose keys and values are `pages`.
pub(crate) struct Span<'a> {
    pub tokens: usize,
    pub pages: &'a Pages,
}

/// `queries` is `[tokens, width]` with the heads at the start of each row; returns `[tokens, heads * head_size]`.
pub(crate) fn attend(pattern: &Pattern, spans: &[Span], queries: &[f32], width: usize) -> Vec<f32> {
    let shape = spans[0].pages.shape;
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
    tasks.into_par_iter().for_each(SimdOp::dispatch);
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
        let Self { pattern, pages, kv_head, position, groups } = self;
        let (shape, sharing) = (pages.shape, pattern.heads / pages.shape.heads);
        let mut queries = Vec::with_capacity(groups.len() * sharing);
        for (position, (values, out)) in (position..).zip(groups) {
            let visible = pattern.look_back.map_or(0..pages.len(), |n| (position + 1).saturating_sub(n)..position + 1);
            let heads = values.chunks(shape.head_size).zip(out.chunks_mut(shape.head_size));
            for (head, (values, out)) in (kv_head * sharing..).zip(heads) {
                let distance_bias = pattern.distance_bias.as_ref().map(|heads| &heads[head][..]);
                queries.push(Query { values, out, position, visible: visible.clone(), distance_bias });
            }
        }
        let (first_line, mut scratch) = (kv_head * shape.lines_per_head(), Vec::new());
        for tile in queries.chunks_mut(TILE_ROWS) {
            with_tile_rows!(tile.len(), ROWS => match &pages.storage {
                Storage::Full(pages) => attend_tile::<_, _, ROWS>(isa, tile, pattern.scale, pages, first_line, &mut scratch),
                Storage::Half(pages) => attend_tile::<_, _, ROWS>(isa, tile, pattern.scale, pages, first_line, &mut scratch),
            });
        }
    }
}

/// Adds `factors[row][n]` times two registers of `lines[n]`, from `column` on, to each row's sums.
#[inline(always)]
fn accumulate<I: Isa, T: Stored, const ROWS: usize>(
    isa: I,
    mut sums: [[I::F32; 2]; ROWS],
    factors: [&[f32]; ROWS],
    lines: &[[T; PAGE]],
    column: usize,
) -> [[I::F32; 2]; ROWS] {
    let ops = isa.f32();
    assert!(column + 2 * ops.len() <= PAGE && factors.iter().all(|factors| factors.len() >= lines.len()));
    for (index, line) in lines.iter().enumerate() {
        let [low, high] = T::load(isa, &line[column..]);
        for row in 0..ROWS {
            // SAFETY: the lengths were checked above.
            let factor = ops.splat(unsafe { *factors[row].get_unchecked(index) });
            sums[row] = [ops.mul_add(factor, low, sums[row][0]), ops.mul_add(factor, high, sums[row][1])];
        }
    }
    sums
}

#[inline(always)]
fn attend_tile<I: Isa, T: Stored, const ROWS: usize>(
    isa: I,
    tile: &mut [Query],
    scale: f32,
    pages: &[Page<T>],
    first_line: usize,
    scratch: &mut Vec<f32>,
) {
    let ops = isa.f32();
    let (step, zeros, head_size) = (2 * ops.len(), [[ops.zero(); 2]; ROWS], tile[0].values.len());
    let (start, end) = (tile[0].visible.start / PAGE * PAGE, tile[ROWS - 1].visible.end);
    let (pages, len) = (&pages[start / PAGE..end.div_ceil(PAGE)], end - start);
    let stride = pages.len() * PAGE;
    scratch.resize(ROWS * stride, 0.0);

    let queries = std::array::from_fn(|row| tile[row].values);
    for key in (0..len).step_by(step) {
        let sums = accumulate(isa, zeros, queries, &pages[key / PAGE][first_line..][..head_size], key % PAGE);
        for (row, [low, high]) in sums.into_iter().enumerate() {
            let scores = [ops.mul(low, ops.splat(scale)), ops.mul(high, ops.splat(scale))];
            f32::store(isa, scores, &mut scratch[row * stride + key..]);
        }
    }

    let mut totals = [0.0; ROWS];
    for ((query, scores), total) in tile.iter().zip(scratch.chunks_exact_mut(stride)).zip(&mut totals) {
        let (visible, scores) =
            (query.visible.start - start..query.visible.end - start, &mut scores[..len.next_multiple_of(PAGE / 2)]);
        scores[..visible.start].fill(f32::NEG_INFINITY);
        scores[visible.end..].fill(f32::NEG_INFINITY);
        if let Some(bias) = query.distance_bias {
            add_distance_bias(&mut scores[visible], bias, query.position - query.visible.start);
        }
        *total = exponentiate(isa, scores);
    }

    for dimension in (0..head_size).step_by(step) {
        let strip = first_line + head_size + dimension / PAGE * PAGE;
        let mut sums = zeros;
        for (index, page) in pages.iter().enumerate() {
            let weights = std::array::from_fn(|row| &scratch[row * stride + index * PAGE..]);
            sums = accumulate(isa, sums, weights, &page[strip..][..PAGE.min(len - index * PAGE)], dimension % PAGE);
        }
        for ((query, [low, high]), total) in tile.iter_mut().zip(sums).zip(totals) {
            let sums = [ops.mul(low, ops.splat(total.recip())), ops.mul(high, ops.splat(total.recip()))];
            let out = &mut query.out[dimension..];
            if out.len() >= step {
                f32::store(isa, sums, out);
            } else {
                let mut line = [0.0; PAGE];
                f32::store(isa, sums, &mut line);
                out.copy_from_slice(&line[..out.len()]);
            }
        }
    }
}

/// Softmax over whole registers, but for the division: returns the total to divide by.
#[inline(always)]
pub(super) fn exponentiate<I: Isa>(isa: I, scores: &mut [f32]) -> f32 {
    let ops = isa.f32();
    let mut largest = ops.splat(f32::NEG_INFINITY);
    for scores in scores.chunks_exact(ops.len()) {
        let scores = ops.load(scores);
        largest = ops.select(scores, largest, ops.gt(scores, largest));
    }
    let largest = ops.splat(largest.to_array().into_iter().fold(f32::MIN, f32::max));
    for scores in scores.chunks_exact_mut(ops.len()) {
        ops.store(exp_of_negative(isa, ops.sub(ops.load(scores), largest)), scores);
    }
    rowwise::sum(scores, |weight: f32| weight)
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
    use candle_core::{D, Device, Result, Tensor};

    use super::*;
    use crate::kernels::pages::KvShape;
    use crate::kernels::testing::{relative_error, seeded};

    /// The same attention in plain tensor operations, for `[tokens, queries | keys | values]`.
    fn twin(pattern: &Pattern, shape: KvShape, rows: &Tensor) -> Result<Tensor> {
        let (tokens, size) = (rows.dim(0)?, shape.head_size);
        let heads = (0..pattern.heads).map(|head| {
            let kv_head = pattern.heads + head / (pattern.heads / shape.heads);
            let part = |index: usize| rows.narrow(1, index * size, size)?.contiguous();
            let added = (0..tokens * tokens).map(|index| {
                let distance = (index % tokens) as isize - (index / tokens) as isize;
                match (pattern.look_back, &pattern.distance_bias) {
                    (Some(n), _) if distance > 0 || distance.unsigned_abs() >= n => f32::NEG_INFINITY,
                    (_, Some(bias)) => bias[head][(distance.clamp(-5, 5) + 5) as usize],
                    _ => 0.0,
                }
            });
            let added = Tensor::from_iter(added, &Device::Cpu)?.reshape((tokens, tokens))?;
            let weights = ((part(head)?.matmul(&part(kv_head)?.t()?)? * f64::from(pattern.scale))? + added)?.exp()?;
            weights.broadcast_div(&weights.sum_keepdim(D::Minus1)?)?.matmul(&part(kv_head + shape.heads)?)
        });
        Tensor::cat(&heads.collect::<Result<Vec<_>>>()?, 1)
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
            for (half, tolerance) in [(false, 1e-5), (true, 2e-3)] {
                let mut pages = Pages::new(shape, half);
                pages.append(&rows, width);
                let got = attend(&pattern, &[Span { tokens, pages: &pages }], &rows, width);
                let error = relative_error(&got, &want.flatten_all()?.to_vec1()?);
                assert!(error < tolerance, "{error} for {tokens} tokens, half {half}");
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
