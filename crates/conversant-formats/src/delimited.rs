//! Splits CSV and TSV into rows that know their line.
//! The csv crate finds some parse for any input; here a stray quote is an error, so it never swallows rows.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use crate::FormatError;

pub(crate) struct Row {
    /// The 1-based line on which the row starts.
    pub line: usize,
    pub cells: StringRecord,
}

impl Row {
    /// The columns of this header that are called `name`, in any letter case.
    pub fn columns(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(move |&column| self.cells[column].trim().eq_ignore_ascii_case(name))
    }

    /// The number of cells up to the last that is filled. Spreadsheets pad their rows with empty ones.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cells[column].trim().is_empty()).map_or(0, |last| last + 1)
    }

    /// Checks that this row has its first `needed` cells, and nothing beyond the last column of `header`.
    pub fn fit(&self, path: &Path, header: &Row, needed: usize) -> Result<(), FormatError> {
        let (expected, found) = (header.width(), self.cells.len());
        if found < needed || self.width() > expected {
            return Err(FormatError::Cells { path: path.to_owned(), line: self.line, expected, found });
        }
        Ok(())
    }
}

/// The rows of `text` that are not empty. Its lines end in `\n` and are numbered from `first_line`.
pub(crate) fn rows(
    path: &Path,
    text: &str,
    delimiter: u8,
    first_line: usize,
) -> impl Iterator<Item = Result<Row, FormatError>> {
    let mut reader =
        ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut next = move || {
        let (start, mut cells) = (reader.position().clone(), StringRecord::new());
        if !reader.read_record(&mut cells).map_err(|cause| FormatError::reading(path, cause))? {
            return Ok(None);
        }
        let rest = &text[start.byte() as usize..];
        let written = rest.trim_start_matches('\n');
        let line = first_line + (start.line() as usize - 1) + (rest.len() - written.len());
        match spells(written.trim_start_matches('\u{feff}'), &cells) {
            true => Ok(Some(Row { line, cells })),
            false => Err(FormatError::Quote { path: path.to_owned(), line }),
        }
    };
    std::iter::from_fn(move || next().transpose()).filter(|row| !row.as_ref().is_ok_and(|row| row.width() == 0))
}

/// Whether `written` starts with `cells`, each one either bare or quoted as RFC 4180 says.
fn spells(written: &str, cells: &StringRecord) -> bool {
    let after_cell = |rest: &str, cell: &str| {
        if !rest.starts_with('"') {
            return Some(cell.len());
        }
        // Spaces that were typed after the closing quote end up in the cell.
        let quoted = |inner: &str| format!("\"{}\"{}", inner.replace('"', "\"\""), &cell[inner.len()..]);
        [cell, cell.trim_end()].into_iter().map(quoted).find(|form| rest.starts_with(form)).map(|form| form.len())
    };
    let mut rest = written;
    cells.iter().all(|cell| after_cell(rest, cell).map(|end| rest = rest.get(end + 1..).unwrap_or("")).is_some())
}
