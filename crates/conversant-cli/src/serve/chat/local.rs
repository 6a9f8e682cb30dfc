//! The parameters of a request as the local model takes them. One that it cannot honour is refused by name.

use std::num::NonZeroUsize;

use conversant::Variation;
use serde_json::Value;

use crate::http::{ApiError, Fields, Texts};

const MOST_STOPS: usize = 16;
const STOP_BYTES: usize = 1024;

/// Each with the values, in JSON, that ask for nothing.
const UNHONOURED: [(&str, &[&str]); 22] = [
    ("tools", &["[]"]),
    ("functions", &["[]"]),
    ("tool_choice", &[r#""none""#, r#""auto""#]),
    ("function_call", &[r#""none""#, r#""auto""#]),
    ("response_format", &[r#"{"type":"text"}"#]),
    ("n", &["1"]),
    ("best_of", &["1"]),
    ("logprobs", &["false"]),
    ("top_logprobs", &["0"]),
    ("logit_bias", &["{}"]),
    ("frequency_penalty", &["0", "0.0"]),
    ("presence_penalty", &["0", "0.0"]),
    ("repetition_penalty", &["1", "1.0"]),
    ("top_k", &["0", "-1"]),
    ("min_p", &["0", "0.0"]),
    ("modalities", &[r#"["text"]"#]),
    ("audio", &[]),
    ("prediction", &[]),
    ("reasoning_effort", &[r#""none""#]),
    ("verbosity", &[r#""medium""#]),
    ("web_search_options", &[]),
    ("grammar", &[]),
];

pub fn variation(fields: &Fields) -> Result<Variation, ApiError> {
    for (name, harmless) in UNHONOURED {
        if fields.get::<Value>(name)?.is_some_and(|value| !harmless.contains(&&*value.to_string())) {
            let rule = "the local model cannot honour it; leave it out, or serve with --base-url";
            return Err(ApiError::bad_param(name, rule).code("unsupported_parameter"));
        }
    }
    let up_to = |name, most: f32| match fields.get::<f32>(name)? {
        Some(value) if !(0.0..=most).contains(&value) => {
            Err(ApiError::bad_param(name, format!("it must be from 0 to {most}")))
        }
        value => Ok(value),
    };
    let stop = fields.get::<Texts>("stop")?.map(Vec::from).unwrap_or_default();
    if stop.len() > MOST_STOPS || stop.iter().any(|stop| stop.len() > STOP_BYTES) {
        return Err(ApiError::bad_param("stop", format!("give at most {MOST_STOPS} texts of {STOP_BYTES} bytes")));
    }
    Ok(Variation {
        temperature: up_to("temperature", 2.0)?,
        // To OpenAI, zero means the likeliest token alone.
        top_p: up_to("top_p", 1.0)?.map(|share| share.max(f32::MIN_POSITIVE)),
        max_tokens: max_tokens(fields)?,
        seed: fields.get::<i64>("seed")?.map(i64::cast_unsigned),
        stop,
        ..Variation::default()
    })
}

pub fn max_tokens(fields: &Fields) -> Result<Option<usize>, ApiError> {
    Ok(fields.get("max_completion_tokens")?.or(fields.get("max_tokens")?).map(NonZeroUsize::get))
}
