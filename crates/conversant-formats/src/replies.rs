//! Reads a system's replies and their references, so that the two line up.
//! In plain text every line is an item, blank or not. In JSON, blank lines are only layout.

use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::dialogue::{parse_line, take};
use crate::input::{numbered_lines, plain_name, read_text};
use crate::{Dialogue, DialogueError, FormatError, json};

/// What a system gave for one dialogue: its reply, or the error that it printed instead.
pub type Reply = Result<String, String>;

/// Reads one reply a line, or the output of `conversant reply --json`. `path` names the input in errors.
pub fn read_replies(path: &Path, input: impl Read) -> Result<Vec<Reply>, FormatError> {
    read_items(path, input, Ok, |record| {
        let Value::Object(mut fields) = record else { return Err(DialogueError::NotAReply) };
        match take(&mut fields, "reply")? {
            Some(reply) => Ok(Ok(reply)),
            None => take(&mut fields, "error")?.map(Err).ok_or(DialogueError::NotAReply),
        }
    })
}

/// What one reply is measured against.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// It always has a `response`, and has messages if the file gave them.
    pub dialogue: Dialogue,
    /// The id of the conversation that it was cut from, as a [`Case`](crate::Case) gives it.
    pub conversation: Option<String>,
}

/// Reads one reference a line, or dialogues with `response`.
pub fn read_references(path: &Path, input: impl Read) -> Result<Vec<Reference>, FormatError> {
    let alone =
        |text| Reference { dialogue: Dialogue { response: Some(text), ..Dialogue::default() }, conversation: None };
    read_items(path, input, alone, |record| {
        let conversation = record["conversation"].as_str().map(str::to_owned);
        let dialogue = Some(Dialogue::from_value(record)?).filter(|dialogue| dialogue.response.is_some());
        Ok(Reference { dialogue: dialogue.ok_or(DialogueError::NoResponse)?, conversation })
    })
}

/// Reads the text in a file: its lines, or if it holds dialogues, each message and `response`.
pub fn read_lines(path: &Path, input: impl Read) -> Result<Vec<String>, FormatError> {
    let texts = |record| {
        let Dialogue { messages, response, .. } = Dialogue::from_value(record)?;
        Ok(messages.into_iter().map(|message| message.content).chain(response).collect())
    };
    Ok(read_items(path, input, |line| vec![line], texts)?.into_iter().flatten().collect())
}

fn read_items<T>(
    path: &Path,
    input: impl Read,
    from_text: impl Fn(String) -> T,
    from_record: impl Fn(Value) -> Result<T, DialogueError>,
) -> Result<Vec<T>, FormatError> {
    let text = read_text(path, input)?;
    // A reply may well start with a bracket, as in `[1]` or `[laughs]`, but hardly with `{"`.
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(3).collect();
    if !(json::is_json(&plain_name(path)) || start.starts_with("{\"") || start == "[{\"") {
        return Ok(text.lines().map(|line| from_text(line.to_owned())).collect());
    }
    let item = |value| if let Value::String(text) = value { Ok(from_text(text)) } else { from_record(value) };
    if start.starts_with('[') {
        let failed = |cause| FormatError::Json { path: path.to_owned(), cause };
        let in_item = |number, cause| failed(serde::de::Error::custom(format!("item {number}: {cause}")));
        let values: Vec<Value> = serde_json::from_str(&text).map_err(failed)?;
        return (1..).zip(values).map(|(number, value)| item(value).map_err(|cause| in_item(number, cause))).collect();
    }
    let in_line = |line, cause| FormatError::Line { path: path.to_owned(), line, cause };
    numbered_lines(&text)
        .map(|(line, json)| parse_line(json).and_then(item).map_err(|cause| in_line(line, cause)))
        .collect()
}
