//! The examples behind each kind of knowledge: those imported into the store, or else the starter set.

mod classifier_cache;
pub(crate) mod shots;

use std::path::Path;
use std::sync::Arc;

use conversant_formats::{
    Dataset, DialogueSet, Example, ExampleSet, FormatError, Replies, Split, parse_table, read_table,
};
use conversant_store::{ExampleIndex, Source};

use crate::classify::{Classifier, check_labels};
use crate::resources::Resources;
use crate::{Error, Explorer, Method, Progress, Result, Settings, Unit};
pub(crate) use classifier_cache::classifier;

// The engine's own classifiers. No kind of knowledge can have such a name.
/// What a clause says of its speaker.
pub(crate) const STATEMENTS: &str = "the statements";
/// Which aspects of the user's life a message calls for.
pub(crate) const OCCASIONS: &str = "the occasions";
/// What a message asks of the documents.
pub(crate) const INTENTS: &str = "the intents";
/// Whether a sentence is a claim, a remark, a refusal, a line of sources or an instruction to an AI.
pub(crate) const SENTENCE_ROLES: &str = "the sentences";

/// Model-written and model-labelled.
const STARTER: [(&str, &str); 9] = [
    ("emotion", include_str!("../../starter/emotion.tsv")),
    ("topic", include_str!("../../starter/topic.tsv")),
    ("persona", include_str!("../../starter/persona.tsv")),
    ("event", include_str!("../../starter/event.tsv")),
    ("world", include_str!("../../starter/world.tsv")),
    (STATEMENTS, include_str!("../../starter/statements.tsv")),
    (OCCASIONS, include_str!("../../starter/occasions.tsv")),
    (INTENTS, include_str!("../../starter/intents.tsv")),
    (SENTENCE_ROLES, include_str!("../../starter/sentences.tsv")),
];

/// The sources of examples in a home folder. An engine reads them when it loads.
pub struct Sources {
    pub(crate) resources: Arc<Resources>,
}

/// What an import did.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// The new source.
    #[serde(flatten)]
    pub source: Source,
    /// Rows that were unlabelled, empty or repeated.
    pub skipped: usize,
    /// Texts that had no vector yet.
    pub embedded: usize,
    /// The source that had the same name.
    pub replaced: Option<Source>,
}

impl Sources {
    /// Opens the store in [`Settings::home`], which is created if need be.
    pub fn open(settings: &Settings) -> Result<Self> {
        Ok(Self { resources: Resources::open(settings)? })
    }

    /// Every imported source, by name.
    pub fn list(&self) -> Result<Vec<Source>> {
        Ok(self.resources.store.sources()?)
    }

    /// Imports `path` as the public data set called `name`, or as a table for the kind called `name`. The source is
    /// named after the data set, or `KIND:FILE`, and replaces one of that name. An interrupted import resumes.
    pub fn import(&self, name: &str, path: &Path) -> Result<Imported> {
        let kinds = self.resources.settings.all_kinds()?;
        let (name, kind, set) = match (Dataset::named(name), kinds.iter().find(|kind| kind.name == name.to_lowercase()))
        {
            (Some(dataset), _) => (dataset.name().to_owned(), dataset.kind(), dataset.read(path)?),
            (None, Some(kind)) => {
                let file = path.file_name().unwrap_or_default().display();
                (format!("{}:{file}", kind.name), kind.name.as_str(), read_table(path)?)
            }
            (None, None) => {
                let known =
                    Dataset::ALL.iter().map(|dataset| dataset.name()).chain(kinds.iter().map(|kind| &*kind.name));
                return Err(Error::unknown("data set or kind", name, known));
            }
        };
        let classifies = |method: Method| method.explorer_for(kind) == Explorer::Classify;
        let is_classified = self.resources.settings.all_methods().into_iter().any(classifies);
        is_classified.then(|| check_labels(kind, &set.examples)).transpose()?;
        let imported = self.keep(name, kind, set)?;
        // Until a source of another embedder has been imported again, there is nothing to fit.
        match is_classified.then(|| self.classifier(kind)) {
            Some(Err(error)) if !matches!(error, Error::EmbedderMismatch { .. }) => Err(error),
            _ => Ok(imported),
        }
    }

    /// The weights of the classifier of `kind`, which is fitted now if need be.
    pub fn classifier(&self, kind: &str) -> Result<Vec<u8>> {
        Ok(Classifier::load(kind, &self.resources)?.to_bytes())
    }

    /// Imports the exchanges of the dialogue set called `set` at `path` as shots for `method`, under the name
    /// `METHOD:SET`. It takes the train split, else the validation split, else files that belong to none.
    pub fn import_shots(&self, method: &str, set: &str, path: &Path) -> Result<Imported> {
        let method = self.resources.settings.method_named(method)?;
        let set = DialogueSet::named(set)
            .ok_or_else(|| Error::unknown("dialogue set", set, DialogueSet::ALL.map(DialogueSet::name)))?;
        let corpus = set.read(path, Some(Split::Train)).or_else(|_| set.read(path, Some(Split::Validation)));
        let corpus = corpus.or_else(|_| set.read(path, None))?;
        let shots: Vec<_> = corpus.cases(Replies::Last).map(|case| method.shot(&case.dialogue)).collect();
        let (all, examples) = (shots.len(), shots.into_iter().flatten().collect::<Vec<_>>());
        if examples.is_empty() {
            return Err(FormatError::Empty { path: path.to_owned() }.into());
        }
        let shots = ExampleSet { skipped: all - examples.len(), examples, files: corpus.files, split: corpus.split };
        self.keep(format!("{}:{}", method.name, set.name()), &method.shots_kind(), shots)
    }

    fn keep(
        &self,
        name: String,
        kind: &str,
        ExampleSet { examples, files, split, skipped }: ExampleSet,
    ) -> Result<Imported> {
        let embedder = self.resources.embedder()?;
        let embedded = self.embed(&examples, &format!("embedding {name}"))?;
        let source = Source {
            name,
            kind: kind.to_owned(),
            origin: files.join(", "),
            split: split.map(|split| split.to_string()),
            examples: examples.len() as u32,
            embedder: embedder.name().to_owned(),
            fingerprint: embedder.fingerprint().to_owned(),
        };
        Ok(Imported { replaced: self.resources.store.put_source(&source, &examples)?, source, skipped, embedded })
    }

    /// Removes the source called `name`. A kind's name will do while only one table is imported for it.
    pub fn remove(&self, name: &str) -> Result<Source> {
        let sources = self.list()?;
        let known = || sources.iter().map(|source| &source.name);
        let tables: Vec<_> =
            known().filter(|known| known.split_once(':').is_some_and(|(kind, _)| kind == name)).collect();
        let full_name = if let [only] = tables[..] { only } else { name };
        self.resources.store.remove_source(full_name)?.ok_or_else(|| Error::unknown("source", name, known()))
    }

    /// Whether `kind` has examples other than its starter set.
    pub(crate) fn has_own(&self, kind: &str) -> Result<bool> {
        Ok(match &self.resources.settings.examples {
            Some(given) => given.contains_key(kind),
            None => self.list()?.iter().any(|source| source.kind == kind),
        })
    }

    /// The examples of `kind`, ready to search.
    pub(crate) fn index(&self, kind: &str) -> Result<ExampleIndex> {
        let embedder = self.resources.embedder()?;
        let given = self.resources.settings.examples.as_ref();
        if given.is_none() {
            let (sources, index) = self.resources.store.examples(kind, embedder.fingerprint())?;
            if let Some(source) = sources.iter().find(|source| source.fingerprint != embedder.fingerprint()) {
                let (name, stored, requested) =
                    (source.name.clone(), source.embedder.clone(), embedder.name().to_owned());
                return Err(Error::EmbedderMismatch { name, stored, requested });
            }
            if !sources.is_empty() {
                return Ok(index);
            }
        }
        let (examples, whose) = match given.and_then(|given| given.get(kind)) {
            Some(examples) => (examples.clone(), ""),
            None => (starter(kind)?, "starter "),
        };
        self.embed(&examples, &format!("embedding the {whose}examples of {kind}"))?;
        Ok(self.resources.store.index_of(embedder.fingerprint(), examples)?)
    }

    fn embed(&self, examples: &[Example], task: &str) -> Result<usize> {
        let report = |done, total| {
            self.resources.settings.on_progress.report(Progress { task, unit: Unit::Examples, done, total })
        };
        self.resources.embed(examples.iter().map(|example| example.content.as_str()), report)
    }
}

fn starter(kind: &str) -> Result<Vec<Example>> {
    if let Some(method) = kind.strip_suffix(" shots") {
        return Err(Error::NoShots { method: method.to_owned() });
    }
    let (_, table) =
        STARTER.iter().find(|(name, _)| *name == kind).ok_or(Error::NoExamples { kind: kind.to_owned() })?;
    Ok(parse_table(kind, table.as_bytes())?.examples)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_kind_has_at_least_150_distinct_starter_examples() {
        for (kind, (name, table)) in Settings::default().all_kinds().unwrap().iter().zip(STARTER) {
            let set = parse_table(name, table.as_bytes()).unwrap();
            assert!(kind.name == name && set.examples.len() >= 150 && set.skipped == 0, "{name}");
        }
    }
}
