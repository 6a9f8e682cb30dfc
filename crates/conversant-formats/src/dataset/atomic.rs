//! ATOMIC: an event, with what its subject wants and needs, from the authors' CSV or from a TSV of triples.

use std::path::Path;

use indexmap::IndexMap;

use super::motive::Motive;
use super::{Spec, is_split_file};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::delimited::headed_rows;
use crate::example::Collector;

pub(super) const SPEC: Spec = Spec {
    name: "atomic",
    kind: "event",
    credit: "ATOMIC, by Sap et al. (2019)",
    licence: "CC BY 4.0",
    downloads: &["https://maartensap.com/atomic/data/atomic_data.tgz"],
    expected: "atomic_data.tgz or v4_atomic_trn.csv",
    rank,
    read,
};

fn rank(name: &str) -> Option<usize> {
    match name {
        "v4_atomic_trn.csv" | "v4_atomic_dev.csv" | "v4_atomic_tst.csv" | "v4_atomic_all_agg.csv" => Some(0),
        "v4_atomic_all.csv" => Some(1),
        _ => (is_split_file(name, "_x.tsv") || is_split_file(name, "_all_rels.tsv")).then_some(2),
    }
}

fn read(catalog: &mut Catalog, files: &[Member], examples: &mut Collector) -> Result<(), FormatError> {
    // An event's answers are spread over rows, one per annotator or relation, and over files.
    let mut events = IndexMap::<String, Motive>::new();
    for file in files {
        parse(&file.path, &catalog.text(file)?, |event, relation, answers| {
            let motive = events.entry(event.to_owned()).or_default();
            answers.iter().for_each(|answer| motive.offer(relation, answer));
        })?;
    }
    for (event, motive) in &events {
        examples.push(event, &motive.wording());
    }
    Ok(())
}

/// Which columns hold what.
enum Layout {
    /// The authors' files: a column per relation, each cell a JSON list of answers.
    Lists { event: usize, intents: usize, needs: usize },
    /// One answer a row.
    Triples { event: usize, relation: usize, answer: usize },
}

/// Calls `found` with each event, a relation and its answers.
fn parse(path: &Path, text: &str, mut found: impl FnMut(&str, &str, &[String])) -> Result<(), FormatError> {
    let mut rows = headed_rows(path, text);
    let Some(header) = rows.next().transpose()? else { return Ok(()) };
    let columns = |names: [&str; 3]| names.map(|name| header.columns(name).next());
    let layout = match (columns(["event", "xIntent", "xNeed"]), columns(["input_text", "prefix", "target_text"])) {
        ([Some(event), Some(intents), Some(needs)], _) => Layout::Lists { event, intents, needs },
        (_, [Some(event), Some(relation), Some(answer)]) => Layout::Triples { event, relation, answer },
        _ => return Err(FormatError::unexpected(path, header.line, "the columns `event`, `xIntent` and `xNeed`")),
    };
    for row in rows {
        let row = row?;
        row.fit_exactly(path, &header)?;
        let cells = &row.cells;
        match layout {
            Layout::Triples { relation, .. } if !cells[relation].trim().chars().all(|c| c.is_ascii_alphabetic()) => {
                return Err(FormatError::unexpected(path, row.line, "a relation such as `xIntent` under `prefix`"));
            }
            Layout::Triples { event, relation, answer } => {
                found(&cells[event], &cells[relation], &[cells[answer].to_owned()])
            }
            Layout::Lists { event, intents, needs } => {
                for (relation, column) in [("xIntent", intents), ("xNeed", needs)] {
                    let answers: Vec<String> = serde_json::from_str(&cells[column])
                        .map_err(|_| FormatError::unexpected(path, row.line, "a JSON list under each relation"))?;
                    found(&cells[event], relation, &answers);
                }
            }
        }
    }
    Ok(())
}
