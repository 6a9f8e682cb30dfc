//! The JSON that asks an upstream server for a prompt's continuation.

use serde_json::{Map, Value, json};

use super::quirks::Quirks;
use super::tokens;
use crate::backbone::relay::{is_tool_result, role_of, text_of};
use crate::backbone::render;
use crate::{Conversation, Decoding, Prompt, Relay, Request, Role};

/// OpenAI takes no more.
const MOST_STOPS: usize = 4;
/// The fields of a request that a server writes into the prompt.
const READ_BY_THE_MODEL: [&str; 3] = ["tools", "functions", "response_format"];

pub(super) struct Body {
    pub path: &'static str,
    pub json: Value,
    pub is_relayed: bool,
    /// An estimate, for a server that does not count.
    pub prompt_tokens: usize,
}

impl Body {
    pub fn new(Request { prompt, decoding, .. }: &Request, model: &str, context: usize, quirks: &Quirks) -> Self {
        let (relay, prompt_tokens) = (prompt.relay(), prompt_tokens(prompt));
        let mut fields = relay.map_or_else(
            || {
                let is_shown = matches!(prompt, Prompt::Conversation(_));
                let mut fields = decoding_fields(decoding, context.saturating_sub(prompt_tokens).max(1), is_shown);
                quirks.apply(&mut fields);
                fields
            },
            |relay| relay.fields.clone(),
        );
        fields.entry("model").or_insert_with(|| model.into());
        let path = if quirks.takes_only_text() {
            fields.insert("prompt".into(), render::as_text(prompt, "\n").into());
            let limit = fields.remove("max_completion_tokens").unwrap_or(decoding.max_tokens.into());
            fields.entry("max_tokens").or_insert(limit);
            let own = fields.remove("stop").unwrap_or_default();
            let own = own.as_array().cloned().unwrap_or(vec![own]).into_iter().filter(Value::is_string);
            let [line_end, speakers @ ..] = render::TEXT_STOPS.map(Value::from);
            let stops = [line_end].into_iter().chain(own).chain(speakers);
            fields.insert("stop".into(), stops.take(MOST_STOPS).collect());
            "completions"
        } else {
            fields.insert("messages".into(), messages(prompt).into());
            "chat/completions"
        };
        Self { path, json: fields.into(), is_relayed: relay.is_some(), prompt_tokens }
    }

    /// The prompt as text, for a trace.
    pub fn prompt(&self) -> String {
        let message = |message: &Value| format!("{}: {}", message["role"].as_str().unwrap_or("?"), text_of(message));
        match self.json["messages"].as_array() {
            Some(messages) => messages.iter().map(message).collect::<Vec<_>>().join("\n\n"),
            None => self.json["prompt"].as_str().unwrap_or_default().to_owned(),
        }
    }
}

fn decoding_fields(decoding: &Decoding, room: usize, is_shown: bool) -> Map<String, Value> {
    // Widened as it is, 0.3 would be sent as 0.30000001192092896.
    let short = |value: f32| json!((f64::from(value) * 1e4).round() / 1e4);
    let fields = [
        ("max_tokens", Some(decoding.max_tokens.min(room).into())),
        ("temperature", Some(short(decoding.temperature))),
        ("top_p", (decoding.top_p < 1.0).then(|| short(decoding.top_p))),
        ("seed", decoding.seed.map(Value::from)),
        ("stop", (!decoding.stop.is_empty()).then(|| json!(decoding.stop))),
        ("stream", is_shown.then_some(true.into())),
        ("stream_options", is_shown.then(|| json!({ "include_usage": true }))),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

pub(super) fn prompt_tokens(prompt: &Prompt) -> usize {
    let fields = prompt.relay().into_iter().flat_map(|relay| READ_BY_THE_MODEL.map(|name| relay.field(name)));
    tokens::in_messages(&messages(prompt)) + fields.map(tokens::in_json).sum::<usize>()
}

fn messages(prompt: &Prompt) -> Vec<Value> {
    if let Prompt::Conversation(conversation @ Conversation { relay: Some(relay), .. }) = prompt {
        return relayed(conversation, relay);
    }
    let mut messages = render::as_messages(prompt);
    // Strict templates refuse a conversation that the assistant opens.
    if messages.iter().find(|(role, _)| *role != Role::System).is_some_and(|(role, _)| *role == Role::Assistant) {
        messages = render::opened_by_user(messages);
    }
    messages.into_iter().map(|(role, content)| json!({ "role": role, "content": content })).collect()
}

/// The caller's own messages, with the knowledge put into their text.
fn relayed(conversation: &Conversation, relay: &Relay) -> Vec<Value> {
    let (answered, after) = relay.split();
    let (system, turns): (Vec<_>, Vec<_>) = answered.iter().partition(|message| role_of(message) == Role::System);
    let (instruction, blank) = (render::system_text(conversation), json!({ "role": "system" }));
    let system = (!instruction.is_empty()).then(|| with_text(system.first().unwrap_or(&&blank), &instruction));

    let dropped = turns.len().saturating_sub(conversation.messages.len());
    let turns = turns[dropped..].iter().zip(render::turn_texts(conversation));
    // Where early turns were dropped, a tool's result must not be left without its call.
    let turns = turns.skip_while(|(message, _)| dropped > 0 && role_of(message) != Role::User);
    let turns = turns.map(|(message, (_, text))| with_text(message, &text));
    system.into_iter().chain(turns).chain(after.iter().cloned()).collect()
}

fn with_text(message: &Value, text: &str) -> Value {
    let (own, mut message) = (text_of(message), message.clone());
    if own == text || is_tool_result(&message) {
        return message;
    }
    match &mut message["content"] {
        Value::Array(parts) => {
            let (before, after) = text.rsplit_once(&own).unwrap_or_else(|| {
                parts.retain(|part| part["type"] != "text");
                (text, "")
            });
            let part = |text: &str| (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
            parts.splice(..0, part(before));
            parts.extend(part(after));
        }
        content => *content = text.into(),
    }
    message
}
