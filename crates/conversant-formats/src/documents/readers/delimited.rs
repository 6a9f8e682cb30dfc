//! Reads CSV and TSV, with rows numbered as a spreadsheet shows them.

use std::collections::BTreeMap;
use std::path::Path;

use crate::delimited::{declared_delimiter, rows};
use crate::documents::cutter::Cutter;
use crate::documents::rows::{Row, sheet};
use crate::documents::text::Text;
use crate::{FormatError, limits};

pub(super) fn read(path: &Path, text: &str, cutter: &mut Cutter) -> Result<(), FormatError> {
    let declared = declared_delimiter(text);
    // A spreadsheet does not show the line that declares the delimiter.
    let (text, first_line) = declared.map_or((text, 1), |_| (text.split_once('\n').map_or("", |(_, rest)| rest), 2));
    // A tie goes to the later delimiter, which is the less likely to occur in text or in a number.
    let candidates = declared.map_or(b",|;\t".to_vec(), |declared| vec![declared]);
    let shapes = candidates.into_iter().filter_map(|delimiter| Some((shape(path, text, delimiter)?, delimiter)));
    let ((_, columns), delimiter) =
        shapes.max_by_key(|&(shape, _)| shape).unwrap_or(((0, 1), declared.unwrap_or(b',')));

    let mut lines_without_a_row = first_line - 1;
    let rows = rows(path, text, delimiter, first_line).map(|written| {
        let written = written?;
        let number = (written.line - lines_without_a_row) as u32;
        lines_without_a_row += written.cells.as_slice().matches('\n').count();
        let mut row = Row::default();
        // A delimiter that was left unquoted has pushed the later cells under the wrong names.
        row.misaligned = written.width > columns;
        written.cells.iter().enumerate().for_each(|(column, cell)| row.push(column, Text::new(cell, number)));
        Ok(row)
    });
    sheet(rows, cutter)
}

/// How many of the first rows `delimiter` splits into the same number of cells, and that number, if it splits any.
fn shape(path: &Path, text: &str, delimiter: u8) -> Option<(usize, usize)> {
    let mut counts = BTreeMap::new();
    for row in rows(path, text, delimiter, 1).take(2 * limits::TITLE_LINES).map_while(Result::ok) {
        *counts.entry(row.cells.len()).or_default() += 1;
    }
    counts.into_iter().filter(|&(cells, _)| cells > 1).map(|(cells, rows)| (rows, cells)).max()
}
