//! `/v1/documents`. A request brings a file's bytes or names a stored entry; it never names a path to read.

use axum::Json;
use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Multipart, Query};
use axum::http::StatusCode;
use conversant::{Engine, Error, StoredFile};
use serde::Deserialize;
use serde_json::{Value, json};

use super::queue::Place;
use super::{ApiError, State};
use crate::http::{Admin, in_time, parsed, unreadable};

type Answer = Result<Json<Value>, ApiError>;

#[derive(Deserialize)]
pub struct Removal {
    path: String,
}

#[derive(Deserialize)]
pub struct Search {
    q: String,
    limit: Option<usize>,
}

pub async fn list(server: State, place: Place) -> Answer {
    let files = place.blocking(&server, |engine| engine.documents().list()).await?;
    Ok(Json(json!({ "object": "list", "data": files })))
}

pub async fn search(server: State, place: Place, query: Result<Query<Search>, QueryRejection>) -> Answer {
    let Search { q, limit } = parsed(query)?;
    let search = move |engine: &Engine| match engine.documents().search(&q) {
        Err(Error::NoDocuments) => Ok(Vec::new()),
        hits => hits,
    };
    let mut hits = place.blocking(&server, search).await?;
    hits.truncate(limit.unwrap_or(5));
    Ok(Json(json!({ "object": "list", "data": hits })))
}

pub async fn upload(
    server: State,
    _: Admin,
    place: Place,
    form: Result<Multipart, MultipartRejection>,
) -> Result<(StatusCode, Json<StoredFile>), ApiError> {
    let misshapen =
        || ApiError::bad_param("file", "send a multipart form with one file, as `curl -F file=@notes.md` does");
    let broken = |error: MultipartError| unreadable(error.status(), error.body_text());
    let (name, bytes) = in_time(async {
        let (mut form, mut files) = (form.map_err(|_| misshapen())?, Vec::new());
        while let Some(part) = form.next_field().await.map_err(broken)? {
            if let Some(name) = part.file_name().map(str::to_owned) {
                files.push((name, part.bytes().await.map_err(broken)?));
            }
        }
        files.pop().filter(|_| files.is_empty()).ok_or_else(misshapen)
    })
    .await?;
    let keep = move |engine: &Engine| {
        let file = engine.documents().upload(&name, &bytes)?;
        engine.prepare().map(|()| file)
    };
    Ok((StatusCode::CREATED, Json(place.blocking(&server, keep).await?)))
}

pub async fn remove(server: State, _: Admin, place: Place, query: Result<Query<Removal>, QueryRejection>) -> Answer {
    let Removal { path } = parsed(query)?;
    let removed = place.blocking(&server, move |engine| engine.documents().remove_listed(&path)).await?;
    Ok(Json(json!({ "removed": removed })))
}

pub async fn sync(server: State, _: Admin, place: Place) -> Answer {
    let synced = place.blocking(&server, |engine| engine.documents().sync()).await?;
    match synced.failed_roots.first() {
        Some(error) => Err(ApiError::new(StatusCode::CONFLICT, format!("{error}; nothing under it was deleted"))),
        None => Ok(Json(json!(synced))),
    }
}
