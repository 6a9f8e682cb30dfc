//! DailyDialog: the opening of a dialogue and its topic, from the authors' text files or from JSON.

use std::collections::HashMap;

use serde::Deserialize;

use super::{Spec, is_split_file};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::example::{Collector, letters_and_digits};
use crate::input::numbered_lines;
use crate::json::is_json;

pub(super) const SPEC: Spec = Spec {
    name: "dailydialog",
    kind: "topic",
    credit: "DailyDialog, by Li et al. (2017)",
    licence: "CC BY-NC-SA 4.0, non-commercial use only",
    downloads: &["https://parl.ai/downloads/dailydialog/dailydialog.tar.gz"],
    expected: "ijcnlp_dailydialog.zip, dialogues_train.txt or ParlAI's train.json",
    rank,
    read,
};

/// By id. The release counts from 1; topic files made for a split use 0 for unknown.
const TOPICS: [&str; 11] = [
    "",
    "ordinary life",
    "school life",
    "culture and education",
    "attitude and emotion",
    "relationship",
    "tourism",
    "health",
    "work",
    "politics",
    "finance",
];

const OPENING_TURNS: usize = 4;
const END_OF_TURN: &str = "__eou__";

pub(crate) fn rank(name: &str) -> Option<usize> {
    match name {
        "dialogues_train.txt" | "dialogues_validation.txt" | "dialogues_test.txt" | "dialogues_text.txt" => Some(1),
        // JSON carries its own topics.
        _ => is_split_file(name, ".json").then_some(0),
    }
}

fn read(catalog: &mut Catalog, files: &[Member], examples: &mut Collector) -> Result<(), FormatError> {
    for file in files {
        for Conversation { mut turns, topic, .. } in conversations(catalog, file)? {
            let topic = topic.ok_or_else(|| FormatError::NoTopics { path: file.path.clone() })?;
            turns.truncate(OPENING_TURNS);
            examples.push(&turns.join(" "), &topic);
        }
    }
    Ok(())
}

pub(crate) fn conversations(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    match is_json(&file.name()) {
        true => Ok(catalog.json::<Record>(file)?.into_iter().map(Conversation::from).collect()),
        false => from_text(catalog, file),
    }
}

pub(crate) struct Conversation {
    pub turns: Vec<String>,
    /// `None` when the files that give topics are missing, and empty when they give none for this dialogue.
    pub topic: Option<String>,
    /// One for each turn, where the same file holds them.
    pub emotions: Vec<String>,
}

/// A dialogue as ParlAI or the KnowEE release writes it.
#[derive(Deserialize)]
#[serde(expecting = "a dialogue with its topic")]
struct Record {
    topic: String,
    dialogue: Vec<Turn>,
    response: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a turn's text")]
enum Turn {
    Bare(String),
    Annotated { text: String, emotion: Option<String> },
}

impl From<Record> for Conversation {
    fn from(record: Record) -> Self {
        let emotion = |turn: &Turn| if let Turn::Annotated { emotion, .. } = turn { emotion.clone() } else { None };
        let emotions = record.dialogue.iter().map_while(emotion).collect();
        let turns = record.dialogue.into_iter().map(|(Turn::Bare(text) | Turn::Annotated { text, .. })| text);
        // ParlAI's files misspell one topic.
        let topic = record.topic.to_lowercase().replace('_', " ").replace("educastion", "education");
        Self { turns: turns.chain(record.response).collect(), topic: Some(topic), emotions }
    }
}

fn from_text(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    let dialogues = read_turns(catalog, file)?;
    let stem = file.name().trim_end_matches(".txt").replacen("dialogues", "", 1);
    let own = [".txt", ".derived.txt"]
        .iter()
        .find_map(|end| catalog.find(file.folder(), &format!("dialogues_topic{stem}{end}")));
    // Plain dialogues_topic.txt follows dialogues_text.txt and no other file.
    let topics = match own.filter(|_| !stem.is_empty()) {
        Some(own) => Some(read_topics(catalog, &own, dialogues.len())?),
        None => look_up_topics(catalog, file, &dialogues)?,
    };
    let topic = |index: usize| topics.as_ref().map(|topics| topics[index].to_owned());
    let conversation = |(index, turns)| Conversation { turns, topic: topic(index), emotions: Vec::new() };
    Ok(dialogues.into_iter().enumerate().map(conversation).collect())
}

/// The release gives topics only for the unsplit corpus, which is in another order, so dialogues are matched by text.
fn look_up_topics(
    catalog: &mut Catalog,
    file: &Member,
    dialogues: &[Vec<String>],
) -> Result<Option<Vec<&'static str>>, FormatError> {
    let corpus_in =
        |folder| Some((catalog.find(folder, "dialogues_text.txt")?, catalog.find(folder, "dialogues_topic.txt")?));
    // The corpus lies beside train.zip, which holds train/dialogues_train.txt: two levels up.
    let Some((texts, topics)) = file.folder().ancestors().take(3).find_map(corpus_in) else {
        return Ok(None);
    };
    let texts = read_turns(catalog, &texts)?;
    let topics = read_topics(catalog, &topics, texts.len())?;
    let key = |turns: &Vec<String>| letters_and_digits(&turns.concat());
    // Reversed, so that a dialogue which occurs twice keeps its first topic.
    let topic_of: HashMap<_, _> = texts.iter().map(key).zip(topics).rev().collect();
    Ok(Some(dialogues.iter().map(|turns| topic_of.get(&key(turns)).copied().unwrap_or_default()).collect()))
}

fn read_turns(catalog: &mut Catalog, file: &Member) -> Result<Vec<Vec<String>>, FormatError> {
    let turns = |(number, line): (usize, &str)| match line.contains(END_OF_TURN) {
        true => Ok(line.trim_end().split_terminator(END_OF_TURN).map(|turn| turn.trim().to_owned()).collect()),
        false => Err(FormatError::unexpected(&file.path, number, "turns that each end with `__eou__`")),
    };
    numbered_lines(&catalog.text(file)?).map(turns).collect()
}

fn read_topics(catalog: &mut Catalog, file: &Member, dialogues: usize) -> Result<Vec<&'static str>, FormatError> {
    let topic = |(number, line): (usize, &str)| {
        let topic = line.trim().parse().ok().and_then(|id: usize| TOPICS.get(id).copied());
        topic.ok_or_else(|| FormatError::unexpected(&file.path, number, "a topic id from 0 to 10"))
    };
    let topics = numbered_lines(&catalog.text(file)?).map(topic).collect::<Result<Vec<_>, _>>()?;
    if topics.len() != dialogues {
        return Err(FormatError::Misaligned { path: file.path.clone(), topics: topics.len(), dialogues });
    }
    Ok(topics)
}
