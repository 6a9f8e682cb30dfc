//! The results of an experiment, and the forms that they are shown in.

mod csv;
mod grid;
mod html;
mod plot;

pub(crate) use plot::ticks;

use std::collections::BTreeMap;
use std::path::Path;

use conversant_formats::Message;
use serde::{Deserialize, Serialize};

use crate::experiment::DOCUMENT_METRICS;
use crate::experiment::file::{Table, all_known};
use crate::ledger::replace;
use crate::{Comparison, Estimate, LabError, Result};
pub(crate) use grid::aligned;

const FORMAT: u32 = 1;
const FILE: &str = "results.json";

/// What `results.json` holds. It displays as the tables for a terminal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    format: u32,
    title: String,
    /// The version of Conversant that scored them.
    version: String,
    models: BTreeMap<String, String>,
    tables: Vec<Table>,
    pub(crate) groups: Vec<Group>,
}

/// One backbone on one set.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Group {
    pub backbone: String,
    pub set: String,
    /// In the set's split, and how many of those were left out because a system could have seen them.
    pub conversations: usize,
    pub leaked: usize,
    /// Cases that some system has yet to answer.
    pub not_run: usize,
    pub answered: usize,
    pub criteria: Vec<String>,
    pub resampling: String,
    pub rows: Vec<Row>,
    pub cases: Vec<Answered>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    pub system: String,
    pub failed: usize,
    pub empty: usize,
    #[serde(flatten)]
    pub scores: Scored,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Scored {
    pub estimates: Vec<Estimate>,
    /// By the baseline's name.
    pub against: BTreeMap<String, Vec<Comparison>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Answered {
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    pub messages: Vec<Message>,
    pub reference: String,
    /// One for each of the group's rows.
    pub answers: Vec<Answer>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub reply: String,
    pub error: Option<String>,
    /// Kinds and texts.
    pub knowledge: Vec<[String; 2]>,
    /// Each way in which the reply falls short of its case's `expect`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<String>,
}

impl Results {
    pub(crate) fn new(title: String, models: BTreeMap<String, String>, tables: Vec<Table>, groups: Vec<Group>) -> Self {
        Self { format: FORMAT, title, version: env!("CARGO_PKG_VERSION").into(), models, tables, groups }
    }

    /// Those of the run in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let text =
            std::fs::read_to_string(folder.join(FILE)).map_err(|_| LabError::NoRun { path: folder.to_owned() })?;
        let results = serde_json::from_str::<Self>(&text);
        let results =
            results.map_err(|cause| LabError::Damaged { path: folder.join(FILE), line: cause.line(), cause })?;
        if results.format > FORMAT { Err(LabError::Newer { path: folder.to_owned() }) } else { Ok(results) }
    }

    /// How many replies failed, and were scored as empty.
    pub fn failed(&self) -> usize {
        self.groups.iter().flat_map(|group| &group.rows).map(|row| row.failed).sum()
    }

    /// How many replies did not meet their case's `expect`.
    pub fn unmet(&self) -> usize {
        self.groups
            .iter()
            .flat_map(|group| &group.cases)
            .flat_map(|case| &case.answers)
            .filter(|answer| !answer.unmet.is_empty())
            .count()
    }

    /// A line of JSON for each of those replies.
    fn failures(&self) -> String {
        let mut lines = String::new();
        for Group { backbone, set, rows, cases, .. } in &self.groups {
            for Answered { id, kind, messages, answers, .. } in cases {
                let message = messages.last().map(|message| &message.content);
                for (Row { system, .. }, Answer { reply, unmet, .. }) in rows.iter().zip(answers) {
                    if !unmet.is_empty() {
                        let line = serde_json::json!({
                            "backbone": backbone, "set": set, "system": system, "id": id, "kind": kind,
                            "message": message, "reply": reply, "unmet": unmet,
                        });
                        lines += &format!("{line}\n");
                    }
                }
            }
        }
        lines
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        replace(&folder.join(FILE), &serde_json::to_string(self).expect("plain data"))?;
        replace(&folder.join("results.csv"), &csv::of(self))?;
        replace(&folder.join("failures.jsonl"), &self.failures())?;
        replace(&folder.join("report.html"), &html::of(self))
    }

    /// Which metrics there are shows only once something has been scored.
    pub(crate) fn check_metrics(&self) -> std::result::Result<(), String> {
        let estimates = self.groups.iter().flat_map(|group| &group.rows).flat_map(|row| &row.scores.estimates);
        let mut known = std::collections::BTreeSet::from_iter(estimates.map(|estimate| estimate.name.as_str()));
        if known.is_empty() {
            return Ok(());
        }
        // A small sample may have no case that one of these applies to.
        known.extend(DOCUMENT_METRICS);
        let named = self.tables.iter().flat_map(|table| &table.metrics);
        all_known("metric", named, &Vec::from_iter(known.iter().copied()))
    }
}

impl Group {
    /// All that a reader must know of its sample.
    fn caveats(&self) -> Vec<String> {
        let Self { conversations, leaked, not_run, .. } = self;
        let leaks = format!(
            "{leaked} of {conversations} conversations left out, as they occur among the examples or training data"
        );
        let sample = [(*leaked > 0).then_some(leaks), (*not_run > 0).then(|| format!("cases not yet run: {not_run}"))];
        let rows = self.rows.iter().flat_map(|Row { system, failed, empty, .. }| {
            [
                (*failed > 0).then(|| format!("{system}: {failed} failed and scored as empty")),
                (*empty > 0).then(|| format!("{system}: {empty} empty")),
            ]
        });
        sample.into_iter().chain(rows).flatten().collect()
    }
}

impl Row {
    fn estimate(&self, metric: &str) -> Option<&Estimate> {
        self.scores.estimates.iter().find(|estimate| estimate.name == metric)
    }

    fn comparison(&self, baseline: &str, metric: &str) -> Option<&Comparison> {
        self.scores.against.get(baseline)?.iter().find(|comparison| comparison.name == metric)
    }
}
