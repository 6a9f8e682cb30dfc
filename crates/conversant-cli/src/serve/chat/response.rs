//! A turn in the form of a chat completion, whole or in chunks. Whatever else an upstream sent goes with it.

use std::time::{SystemTime, UNIX_EPOCH};

use conversant::{Event, Grounding, Stage, Turn};
use serde_json::{Map, Value, json};

use super::footer;
use super::request::Wishes;
use crate::show;

const END: &str = "[DONE]";

pub struct Completion {
    wishes: Wishes,
    id: String,
    created: u64,
    /// The first chunk of a stream, until it is sent.
    opening: Option<Value>,
    /// The upstream's own fields, such as its usage and, in a whole response, its choices.
    upstream: Map<String, Value>,
    upstream_finish: Value,
}

impl Completion {
    pub fn new(wishes: Wishes) -> Self {
        let created = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let id = format!("chatcmpl-{:032x}", rand::random::<u128>());
        Self { wishes, id, created, opening: None, upstream: Map::new(), upstream_finish: Value::Null }
    }

    /// Takes note of the upstream's whole response.
    pub fn keep(&mut self, whole: &Value) {
        self.upstream_finish = whole["choices"][0]["finish_reason"].clone();
        self.upstream = whole.as_object().cloned().unwrap_or_default();
    }

    pub fn whole(mut self, turn: Turn) -> Value {
        let mut choices =
            self.upstream.remove("choices").unwrap_or_else(|| json!([{ "message": {}, "logprobs": null }]));
        choices[0]["index"] = 0.into();
        choices[0]["finish_reason"] = self.finish_reason(&turn);
        let message = &mut choices[0]["message"];
        message["role"] = "assistant".into();
        message["content"] = Value::Null;
        if !turn.reply.is_empty() || !turn.calls.last().is_some_and(|call| call.usage.diverted) {
            let is_refusal = self.wishes.json && turn.grounding == Grounding::NotFound && !was_written(&turn);
            message[if is_refusal { "refusal" } else { "content" }] = json!(turn.reply.clone() + &footer::of(&turn));
        }
        let usage = self.usage(&turn);
        self.envelope("chat.completion", json!({ "choices": choices, "usage": usage, "conversant": self.record(turn) }))
    }

    /// What `event` adds to a stream.
    pub fn chunks(&mut self, event: Event) -> Vec<Value> {
        let chunk = match event {
            Event::Knowledge(found) => {
                let delta = json!({ "role": "assistant", "content": "" });
                self.opening = Some(self.chunk(delta, Value::Null, Some(json!({ "knowledge": found }))));
                // An upstream may yet refuse, and its status could not be passed on after a chunk.
                if self.wishes.is_relayed {
                    return Vec::new();
                }
                None
            }
            Event::Text(text) => Some(self.chunk(json!({ "content": text }), Value::Null, None)),
            Event::Relayed(part) => self.rest_of(part),
            _ => None,
        };
        self.opening.take().into_iter().chain(chunk).collect()
    }

    /// The last of them is the text that ends a stream.
    pub fn last_chunks(&mut self, turn: Turn) -> Vec<Value> {
        let (footer, usage, finish) = (footer::of(&turn), self.usage(&turn), self.finish_reason(&turn));
        let chunks = [
            self.opening.take(),
            (!footer.is_empty())
                .then(|| self.chunk(json!({ "content": footer }), Value::Null, Some(json!({ "footer": true })))),
            Some(self.chunk(json!({}), finish, Some(self.record(turn)))),
            self.wishes
                .streams_usage
                .then(|| self.envelope("chat.completion.chunk", json!({ "choices": [], "usage": usage }))),
            Some(END.into()),
        ];
        chunks.into_iter().flatten().collect()
    }

    /// An upstream's chunk, if it has more to say than its text and why that ended.
    fn rest_of(&mut self, part: &Value) -> Option<Value> {
        let mut fields = part.as_object()?.clone();
        let choices = fields.remove("choices");
        self.upstream.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        let Some(Value::Array(mut choices)) = choices else { return None };
        choices.retain_mut(|choice| {
            if !choice.is_object() || choice["index"].as_u64().unwrap_or(0) > 0 {
                return choice.is_object();
            }
            if choice["finish_reason"].is_string() {
                self.upstream_finish = choice["finish_reason"].take();
            }
            let says_more = choice["delta"].as_object_mut().is_some_and(|delta| {
                delta.retain(|name, value| name != "role" && !value.is_null());
                !delta.is_empty()
            });
            says_more || !choice["logprobs"].is_null()
        });
        (!choices.is_empty()).then(|| self.envelope("chat.completion.chunk", json!({ "choices": choices })))
    }

    fn chunk(&self, delta: Value, finish_reason: Value, record: Option<Value>) -> Value {
        let choice = json!({ "index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason });
        let mut chunk = self.envelope("chat.completion.chunk", json!({ "choices": [choice] }));
        record.into_iter().for_each(|record| chunk["conversant"] = record);
        chunk
    }

    fn envelope(&self, object: &str, mut fields: Value) -> Value {
        let mut all = json!({ "id": self.id, "object": object, "created": self.created, "model": self.wishes.model });
        let own = fields.as_object_mut().map(std::mem::take).unwrap_or_default();
        for (name, value) in
            own.into_iter().chain(self.upstream.clone().into_iter().filter(|(name, _)| name != "usage"))
        {
            if all.get(&name).is_none() {
                all[name] = value;
            }
        }
        all
    }

    fn finish_reason(&self, turn: &Turn) -> Value {
        let is_diverted = !turn.quoted && turn.calls.last().is_some_and(|call| call.usage.diverted);
        if is_diverted && self.upstream_finish.is_string() { self.upstream_finish.clone() } else { json!(turn.finish) }
    }

    /// Of the call that wrote the reply, as clients take it to be. The metrics count every call.
    fn usage(&self, turn: &Turn) -> Value {
        let usage = turn.calls.last().filter(|call| call.stage == Stage::Reply).map(|call| &call.usage);
        let (prompt, cached, output) =
            usage.map_or((0, 0, 0), |usage| (usage.prompt_tokens, usage.cached_tokens, usage.output_tokens));
        self.upstream.get("usage").filter(|usage| usage.is_object()).cloned().unwrap_or_else(|| {
            json!({
                "prompt_tokens": prompt,
                "completion_tokens": output,
                "total_tokens": prompt + output,
                "prompt_tokens_details": { "cached_tokens": cached },
            })
        })
    }

    fn record(&self, mut turn: Turn) -> Value {
        turn.calls.retain(|_| self.wishes.trace);
        turn.trace.iter_mut().for_each(|trace| trace.rejected.truncate(show::MOST_REJECTED));
        json!(turn)
    }
}

fn was_written(turn: &Turn) -> bool {
    turn.calls.iter().any(|call| call.stage == Stage::Reply)
}
