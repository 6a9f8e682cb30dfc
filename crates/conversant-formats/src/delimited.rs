//! Splits CSV and TSV into rows that know their line.
//! The csv crate finds some parse for any input; here a stray quote is an error, so it never swallows rows.

use std::ops::RangeInclusive;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use crate::FormatError;

pub(crate) struct Row {
    /// The 1-based line on which the row starts.
    pub line: usize,
    pub cells: StringRecord,
    /// The number of cells up to the last that is filled. Spreadsheets pad their rows with empty ones.
    pub width: usize,
}

impl Row {
    pub fn new(line: usize, cells: StringRecord) -> Self {
        let width = (0..cells.len()).rfind(|&column| !cells[column].trim().is_empty()).map_or(0, |last| last + 1);
        Self { line, cells, width }
    }

    /// The columns of this header that are called `name`, in any letter case.
    pub fn columns(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(move |&column| self.cells[column].trim().eq_ignore_ascii_case(name))
    }

    /// Checks that this row has an `allowed` number of cells, and no text beyond the last column of `header`.
    pub fn fit(&self, path: &Path, header: &Row, allowed: RangeInclusive<usize>) -> Result<(), FormatError> {
        let (expected, found) = (header.width, self.cells.len());
        if !allowed.contains(&found) || self.width > expected {
            return Err(FormatError::Cells { path: path.to_owned(), line: self.line, expected, found });
        }
        Ok(())
    }

    /// Checks that this row has one cell for each column of `header`.
    pub fn fit_exactly(&self, path: &Path, header: &Row) -> Result<(), FormatError> {
        self.fit(path, header, header.cells.len()..=header.cells.len())
    }
}

/// The delimiter that a first line such as `sep=|` names.
pub(crate) fn declared_delimiter(text: &str) -> Option<u8> {
    text.strip_prefix("sep=")?.bytes().next().filter(u8::is_ascii)
}

/// The delimiter of a data set's table, which starts with its header. A spreadsheet may have saved it again with
/// another.
pub(crate) fn header_delimiter(text: &str) -> u8 {
    let mut header = text.trim_start_matches(['\n', ' ']).bytes().take_while(|&byte| byte != b'\n');
    declared_delimiter(text).or_else(|| header.find(|byte| b",;\t".contains(byte))).unwrap_or(b',')
}

/// The header and the other rows of such a table.
pub(crate) fn headed_rows(path: &Path, text: &str) -> impl Iterator<Item = Result<Row, FormatError>> {
    rows(path, text, header_delimiter(text), 1).skip(declared_delimiter(text).is_some().into())
}

/// The rows of `text` that are not empty. It comes from `read_text`, and its lines count from `first_line`.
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
        if spells(written, &cells) {
            return Ok(Some(Row::new(line, cells)));
        }
        // Most programs write TSV without quoting. A quote that has swallowed no tab or line is then only text.
        let bare = text[text.len() - written.len()..reader.position().byte() as usize].trim_end_matches('\n');
        match delimiter == b'\t' && !bare.contains('\n') && bare.split('\t').count() == cells.len() {
            true => Ok(Some(Row::new(line, bare.split('\t').collect()))),
            false => Err(FormatError::Quote { path: path.to_owned(), line }),
        }
    };
    std::iter::from_fn(move || next().transpose()).filter(|row| !row.as_ref().is_ok_and(|row| row.width == 0))
}

/// Whether `written` starts with `cells`, each one either bare or quoted as RFC 4180 says.
fn spells(written: &str, cells: &StringRecord) -> bool {
    let skip_cell_and_delimiter = |rest, cell| Some(str::get(rest, written_length(rest, cell)? + 1..).unwrap_or(""));
    cells.iter().try_fold(written, skip_cell_and_delimiter).is_some()
}

/// The bytes that `cell` takes up at the start of `written`, if it is well formed.
fn written_length(written: &str, cell: &str) -> Option<usize> {
    if !written.starts_with('"') {
        // A quote after a space was meant to open the cell, but the parser took it for text.
        return (!cell.trim_start().starts_with('"')).then_some(cell.len());
    }
    // Spaces that were typed after the closing quote end up in the cell.
    let quoted = |inner: &str| format!("\"{}\"{}", inner.replace('"', "\"\""), &cell[inner.len()..]);
    [cell, cell.trim_end()].into_iter().map(quoted).find(|form| written.starts_with(form)).map(|form| form.len())
}
