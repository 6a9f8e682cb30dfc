//! Dialogues as records of JSON or Parquet: our own, and those of the KnowEE release, which have the same fields.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Conversation, Spec, Utterance, file_by_file};
use crate::catalog::{Catalog, Member};
use crate::table::cell;
use crate::{Dialogue, DialogueError, FormatError, Message, Role, Split};

pub(super) const OWN: Spec = Spec {
    name: "dialogues",
    expected: "a .jsonl, .json or .parquet file",
    rank: format_rank,
    read: |catalog, files| file_by_file(catalog, files, read::<true>),
};

pub(super) const KNOWEE: Spec = Spec {
    name: "knowee",
    expected: "test.json or val.json",
    rank,
    read: |catalog, files| file_by_file(catalog, files, read_published),
};

/// After all of a set's own forms.
pub(super) const FIRST_RANK: usize = 100;

/// The fields that hold labels, and the kind of each.
const LABEL_FIELDS: [(&str, &str); 6] = [
    ("topic", "topic"),
    ("emotion", "emotion"),
    ("intent", "intent"),
    ("situation", "situation"),
    ("speaker persona", "persona"),
    ("listener persona", "assistant-persona"),
];

/// The fields that say what a reply is checked against.
const CHECK_FIELDS: [&str; 4] = ["gold", "unsupported", "expect", "kind"];

fn format_rank(name: &str) -> Option<usize> {
    [".jsonl", ".ndjson", ".parquet", ".json"].iter().position(|extension| name.ends_with(extension))
}

pub(super) fn holds_records(file: &Member) -> bool {
    format_rank(&file.name()).is_some()
}

/// For the records of a published set, which lie among other JSON files.
pub(super) fn rank(name: &str) -> Option<usize> {
    let format = format_rank(name).filter(|_| Split::in_name(name).is_some() || name.ends_with(".parquet"))?;
    // The release has PersonaChat twice, with the original personas and with revised ones.
    Some(FIRST_RANK + 2 * format + usize::from(!name.contains("original")))
}

/// Here a `dialogue` without `response` is a whole conversation, in which the system plays the second speaker.
pub(super) fn read_published(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    read::<false>(catalog, file)
}

fn read<const OWN: bool>(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    Ok(catalog.records::<Record<OWN>>(file)?.into_iter().map(|Record(conversation)| conversation).collect())
}

/// It is checked while it is parsed, so that an error carries the line.
#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
struct Record<const OWN: bool>(Conversation);

impl<const OWN: bool> TryFrom<Map<String, Value>> for Record<OWN> {
    type Error = DialogueError;

    fn try_from(mut fields: Map<String, Value>) -> Result<Self, DialogueError> {
        let mut conversation = labelled(&fields);
        if let Some(turns) = fields.remove("dialog").filter(|_| !OWN) {
            fields.entry("dialogue").or_insert(turns);
        }
        let has_roles = fields.get("messages").is_some_and(|messages| !messages.is_null());
        let mut checks = Map::from_iter(CHECK_FIELDS.into_iter().filter_map(|field| fields.remove_entry(field)));
        checks.retain(|_, value| OWN && !value.is_null());
        let Dialogue { messages, user, knowledge, response } = Dialogue::from_value(fields.into())?;
        // A reply that can be checked without a reference needs none.
        let is_checkable = checks.contains_key("gold") || checks.contains_key("expect");
        let awaits_reply = messages.last().is_some_and(|last| last.role == Role::User);
        let response = response.or_else(|| (is_checkable && awaits_reply).then(String::new));
        let is_whole = !OWN && !has_roles && response.is_none();
        let (instructions, said): (Vec<_>, Vec<_>) = messages
            .into_iter()
            .chain(response.map(Message::assistant))
            .partition(|message| message.role == Role::System);

        for (place, Message { role, content }) in said.into_iter().enumerate() {
            let is_reply = if is_whole { place % 2 == 1 } else { role == Role::Assistant };
            conversation.utterances.push(Utterance { text: content, ..Utterance::by_role(is_reply, "") });
        }
        match &mut conversation.utterances[..] {
            [_, .., last] if last.is_reply => last.knowledge = knowledge,
            _ if is_whole => {}
            _ => return Err(DialogueError::NoResponse),
        }
        Ok(Self(Conversation { instructions, user, checks, ..conversation }))
    }
}

/// An empty conversation with the record's id and labels.
fn labelled(fields: &Map<String, Value>) -> Conversation {
    // A saved case has both, and its own id is made again from its conversation's.
    let id = ["conversation", "id"].iter().find_map(|field| match fields.get(*field)? {
        Value::String(id) => Some(id.clone()),
        id => id.as_number().map(ToString::to_string),
    });
    let mut conversation = Conversation::new(id.unwrap_or_default(), []);
    // In the release's EmpatheticDialogues, `label` is the emotion.
    let emotion = fields.contains_key("situation").then_some(("label", "emotion"));
    for (field, kind) in LABEL_FIELDS.into_iter().chain(emotion) {
        conversation = match fields.get(field) {
            Some(Value::String(label)) => conversation.labelled(kind, [label]),
            // Its other lists do not line up with the turns.
            Some(Value::Array(lines)) if field.ends_with("persona") => {
                conversation.labelled(kind, lines.iter().filter_map(Value::as_str))
            }
            _ => conversation,
        };
    }
    for (kind, labels) in fields.get("labels").and_then(Value::as_object).into_iter().flatten() {
        let labels = labels.as_array().map_or(std::slice::from_ref(labels), Vec::as_slice);
        conversation = conversation.labelled(kind, labels.iter().filter_map(cell));
    }
    conversation
}
