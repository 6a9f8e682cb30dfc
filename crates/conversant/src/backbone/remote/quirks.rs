//! What an upstream model has refused, so that it is asked differently from then on. OpenAI's reasoning models take
//! neither `max_tokens` nor a temperature, and a model with no chat template takes no messages.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Map, Value};

use super::body::Body;
use crate::{UpstreamError, UpstreamFailure};

/// Each with what to send in its place.
const DISPENSABLE: [(&str, Option<&str>); 6] = [
    ("max_tokens", Some("max_completion_tokens")),
    ("temperature", None),
    ("top_p", None),
    ("stop", None),
    ("seed", None),
    ("stream_options", None),
];
const UNSUPPORTED: [&str; 5] = ["unsupported", "not support", "unrecognized", "unknown", "not permitted"];
const NO_CHAT: [&str; 2] = ["must provide a chat template", "not a chat model"];

pub(super) struct Quirks {
    refused: [AtomicBool; DISPENSABLE.len()],
    completions: AtomicBool,
}

impl Quirks {
    pub fn new(completions: bool) -> Self {
        Self { refused: Default::default(), completions: completions.into() }
    }

    pub fn takes_only_text(&self) -> bool {
        self.completions.load(Relaxed)
    }

    pub fn apply(&self, fields: &mut Map<String, Value>) {
        for ((name, instead), _) in DISPENSABLE.iter().zip(&self.refused).filter(|(_, refused)| refused.load(Relaxed)) {
            let value = fields.remove(*name);
            fields.extend(instead.map(str::to_owned).zip(value));
        }
    }

    /// Whether `error` says how to change `body`. A caller's own request is not ours to change, or to learn from.
    pub fn learn(&self, body: &Body, error: &UpstreamError) -> bool {
        let UpstreamFailure::Refused { status: 400 | 404 | 422, message, .. } = &error.failure else { return false };
        let message = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let named = DISPENSABLE.iter().position(|(name, _)| body.json.get(name).is_some() && message.contains(name));
        let quirk = match named {
            _ if body.is_relayed => return false,
            _ if says(&NO_CHAT) && body.json.get("messages").is_some() => &self.completions,
            Some(index) if says(&UNSUPPORTED) => &self.refused[index],
            _ => return false,
        };
        quirk.store(true, Relaxed);
        true
    }
}
