//! Reads an experiment's examples and test cases, and keeps out the cases that a system could have seen.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use conversant::{Example, Glossary, Settings};
use conversant_formats::{Case, Corpus, Dataset, DialogueSet, Replies, Seen, Split, open, read_lines, read_table};
use conversant_nn::Tokenizer;

use super::cases::{self, TestCase};
use super::file::{CASES, Examples, File, Set, Shots};
use crate::ledger::digest;
use crate::{Entities, LabError, Result, Scorer, Unigrams};

pub(super) struct Data {
    pub examples: BTreeMap<String, Vec<Example>>,
    /// One for each of the file's sets.
    pub sets: Vec<Cases>,
}

#[derive(Default)]
pub(super) struct Cases {
    pub cases: Vec<TestCase>,
    /// The conversations of the split, and how many of them were left out as seen.
    pub conversations: usize,
    pub leaked: usize,
    pub scorer: Scorer,
    /// The split's gold knowledge, if it is to be indexed: each text with its conversation's topic.
    knowledge: BTreeMap<String, String>,
}

impl Data {
    pub fn read(file: &File, folder: &Path, settings: &Settings) -> Result<Self> {
        let (mut examples, mut seen) = (BTreeMap::<_, Vec<_>>::new(), Seen::default());
        for Examples { source, path } in &file.examples {
            let (kind, set) = match Dataset::named(source) {
                Some(dataset) => (dataset.kind(), dataset.read(&folder.join(path))?),
                None if settings.all_kinds()?.iter().any(|kind| kind.name == *source) => {
                    (source.as_str(), read_table(&folder.join(path))?)
                }
                None => {
                    return Err(LabError::unknown(
                        "source",
                        source,
                        Dataset::ALL.map(Dataset::name).into_iter().chain(["or a kind's name"]),
                    ));
                }
            };
            seen.add_examples(set.examples.iter().map(|example| &example.content));
            examples.entry(kind.to_owned()).or_default().extend(set.examples);
        }
        for Shots { method, format, path, split } in &file.shots {
            let (method, corpus) =
                (settings.method_named(method)?, corpus(format, &folder.join(path), split.as_deref())?);
            // By single turns too, since two releases of a set may cut its conversations differently.
            seen.add_corpus(&corpus);
            seen.add_examples(corpus.conversations.iter().flat_map(|one| &one.utterances).map(|turn| &turn.text));
            let shots = corpus.cases(Replies::Last).filter_map(|case| method.shot(&case.dialogue));
            examples.entry(method.shots_kind()).or_default().extend(shots);
        }
        examples.retain(|_, examples| !examples.is_empty());
        let sets = file.sets.iter().map(|set| Cases::read(set, folder, &seen, settings)).collect::<Result<_>>()?;
        Ok(Self { examples, sets })
    }
}

impl Cases {
    fn read(set: &Set, folder: &Path, seen: &Seen, settings: &Settings) -> Result<Self> {
        let (path, limit) = (folder.join(&set.path), set.limit.map_or(usize::MAX, usize::from));
        if set.format == CASES {
            let mut cases = cases::read_folders(&path)?;
            let conversations = cases.len();
            cases.truncate(limit);
            return Ok(Self { cases, conversations, ..Self::default() });
        }
        let mut test = corpus(&set.format, &path, set.split.as_deref())?;
        let (conversations, mut scorer) = (test.conversations.len(), Scorer::default());
        let knowledge = test.conversations.iter().filter(|_| set.index_knowledge).flat_map(|one| {
            let topic = one.labels.get("topic").and_then(|topics| topics.first()).map_or("text", String::as_str);
            one.utterances.iter().filter_map(move |turn| Some((turn.knowledge.clone()?, topic.to_owned())))
        });
        let knowledge = knowledge.collect();
        test.remove_seen(seen);
        if let Some(path) = &set.training {
            let (training, mut seen) = (corpus(&set.format, &folder.join(path), Some("train"))?, Seen::default());
            seen.add_corpus(&training);
            test.remove_seen(&seen);
            let turns = training.conversations.iter().flat_map(|one| &one.utterances);
            scorer.unigrams = Unigrams::learn(turns.map(|turn| &turn.text));
        }
        if let Some(path) = set.entities.as_ref().map(|path| folder.join(path)) {
            scorer.entities = Entities::new(read_lines(&path, open(&path)?)?);
        }
        let all = test.cases(set.replies.unwrap_or(Replies::Last));
        let cases = match &set.glossary {
            Some(path) => {
                let (glossary, tokenizer) =
                    (Glossary::read(&folder.join(path))?, Tokenizer::load(&settings.checkpoint(&settings.embedder)?)?);
                scorer.entities = scorer.entities.or_else(|| Entities::new(glossary.names(&tokenizer)));
                all.filter_map(|case| described(case, &glossary, &tokenizer).transpose())
                    .take(limit)
                    .collect::<Result<_>>()?
            }
            None => Vec::from_iter(all.take(limit)),
        };
        if cases.is_empty() {
            return Err(LabError::AllLeaked { set: set.name.clone() });
        }
        let cases = cases.into_iter().map(|case| TestCase::new(case, &path)).collect::<Result<_>>()?;
        Ok(Self { cases, conversations, leaked: conversations - test.conversations.len(), scorer, knowledge })
    }

    /// Writes a file for each text of the knowledge, named after its topic, into a folder of `run`.
    pub fn write_knowledge(&self, run: &Path) -> Result<PathBuf> {
        let folder = run.join("knowledge").join(digest(&self.knowledge));
        for (number, (text, topic)) in self.knowledge.iter().enumerate() {
            let name = String::from_iter(topic.chars().map(|c| if c.is_alphanumeric() { c } else { ' ' }).take(50));
            let (inner, name) = (folder.join(number.to_string()), format!("{}.txt", name.trim()));
            let write = || std::fs::create_dir_all(&inner).and_then(|()| std::fs::write(inner.join(&name), text));
            if !std::fs::read_to_string(inner.join(&name)).is_ok_and(|written| written == *text) {
                write().map_err(LabError::file(&inner))?;
            }
        }
        std::path::absolute(&folder).map_err(LabError::file(&folder))
    }
}

/// `case` with the descriptions of the terms that it mentions as its gold knowledge; `None` if it mentions none.
fn described(mut case: Case, glossary: &Glossary, tokenizer: &Tokenizer) -> Result<Option<Case>> {
    let turns = Vec::from_iter(case.dialogue.messages.iter().map(|message| message.content.clone()));
    let descriptions = glossary.describe(&turns, tokenizer)?;
    case.dialogue.knowledge.get_or_insert(descriptions.join("\n"));
    Ok((!descriptions.is_empty()).then_some(case))
}

fn corpus(format: &str, path: &Path, split: Option<&str>) -> Result<Corpus> {
    let unknown =
        || LabError::unknown("format", format, DialogueSet::ALL.map(DialogueSet::name).into_iter().chain([CASES]));
    let split = split.map(|name| {
        Split::named(name).ok_or_else(|| LabError::unknown("split", name, ["train", "validation", "test"]))
    });
    Ok(DialogueSet::named(format).ok_or_else(unknown)?.read(path, split.transpose()?)?)
}
