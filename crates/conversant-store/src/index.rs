//! Exact nearest-neighbour search over examples in memory.

use conversant_formats::Example;
use rayon::prelude::*;
use rten_simd::ops::{BitOps, Extend, NumOps};
use rten_simd::{Isa, SimdOp, f16};

/// Vectors are padded with zeros to a multiple of this, which is a whole number of registers everywhere.
const PADDING: usize = 32;
const TASK_EXAMPLES: usize = 2048;

/// Examples with vectors of length one.
#[derive(Default)]
pub struct ExampleIndex {
    examples: Vec<Example>,
    vectors: Vec<f16>,
}

/// An example near a query.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour<'a> {
    /// The example.
    pub example: &'a Example,
    /// The cosine of its content with the query.
    pub similarity: f32,
}

impl ExampleIndex {
    pub(crate) fn push(&mut self, example: Example, vector: &[u8]) {
        self.examples.push(example);
        self.vectors.extend(vector.as_chunks().0.iter().map(|&bytes| f16::from_bits(u16::from_le_bytes(bytes))));
        self.vectors.resize(self.vectors.len().next_multiple_of(PADDING), f16::from_bits(0));
    }

    /// The `count` examples nearest to `query`, a vector of the same embedder: nearest first, and equals in order.
    pub fn nearest(&self, query: &[f32], count: usize) -> Vec<Neighbour<'_>> {
        let mut query = query.to_vec();
        query.resize(query.len().next_multiple_of(PADDING), 0.0);
        let tasks = self.vectors.par_chunks(TASK_EXAMPLES * query.len()).enumerate();
        let best_of_each = tasks.flat_map_iter(|(task, vectors)| {
            let similarities = Similarities { query: &query, vectors }.dispatch();
            best((task * TASK_EXAMPLES..).zip(similarities).collect(), count)
        });
        let nearest = best(best_of_each.collect(), count).into_iter();
        nearest.map(|(index, similarity)| Neighbour { example: &self.examples[index], similarity }).collect()
    }
}

fn best(mut scored: Vec<(usize, f32)>, count: usize) -> Vec<(usize, f32)> {
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if count < scored.len() {
        scored.select_nth_unstable_by(count, order);
        scored.truncate(count);
    }
    scored.sort_unstable_by(order);
    scored
}

struct Similarities<'a> {
    query: &'a [f32],
    vectors: &'a [f16],
}

impl SimdOp for Similarities<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Vec<f32> {
        let (floats, halves) = (isa.f32(), isa.f16());
        let mut similarities = Vec::with_capacity(self.vectors.len() / self.query.len());
        for vector in self.vectors.chunks_exact(self.query.len()) {
            let (mut low, mut high) = (floats.zero(), floats.zero());
            for (query, vector) in self.query.chunks_exact(halves.len()).zip(vector.chunks_exact(halves.len())) {
                let vector = halves.load(vector);
                low = floats.mul_add(floats.load(query), halves.extend_low(vector), low);
                high = floats.mul_add(floats.load(&query[floats.len()..]), halves.extend_high(vector), high);
            }
            similarities.push(floats.sum(floats.add(low, high)));
        }
        similarities
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn search_agrees_with_sorting_every_dot_product() {
        let mut random = StdRng::seed_from_u64(1);
        for (examples, width, count) in [(0, 8, 3), (2, 5, 3), (100, 384, 0), (5000, 50, 25)] {
            // Eighths are exact in 16 bits and give many ties.
            let mut vector = || (0..width).map(|_| f32::from(random.random_range(-4..=4i8)) / 8.0).collect::<Vec<_>>();
            let (query, mut index, mut want) = (vector(), ExampleIndex::default(), Vec::new());
            for content in (0..examples).map(|number: u32| number.to_string()) {
                let vector = vector();
                want.push((content.clone(), vector.iter().zip(&query).map(|(a, b)| a * b).sum::<f32>() + 0.0));
                index.push(Example { content, knowledge: String::new() }, &crate::vectors::to_bytes(&vector));
            }
            want.sort_by(|a, b| b.1.total_cmp(&a.1));
            want.truncate(count);
            let got =
                index.nearest(&query, count).into_iter().map(|found| (found.example.content.clone(), found.similarity));
            assert_eq!(got.collect::<Vec<_>>(), want);
        }
    }
}
