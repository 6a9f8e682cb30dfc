//! A conversation, and the two ways to write one in JSON.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{DialogueError, Message, Role};

/// A conversation and what accompanies it. [`Dialogue::from_json`] reads what it serializes to.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Dialogue {
    /// The messages, oldest first.
    pub messages: Vec<Message>,
    /// The name under which the user is remembered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// Text to ground the reply on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub knowledge: Option<String>,
    /// The reference reply, for training and evaluation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Knowledge {
    Text(String),
    Lines(Vec<String>),
}

impl Dialogue {
    /// Reads an object with either `messages` (OpenAI style) or `dialogue` (alternating strings, the user's last).
    ///
    /// Unknown fields are ignored. `messages` may end with any role, since a saved chat ends with the assistant.
    pub fn from_json(text: &str) -> Result<Dialogue, DialogueError> {
        Self::from_value(parse_line(text)?)
    }

    /// The index and the text of the user's last message.
    pub fn last_of_user(&self) -> Option<(usize, &str)> {
        let index = self.messages.iter().rposition(|message| message.role == Role::User)?;
        Some((index, &self.messages[index].content))
    }

    pub(crate) fn from_value(value: Value) -> Result<Dialogue, DialogueError> {
        let Value::Object(mut fields) = value else { return Err(DialogueError::NotADialogue) };
        let messages = match (take(&mut fields, "messages")?, take(&mut fields, "dialogue")?) {
            (Some(messages), None) => messages,
            (None, Some(turns)) => alternate(turns),
            (Some(_), Some(_)) => return Err(DialogueError::BothForms),
            (None, None) => return Err(DialogueError::NotADialogue),
        };
        if messages.is_empty() {
            return Err(DialogueError::NoMessages);
        }
        let knowledge = take(&mut fields, "knowledge")?.and_then(|knowledge| match knowledge {
            Knowledge::Text(text) => Some(text),
            Knowledge::Lines(lines) => (!lines.is_empty()).then(|| lines.join("\n")),
        });
        Ok(Dialogue { messages, user: take(&mut fields, "user")?, knowledge, response: take(&mut fields, "response")? })
    }
}

impl From<&str> for Dialogue {
    /// A dialogue of one user message.
    fn from(text: &str) -> Self {
        Self { messages: vec![Message::user(text)], ..Self::default() }
    }
}

/// One line of JSON.
pub(crate) fn parse_line(text: &str) -> Result<Value, DialogueError> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| if cause.is_eof() { DialogueError::Unfinished } else { DialogueError::Json { cause } })
}

/// Reads one field at a time, so that an error can name it. `null` counts as absent.
pub(crate) fn take<T: DeserializeOwned>(
    fields: &mut Map<String, Value>,
    field: &'static str,
) -> Result<Option<T>, DialogueError> {
    serde_json::from_value(fields.remove(field).unwrap_or_default())
        .map_err(|cause| DialogueError::Field { field, cause })
}

/// Assigns roles backwards from the last turn, which is the user's.
fn alternate(turns: Vec<String>) -> Vec<Message> {
    let turns_after = (0..turns.len()).rev();
    let message = |(text, after)| if after % 2 == 0 { Message::user(text) } else { Message::assistant(text) };
    turns.into_iter().zip(turns_after).map(message).collect()
}
