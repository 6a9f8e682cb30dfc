//! The TOML file that describes an experiment.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use conversant_formats::Replies;
use serde::{Deserialize, Serialize};

use super::Subset;
use crate::{LabError, Result};

/// The format of a folder of case folders.
pub(super) const CASES: &str = "cases";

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
    /// Those of which the run leaves out a set.
    #[serde(skip)]
    partial_pools: HashSet<String>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Backbone {
    pub name: String,
    /// Whether it is no model, and answers each case with that case's reference.
    #[serde(default)]
    pub replay: bool,
    /// Sets and pools; all without any.
    #[serde(default)]
    pub sets: Vec<String>,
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
    /// In place of the file's.
    pub limit: Option<NonZeroUsize>,
    /// The name under which it is also reported together with other sets.
    pub pool: Option<String>,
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
    /// Sets and pools; all without any.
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
        self.has_files() || !self.collection.is_empty()
    }

    /// Whether its documents are files for the experiment to index, and not a stored collection.
    pub fn has_files(&self) -> bool {
        !self.docs.is_empty() || self.index_knowledge || self.format == CASES
    }

    /// Whether it or its pool is among `names`. An empty list means all.
    pub fn is_among(&self, names: &[String]) -> bool {
        names.is_empty() || names.iter().any(|name| *name == self.name || Some(name) == self.pool.as_ref())
    }
}

impl System {
    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or(&self.name)
    }
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(LabError::file(path))?;
        let file = toml::from_str(&text).map_err(|error| error.to_string().trim_end().to_owned());
        let checked = file.and_then(|file: Self| file.check().map(|()| file));
        checked.map_err(|cause| LabError::Experiment { path: path.to_owned(), cause })
    }

    /// The name and the sets of each pool that the run has whole.
    pub fn pools(&self) -> Vec<(&String, Vec<&Set>)> {
        let mut seen = HashSet::<&String>::from_iter(&self.partial_pools);
        let names = self.sets.iter().filter_map(|set| set.pool.as_ref()).filter(|name| seen.insert(*name));
        let named = names.map(|name| (name, self.sets.iter().filter(|set| set.pool.as_ref() == Some(name)).collect()));
        named.chain(self.pooled.iter().map(|name| (name, self.sets.iter().collect()))).collect()
    }

    /// The names of its sets and pools.
    fn set_names(&self) -> std::result::Result<Vec<&str>, String> {
        distinct("set", self.sets.iter().map(|set| &set.name).chain(self.pools().into_iter().map(|(name, _)| name)))
    }

    /// Keeps only what `subset` asks for, and settles each set's path and limit.
    pub fn narrow(&mut self, subset: &Subset) -> std::result::Result<(), String> {
        all_known("set", &subset.sets, &self.set_names()?)?;
        let everything = subset.sets.is_empty() || self.pooled.as_ref().is_some_and(|name| subset.sets.contains(name));
        let (kept, left_out): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.sets).into_iter().partition(|set| everything || set.is_among(&subset.sets));
        self.sets = kept;
        // Part of a pool must not pass for the whole.
        self.pooled.take_if(|_| !left_out.is_empty());
        self.partial_pools = left_out.into_iter().filter_map(|set| set.pool).collect();
        for set in &mut self.sets {
            set.path = set.path.to_string_lossy().replace("{split}", &subset.split).into();
            set.limit = set.limit.or(self.limit).into_iter().chain(subset.limit).min();
        }
        // A table shows what there is of such a pool, set by set.
        for set in
            self.sets.iter().filter(|set| set.pool.as_ref().is_some_and(|pool| self.partial_pools.contains(pool)))
        {
            let tables = self.tables.iter_mut().filter(|table| !table.sets.is_empty() && set.is_among(&table.sets));
            tables.for_each(|table| table.sets.push(set.name.clone()));
        }
        let names = Vec::from_iter(self.set_names()?.into_iter().map(str::to_owned));
        self.tables.retain(|table| table.sets.is_empty() || table.sets.iter().any(|name| names.contains(name)));
        Ok(())
    }

    fn check(&self) -> std::result::Result<(), String> {
        let sets = self.set_names()?;
        let systems = distinct("system", self.systems.iter().map(|system| &system.name))?;
        distinct("backbone", self.backbones.iter().map(|backbone| &backbone.name))?;
        if self.sets.is_empty() || systems.is_empty() {
            return Err("it needs at least one of [[sets]] and one of [[systems]]".into());
        }
        let choices = self.systems.iter().map(|system| (&system.name, &system.sets));
        for (name, chosen) in choices.chain(self.backbones.iter().map(|backbone| (&backbone.name, &backbone.sets))) {
            all_known("set", chosen, &sets)?;
            for (pool, members) in self.pools() {
                if members.iter().any(|set| set.is_among(chosen) != members[0].is_among(chosen)) {
                    return Err(format!("{name:?} must run on all of the sets pooled as {pool:?}, or on none"));
                }
            }
        }
        if let Some(set) = self.sets.iter().find(|set| {
            set.format == CASES && !(set.docs.is_empty() && set.collection.is_empty() && !set.index_knowledge)
        }) {
            return Err(format!("the cases of {:?} have their own documents; give the set none", set.name));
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
