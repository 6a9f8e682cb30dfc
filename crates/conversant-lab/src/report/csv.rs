//! Every score as a row, for a spreadsheet or a plotting script.

use super::Results;
use crate::Estimate;

const HEADER: [&str; 15] = [
    "backbone",
    "set",
    "system",
    "metric",
    "value",
    "low",
    "high",
    "items",
    "failed",
    "baseline",
    "difference",
    "difference_low",
    "difference_high",
    "p",
    "signature",
];

/// A system that is compared with several baselines has a row for each.
pub(super) fn of(results: &Results) -> String {
    let (mut writer, number) = (::csv::Writer::from_writer(Vec::new()), |value: Option<f64>| {
        value.map(|value| value.to_string()).unwrap_or_default()
    });
    let mut write = |cells: &[String]| writer.write_record(cells).expect("memory takes any row");
    write(&HEADER.map(String::from));
    for (group, row) in results.groups.iter().flat_map(|group| group.rows.iter().map(move |row| (group, row))) {
        for Estimate { name, signature, value, interval, items, .. } in &row.scores.estimates {
            let compared = row
                .scores
                .against
                .keys()
                .filter_map(|baseline| Some((baseline.as_str(), row.comparison(baseline, name)?)));
            let compared: Vec<_> = compared.map(Some).collect();
            for against in if compared.is_empty() { vec![None] } else { compared } {
                let (baseline, comparison) = against.unzip();
                let ends = |interval: Option<[f64; 2]>| [0, 1].map(|end| number(interval.map(|ends| ends[end])));
                let cells = [&*group.backbone, &group.set, &row.system, name].map(inert).into_iter();
                let cells = cells
                    .chain([value.to_string()])
                    .chain(ends(*interval))
                    .chain([items, &row.failed].map(usize::to_string));
                let cells =
                    cells.chain([inert(baseline.unwrap_or_default()), number(comparison.map(|one| one.difference))]);
                let cells = cells.chain(ends(comparison.and_then(|one| one.interval)));
                write(&Vec::from_iter(cells.chain([number(comparison.map(|one| one.p)), signature.clone()])));
            }
        }
    }
    String::from_utf8(writer.into_inner().expect("memory takes any row")).expect("it was all text")
}

/// A spreadsheet would take a name such as `-emotion` for a formula.
fn inert(name: &str) -> String {
    if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{name}") } else { name.to_owned() }
}
