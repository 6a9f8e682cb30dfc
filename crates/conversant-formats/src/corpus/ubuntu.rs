//! The Ubuntu Dialogue Corpus: two speakers, either of whom the system may play.

use serde::Deserialize;

use super::{Conversation, Spec, Utterance, file_by_file, stem};
use crate::catalog::{Catalog, Member};
use crate::columns::Columns;
use crate::input::numbered_lines;
use crate::json::is_json;
use crate::{FormatError, Split};

pub(super) const SPEC: Spec =
    Spec { name: "ubuntu", expected: "test.csv of version 2, ubuntu_dialogs.tgz or its folder dialogs", rank, read };

const END_OF_MESSAGE: &str = "__eou__";
const END_OF_TURN: &str = "__eot__";

fn rank(name: &str) -> Option<usize> {
    match name.rsplit_once('.')? {
        (_, "csv") => Split::in_name(name).map(|_| 0),
        (_, "parquet") => Some(1),
        (number, "tsv") => number.parse::<usize>().ok().map(|_| 2),
        (stem, "json") => stem.starts_with("dialogues").then_some(3),
        _ => None,
    }
}

fn read(catalog: &mut Catalog, files: &[Member]) -> Result<Vec<Conversation>, FormatError> {
    match files[0].name() {
        name if name.ends_with(".tsv") => catalog.each(files, from_log),
        name if is_json(&name) => file_by_file(catalog, files, from_json),
        _ => file_by_file(catalog, files, from_table),
    }
}

/// Version 2, which was made for ranking replies. Only the true ones are kept.
fn from_table(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    let table = Columns::read(catalog, file)?;
    if !table.has("Label") {
        let rows = table.select(["Context", "Ground Truth Utterance"])?;
        return Ok(rows.map(|(_, [context, reply])| from_row(context, reply)).collect());
    }
    let mut conversations = Vec::new();
    for (line, [context, reply, label]) in table.select(["Context", "Utterance", "Label"])? {
        match label.parse::<f64>() {
            Ok(0.0) => {}
            Ok(1.0) => conversations.push(from_row(context, reply)),
            _ => return Err(FormatError::unexpected(&file.path, line, "0 or 1 under `Label`")),
        }
    }
    Ok(conversations)
}

fn from_row(context: &str, reply: &str) -> Conversation {
    let turns = context.split(END_OF_TURN).filter(|turn| !turn.trim().is_empty()).chain([reply]);
    let messages = turns.enumerate().flat_map(|(place, turn)| {
        turn.split(END_OF_MESSAGE).map(move |message| Utterance::by_peer(place % 2, message))
    });
    Conversation::new("", messages)
}

/// One dialogue, in a folder that is named for its length. Quotes are plain text.
fn from_log(file: &Member, text: &str) -> Result<Conversation, FormatError> {
    let messages = numbered_lines(text).map(|(number, line)| match line.splitn(4, '\t').collect::<Vec<_>>()[..] {
        [time, ..] if time.starts_with('"') => {
            Err(FormatError::unexpected(&file.path, number, "cells without quoting"))
        }
        [_time, sender, _recipient, text] => Ok((sender, text)),
        _ => Err(FormatError::unexpected(&file.path, number, "a time, a sender, a recipient and text, between tabs")),
    });
    let id = format!("{}/{}", file.folder().file_name().unwrap_or_default().display(), stem(file));
    Ok(Conversation::among_peers(id, messages.collect::<Result<Vec<_>, _>>()?))
}

#[derive(Deserialize)]
#[serde(expecting = "a dialogue with `dialogue_id` and `text`")]
struct Record {
    dialogue_id: String,
    text: String,
}

/// This form has lost its speakers, so each line is taken for a turn.
fn from_json(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    let conversation = |Record { dialogue_id, text }| {
        let turns = numbered_lines(&text).enumerate().map(|(place, (_, line))| Utterance::by_peer(place % 2, line));
        Conversation::new(dialogue_id.trim_end_matches(".tsv"), turns)
    };
    Ok(catalog.json(file)?.into_iter().map(conversation).collect())
}
