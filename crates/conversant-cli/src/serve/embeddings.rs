//! `/v1/embeddings`. Our vectors go out only under our names, since no other model's can be compared with them.

use axum::Json;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use serde_json::{Value, json};

use super::models::OWN_NAME;
use super::queue::Place;
use super::{ApiError, State};
use crate::http::{Fields, Texts};

const MOST_TEXTS: usize = 2048;
/// Between batches other requests get their turn, and one that was abandoned ends.
const BATCH_TEXTS: usize = 64;

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Float,
    Base64,
}

pub async fn create(server: State, _place: Place, fields: Fields) -> Result<Json<Value>, ApiError> {
    let (model, own) = (fields.required::<String>("model")?, &server.engine.settings().embedder);
    if ![OWN_NAME, own, own.rsplit('/').next().unwrap_or(own)].contains(&&*model) {
        let unknown = || ApiError::unknown_model(format!("this server embeds with {own}, not {model:?}; ask for that"));
        return Ok(Json(server.upstream.as_ref().ok_or_else(unknown)?.embeddings(fields.0.into()).await?));
    }
    let texts = Vec::from(fields.required::<Texts>("input")?);
    if !(1..=MOST_TEXTS).contains(&texts.len()) || texts.iter().any(String::is_empty) {
        return Err(ApiError::bad_param("input", format!("give 1 to {MOST_TEXTS} texts, none of them empty")));
    }
    let (encoding, dimensions) = (fields.get::<Encoding>("encoding_format")?, fields.get::<usize>("dimensions")?);
    let (mut data, mut tokens) = (Vec::new(), 0);
    for batch in texts.chunks(BATCH_TEXTS) {
        let embedded = server.engine.embed(batch.to_vec()).await?;
        tokens += embedded.tokens;
        for vector in embedded.vectors {
            if dimensions.is_some_and(|dimensions| dimensions != vector.len()) {
                return Err(ApiError::bad_param("dimensions", format!("{own} has only {}", vector.len())));
            }
            let embedding = if encoding == Some(Encoding::Base64) {
                json!(BASE64_STANDARD.encode(vector.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()))
            } else {
                json!(vector)
            };
            data.push(json!({ "object": "embedding", "index": data.len(), "embedding": embedding }));
        }
    }
    let usage = json!({ "prompt_tokens": tokens, "total_tokens": tokens });
    Ok(Json(json!({ "object": "list", "model": own, "data": data, "usage": usage })))
}
