//! Counts tokens without the server's tokenizer. It errs high, since too low a count lets a server cut the prompt.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// What a chat template adds: its own system prompt, and the marks around each message.
const TEMPLATE: usize = 40;
const MESSAGE: usize = 6;
/// For an image, a sound or a file, whose bytes say little of its tokens.
const ATTACHMENT: usize = 800;

/// A few letters with the space before them, a run of spaces, or any other character.
static PIECE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" ?(?:[A-Za-z][a-z]{0,2}|[[:punct:]])| {2,4}|(?s:.)").expect("a valid pattern"));

fn in_text(text: &str) -> usize {
    // A tokenizer that was not made for a script spells its characters byte by byte.
    PIECE.find_iter(text).map(|piece| if piece.as_str().is_ascii() { 1 } else { piece.len() }).sum()
}

pub(super) fn in_json(value: &Value) -> usize {
    match value {
        Value::Null => 0,
        Value::String(text) => in_text(text),
        Value::Array(items) => items.iter().map(in_json).sum(),
        Value::Object(fields) => fields.iter().map(|(name, value)| 2 + in_text(name) + in_json(value)).sum(),
        other => other.to_string().len(),
    }
}

pub(super) fn in_messages(messages: &[Value]) -> usize {
    let in_part = |part: &Value| part["text"].as_str().map_or(ATTACHMENT, in_text);
    let in_message = |message: &Value| {
        let content = &message["content"];
        let content = content.as_array().map_or_else(|| in_json(content), |parts| parts.iter().map(in_part).sum());
        MESSAGE + content + in_json(&message["tool_calls"])
    };
    TEMPLATE + messages.iter().map(in_message).sum::<usize>()
}
