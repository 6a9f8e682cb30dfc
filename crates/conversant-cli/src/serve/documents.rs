//! `/v1/documents`. A request brings a file's bytes or names a stored entry; it never names a path to read.

use std::sync::Arc;

use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Multipart, Query};
use axum::http::StatusCode;
use axum::{Extension, Json};
use conversant::{Engine, Error, StoredFile};
use serde::Deserialize;
use serde_json::{Value, json};

use super::queue::Place;
use super::{ApiError, State};
use crate::http::Access;
use crate::http::{in_time, unreadable};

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

/// The work keeps its place until it ends, also when the caller has gone.
async fn blocking<T: Send + 'static>(
    server: &State,
    place: Place,
    work: impl FnOnce(&Engine) -> conversant::Result<T> + Send + 'static,
) -> Result<T, ApiError> {
    let server = Arc::clone(server);
    let done = tokio::task::spawn_blocking(move || (work(&server.engine), place).0).await;
    Ok(done.map_err(|panic| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, panic))??)
}

fn parsed<T>(query: Result<Query<T>, QueryRejection>) -> Result<T, ApiError> {
    query.map(|query| query.0).map_err(|no| unreadable(no.status(), no.body_text()))
}

pub async fn list(server: State, place: Place) -> Answer {
    let files = blocking(&server, place, |engine| engine.documents().list()).await?;
    Ok(Json(json!({ "object": "list", "data": files })))
}

pub async fn search(server: State, place: Place, query: Result<Query<Search>, QueryRejection>) -> Answer {
    let Search { q, limit } = parsed(query)?;
    let search = move |engine: &Engine| match engine.documents().search(&q) {
        Err(Error::NoDocuments) => Ok(Vec::new()),
        hits => hits,
    };
    let mut hits = blocking(&server, place, search).await?;
    hits.truncate(limit.unwrap_or(5));
    Ok(Json(json!({ "object": "list", "data": hits })))
}

pub async fn upload(
    server: State,
    access: Extension<Access>,
    place: Place,
    form: Result<Multipart, MultipartRejection>,
) -> Result<(StatusCode, Json<StoredFile>), ApiError> {
    access.check_admin()?;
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
    Ok((StatusCode::CREATED, Json(blocking(&server, place, keep).await?)))
}

pub async fn remove(
    server: State,
    access: Extension<Access>,
    place: Place,
    query: Result<Query<Removal>, QueryRejection>,
) -> Answer {
    access.check_admin()?;
    let Removal { path } = parsed(query)?;
    let removed = blocking(&server, place, move |engine| engine.documents().remove_listed(&path)).await?;
    Ok(Json(json!({ "removed": removed })))
}

pub async fn sync(server: State, access: Extension<Access>, place: Place) -> Answer {
    access.check_admin()?;
    let synced = blocking(&server, place, |engine| engine.documents().sync()).await?;
    match synced.failed_roots.first() {
        Some(error) => Err(ApiError::new(StatusCode::CONFLICT, format!("{error}; nothing under it was deleted"))),
        None => Ok(Json(json!(synced))),
    }
}
