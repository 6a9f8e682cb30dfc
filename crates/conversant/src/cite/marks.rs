//! Numbers the passages that a reply cites, in the order in which it first does.

use std::ops::Range;
use std::sync::LazyLock;

use conversant_store::StoredPassage;
use regex::Regex;

use crate::{Citation, Place, pattern};

/// A mark in a reply, with the space before it.
pub(crate) static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x20\[\d{1,2}\]"));

/// Each passage with the part of it that has been relied on.
#[derive(Default)]
pub(super) struct Marks<'a>(Vec<(&'a StoredPassage, Range<usize>)>);

impl<'a> Marks<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of `passage`, whose quote now holds `place`.
    pub fn cite(&mut self, passage: &'a StoredPassage, place: Range<usize>) -> usize {
        let index = self.0.iter().position(|(cited, _)| cited.id == passage.id).unwrap_or_else(|| {
            self.0.push((passage, place.clone()));
            self.0.len() - 1
        });
        let relied_on = &mut self.0[index].1;
        *relied_on = relied_on.start.min(place.start)..relied_on.end.max(place.end);
        index + 1
    }

    pub fn citations(&self) -> Vec<Citation> {
        let citation = |(number, (passage, place)): (usize, &(&StoredPassage, Range<usize>))| Citation {
            number,
            place: Place::of(passage),
            quote: passage.text[place.clone()].to_owned(),
            passage: passage.text.clone(),
        };
        (1..).zip(&self.0).map(citation).collect()
    }
}
