//! Between rows that follow each other and a batch of equal lengths, which a GPU multiplies in one call.

use candle_core::Tensor;

use crate::Result;
use crate::layers::{select_rows, spans};

/// The lengths of some sequences, each of at least one row.
#[derive(Clone, Copy)]
pub(crate) struct Padding<'a>(pub &'a [usize]);

impl Padding<'_> {
    pub fn longest(self) -> usize {
        self.0.iter().copied().max().unwrap_or(0)
    }

    /// The sequence and the row in it for each place in the batch. Padding repeats a sequence's last row.
    pub fn places(self) -> impl Iterator<Item = (usize, usize)> {
        let longest = self.longest();
        self.0
            .iter()
            .enumerate()
            .flat_map(move |(sequence, len)| (0..longest).map(move |row| (sequence, row.min(len - 1))))
    }

    /// `[rows, width]` to `[sequences, longest, width]`.
    pub fn pad(self, rows: &Tensor) -> Result<Tensor> {
        let spans = spans(self.0);
        let padded = self.select(rows, self.places().map(|(sequence, row)| spans[sequence].start + row))?;
        Ok(padded.reshape((self.0.len(), self.longest(), ()))?)
    }

    /// The reverse of [`Self::pad`].
    pub fn unpad(self, batch: &Tensor) -> Result<Tensor> {
        let firsts = (0..).step_by(self.longest());
        self.select(&batch.flatten_to(1)?, firsts.zip(self.0).flat_map(|(first, len)| first..first + len))
    }

    fn select(self, rows: &Tensor, indexes: impl Iterator<Item = usize>) -> Result<Tensor> {
        if self.0.iter().all(|&len| len == self.0[0]) { Ok(rows.clone()) } else { select_rows(rows, indexes) }
    }
}
