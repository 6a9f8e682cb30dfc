//! From tokens to the first layer's rows.

use candle_core::Tensor;

use super::{from_rows, select_rows};
use crate::checkpoint::Matrix;
use crate::kernels::{Rows, fill_rows, rowwise};
use crate::learning::Held;
use crate::{ModelError, Result};

/// The tables stay in the checkpoint's file, of which a conversation reads only a few rows.
pub(crate) struct Embedding {
    pub tokens: Matrix,
    pub positions: Option<Matrix>,
    /// BERT's embeddings of the first and second text of a pair.
    pub segments: Option<Matrix>,
    /// The token that ends the first text, where sequences are pairs.
    pub separator: Option<u32>,
}

impl Embedding {
    pub fn of_tokens(tokens: Matrix) -> Self {
        Self { tokens, positions: None, segments: None, separator: None }
    }

    pub(super) fn forward(&self, sequences: &[&[u32]], positions: &[usize]) -> Result<Tensor> {
        if self.positions.as_ref().is_some_and(|table| positions.iter().any(|&at| at >= table.shape().0)) {
            return Err(ModelError::BadRequest("the sequence is longer than the model's table of positions"));
        }
        let segments = sequences.iter().flat_map(|tokens| {
            let first_len = tokens.iter().position(|&token| Some(token) == self.separator).unwrap_or(tokens.len());
            (0..tokens.len()).map(move |at| usize::from(at > first_len))
        });
        let tables = [
            Some((&self.tokens, sequences.iter().copied().flatten().map(|&token| token as usize).collect())),
            self.segments
                .as_ref()
                .map(|table| (table, segments.map(|segment| segment.min(table.shape().0 - 1)).collect())),
            self.positions.as_ref().map(|table| (table, positions.to_vec())),
        ];
        let (tables, width): (Vec<(&Matrix, Vec<usize>)>, _) =
            (tables.into_iter().flatten().collect(), self.tokens.shape().1);
        let resident = tables.iter().map(|(table, rows)| Some(select_rows(table.variable()?, rows.iter().copied())));
        if let Some(parts) = resident.collect::<Option<Result<Vec<_>>>>().transpose()? {
            return Ok(parts[1..].iter().try_fold(parts[0].clone(), |sum, part| sum + part)?);
        }
        let rows = fill_rows(positions.len(), width, |row, out| {
            self.tokens.read_row(tables[0].1[row], out);
            tables[1..].iter().for_each(|(table, rows)| rowwise::add(out, &table.row(rows[row])));
        });
        let output = from_rows(rows, width)?;
        if let Some(Held { tape, .. }) = self.tokens.learning() {
            tape.embedded(
                &output,
                tables.into_iter().filter_map(|(table, rows)| Some((table.learning()?, rows))).collect(),
            );
        }
        Ok(output)
    }
}
