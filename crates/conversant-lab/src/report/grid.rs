//! One of the experiment's tables for one backbone and set: its rows and columns, and how they look in a terminal.

use std::fmt;

use super::{Group, Results, Row};
use crate::experiment::file::Table;
use crate::{Comparison, Estimate};

/// For a table that names none.
const USUAL_METRICS: [&str; 13] = [
    "f1",
    "bleu",
    "rouge-l",
    "distinct-2",
    "echo",
    "length",
    "reply-perplexity",
    "reference-perplexity",
    "retrieval-recall",
    "citation-precision",
    "gold-retrieved",
    "gold-cited",
    "passed",
];
const SIGNIFICANT: f64 = 0.05;
pub(super) const LEGEND: &str = "Each score has its 95% interval. ▲ and ▼ mark one that is above or below the table's \
    first system by a paired test, p < 0.05, uncorrected. Any row marked \"paper\" has published figures, not ours.";

pub(super) struct Grid<'a> {
    pub group: &'a Group,
    pub metrics: Vec<&'a str>,
    /// The first is the baseline.
    pub rows: Vec<&'a Row>,
    /// Labels with a figure for each metric.
    pub paper: Vec<(String, &'a [f64])>,
}

pub(super) struct Cell<'a> {
    pub estimate: &'a Estimate,
    pub comparison: Option<&'a Comparison>,
}

impl Results {
    pub(super) fn grids<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = Grid<'a>> {
        let groups = self.groups.iter().filter(|group| table.sets.is_empty() || table.sets.contains(&group.set));
        groups.map(|group| {
            let named = table.systems.iter().filter_map(|name| group.rows.iter().find(|row| row.system == *name));
            let rows: Vec<_> = named.chain(group.rows.iter().filter(|_| table.systems.is_empty())).collect();
            let usual =
                USUAL_METRICS.into_iter().filter(|metric| rows.iter().any(|row| row.estimate(metric).is_some()));
            let metrics = table.metrics.iter().map(String::as_str).chain(usual.filter(|_| table.metrics.is_empty()));
            let paper = table
                .paper
                .iter()
                .filter_map(|row| Some((format!("paper: {}", row.label), &row.figures.get(&group.set)?[..])));
            Grid { group, metrics: metrics.collect(), rows, paper: paper.collect() }
        })
    }
}

impl<'a> Grid<'a> {
    pub fn heading(&self) -> String {
        format!("{} on {}, n = {}", self.group.backbone, self.group.set, self.group.answered)
    }

    pub fn cell(&self, row: &'a Row, metric: &str) -> Option<Cell<'a>> {
        Some(Cell { estimate: row.estimate(metric)?, comparison: row.comparison(&self.rows[0].system, metric) })
    }
}

impl Cell<'_> {
    pub fn mark(&self) -> &'static str {
        match self.comparison.filter(|comparison| comparison.p < SIGNIFICANT) {
            Some(comparison) if comparison.difference > 0.0 => " ▲",
            Some(_) => " ▼",
            None => "",
        }
    }

    pub fn interval(&self) -> String {
        self.estimate.interval.map(|[low, high]| format!("{low:.2}–{high:.2}")).unwrap_or_default()
    }
}

/// Columns in line, with the first to the left. It is also a Markdown table.
pub(crate) fn aligned(lines: &[Vec<String>]) -> String {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0).max(3);
    let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    let line = |cells: &Vec<String>| {
        cells.iter().zip(&widths).fold("|".to_owned(), |line, (cell, &width)| format!("{line} {cell:width$} |")) + "\n"
    };
    lines[..1].iter().chain([&rule]).chain(&lines[1..]).map(line).collect()
}

impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for table in &self.tables {
            writeln!(out, "{}\n", if table.title.is_empty() { &self.title } else { &table.title })?;
            for grid in self.grids(table) {
                let line = |first: &str, rest: Vec<String>| [vec![first.to_owned()], rest].concat();
                let text = |cell: Cell| {
                    format!("{:.2} ({}){}", cell.estimate.value, cell.interval(), cell.mark()).replace(" ()", "")
                };
                let ours = grid.rows.iter().map(|row| {
                    line(
                        &row.system,
                        grid.metrics.iter().map(|metric| grid.cell(row, metric).map_or("-".into(), text)).collect(),
                    )
                });
                let theirs = grid
                    .paper
                    .iter()
                    .map(|(label, figures)| line(label, figures.iter().map(|figure| format!("{figure:.2}")).collect()));
                let head = line(&grid.heading(), grid.metrics.iter().map(|&metric| metric.to_owned()).collect());
                writeln!(out, "{}", aligned(&Vec::from_iter([head].into_iter().chain(ours).chain(theirs))))?;
            }
        }
        for group in &self.groups {
            group
                .caveats()
                .iter()
                .try_for_each(|caveat| writeln!(out, "{} on {}: {caveat}", group.backbone, group.set))?;
        }
        write!(out, "{LEGEND}")
    }
}
