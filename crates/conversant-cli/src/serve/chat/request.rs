//! Reads a chat request into a dialogue, and an engine set to answer it as its caller asks.

use std::sync::Arc;

use axum::http::HeaderMap;
use conversant::{Dialogue, Engine, Relay, Role, Settings, Variation};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{footer, local};
use crate::http::Fields;
use crate::serve::models::{Choice, OWN_NAME};
use crate::serve::queue::Place;
use crate::serve::{ApiError, Server};

const MOST_MESSAGES: usize = 10_000;
const ROLES: [&str; 6] = ["system", "developer", "user", "assistant", "tool", "function"];
/// Opens the prompts that Open WebUI sends for titles and tags, which are no questions to the documents.
const CLIENT_TASK: &str = "### Task:";

pub struct Chat {
    pub engine: Engine,
    pub dialogue: Dialogue,
    pub wishes: Wishes,
}

/// How the caller wants the response.
#[derive(Clone)]
pub struct Wishes {
    pub model: String,
    pub stream: bool,
    pub streams_usage: bool,
    pub trace: bool,
    pub json: bool,
    pub is_relayed: bool,
}

/// The request's `conversant` field.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Extension {
    trace: bool,
    without: Vec<String>,
}

impl Chat {
    pub fn read(server: &Server, place: &Place, headers: &HeaderMap, mut fields: Fields) -> Result<Self, ApiError> {
        let model = fields.get("model")?.unwrap_or_else(|| OWN_NAME.to_owned());
        let Extension { trace, without } = fields.get(OWN_NAME)?.unwrap_or_default();
        let option = |name: &str, key: &str| fields.0.get(name).map_or(&Value::Null, |options| &options[key]);
        let wishes = Wishes {
            stream: fields.get("stream")?.unwrap_or(false),
            streams_usage: option("stream_options", "include_usage") == true,
            json: option("response_format", "type").as_str().is_some_and(|kind| kind != "text"),
            is_relayed: server.upstream.is_some(),
            model,
            trace,
        };
        let (messages, choice) = (take_messages(&mut fields)?, Choice::of(&wishes.model));
        let user = place.grant.user(identity(headers, &fields)?)?;
        let (mut dialogue, mut variation) = if wishes.is_relayed {
            fields.0.remove(OWN_NAME);
            if !matches!(choice, Choice::Foreign) {
                fields.0.remove("model");
            }
            relayed(server.engine.settings(), fields, messages, wishes.json)
        } else {
            let variation = local::variation(&fields)?;
            let messages =
                serde_json::from_value(messages.into()).map_err(|error| ApiError::bad_param("messages", error))?;
            (Dialogue { messages, ..Dialogue::default() }, variation)
        };

        let relay = variation.relay.as_deref();
        let is_continuing = relay.is_some_and(|relay| !relay.split().1.is_empty());
        let is_client_task = dialogue.messages.last().is_some_and(|last| last.content.starts_with(CLIENT_TASK));
        let has_own_purpose = dialogue.messages.iter().any(|message| message.role == Role::System)
            || relay.is_some_and(Relay::offers_tools)
            || variation.unchecked
            || is_client_task;
        variation.answers_anyway = is_continuing || has_own_purpose && !server.engine.settings().strict;
        variation.unchecked |= is_client_task && !server.engine.settings().strict;
        (variation.without, variation.collection, variation.trace) = (without, place.collection.clone(), trace);
        // A client's task holds words that are not the user's.
        dialogue.user =
            user.filter(|_| !dialogue.messages.iter().any(|message| message.content.starts_with(CLIENT_TASK)));
        if let Choice::Method(name) = choice {
            variation.method = Some(name.to_owned());
        }
        Ok(Self { engine: server.engine.vary(variation)?, dialogue, wishes })
    }
}

/// Open WebUI sets its header itself, so that comes before what the body says.
fn identity(headers: &HeaderMap, fields: &Fields) -> Result<Option<String>, ApiError> {
    let header = headers.get("x-openwebui-user-id").and_then(|name| name.to_str().ok()).map(str::to_owned);
    Ok([header, fields.get("user")?, fields.get("safety_identifier")?]
        .into_iter()
        .flatten()
        .find(|name| !name.trim().is_empty()))
}

fn take_messages(fields: &mut Fields) -> Result<Vec<Value>, ApiError> {
    let refused = |rule: String| ApiError::bad_param("messages", rule);
    let mut messages = match fields.0.remove("messages") {
        Some(Value::Array(messages)) if (1..=MOST_MESSAGES).contains(&messages.len()) => messages,
        _ => return Err(refused(format!("give a list of 1 to {MOST_MESSAGES} messages"))),
    };
    for (index, message) in messages.iter_mut().enumerate() {
        if !message["role"].as_str().is_some_and(|role| ROLES.contains(&role)) {
            return Err(refused(format!("message {index} needs a `role`, one of {}", ROLES.join(", "))));
        }
        footer::strip(message);
    }
    Ok(messages)
}

/// The caller's fields go upstream as they are. Only what the operator has set fills their gaps.
fn relayed(settings: &Settings, mut fields: Fields, messages: Vec<Value>, json: bool) -> (Dialogue, Variation) {
    // A limit that is not valid here may be so upstream.
    let max_tokens = local::max_tokens(&fields).ok().flatten();
    let temperature = fields.get("temperature").ok().flatten().filter(|heat: &f32| (0.0..=2.0).contains(heat));
    let set = [
        ("max_tokens", json!(settings.max_tokens.filter(|_| max_tokens.is_none()))),
        ("temperature", json!(settings.temperature)),
        ("top_p", json!(settings.top_p)),
        ("seed", json!(settings.seed)),
        ("stop", json!(Some(&settings.stop).filter(|stop| !stop.is_empty()))),
    ];
    for (name, value) in set.into_iter().filter(|(_, value)| !value.is_null()) {
        fields.0.entry(name).or_insert(value);
    }
    let relay = Relay { fields: fields.0, messages };
    let (answered, after) = relay.split();
    let parts = answered.last().and_then(|last| last["content"].as_array());
    let has_attachment = parts.is_some_and(|parts| parts.iter().any(|part| part["type"] != "text"));
    // None of these replies is plain prose from the passages, so a check would only damage it.
    let unchecked = json
        || has_attachment
        || !after.is_empty()
        || relay.field("n").as_u64().is_some_and(|choices| choices > 1)
        || relay.field("logprobs") == true
        || relay.field("audio").is_object()
        || relay.field("tool_choice").is_object()
        || relay.field("tool_choice") == "required";
    let dialogue = relay.dialogue();
    (dialogue, Variation { max_tokens, temperature, unchecked, relay: Some(Arc::new(relay)), ..Variation::default() })
}
