//! A data set's table, from CSV or Parquet, by the names of its columns.

use std::path::{Path, PathBuf};

use csv::StringRecord;
use indexmap::IndexMap;
use serde_json::Value;

use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::delimited::{Row, headed_rows};
use crate::parquet::is_parquet;
use crate::table::cell;

pub(crate) struct Columns {
    path: PathBuf,
    header: Row,
    rows: Vec<Row>,
}

impl Columns {
    pub fn read(catalog: &mut Catalog, file: &Member) -> Result<Self, FormatError> {
        if !is_parquet(&file.name()) {
            return Self::from_csv(&file.path, &catalog.text(file)?);
        }
        let records: Vec<IndexMap<String, Value>> = catalog.records(file)?;
        let header = Row::new(0, records.iter().take(1).flat_map(IndexMap::keys).collect());
        let rows = (1..).zip(&records).map(|(line, record)| {
            Row::new(line, record.values().map(|value| cell(value).unwrap_or_else(|| value.to_string())).collect())
        });
        Ok(Self::new(&file.path, [header].into_iter().chain(rows)))
    }

    pub fn from_csv(path: &Path, text: &str) -> Result<Self, FormatError> {
        let table = Self::new(path, headed_rows(path, text).collect::<Result<Vec<_>, _>>()?);
        table.rows.iter().try_for_each(|row| row.fit(path, &table.header, table.header.width..=usize::MAX))?;
        Ok(table)
    }

    /// The first of `rows` is the header.
    pub fn new(path: &Path, rows: impl IntoIterator<Item = Row>) -> Self {
        let mut rows = rows.into_iter();
        let header = rows.next().unwrap_or(Row::new(1, StringRecord::new()));
        // Files that were joined end to end repeat their header.
        Self { path: path.to_owned(), rows: rows.filter(|row| row.cells != header.cells).collect(), header }
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.columns(name).next().is_some()
    }

    /// Each row's line, and its cells under `names`. A row that ends early gives empty ones.
    pub fn select<const N: usize>(
        &self,
        names: [&'static str; N],
    ) -> Result<impl Iterator<Item = (usize, [&str; N])>, FormatError> {
        let mut columns = [0; N];
        for (place, column) in columns.iter_mut().zip(names) {
            let missing = || FormatError::NoColumn { path: self.path.clone(), column };
            *place = self.header.columns(column).next().ok_or_else(missing)?;
        }
        Ok(self
            .rows
            .iter()
            .map(move |row| (row.line, columns.map(|column| row.cells.get(column).unwrap_or("").trim()))))
    }
}
