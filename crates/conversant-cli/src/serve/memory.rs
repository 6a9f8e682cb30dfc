//! `/v1/memory`: what is remembered of the user that the query names.

use std::time::Duration;

use axum::Json;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use conversant::{FactId, Memory};
use serde::Deserialize;
use serde_json::{Value, json};

use super::queue::Place;
use super::{ApiError, State};
use crate::http::{Fields, MemoryKeeper, parsed};

type Answer = Result<Json<Value>, ApiError>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    user: Option<String>,
    /// A client may add it to every request.
    #[serde(rename = "collection")]
    _collection: Option<String>,
    id: Option<FactId>,
    #[serde(default)]
    all: bool,
}

fn whose(place: &Place, named: Option<String>) -> Result<String, ApiError> {
    place.grant.user(named)?.ok_or_else(|| ApiError::bad_param("user", "name the user whose memory is meant"))
}

pub async fn list(
    server: State,
    _: MemoryKeeper,
    place: Place,
    query: Result<Query<Choice>, QueryRejection>,
) -> Answer {
    let user = whose(&place, parsed(query)?.user)?;
    let facts = place.blocking(&server, move |engine| engine.memory().list(&user)).await?;
    Ok(Json(json!({ "object": "list", "data": facts })))
}

pub async fn set(server: State, _: MemoryKeeper, place: Place, fields: Fields) -> Answer {
    let (user, text, id) = (whose(&place, fields.get("user")?)?, fields.required::<String>("text")?, fields.get("id")?);
    Ok(Json(json!(place.blocking(&server, move |engine| engine.memory().set(&user, &text, id)).await?)))
}

pub async fn forget(
    server: State,
    _: MemoryKeeper,
    place: Place,
    query: Result<Query<Choice>, QueryRejection>,
) -> Answer {
    let Choice { user, id, all, .. } = parsed(query)?;
    let user = whose(&place, user)?;
    if id.is_some() == all {
        return Err(ApiError::bad_param("id", "give either the `id` of one fact or `all=true`"));
    }
    let erased = place.blocking(&server, move |engine| match id {
        Some(id) => engine.memory().forget(&user, &[id]),
        None => engine.memory().forget_all(&user),
    });
    Ok(Json(json!({ "removed": erased.await?.len() })))
}

/// An idle server would otherwise keep in its caches what another process has erased.
pub async fn watch_erasures(memory: Memory) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let memory = memory.clone();
        // A store that cannot be read fails the next turn, which reports it.
        let _ = tokio::task::spawn_blocking(move || memory.notice_erasures()).await;
    }
}
