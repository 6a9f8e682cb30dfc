//! Backbones, methods and ablations on sets of dialogues: from a TOML file to saved replies and their scores.

mod cases;
mod data;
mod document_metrics;
pub(crate) mod file;
mod folder;
mod indexing;
mod marks;
mod replay;
mod run;
mod scoring;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use conversant::{Explorer, Settings, Variation};

use crate::ledger::{digest, digest_of_files};
use crate::{LabError, Result};
use cases::TestCase;
use data::Data;
pub(crate) use document_metrics::DOCUMENT_METRICS;
use file::{File, Set, System};
use folder::Folder;
pub use run::{Pace, Ran};

/// The settings that say where a model runs, and not what it writes.
const INCIDENTAL: [&str; 7] = ["threads", "draft-model", "store", "device", "drafts", "base-url", "upstream-timeout"];

/// The part of an experiment file that is run and reported.
#[derive(Clone, Debug)]
pub struct Subset {
    /// Stands for `{split}` in the sets' paths.
    pub split: String,
    /// Sets and pools; all without any.
    pub sets: Vec<String>,
    /// The most cases of each set.
    pub limit: Option<NonZeroUsize>,
}

impl Default for Subset {
    fn default() -> Self {
        Self { split: "test".into(), sets: Vec::new(), limit: None }
    }
}

/// An experiment with its data read and its models pinned.
pub struct Experiment {
    path: PathBuf,
    file: File,
    data: Data,
    backbones: Vec<Backbone>,
    /// By the set's name, a digest of the text of its documents.
    documents: HashMap<String, Vec<u8>>,
    perplexity_model: Option<String>,
    folder: Folder,
}

struct Backbone {
    name: String,
    settings: Settings,
    replay: bool,
    /// The sets and pools that it runs on; all without any.
    sets: Vec<String>,
    /// Names its embedder's weights.
    embedder: String,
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
    /// Of `machine` it takes the home folder, for its cache of vectors, the threads and device, the upstream key and
    /// the progress reports. Its model is used only by a file that names none.
    pub fn open(
        path: &Path,
        data: &Path,
        out: &Path,
        merged: &[PathBuf],
        subset: &Subset,
        machine: &Settings,
    ) -> Result<Self> {
        let (mut file, mut folder) = (File::read(path)?, Folder::open(out)?);
        let invalid = |cause: &str| LabError::Experiment { path: path.to_owned(), cause: cause.to_owned() };
        // Before any set is left out, since it bears on the keys of them all.
        let has_documents = file.sets.iter().any(Set::has_documents);
        file.narrow(subset).map_err(|cause| invalid(&cause))?;
        file.sets.iter_mut().flat_map(|set| &mut set.docs).for_each(|path| *path = data.join(&path));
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
            file.backbones.push(file::Backbone { name, settings, ..Default::default() });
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
        for (file::Backbone { name, replay, sets, .. }, (mut settings, mut table)) in file.backbones.iter().zip(tables)
        {
            let Settings { model, embedder, reranker, verifier, base_url, .. } = &mut settings;
            let models = [
                ("model", model, base_url.is_none() && !replay),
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
            table.extend(replay.then(|| ("replay".into(), true.into())));
            table.retain(|key, _| !INCIDENTAL.contains(&key));
            let settings = Settings {
                method: "plain".into(),
                collection: String::new(),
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
                replay: *replay,
                sets: sets.clone(),
                embedder: digest(&table["embedder"]),
                digest: digest(&(table, &examples_digest, persona)),
            });
        }
        let perplexity_model = file.perplexity_model.as_ref().map(|model| folder.pin(model, machine)).transpose()?;
        folder.save()?;
        let documents = indexing::digests(&file.sets, &mut read.sets, &backbones[0], out)?;
        Ok(Self { path: path.to_owned(), file, data: read, backbones, documents, perplexity_model, folder })
    }

    fn arms<'a>(&'a self, backbone: &'a Backbone, set: &'a Set) -> Result<Vec<Arm<'a>>> {
        let arm = |system: &'a System| {
            let method = backbone.settings.method_named(system.method())?;
            let mut kinds = backbone.settings.all_kinds()?;
            // Tuning a classifier must not cost the runs of the methods that have none.
            let unclassified = kinds.iter_mut().filter(|kind| method.explorer_for(&kind.name) != Explorer::Classify);
            unclassified.for_each(|kind| kind.min_confidence = 0.0);
            let how = (method, kinds, &system.without, self.file.reference_perplexity);
            let digest = digest(&(&backbone.digest, how, set.give_knowledge, self.documents.get(&set.name)));
            Ok(Arm { backbone, set, system, digest })
        };
        let systems =
            self.file.systems.iter().filter(|system| set.is_among(&system.sets) && set.is_among(&backbone.sets));
        systems.map(arm).collect()
    }
}

impl Arm<'_> {
    /// What a reply is checked against has no part in it, so that a corrected label needs no new run.
    fn key(&self, case: &TestCase) -> String {
        match (&case.script, &case.documents) {
            (None, None) => digest(&(&self.digest, &case.dialogue)),
            (script, documents) => {
                digest(&(&self.digest, &case.dialogue, script, documents.as_ref().map(|own| &own.digest)))
            }
        }
    }

    fn variation(&self, collection: &str) -> Variation {
        Variation {
            collection: Some(collection.to_owned()),
            method: Some(self.system.method().to_owned()),
            without: self.system.without.clone(),
            ..Variation::default()
        }
    }
}
