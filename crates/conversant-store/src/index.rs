//! Exact nearest-neighbour search in memory.

use std::ops::{Range, RangeInclusive};

use conversant_formats::Example;
use rayon::prelude::*;
use rten_simd::ops::{BitOps, Extend, NumOps};
use rten_simd::{Isa, SimdOp, f16};

/// Vectors are padded with zeros to a multiple of this, which is a whole number of registers everywhere.
const PADDING: usize = 32;
const TASK_ITEMS: usize = 2048;

/// Items with vectors of length one.
pub struct VectorIndex<T> {
    items: Vec<T>,
    vectors: Vec<f16>,
}

/// Examples by the vectors of their contents.
pub type ExampleIndex = VectorIndex<Example>;

/// An item near a query.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour<'a, T> {
    /// The item.
    pub item: &'a T,
    /// The cosine of its vector with the query.
    pub similarity: f32,
}

impl<T> Default for VectorIndex<T> {
    fn default() -> Self {
        Self { items: Vec::new(), vectors: Vec::new() }
    }
}

impl<T> VectorIndex<T> {
    pub(crate) fn push(&mut self, item: T, vector: &[u8]) {
        self.items.push(item);
        self.vectors.extend(crate::vectors::from_bytes(vector));
        self.vectors.resize(self.vectors.len().next_multiple_of(PADDING), f16::from_bits(0));
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Its items, in the order in which they were added.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The vector of the item at `place`, which may end with more zeros than it was given with.
    pub fn vector(&self, place: usize) -> Vec<f32> {
        let width = self.vectors.len() / self.items.len();
        self.vectors[place * width..][..width].iter().map(|value| value.to_f32()).collect()
    }

    /// The `count` items nearest to `query`, a vector of the same embedder: nearest first, and equals in order.
    pub fn nearest(&self, query: &[f32], count: usize) -> Vec<Neighbour<'_, T>> {
        self.nearest_at(0..self.items.len(), query, count)
    }

    /// As [`Self::nearest`], `among` some items of an index that is in order.
    pub fn nearest_among(&self, among: &RangeInclusive<T>, query: &[f32], count: usize) -> Vec<Neighbour<'_, T>>
    where
        T: Ord,
    {
        let start = self.items.partition_point(|item| item < among.start());
        self.nearest_at(start..self.items.partition_point(|item| item <= among.end()).max(start), query, count)
    }

    fn nearest_at(&self, places: Range<usize>, query: &[f32], count: usize) -> Vec<Neighbour<'_, T>> {
        let (mut query, width) = (query.to_vec(), query.len().next_multiple_of(PADDING));
        query.resize(width, 0.0);
        let tasks = self.vectors[places.start * width..places.end * width].par_chunks(TASK_ITEMS * width).enumerate();
        let best_of_each = tasks.flat_map_iter(|(task, vectors)| {
            let similarities = Similarities { query: &query, vectors }.dispatch();
            best((places.start + task * TASK_ITEMS..).zip(similarities).collect(), count)
        });
        let nearest = best(best_of_each.collect(), count).into_iter();
        nearest.map(|(index, similarity)| Neighbour { item: &self.items[index], similarity }).collect()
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
                index.nearest(&query, count).into_iter().map(|found| (found.item.content.clone(), found.similarity));
            assert_eq!(got.collect::<Vec<_>>(), want);
        }
    }
}
