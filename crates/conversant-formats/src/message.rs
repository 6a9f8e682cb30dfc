//! One message of a conversation, in the JSON of OpenAI's chat API.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Who wrote a message. It is lower-case in JSON, where `developer` also means [`Role::System`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Instructions for the assistant.
    System,
    /// The person who is being answered.
    User,
    /// The one who answers.
    Assistant,
}

impl Role {
    /// As in JSON and in chat templates.
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

impl<'de> Deserialize<'de> for Role {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "system" | "developer" => Ok(Self::System),
            "user" => Ok(Self::User),
            "assistant" => Ok(Self::Assistant),
            role => Err(Error::custom(format!("the role {role:?} is not supported; use system, user or assistant"))),
        }
    }
}

/// What one party said.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(expecting = "a message with `role` and `content`")]
pub struct Message {
    /// Who said it.
    pub role: Role,
    /// The text. In JSON it may be a list of text parts, which are joined by newlines.
    #[serde(deserialize_with = "content")]
    pub content: String,
}

impl Message {
    /// Instructions for the assistant.
    pub fn system(content: impl Into<String>) -> Self {
        Self { role: Role::System, content: content.into() }
    }

    /// A message from the user.
    pub fn user(content: impl Into<String>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    /// A message from the assistant.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }
}

fn content<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text),
        Value::Array(parts) => Ok(parts.iter().map(part_text).collect::<Result<Vec<_>, _>>()?.join("\n")),
        _ => Err(Error::custom("`content` must be a string or a list of text parts")),
    }
}

fn part_text<E: Error>(part: &Value) -> Result<&str, E> {
    match (part["type"].as_str(), part["text"].as_str()) {
        (Some("text"), Some(text)) => Ok(text),
        (Some("text") | None, _) => Err(E::custom(r#"a content part must look like {"type": "text", "text": "..."}"#)),
        (Some(kind), _) => Err(E::custom(format!("content of type {kind:?} is not supported; send text only"))),
    }
}
