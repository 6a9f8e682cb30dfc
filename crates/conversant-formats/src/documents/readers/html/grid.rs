//! Places the cells of an HTML table in their columns, which cells that span rows or columns shift.

use std::mem::take;

use crate::documents::cutter::Cutter;
use crate::documents::rows::{Row, Table};
use crate::documents::text::Text;

/// Columns in which a cell may span rows. Each row is searched that far for a free one.
const COLUMNS: usize = 256;

#[derive(Default)]
pub(super) struct Grid {
    /// Made at the first row of several cells, which shows whether there is a header.
    table: Option<Table>,
    row: Row,
    has_data_cell: bool,
    /// The column of the open cell.
    cell: Option<usize>,
    rows: usize,
    next_column: usize,
    /// For each column, the first row in which no cell from above covers it.
    free_from: Vec<usize>,
}

impl Grid {
    pub fn open_cell(&mut self, is_data: bool, [columns, rows]: [usize; 2]) {
        while self.free_from.get(self.next_column).is_some_and(|&row| row > self.rows) {
            self.next_column += 1;
        }
        let (first, end) = (self.next_column, self.next_column + columns.max(1));
        self.free_from.resize(self.free_from.len().max(end.min(COLUMNS)), 0);
        self.free_from.iter_mut().take(end).skip(first).for_each(|free| *free = self.rows + rows);
        // The corner above a column of row headings is often an empty `td`.
        self.has_data_cell |= is_data && first > 0;
        (self.cell, self.next_column) = (Some(first), end);
    }

    pub fn in_cell(&self) -> bool {
        self.cell.is_some()
    }

    pub fn close_cell(&mut self, text: Text) {
        if let Some(column) = self.cell.take() {
            self.row.push(column, text);
        }
    }

    pub fn finish(self, cutter: &mut Cutter) {
        if let Some(table) = self.table {
            table.finish(cutter);
        }
    }

    pub fn end_row(&mut self, cutter: &mut Cutter) {
        let (row, has_data_cell) = (take(&mut self.row), take(&mut self.has_data_cell));
        self.rows += usize::from(take(&mut self.next_column) > 0);
        if self.table.is_none() && row.filled() < 2 {
            return cutter.add(row.paragraph());
        }
        // Two plain cells are more often a property and its value than the names of two columns.
        let is_header = !has_data_cell || row.filled() > 2;
        self.table.get_or_insert_with(if is_header { Table::default } else { Table::headless }).add(row, cutter);
    }
}
