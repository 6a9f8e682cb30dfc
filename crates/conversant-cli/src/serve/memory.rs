//! `/v1/memory`: what is remembered of the user that the query names. It is for administrators only.

use std::time::Duration;

use axum::Json;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use conversant::{FactId, Memory};
use serde::Deserialize;
use serde_json::{Value, json};

use super::queue::Place;
use super::{ApiError, State};
use crate::http::{Admin, Fields, parsed};

type Answer = Result<Json<Value>, ApiError>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    user: String,
    id: Option<FactId>,
    #[serde(default)]
    all: bool,
}

pub async fn list(server: State, _: Admin, place: Place, query: Result<Query<Choice>, QueryRejection>) -> Answer {
    let Choice { user, .. } = parsed(query)?;
    let facts = place.blocking(&server, move |engine| engine.memory().list(&user)).await?;
    Ok(Json(json!({ "object": "list", "data": facts })))
}

pub async fn set(server: State, _: Admin, place: Place, fields: Fields) -> Answer {
    let (user, text, id) = (fields.required::<String>("user")?, fields.required::<String>("text")?, fields.get("id")?);
    Ok(Json(json!(place.blocking(&server, move |engine| engine.memory().set(&user, &text, id)).await?)))
}

pub async fn forget(server: State, _: Admin, place: Place, query: Result<Query<Choice>, QueryRejection>) -> Answer {
    let Choice { user, id, all } = parsed(query)?;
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
