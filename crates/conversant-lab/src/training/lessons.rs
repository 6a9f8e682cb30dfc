//! Reads the dialogues that a model learns from and is validated on, and gives each its knowledge.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use conversant::{Documents, Glossary, Hit, Progress, Settings, Unit};
use conversant_formats::{Case, Corpus, DialogueSet, FormatError, Replies, Role, Seen, Split};
use conversant_nn::{Context, Lesson, Tokenizer};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{LabError, Result};

/// Without a validation split, one conversation in so many is held out.
const HELD_OUT: usize = 20;
/// Enough to choose between checkpoints, in about the time of eight steps.
const MOST_VALIDATED: usize = 400;
/// No history reaches further back.
const MOST_TURNS: usize = 32;
/// What the cross-encoder reads for one reply.
const SEARCH_TOKENS: usize = 600;
/// A passage is beside the point if the cross-encoder gives it less than this, or so much less than the best.
const LEAST_LOGIT: f32 = -2.5;
const MOST_BEHIND: f32 = 2.5;

/// What to train on.
#[derive(Clone, Debug)]
pub struct Material {
    /// A file, an archive or a folder. Of a set with splits, its train split.
    pub data: PathBuf,
    /// The form that it has.
    pub format: DialogueSet,
    /// By default the set's validation split, or else a part of `data`.
    pub validation: Option<PathBuf>,
    /// A table of terms, whose descriptions join the knowledge of the dialogues that mention them.
    pub glossary: Option<PathBuf>,
    /// Whether a dialogue without knowledge of its own gets passages from the documents of the settings.
    pub searches: bool,
}

pub(super) struct Lessons {
    pub training: Vec<Lesson>,
    pub validation: Vec<Lesson>,
    pub glossary: Glossary,
    /// Conversations of the training data that also occur in a held-out split.
    pub leaked: usize,
}

impl Material {
    /// Without a glossary of its own, it takes the one that a model has `kept`.
    pub(super) fn lessons(&self, tokenizer: &Tokenizer, kept: Glossary, settings: &Settings) -> Result<Lessons> {
        let glossary = self.glossary.as_deref().map(Glossary::read).transpose()?.unwrap_or(kept);
        let mut training = self.read(&self.data, Split::Train)?;
        let beside =
            |split| match (training.split == Some(Split::Train)).then(|| self.format.read(&self.data, Some(split))) {
                None | Some(Err(FormatError::NoSuchSplit { .. })) => Ok(None),
                Some(corpus) => corpus.map(|corpus| Some(corpus).filter(|corpus| corpus.split == Some(split))),
            };
        let [own, test] = [Split::Validation, Split::Test].map(beside);
        let (given, mut seen) =
            (self.validation.as_ref().map(|path| self.read(path, Split::Validation)).transpose()?, Seen::default());
        let (validation, test) = (given.or(own?), test?);
        validation.iter().chain(&test).for_each(|corpus| seen.add_corpus(corpus));
        let leaked = training.remove_seen(&seen).len();
        let validation = validation.unwrap_or_else(|| hold_out(&mut training));

        let (mut known, documents) = (HashSet::new(), self.searches.then(|| Documents::open(settings)).transpose()?);
        let mut lessons = |corpus: &Corpus, most: usize| -> Result<Vec<Lesson>> {
            let mut lessons = Vec::new();
            for mut lesson in self.cases(corpus).filter(|lesson| known.insert(fingerprint([lesson]))) {
                let Context { knowledge, turns } = &mut lesson.context;
                let described = glossary.describe(turns, tokenizer)?.join("\n");
                // As in the paper, a model of this channel learns only from the dialogues that mention an entity.
                let is_ubuntu = matches!(self.format, DialogueSet::Ubuntu | DialogueSet::UbuntuIrc);
                if !(is_ubuntu && !glossary.is_empty() && described.is_empty()) {
                    lessons.push((knowledge.is_empty(), described, lesson));
                }
            }
            let (spread, total) = (lessons.len().div_ceil(most).max(1), lessons.len() as u64);
            let known = (0..).zip(lessons).step_by(spread).map(|(done, (lacks_knowledge, described, mut lesson))| {
                if let Some(documents) = documents.as_ref().filter(|_| lacks_knowledge) {
                    settings.on_progress.report(Progress {
                        task: "finding passages",
                        unit: Unit::Examples,
                        done: done + 1,
                        total,
                    });
                    lesson.context.knowledge = passages(documents, &lesson)?;
                }
                lesson.context.knowledge.extend(["\n", &described]);
                Ok(lesson)
            });
            known.collect()
        };
        let (validation, training) = (lessons(&validation, MOST_VALIDATED)?, lessons(&training, usize::MAX)?);
        if training.is_empty() || validation.is_empty() {
            return Err(LabError::TooFew {
                path: self.data.clone(),
                training: training.len(),
                validation: validation.len(),
            });
        }
        Ok(Lessons { training, validation, glossary, leaked })
    }

    /// A file that is named directly is read whatever its name says.
    fn read(&self, path: &Path, split: Split) -> Result<Corpus> {
        Ok(match self.format.read(path, Some(split)) {
            Err(lacking @ FormatError::NoSuchSplit { .. }) => match self.format.read(path, None) {
                Ok(corpus) if corpus.split.is_none() || corpus.files.len() == 1 && path.is_file() => corpus,
                _ => return Err(lacking.into()),
            },
            corpus => corpus?,
        })
    }

    /// A line's `knowledge` also serves its earlier replies, but for those that end a line of their own.
    fn cases(&self, corpus: &Corpus) -> impl Iterator<Item = Lesson> {
        let is_by_line = self.format == DialogueSet::Dialogues;
        let said = |Lesson { context, reply }: &Lesson| xxh3_64(format!("{:?} {reply}", context.turns).as_bytes());
        let (mut knowledge, mut lines) = (HashMap::new(), Vec::new());
        for case in corpus.cases(Replies::Last).take_while(|_| is_by_line) {
            knowledge.insert(case.conversation.clone(), case.dialogue.knowledge.clone());
            lines.push(lesson_of(case));
        }
        let ending_a_line = HashSet::<_>::from_iter(lines.iter().map(said));
        let all = corpus.cases(Replies::Every).map(move |mut case| {
            case.dialogue.knowledge = knowledge.get(&case.conversation).cloned().unwrap_or(case.dialogue.knowledge);
            lesson_of(case)
        });
        lines.into_iter().chain(all.filter(move |lesson| !is_by_line || !ending_a_line.contains(&said(lesson))))
    }
}

fn hold_out(training: &mut Corpus) -> Corpus {
    // By its id, so that the lines of one conversation stay together.
    let rank = |id: &str| xxh3_64(id.as_bytes());
    let mut ranks = Vec::from_iter(training.conversations.iter().map(|conversation| rank(&conversation.id)));
    ranks.sort_unstable();
    let last = ranks.get((ranks.len() / HELD_OUT).min(MOST_VALIDATED)).copied();
    let conversations =
        training.conversations.extract_if(.., |conversation| Some(rank(&conversation.id)) <= last).collect();
    Corpus { conversations, files: Vec::new(), split: Some(Split::Validation) }
}

fn lesson_of(Case { dialogue, .. }: Case) -> Lesson {
    let turns = dialogue.messages.into_iter().filter(|message| message.role != Role::System);
    let mut turns = Vec::from_iter(turns.rev().take(MOST_TURNS).map(|message| message.content));
    turns.reverse();
    let context = Context { knowledge: dialogue.knowledge.unwrap_or_default().trim().to_owned(), turns };
    Lesson { context, reply: dialogue.response.unwrap_or_default() }
}

/// The reply joins the search, so that the model is shown the passage that it came from and learns to use it.
fn passages(documents: &Documents, Lesson { context, reply }: &Lesson) -> Result<String> {
    let hits = documents
        .search_within(&format!("{} {reply}", context.turns.last().map_or("", String::as_str)), SEARCH_TOKENS)?;
    // Text that the cross-encoder cannot read has no logit.
    let logit = |hit: &Hit| hit.scores.get("reranker").copied().unwrap_or(0.0);
    let least = hits.first().map_or(LEAST_LOGIT, |best| LEAST_LOGIT.max(logit(best) - MOST_BEHIND));
    Ok(Vec::from_iter(hits.into_iter().take(2).filter(|hit| logit(hit) >= least).map(|hit| hit.passage.text))
        .join("\n"))
}

pub(super) fn fingerprint<'a>(lessons: impl IntoIterator<Item = &'a Lesson>) -> u64 {
    let mut hasher = Xxh3::new();
    for Lesson { context, reply } in lessons {
        context
            .turns
            .iter()
            .chain([&context.knowledge, reply])
            .for_each(|text| hasher.update(&xxh3_64(text.as_bytes()).to_le_bytes()));
    }
    hasher.digest()
}
