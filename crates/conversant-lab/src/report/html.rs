//! The report as one page that needs no other file and runs no script. The template escapes all text.

use std::collections::BTreeSet;

use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::grid::{Cell, Grid, LEGEND};
use super::{Group, Results, plot};

/// Of each set; `results.json` has them all.
const CASES_SHOWN: usize = 50;

pub(super) fn of(results: &Results) -> String {
    let tables = results.tables.iter().map(
        |table| json!({ "title": table.title, "grids": Vec::from_iter(results.grids(table).map(|one| grid(&one))) }),
    );
    let estimates = results.groups.iter().flat_map(|group| &group.rows).flat_map(|row| &row.scores.estimates);
    let signatures = estimates.map(|estimate| [estimate.name.as_str(), &estimate.signature]);
    let signatures = signatures.chain(results.groups.iter().map(|group| ["intervals", &group.resampling]));
    let page = json!({
        "title": results.title,
        "version": results.version,
        "models": results.models,
        "legend": LEGEND,
        "tables": Vec::from_iter(tables),
        "groups": Vec::from_iter(results.groups.iter().map(group)),
        "signatures": BTreeSet::from_iter(signatures),
    });
    Environment::new()
        .render_named_str("report.html", include_str!("report.html"), Serde(page))
        .expect("a valid template")
}

fn cell(cell: Option<Cell>) -> Value {
    let Some(cell) = cell else { return json!({ "value": "–" }) };
    let detail = cell.comparison.map(|one| format!("{:+.2} from the first row, p = {:.3}", one.difference, one.p));
    let counts = cell.estimate.ngrams.map(|[different, all]| format!("{different} of {all} n-grams"));
    let detail = Vec::from_iter([detail, counts, Some(format!("n = {}", cell.estimate.items))].into_iter().flatten());
    json!({ "value": format!("{:.2}", cell.estimate.value), "mark": cell.mark(), "interval": cell.interval(), "detail": detail.join("; ") })
}

fn grid(grid: &Grid) -> Value {
    let rows = grid.rows.iter().map(|row| {
        json!({ "label": row.system, "cells": Vec::from_iter(grid.metrics.iter().map(|metric| cell(grid.cell(row, metric)))) })
    });
    let paper = grid.paper.iter().map(|(label, figures)| {
        let cells = figures.iter().map(|figure| json!({ "value": format!("{figure:.2}") }));
        json!({ "label": label, "class": "paper", "cells": Vec::from_iter(cells) })
    });
    json!({
        "heading": grid.heading(),
        "columns": grid.metrics,
        "rows": Vec::from_iter(rows.chain(paper)),
        "plots": Vec::from_iter(grid.metrics.iter().filter_map(|metric| plot::of(grid, metric))),
        "caveats": grid.group.caveats(),
    })
}

fn group(group: &Group) -> Value {
    let mut metrics =
        Vec::from_iter(group.rows.iter().flat_map(|row| &row.scores.estimates).map(|one| one.name.as_str()));
    let mut seen = BTreeSet::new();
    metrics.retain(|metric| seen.insert(*metric));
    let all = Grid { group, metrics, rows: group.rows.iter().collect(), paper: Vec::new() };
    let rows = all.metrics.iter().map(|metric| {
        json!({ "label": metric, "cells": Vec::from_iter(all.rows.iter().map(|row| cell(all.cell(row, metric)))) })
    });
    let failed = group.cases.iter().skip(CASES_SHOWN).filter(|case| case.answers.iter().any(|one| one.error.is_some()));
    json!({
        "heading": all.heading(),
        "columns": Vec::from_iter(group.rows.iter().map(|row| &row.system)),
        "rows": Vec::from_iter(rows),
        "cases": Vec::from_iter(group.cases.iter().take(CASES_SHOWN).chain(failed.take(CASES_SHOWN))),
    })
}
