//! Turns the rows of any table into blocks that carry their column names: `Name: Ada; Role: engineer`.

use super::block::{Block, label};
use super::cutter::Cutter;
use super::names::is_name_column;
use super::text::{Gap, Text};
use crate::limits;

/// The filled cells of a row, each with its column, from left to right.
#[derive(Default)]
pub(super) struct Row {
    cells: Vec<(usize, Text)>,
    /// Set where the cells cannot be trusted to stand under their column names.
    pub misaligned: bool,
}

impl Row {
    pub fn push(&mut self, column: usize, cell: Text) {
        if !cell.is_empty() {
            self.cells.push((column, cell));
        }
    }

    pub fn filled(&self) -> usize {
        self.cells.len()
    }

    fn width(&self) -> usize {
        self.cells.last().map_or(0, |(column, _)| column + 1)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|(_, cell)| cell.as_str())
    }

    fn cell(&self, column: usize) -> Option<&str> {
        let index = self.cells.binary_search_by_key(&column, |&(column, _)| column).ok()?;
        Some(self.cells[index].1.as_str())
    }

    fn labelled(&self, header: &Self) -> Text {
        let mut text = Text::default();
        for (column, cell) in &self.cells {
            if let Some([_, end]) = text.places() {
                text.push("; ", end);
            }
            if let (Some(name), Some([start, _]), false) = (header.cell(*column), cell.places(), self.misaligned) {
                text.push(&format!("{}: ", label(name).trim_end_matches(':')), start);
            }
            text.append(Gap::None, cell);
        }
        text
    }

    /// This row as ordinary text.
    pub fn paragraph(&self) -> Block {
        Block::prose(self.labelled(&Self::default()))
    }
}

/// A table that is read row by row.
#[derive(Default)]
pub(super) struct Table {
    header: Option<Row>,
    has_body: bool,
}

impl Table {
    /// A table whose first row is data like the rest.
    pub fn headless() -> Self {
        Self { header: Some(Row::default()), has_body: false }
    }

    pub fn add(&mut self, row: Row, cutter: &mut Cutter) {
        let Some(header) = &self.header else { return self.header = Some(row) };
        // Tables that were joined or printed repeat their header.
        if row.cells.is_empty() || row.texts().eq(header.texts()) {
            return;
        }
        let first = header.cells.first().filter(|(_, name)| is_name_column(label(name.as_str())));
        let name = first.and_then(|&(column, _)| row.cell(column));
        let tag = row.texts().next().unwrap_or_default();
        cutter.add(Block::prose(row.labelled(header)).record(tag, name));
        self.has_body = true;
    }

    /// Keeps the words of a header that no row has repeated.
    pub fn finish(self, cutter: &mut Cutter) {
        if let (Some(header), false) = (self.header, self.has_body) {
            cutter.add(header.paragraph());
        }
    }
}

/// Reads a sheet, which may have a title and notes above its header.
pub(super) fn sheet<E>(rows: impl Iterator<Item = Result<Row, E>>, cutter: &mut Cutter) -> Result<(), E> {
    let mut rows = rows.filter(|row| !row.as_ref().is_ok_and(|row| row.cells.is_empty()));
    let mut top = rows.by_ref().take(2 * limits::TITLE_LINES).collect::<Result<Vec<_>, E>>()?;
    top.drain(..find_header(&top).unwrap_or(0)).for_each(|title| cutter.add(title.paragraph()));

    // Neither a row of numbers nor the first line of a sheet of notes names any column.
    let is_note = |row: &Row| row.filled() == 1 && row.texts().any(|cell| cell.split(' ').count() > 2);
    let has_header = top.first().is_some_and(|row| row.texts().any(has_letters) && !is_note(row));
    let mut table = if has_header { Table::default() } else { Table::headless() };
    for row in top.into_iter().map(Ok).chain(rows) {
        table.add(row?, cutter);
        if cutter.is_overfull() {
            break;
        }
    }
    table.finish(cutter);
    Ok(())
}

/// The header is the first row that has several cells and is as wide as such rows usually are.
fn find_header(top: &[Row]) -> Option<usize> {
    let mut widths: Vec<_> = top.iter().filter(|row| row.filled() > 1 && !row.misaligned).map(Row::width).collect();
    widths.sort_unstable();
    let usual = *widths.get(widths.len() / 2)?;
    let first = top.iter().position(|row| row.filled() > 1 && row.width() >= usual)?;
    // A sparse row above a full row of words only names groups of columns.
    let is_fuller = |below: &Row| 2 * below.filled() > 3 * top[first].filled() && below.texts().all(has_letters);
    Some(first + usize::from(top.get(first + 1).is_some_and(is_fuller)))
}

fn has_letters(cell: &str) -> bool {
    cell.contains(char::is_alphabetic)
}
