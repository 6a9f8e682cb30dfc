//! What a run keeps in its folder. A record is filed under a digest of all that decides it, so that resuming and
//! merging need only ask whether a digest is there, and a changed setting can never pass for an old one.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use conversant::{Likelihood, Settings};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::marks::without_marks;
use crate::ledger::{self, Ledger};
use crate::{LabError, Result};

const FORMAT: u32 = 1;
const MANIFEST: &str = "run.json";
const RECORDS: &str = "records";

/// One system's answer to one case, with every prompt and output.
#[derive(Serialize, Deserialize)]
pub(super) struct Record<Turn> {
    pub key: String,
    pub backbone: String,
    pub set: String,
    pub system: String,
    pub id: String,
    pub error: Option<String>,
    pub reference: Option<Likelihood>,
    /// In a played case, the system's replies before the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_replies: Vec<String>,
    pub turn: Option<Turn>,
}

/// What scoring needs of a turn.
#[derive(Deserialize)]
pub(super) struct Outcome {
    pub reply: String,
    pub grounding: String,
    pub knowledge: Vec<Found>,
    pub citations: Vec<Cited>,
    #[serde(default)]
    pub quoted: bool,
    pub action: Option<String>,
    #[serde(default)]
    pub sentences: Vec<Sentence>,
    #[serde(default)]
    pub seconds: Seconds,
}

#[derive(Deserialize)]
pub(super) struct Sentence {
    pub text: String,
    pub standing: String,
}

#[derive(Default, Deserialize)]
pub(super) struct Seconds {
    pub prompt: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct Source {
    pub path: PathBuf,
}

#[derive(Deserialize)]
pub(super) struct Found {
    pub kind: String,
    pub text: String,
    pub origin: String,
    pub source: Option<Source>,
}

#[derive(Deserialize)]
pub(super) struct Cited {
    pub number: usize,
    pub passage: String,
    #[serde(default)]
    pub path: PathBuf,
}

impl Outcome {
    /// The reply without its marks. A number in brackets that cites nothing is part of the text.
    pub fn unmarked(&self) -> String {
        let is_cited = |mark: &str| self.citations.iter().any(|cited| mark.parse() == Ok(cited.number));
        without_marks(&self.reply, |mark| mark == "?" || is_cited(mark))
    }

    /// The passages that the model was given.
    pub fn retrieved(&self) -> impl Iterator<Item = &Found> {
        self.knowledge.iter().filter(|found| found.origin == "retrieved")
    }
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    /// Each model as the experiment names it, and with the commit that it had at the first run.
    pins: BTreeMap<String, String>,
}

pub(super) struct Folder {
    pub path: PathBuf,
    manifest: Manifest,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let manifest = ledger::read::<Value>(&path.join(MANIFEST))?.pop();
        let manifest = match manifest.map(serde_json::from_value::<Manifest>) {
            None => Manifest { format: FORMAT, pins: BTreeMap::new() },
            Some(Ok(manifest)) if manifest.format <= FORMAT => manifest,
            Some(_) => return Err(LabError::Newer { path: path.to_owned() }),
        };
        Ok(Self { path: path.to_owned(), manifest })
    }

    pub fn pin(&mut self, model: &str, settings: &Settings) -> Result<String> {
        if !self.manifest.pins.contains_key(model) {
            self.manifest.pins.insert(model.to_owned(), settings.checkpoint(model)?.pinned());
        }
        Ok(self.manifest.pins[model].clone())
    }

    pub fn pins(&self) -> &BTreeMap<String, String> {
        &self.manifest.pins
    }

    pub fn save(&self) -> Result<()> {
        std::fs::create_dir_all(&self.path).map_err(LabError::file(&self.path))?;
        ledger::replace(&self.path.join(MANIFEST), &(serde_json::to_string(&self.manifest).expect("plain data") + "\n"))
    }

    /// Each shard has a file of its own, so that several may share a folder.
    pub fn ledger(&self, [shard, of]: [usize; 2]) -> Result<Ledger> {
        Ledger::open(&self.path.join(if of == 1 {
            format!("{RECORDS}.jsonl")
        } else {
            format!("{RECORDS}-{shard}-of-{of}.jsonl")
        }))
    }

    fn record_files(&self) -> Result<Vec<PathBuf>> {
        let files = self.path.read_dir().map_err(LabError::file(&self.path))?.flatten().map(|entry| entry.path());
        let is_records = |name: &str| name.starts_with(RECORDS) && name.ends_with(".jsonl");
        Ok(files.filter(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_records)).collect())
    }

    /// By key. An answer wins over a failure.
    pub fn records(&self) -> Result<HashMap<String, Record<Outcome>>> {
        let mut records = HashMap::<_, Record<_>>::new();
        for file in self.record_files()? {
            for record in ledger::read::<Record<Outcome>>(&file)? {
                if records.get(&record.key).is_none_or(|old| old.error.is_some()) {
                    records.insert(record.key.clone(), record);
                }
            }
        }
        Ok(records)
    }

    /// Copies in the records and pins of the run in `other`.
    pub fn merge(&mut self, other: &Path) -> Result<()> {
        let other = Self::open(other)?;
        let files = other.record_files()?;
        if files.is_empty() {
            return Err(LabError::NoRun { path: other.path });
        }
        for (model, theirs) in other.manifest.pins {
            let ours = self.manifest.pins.entry(model).or_insert_with(|| theirs.clone());
            if *ours != theirs {
                return Err(LabError::Revisions { ours: ours.clone(), theirs });
            }
        }
        self.save()?;
        let (known, ledger) = (self.records()?, self.ledger([1, 1])?);
        for file in files {
            let records = ledger::read::<Record<Value>>(&file)?.into_iter();
            let is_new = |record: &Record<Value>| {
                known.get(&record.key).is_none_or(|old| old.error.is_some() && record.error.is_none())
            };
            records.filter(is_new).try_for_each(|record| ledger.append(&record))?;
        }
        Ok(())
    }
}
