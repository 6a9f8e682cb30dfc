//! Numbers the passages that a reply cites, in the order in which it first does.

use std::ops::Range;

use conversant_store::StoredPassage;

use super::Evidence;
use crate::record::{Citation, Place};

/// Each passage with the part of it that has been relied on.
#[derive(Default)]
pub(crate) struct Citations(Vec<(StoredPassage, Range<usize>)>);

impl Citations {
    /// The number of `passage`, whose quote now holds `place`.
    pub fn cite(&mut self, passage: &StoredPassage, place: Range<usize>) -> usize {
        let index = self.0.iter().position(|(cited, _)| cited == passage).unwrap_or_else(|| {
            self.0.push((passage.clone(), place.clone()));
            self.0.len() - 1
        });
        let relied_on = &mut self.0[index].1;
        *relied_on = relied_on.start.min(place.start)..relied_on.end.max(place.end);
        index + 1
    }

    /// The numbers of the passages of these `sources`, in order and each once.
    pub(super) fn cite_sources(&mut self, evidence: &Evidence, sources: &[usize]) -> Vec<usize> {
        let sources = sources.iter().map(|source| &evidence.sources[*source]);
        let numbers = sources.map(|source| self.cite(&evidence.passages[source.passage].passage, source.place.clone()));
        std::collections::BTreeSet::from_iter(numbers).into_iter().collect()
    }

    pub fn into_list(self) -> Vec<Citation> {
        let citation = |(number, (passage, place)): (usize, (StoredPassage, Range<usize>))| Citation {
            number,
            place: Place::of(&passage),
            quote: passage.text[place].to_owned(),
            passage: passage.text,
        };
        (1..).zip(self.0).map(citation).collect()
    }
}
