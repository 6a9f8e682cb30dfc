//! EmpatheticDialogues: the system plays the listener, and the speaker's emotion is the label.

use std::path::Path;

use indexmap::IndexMap;

use super::{Conversation, Spec, Utterance, file_by_file, records, stem};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::columns::Columns;
use crate::delimited::{Row, header_delimiter};
use crate::input::numbered_lines;
use crate::json::is_json;
use crate::parquet::is_parquet;

pub(super) const SPEC: Spec = Spec {
    name: "empatheticdialogues",
    expected: "empatheticdialogues.tar.gz or test.csv",
    rank: |name| name.ends_with(".csv").then_some(0).or_else(|| records::rank(name)),
    read: |catalog, files| file_by_file(catalog, files, read),
};

/// The release's stand-in for a comma within a cell.
const COMMA: &str = "_comma_";

const COLUMNS: [&str; 7] = ["conv_id", "utterance_idx", "context", "prompt", "speaker_idx", "utterance", "selfeval"];

fn read(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    if is_json(&file.name()) {
        return records::read_published(catalog, file);
    }
    let text = if is_parquet(&file.name()) {
        // It was made by a CSV parser, so some cells hold swallowed rows. Writing it out again frees them.
        let table = Columns::read(catalog, file)?;
        let rows = [COLUMNS].into_iter().chain(table.select(COLUMNS)?.map(|(_, cells)| cells));
        rows.map(|cells| cells.join(",") + "\n").collect()
    } else {
        catalog.text(file)?
    };
    if Columns::new(&file.path, unquoted_rows(&text).take(1)).has("Dialog_ID") {
        from_one_emotion(&stem(file), &Columns::from_csv(&file.path, &text)?)
    } else if header_delimiter(&text) == b',' {
        from_release(&file.path, &Columns::new(&file.path, unquoted_rows(&text)))
    } else {
        from_release(&file.path, &Columns::from_csv(&file.path, &text)?)
    }
}

/// The release has no quoting, but has quotes in its text, on which a CSV parser swallows whole conversations. Copies
/// that went through such a parser still have each row on its own line, so splitting at every comma reads both.
fn unquoted_rows(text: &str) -> impl Iterator<Item = Row> {
    let unquoted = |cell: &str| match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
        Some(inner) if !inner.replace("\"\"", "").contains('"') => inner.replace("\"\"", "\""),
        _ => cell.to_owned(),
    };
    let rows = numbered_lines(text).map(move |(line, text)| Row::new(line, text.split(',').map(unquoted).collect()));
    rows.filter(|row| row.width > 0)
}

fn from_release(path: &Path, table: &Columns) -> Result<Vec<Conversation>, FormatError> {
    let mut conversations = IndexMap::new();
    for (line, [id, place, emotion, situation, speaker, text, ratings]) in table.select(COLUMNS)? {
        // The cells on either side of the text show whether a real comma has shifted it.
        let in_place = speaker.parse::<f64>().is_ok() && (ratings.is_empty() || ratings.contains('|'));
        let place = place.parse::<usize>().ok().filter(|_| in_place).ok_or_else(|| {
            FormatError::unexpected(path, line, "one utterance a line, with each comma in it written as `_comma_`")
        })?;
        let start = || {
            Conversation::new(id, [])
                .labelled("emotion", [emotion])
                .labelled("situation", [situation.replace(COMMA, ",")])
        };
        conversations
            .entry(id)
            .or_insert_with(start)
            .push(Utterance::by_role(place % 2 == 0, &text.replace(COMMA, ",")));
    }
    Ok(conversations.into_values().collect())
}

/// A table that holds the conversations of one emotion, and is named for it.
fn from_one_emotion(emotion: &str, table: &Columns) -> Result<Vec<Conversation>, FormatError> {
    let mut conversations = IndexMap::new();
    for (_, [id, kind, actor, text]) in table.select(["Dialog_ID", "Type", "Actor", "Text"])? {
        let conversation =
            conversations.entry(id).or_insert_with(|| Conversation::new(id, []).labelled("emotion", [emotion]));
        if kind == "situation" {
            *conversation = std::mem::take(conversation).labelled("situation", [text]);
        } else {
            conversation.push(Utterance::by_role(actor == "listener", text));
        }
    }
    Ok(conversations.into_values().collect())
}
