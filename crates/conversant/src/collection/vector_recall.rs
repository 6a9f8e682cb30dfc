//! Checks the search by vector against plain dot products with every passage.

use conversant_store::EVERYWHERE;
use rayon::prelude::*;

use super::Snapshot;
use crate::Result;
use crate::classify::dot;

/// Passages this close to the last of the nearest are as good as it.
const TIE: f32 = 1e-5;

pub(super) fn measure(snapshot: &Snapshot, queries: &[Vec<f32>], count: usize) -> Result<f64> {
    let (store, index) = (&snapshot.resources.store, snapshot.resources.store.passage_vectors(&snapshot.collection)?);
    let ids = index.items();
    let similarities = (0..ids.len()).into_par_iter().map(|place| {
        let vector = index.vector(place);
        Vec::from_iter(queries.iter().map(|query| dot(query, &vector[..query.len()])))
    });
    let (similarities, count) = (similarities.collect::<Vec<_>>(), count.clamp(1, ids.len()));
    let found = queries.iter().enumerate().map(|(which, query)| {
        let mut all = Vec::from_iter(similarities.iter().map(|of_passage| of_passage[which]));
        let least = *all.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1 - TIE;
        let nearest = store.nearest(&snapshot.index, query, &EVERYWHERE, count as u32)?;
        let places = nearest.iter().filter_map(|id| ids.binary_search(id).ok());
        Ok(places.filter(|&place| similarities[place][which] >= least).count())
    });
    Ok(found.sum::<Result<usize>>()? as f64 / (count * queries.len()) as f64)
}
