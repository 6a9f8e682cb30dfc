//! The names that select a method, and what else a client may want to know of this server.

use std::sync::Arc;

use axum::extract::Path;
use axum::{Extension, Json};
use conversant::{Engine, Method, Variation};
use serde_json::{Value, json};

use super::{ApiError, Server, State};
use crate::http::{BODY_BYTES, Grant};

pub const OWN_NAME: &str = "conversant";
/// What a multipart form adds to its file, at most.
const FORM_BYTES: usize = 4096;

/// What a request's `model` asks for.
pub enum Choice<'a> {
    DefaultMethod,
    Method(&'a str),
    /// The default method, on that model if there is an upstream.
    Foreign,
}

impl<'a> Choice<'a> {
    pub fn of(model: &'a str) -> Self {
        match model.split_once(':') {
            Some((name, method)) if name.eq_ignore_ascii_case(OWN_NAME) => Self::Method(method),
            _ if model.is_empty() || model.eq_ignore_ascii_case(OWN_NAME) => Self::DefaultMethod,
            _ => Self::Foreign,
        }
    }
}

/// A method with shots is offered only if some have been imported.
pub fn usable(engine: &Engine) -> Vec<String> {
    let prepare = |method: &Method| {
        engine.vary(Variation { method: Some(method.name.clone()), ..Variation::default() })?.prepare()
    };
    let methods = engine.settings().all_methods().into_iter();
    methods.filter(|method| method.shots == 0 || prepare(method).is_ok()).map(|method| method.name).collect()
}

/// The embedder is not among them, since a chat client offers all that are listed.
fn all(server: &Server) -> Vec<String> {
    let methods = server.methods.iter().map(|method| format!("{OWN_NAME}:{method}"));
    std::iter::once(OWN_NAME.to_owned()).chain(methods).collect()
}

fn described(id: &str) -> Value {
    json!({ "id": id, "object": "model", "created": 0, "owned_by": OWN_NAME })
}

pub async fn list(server: State) -> Json<Value> {
    Json(json!({ "object": "list", "data": all(&server).iter().map(|id| described(id)).collect::<Vec<_>>() }))
}

pub async fn one(server: State, Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    let names = all(&server);
    if names.contains(&id) || id == server.engine.settings().embedder {
        return Ok(Json(described(&id)));
    }
    Err(ApiError::unknown_model(format!("there is no model named {id:?}; choose from {}", names.join(", "))))
}

pub async fn info(server: State, Extension(grant): Extension<Arc<Grant>>) -> Result<Json<Value>, ApiError> {
    let settings = server.engine.settings();
    let kinds = settings.all_kinds()?.into_iter().map(|kind| kind.name);
    Ok(Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "model": server.upstream.as_ref().map_or(&*settings.model, |upstream| upstream.model()),
        "upstream": server.engine.backbone().and_then(|backbone| backbone.host()),
        "embedder": settings.embedder,
        "method": settings.method.to_lowercase(),
        "methods": server.methods,
        "kinds": kinds.collect::<Vec<_>>(),
        "admin": grant.admin,
        "memory": grant.may_manage_memory(),
        "collections": grant.collections,
        "user": grant.user,
        "max_upload_bytes": BODY_BYTES - FORM_BYTES,
    })))
}
