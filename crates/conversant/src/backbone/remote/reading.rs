//! Turns an upstream's response, streamed or whole, into pieces. One that ends before it says so is an error.

use futures::StreamExt;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use sse_stream::SseByteStream;

use super::body::Body;
use super::client::{Client, bounded, error_message};
use super::thinking::Thinking;
use super::tokens;
use crate::{Piece, Prompt, Request, StopReason, UpstreamError, Usage};

pub(super) struct Reader<'a, Send> {
    request: &'a Request,
    body: &'a Body,
    send: Send,
    thinking: Thinking,
    written: String,
    finish_reason: Option<String>,
    /// Whether the model called a tool or refused.
    diverted: bool,
    usage: Value,
}

impl<'a, Send: FnMut(Piece)> Reader<'a, Send> {
    pub fn new(request: &'a Request, body: &'a Body, send: Send) -> Self {
        let (thinking, written, finish_reason, diverted, usage) = Default::default();
        Self { request, body, send, thinking, written, finish_reason, diverted, usage }
    }

    pub async fn read(mut self, client: &Client, response: Response) -> Result<(), UpstreamError> {
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if kind.is_some_and(|kind| kind.starts_with("text/event-stream")) {
            self.read_events(client, response).await?;
            let (_, rest) = self.thinking.push("", true);
            self.write(rest);
        } else {
            let whole = client.json(response).await?;
            if whole["choices"][0].is_null() {
                return Err(client.cut(error_message(&whole).unwrap_or("it has no choices")));
            }
            self.take(whole, true).map_err(|cause| client.cut(&cause))?;
        }
        let count = |place| self.usage.pointer(place).and_then(Value::as_u64).map(|count| count as usize);
        let reason = self.finish_reason.as_deref().unwrap_or_default();
        let is_cut_short = ["length", "content_filter"].contains(&reason);
        let usage = Usage {
            prompt: self.body.prompt(),
            prompt_tokens: count("/prompt_tokens").unwrap_or(self.body.prompt_tokens),
            cached_tokens: count("/prompt_tokens_details/cached_tokens").unwrap_or(0),
            output_tokens: count("/completion_tokens")
                .unwrap_or_else(|| tokens::in_json(&self.written.as_str().into())),
            finish: if is_cut_short { StopReason::Length } else { StopReason::Stop },
            diverted: self.diverted || reason == "content_filter",
            copied: Vec::new(),
        };
        (self.send)(Piece::End(usage));
        Ok(())
    }

    async fn read_events(&mut self, client: &Client, response: Response) -> Result<(), UpstreamError> {
        let mut events = Box::pin(SseByteStream::new(bounded(response)));
        // After text that is of no use, a tool's call may still come.
        let may_stop = !self.request.prompt.relay().is_some_and(crate::Relay::offers_tools);
        while !(may_stop && self.request.stop.is_stopped()) {
            let data = match client.waiting(events.next()).await {
                Ok(Some(Ok(event))) => event.data.unwrap_or_default(),
                // Only the counts can be missing.
                _ if self.finish_reason.is_some() && self.body.json["n"].as_u64().unwrap_or(1) == 1 => return Ok(()),
                Ok(Some(Err(error))) => return Err(client.cut(&error.to_string())),
                Ok(None) => return Err(client.cut("the stream closed")),
                Err(timed_out) => return Err(timed_out),
            };
            match data.trim() {
                "" => {}
                "[DONE]" => return Ok(()),
                data => serde_json::from_str(data)
                    .map_err(|error| format!("an event is not JSON ({error})"))
                    .and_then(|chunk| self.take(chunk, false))
                    .map_err(|cause| client.cut(&cause))?,
            }
        }
        self.finish_reason.get_or_insert_with(|| "length".into());
        Ok(())
    }

    /// Takes the first choice's text out of a chunk or a whole response, and relays the rest.
    fn take(&mut self, mut part: Value, is_whole: bool) -> Result<(), String> {
        if !part.is_object() || !part["error"].is_null() {
            return Err(error_message(&part).unwrap_or("it sent an error").to_owned());
        }
        if part["usage"].is_object() {
            self.usage = part["usage"].clone();
        }
        let choices = part.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten();
        for choice in choices.filter_map(Value::as_object_mut) {
            let is_first = choice.get("index").and_then(Value::as_u64).unwrap_or(0) == 0;
            let text = choice.remove("text");
            let message = choice.entry(if is_whole { "message" } else { "delta" }).or_insert(Value::Null);
            if !message.is_object() {
                *message = json!({ "content": text });
            }
            if !is_first {
                continue;
            }
            let is_given = |name: &&str| !message[name].is_null() && message[name] != json!([]) && message[name] != "";
            self.diverted |= ["tool_calls", "function_call", "refusal"].iter().any(is_given);
            let content = message["content"].take();
            let (reasoning, text) =
                self.thinking.push(self.past_reasoning(content.as_str().unwrap_or_default()), is_whole);
            if !reasoning.is_empty() {
                message["reasoning_content"] = reasoning.into();
            }
            self.write(text);
            match choice.get("finish_reason").and_then(Value::as_str) {
                Some(reason @ ("error" | "abort")) => return Err(format!("it gave the reason {reason:?}")),
                Some(reason) if !reason.is_empty() => self.finish_reason = Some(reason.to_owned()),
                _ => {}
            }
        }
        if self.body.is_relayed {
            (self.send)(Piece::Relayed(part));
        }
        Ok(())
    }

    /// Some templates open the block themselves, so that only its end is in the text of a piece of knowledge.
    fn past_reasoning<'t>(&self, text: &'t str) -> &'t str {
        match self.request.prompt {
            Prompt::FewShot(_) => text.rsplit("</think>").next().unwrap_or(text),
            Prompt::Conversation(_) => text,
        }
    }

    fn write(&mut self, text: String) {
        // A continuation of plain text starts with the space after the speaker's name.
        let is_continuation = self.written.is_empty() && self.body.json.get("prompt").is_some();
        let text = if is_continuation { text.trim_start().to_owned() } else { text };
        if !text.is_empty() {
            self.written += &text;
            (self.send)(Piece::Text(text));
        }
    }
}
