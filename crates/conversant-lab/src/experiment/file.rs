//! The TOML file that describes an experiment.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use conversant::Settings;
use conversant_formats::Replies;
use serde::{Deserialize, Serialize};

use crate::{LabError, Result};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct File {
    pub title: Option<String>,
    /// Cases from the start of each set.
    pub limit: Option<NonZeroUsize>,
    pub perplexity_model: Option<String>,
    #[serde(default)]
    pub reference_perplexity: bool,
    /// The name of one more set, which is all of them together.
    pub pooled: Option<String>,
    /// As in a config file.
    #[serde(default)]
    pub settings: toml::Table,
    /// Each has a `name`, and any settings of its own.
    #[serde(default)]
    pub backbones: Vec<Backbone>,
    pub sets: Vec<Set>,
    pub systems: Vec<System>,
    #[serde(default)]
    pub examples: Vec<Examples>,
    #[serde(default)]
    pub shots: Vec<Shots>,
    #[serde(default)]
    pub tables: Vec<Table>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Backbone {
    pub name: String,
    #[serde(flatten)]
    pub settings: toml::Table,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Set {
    pub name: String,
    #[serde(default = "own_format")]
    pub format: String,
    pub path: PathBuf,
    pub split: Option<String>,
    pub replies: Option<Replies>,
    /// A path with the set's train split.
    pub training: Option<PathBuf>,
    pub entities: Option<PathBuf>,
    /// Only the cases that mention one of its terms are kept.
    pub glossary: Option<PathBuf>,
    /// Whether a system is handed each case's gold knowledge.
    #[serde(default)]
    pub give_knowledge: bool,
    /// Whether the gold knowledge of the whole split becomes documents, in which a system must find its own.
    #[serde(default)]
    pub index_knowledge: bool,
    #[serde(default)]
    pub docs: Vec<PathBuf>,
    #[serde(default)]
    pub collection: String,
    /// The scales on which its replies are rated; all without any.
    #[serde(default)]
    pub criteria: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct System {
    pub name: String,
    /// The name, if not given.
    pub method: Option<String>,
    #[serde(default)]
    pub without: Vec<String>,
    /// All without any.
    #[serde(default)]
    pub sets: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Examples {
    /// A public data set, or the kind of a table.
    pub source: String,
    pub path: PathBuf,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Shots {
    pub method: String,
    #[serde(default = "own_format")]
    pub format: String,
    pub path: PathBuf,
    pub split: Option<String>,
}

/// A choice of the results. An empty list means all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    pub title: String,
    pub metrics: Vec<String>,
    pub sets: Vec<String>,
    /// The first is the baseline.
    pub systems: Vec<String>,
    /// Published figures: by the row's label and the set, one for each metric.
    pub paper: Vec<PaperRow>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PaperRow {
    pub label: String,
    #[serde(flatten)]
    pub figures: BTreeMap<String, Vec<f64>>,
}

fn own_format() -> String {
    "dialogues".into()
}

impl Set {
    pub fn has_documents(&self) -> bool {
        !self.docs.is_empty() || !self.collection.is_empty()
    }

    /// `settings` with its documents, whose paths start from `data`.
    pub fn applied_to(&self, settings: &Settings, data: &Path) -> Settings {
        let docs = self.docs.iter().map(|path| data.join(path)).collect();
        Settings { docs, collection: self.collection.clone(), ..settings.clone() }
    }
}

impl System {
    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or(&self.name)
    }

    pub fn runs_on(&self, set: &str) -> bool {
        self.sets.is_empty() || self.sets.iter().any(|name| name == set)
    }
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(LabError::file(path))?;
        let file = toml::from_str(&text).map_err(|error| error.to_string().trim_end().to_owned());
        let checked = file.and_then(|file: Self| file.check().map(|()| file));
        checked.map_err(|cause| LabError::Experiment { path: path.to_owned(), cause })
    }

    fn check(&self) -> std::result::Result<(), String> {
        let sets = distinct("set", self.sets.iter().map(|set| &set.name).chain(&self.pooled))?;
        let systems = distinct("system", self.systems.iter().map(|system| &system.name))?;
        distinct("backbone", self.backbones.iter().map(|backbone| &backbone.name))?;
        if self.sets.is_empty() || systems.is_empty() {
            return Err("it needs at least one of [[sets]] and one of [[systems]]".into());
        }
        all_known("set", self.systems.iter().flat_map(|system| &system.sets), &sets)?;
        if self.pooled.is_some() && self.systems.iter().any(|system| !system.sets.is_empty()) {
            return Err("with `pooled`, every system must run on every set".into());
        }
        let scales = crate::rating::SCALES.map(|criterion| criterion.name);
        all_known("criterion", self.sets.iter().flat_map(|set| &set.criteria), &scales)?;
        for Table { metrics, sets: chosen, systems: rows, paper, .. } in &self.tables {
            all_known("set", chosen.iter().chain(paper.iter().flat_map(|row| row.figures.keys())), &sets)?;
            all_known("system", rows, &systems)?;
            if let Some(row) =
                paper.iter().find(|row| row.figures.values().any(|figures| figures.len() != metrics.len()))
            {
                return Err(format!(
                    "the paper's row {:?} needs one figure for each of its table's metrics",
                    row.label
                ));
            }
        }
        let mut settings = self.backbones.iter().map(|backbone| &backbone.settings).chain([&self.settings]);
        match settings
            .find_map(|table| ["method", "docs", "collection"].into_iter().find(|key| table.contains_key(*key)))
        {
            Some(key) => Err(format!("`{key}` belongs under [[{}]]", if key == "method" { "systems" } else { "sets" })),
            None => Ok(()),
        }
    }
}

fn distinct<'a>(what: &str, names: impl Iterator<Item = &'a String>) -> std::result::Result<Vec<&'a str>, String> {
    let (names, mut seen) = (names.map(String::as_str).collect::<Vec<_>>(), HashSet::new());
    match names.iter().find(|name| !seen.insert(**name)) {
        Some(name) => Err(format!("more than one {what} is named {name:?}")),
        None => Ok(names),
    }
}

pub(crate) fn all_known<'a>(
    what: &str,
    names: impl IntoIterator<Item = &'a String>,
    known: &[&str],
) -> std::result::Result<(), String> {
    match names.into_iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(format!("there is no {what} named {name:?}; choose from {}", known.join(", "))),
        None => Ok(()),
    }
}
