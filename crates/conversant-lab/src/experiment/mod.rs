//! Backbones, methods and ablations on sets of dialogues: from a TOML file to saved replies and their scores.

mod data;
pub(crate) mod file;
mod folder;
mod run;
mod scoring;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use conversant::{Settings, Variation};
use conversant_formats::Case;

use crate::ledger::digest;
use crate::{LabError, Result};
use data::Data;
use file::{File, Set, System};
use folder::Folder;
pub use run::{Pace, Ran};

/// The settings that say where a model runs, and not what it writes.
const INCIDENTAL: [&str; 3] = ["threads", "base-url", "upstream-timeout"];

/// An experiment with its data read and its models pinned.
pub struct Experiment {
    path: PathBuf,
    file: File,
    data: Data,
    data_folder: PathBuf,
    backbones: Vec<Backbone>,
    perplexity_model: Option<String>,
    folder: Folder,
}

struct Backbone {
    name: String,
    settings: Settings,
    /// Of the settings and the examples.
    digest: String,
}

/// One system with one backbone on one set.
struct Arm<'a> {
    backbone: &'a Backbone,
    set: &'a Set,
    system: &'a System,
    digest: String,
}

impl Experiment {
    /// Reads the file at `path`, whose own paths start from `data`, for a run that is kept in `out`. The runs in
    /// `merged` are first copied into that.
    ///
    /// Of `machine` it takes the home folder, for its cache of vectors, the threads, the upstream key and the progress
    /// reports. Its model is used only by a file that names none.
    pub fn open(path: &Path, data: &Path, out: &Path, merged: &[PathBuf], machine: &Settings) -> Result<Self> {
        let (mut file, mut folder) = (File::read(path)?, Folder::open(out)?);
        if file.backbones.is_empty() {
            let mut settings = toml::Table::new();
            if !file.settings.contains_key("model") {
                settings.insert("model".into(), machine.model.clone().into());
                settings.extend(machine.base_url.clone().map(|url| ("base-url".into(), url.into())));
            }
            let model = settings.get("model").or(file.settings.get("model")).and_then(toml::Value::as_str);
            let name = model.unwrap_or_default().rsplit('/').next().unwrap_or_default().to_owned();
            file.backbones.push(file::Backbone { name, settings });
        }
        let tables = file.backbones.iter().map(|backbone| {
            let mut table = file.settings.clone();
            table.extend(backbone.settings.clone());
            table.entry("seed").or_insert(0.into());
            let invalid = |error: toml::de::Error| LabError::Experiment {
                path: path.to_owned(),
                cause: error.message().to_owned(),
            };
            Ok((table.clone().try_into::<Settings>().map_err(invalid)?, table))
        });
        let tables = tables.collect::<Result<Vec<_>>>()?;
        for ((settings, _), system) in
            tables.iter().flat_map(|table| file.systems.iter().map(move |system| (table, system)))
        {
            settings.method_named(system.method())?;
        }
        let mut read = Data::read(&file, data, &tables[0].0)?;
        merged.iter().try_for_each(|other| folder.merge(other))?;

        let examples = Arc::new(std::mem::take(&mut read.examples));
        let texts = |examples: &[conversant::Example]| {
            digest(&Vec::from_iter(examples.iter().map(|one| (&one.content, &one.knowledge))))
        };
        let examples_digest: Vec<_> = examples.iter().map(|(kind, examples)| (kind, texts(examples))).collect();
        let mut backbones = Vec::new();
        for (file::Backbone { name, .. }, (mut settings, mut table)) in file.backbones.iter().zip(tables) {
            let has_documents = file.sets.iter().any(|set| !set.docs.is_empty() || !set.collection.is_empty());
            let Settings { model, embedder, reranker, verifier, base_url, .. } = &mut settings;
            let models = [
                ("model", model, base_url.is_none()),
                ("embedder", embedder, true),
                ("reranker", reranker, has_documents),
                ("verifier", verifier, has_documents),
            ];
            for (key, model, _) in models.into_iter().filter(|(.., is_loaded)| *is_loaded) {
                *model = folder.pin(model, machine)?;
                table.insert(key.into(), model.clone().into());
            }
            table.retain(|key, _| !INCIDENTAL.contains(&key));
            let settings = Settings {
                method: "plain".into(),
                examples: Some(Arc::clone(&examples)),
                threads: machine.threads.or(settings.threads),
                home: machine.home.clone(),
                upstream_key: machine.upstream_key.clone(),
                child_reader: machine.child_reader.clone(),
                on_progress: machine.on_progress.clone(),
                ..settings
            };
            let table: std::collections::BTreeMap<_, _> = table.into_iter().collect();
            backbones.push(Backbone { name: name.clone(), settings, digest: digest(&(table, &examples_digest)) });
        }
        let perplexity_model = file.perplexity_model.as_ref().map(|model| folder.pin(model, machine)).transpose()?;
        folder.save()?;
        Ok(Self {
            path: path.to_owned(),
            file,
            data: read,
            data_folder: data.to_owned(),
            backbones,
            perplexity_model,
            folder,
        })
    }

    fn arms<'a>(&'a self, backbone: &'a Backbone, set: &'a Set) -> Result<Vec<Arm<'a>>> {
        let arm = |system: &'a System| {
            let method = backbone.settings.method_named(system.method())?;
            let how = (method, backbone.settings.all_kinds()?, &system.without, self.file.reference_perplexity);
            let digest = digest(&(&backbone.digest, how, set.give_knowledge, &set.docs, &set.collection));
            Ok(Arm { backbone, set, system, digest })
        };
        self.file.systems.iter().filter(|system| system.runs_on(&set.name)).map(arm).collect()
    }
}

impl Arm<'_> {
    fn key(&self, case: &Case) -> String {
        digest(&(&self.digest, &case.dialogue))
    }

    fn variation(&self) -> Variation {
        Variation {
            method: Some(self.system.method().to_owned()),
            without: self.system.without.clone(),
            ..Variation::default()
        }
    }
}
