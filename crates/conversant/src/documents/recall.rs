//! Checks the search by vector against plain dot products with every passage.

use rayon::prelude::*;

use super::search::Searcher;
use crate::classify::dot;

/// Passages this close to the last of the nearest are as good as it.
const TIE: f32 = 1e-5;

pub(super) fn measure(searcher: &Searcher, queries: &[Vec<f32>], count: usize) -> f64 {
    let (index, ids) = (&searcher.index, searcher.index.items());
    let similarities = (0..ids.len()).into_par_iter().map(|place| {
        let vector = index.vector(place);
        Vec::from_iter(queries.iter().map(|query| dot(query, &vector[..query.len()])))
    });
    let (similarities, count) = (similarities.collect::<Vec<_>>(), count.clamp(1, ids.len()));
    let found = queries.iter().enumerate().map(|(which, query)| {
        let mut all = Vec::from_iter(similarities.iter().map(|of_passage| of_passage[which]));
        let least = *all.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1 - TIE;
        let places = index.nearest(query, count).into_iter().filter_map(|near| ids.binary_search(near.item).ok());
        places.filter(|&place| similarities[place][which] >= least).count()
    });
    found.sum::<usize>() as f64 / (count * queries.len()) as f64
}
