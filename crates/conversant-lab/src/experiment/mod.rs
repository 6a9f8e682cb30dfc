//! Backbones, methods and ablations on sets of dialogues: from a TOML file to saved replies and their scores.

mod data;
pub(crate) mod file;
mod folder;
mod run;
mod scoring;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use conversant::{Documents, Explorer, Settings, Variation};
use conversant_formats::Case;

use crate::ledger::{digest, digest_of_files};
use crate::{LabError, Result};
use data::Data;
use file::{File, Set, System};
use folder::Folder;
pub use run::{Pace, Ran};

/// The settings that say where a model runs, and not what it writes.
const INCIDENTAL: [&str; 7] = ["threads", "draft-model", "store", "device", "drafts", "base-url", "upstream-timeout"];

/// An experiment with its data read and its models pinned.
pub struct Experiment {
    path: PathBuf,
    file: File,
    data: Data,
    data_folder: PathBuf,
    backbones: Vec<Backbone>,
    /// By the set's name, a digest of the text of its documents.
    documents: HashMap<String, Option<Vec<u8>>>,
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
    /// Of `machine` it takes the home folder, for its cache of vectors, the threads and device, the upstream key and the progress
    /// reports. Its model is used only by a file that names none.
    pub fn open(path: &Path, data: &Path, out: &Path, merged: &[PathBuf], machine: &Settings) -> Result<Self> {
        let (mut file, mut folder) = (File::read(path)?, Folder::open(out)?);
        let invalid = |cause: &str| LabError::Experiment { path: path.to_owned(), cause: cause.to_owned() };
        let names_none = machine.model == Settings::default().model;
        if machine.base_url.is_some() && names_none && file.backbones.is_empty() && !file.settings.contains_key("model")
        {
            return Err(invalid("a report must say which model it is of; name the server's with --model"));
        }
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
            table.entry("upstream-timeout").or_insert((machine.upstream_timeout.get() as i64).into());
            Ok((table.clone().try_into::<Settings>().map_err(|error| invalid(error.message()))?, table))
        });
        let tables = tables.collect::<Result<Vec<_>>>()?;
        for ((settings, _), system) in
            tables.iter().flat_map(|table| file.systems.iter().map(move |system| (table, system)))
        {
            settings.method_named(system.method())?;
        }
        let mut read = Data::read(&file, data, &tables[0].0)?;
        for (set, cases) in file.sets.iter_mut().zip(&read.sets).filter(|(set, _)| set.index_knowledge) {
            set.docs.push(cases.write_knowledge(out)?);
        }
        merged.iter().try_for_each(|other| folder.merge(other))?;

        let examples = Arc::new(std::mem::take(&mut read.examples));
        let texts = |examples: &[conversant::Example]| {
            digest(&Vec::from_iter(examples.iter().map(|one| (&one.content, &one.knowledge))))
        };
        let examples_digest: Vec<_> = examples.iter().map(|(kind, examples)| (kind, texts(examples))).collect();
        let mut backbones = Vec::new();
        for (file::Backbone { name, .. }, (mut settings, mut table)) in file.backbones.iter().zip(tables) {
            let has_documents = file.sets.iter().any(Set::has_documents);
            let Settings { model, embedder, reranker, verifier, base_url, .. } = &mut settings;
            let models = [
                ("model", model, base_url.is_none()),
                ("embedder", embedder, true),
                ("reranker", reranker, has_documents),
                ("verifier", verifier, has_documents),
            ];
            for (key, model, _) in models.into_iter().filter(|(.., is_loaded)| *is_loaded) {
                *model = folder.pin(model, machine)?;
                table.insert(key.into(), digest_of_files(model)?.unwrap_or_else(|| model.clone()).into());
            }
            // Two servers may call different models by one name.
            table.extend(base_url.as_ref().map(|_| ("backbone".into(), name.clone().into())));
            table.retain(|key, _| !INCIDENTAL.contains(&key));
            let settings = Settings {
                method: "plain".into(),
                examples: Some(Arc::clone(&examples)),
                device: if machine.device == Default::default() { settings.device } else { machine.device },
                drafts: machine.drafts && settings.drafts,
                threads: machine.threads.or(settings.threads),
                store: machine.store.clone().or(settings.store),
                home: machine.home.clone(),
                upstream_key: machine.upstream_key.clone(),
                child_reader: machine.child_reader.clone(),
                on_progress: machine.on_progress.clone(),
                ..settings
            };
            let table: std::collections::BTreeMap<_, _> = table.into_iter().collect();
            let persona = settings.persona.as_deref().map(digest_of_files).transpose()?.flatten();
            backbones.push(Backbone {
                name: name.clone(),
                settings,
                digest: digest(&(table, &examples_digest, persona)),
            });
        }
        let documents = |set: &Set| {
            let settings = set.applied_to(&backbones[0].settings, data);
            let digest = set.has_documents().then(|| Documents::open(&settings)?.digest()).transpose()?;
            Ok((set.name.clone(), digest))
        };
        let documents = file.sets.iter().map(documents).collect::<Result<_>>()?;
        let perplexity_model = file.perplexity_model.as_ref().map(|model| folder.pin(model, machine)).transpose()?;
        folder.save()?;
        Ok(Self {
            path: path.to_owned(),
            file,
            data: read,
            data_folder: data.to_owned(),
            backbones,
            documents,
            perplexity_model,
            folder,
        })
    }

    fn arms<'a>(&'a self, backbone: &'a Backbone, set: &'a Set) -> Result<Vec<Arm<'a>>> {
        let arm = |system: &'a System| {
            let method = backbone.settings.method_named(system.method())?;
            let mut kinds = backbone.settings.all_kinds()?;
            // Tuning a classifier must not cost the runs of the methods that have none.
            let unclassified = kinds.iter_mut().filter(|kind| method.explorer_for(&kind.name) != Explorer::Classify);
            unclassified.for_each(|kind| kind.min_confidence = 0.0);
            let how = (method, kinds, &system.without, self.file.reference_perplexity);
            let digest = digest(&(&backbone.digest, how, set.give_knowledge, &self.documents[&set.name]));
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
