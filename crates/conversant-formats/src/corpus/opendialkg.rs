//! OpenDialKG: the system plays the assistant, and the paths that it chose through the graph are the knowledge.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Conversation, Spec, Utterance, file_by_file, records};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::columns::Columns;
use crate::json::is_json;

pub(super) const SPEC: Spec = Spec {
    name: "opendialkg",
    expected: "opendialkg.csv or test.csv",
    rank: |name| name.ends_with(".csv").then_some(0).or_else(|| records::rank(name)),
    read: |catalog, files| file_by_file(catalog, files, read),
};

/// A message, the choice of a path, or an aside between the two workers.
#[derive(Deserialize)]
struct Event {
    sender: String,
    message: Option<String>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    /// A score, the triples, and the sentence that the worker was shown for them.
    path: Option<(IgnoredAny, IgnoredAny, String)>,
}

fn read(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    if is_json(&file.name()) {
        return records::read_published(catalog, file);
    }
    let of_row = |(line, [events]): (usize, [&str; 1])| {
        let expected = "a JSON list of messages, each with its `sender`, under `Messages`";
        serde_json::from_str(events).map(conversation).map_err(|_| FormatError::unexpected(&file.path, line, expected))
    };
    Columns::read(catalog, file)?.select(["Messages"])?.map(of_row).collect()
}

fn conversation(events: Vec<Event>) -> Conversation {
    let (mut conversation, mut chosen) = (Conversation::default(), [Vec::new(), Vec::new()]);
    for Event { sender, message, metadata } in events {
        let is_reply = sender == "assistant";
        let paths = &mut chosen[usize::from(is_reply)];
        paths.extend(metadata.and_then(|metadata| metadata.path).map(|(_, _, sentence)| sentence));
        if let Some(text) = message {
            let knowledge = Some(std::mem::take(paths).join("\n")).filter(|sentences| !sentences.is_empty());
            conversation.push(Utterance { knowledge, ..Utterance::by_role(is_reply, &text) });
        }
    }
    conversation
}
