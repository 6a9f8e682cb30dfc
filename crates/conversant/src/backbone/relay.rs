//! A client's own chat request, which reaches a remote model as it was sent but for the knowledge put into it.

use serde_json::{Map, Value};

use crate::{Dialogue, Message, Role};

/// A request to `/v1/chat/completions`.
#[derive(Clone, Debug, PartialEq)]
pub struct Relay {
    /// All of its fields but the messages. They take the place of the method's decoding.
    pub fields: Map<String, Value>,
    /// Its messages.
    pub messages: Vec<Value>,
}

impl Relay {
    /// The text of the messages up to the user's last, each at its own index. A tool's result is an assistant's
    /// message without text, so that nothing in it is taken for something that was said.
    pub fn dialogue(&self) -> Dialogue {
        let message = |message: &Value| Message { role: role_of(message), content: text_of(message) };
        Dialogue { messages: self.split().0.iter().map(message).collect(), ..Dialogue::default() }
    }

    /// The messages up to the user's last, and those after it, such as a tool's call and result.
    pub fn split(&self) -> (&[Value], &[Value]) {
        let last = self.messages.iter().rposition(|message| role_of(message) == Role::User);
        self.messages.split_at(last.map_or(0, |last| last + 1))
    }

    /// Whether the model may answer by calling a tool.
    pub fn offers_tools(&self) -> bool {
        ["tools", "functions"].iter().any(|name| self.field(name).as_array().is_some_and(|tools| !tools.is_empty()))
    }

    /// `null` when it is absent.
    pub fn field(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }
}

pub(crate) fn role_of(message: &Value) -> Role {
    serde_json::from_value(message["role"].clone()).unwrap_or(Role::Assistant)
}

pub(crate) fn is_tool_result(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("tool" | "function"))
}

pub(crate) fn text_of(message: &Value) -> String {
    match &message["content"] {
        _ if is_tool_result(message) => String::new(),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}
