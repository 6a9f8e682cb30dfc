//! `/v1/chat/completions` and `/v1/explore`. A turn lives only as long as its response, so a disconnect ends it.

mod footer;
mod local;
mod request;
mod response;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::http::HeaderMap;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use conversant::{Event, Exploration, Turn};
use futures::channel::mpsc;
use futures::{FutureExt, StreamExt};
use serde_json::Value;

use super::queue::Place;
use super::{ApiError, Server, State};
use crate::http::Fields;
use request::Chat;
use response::Completion;

pub async fn explore(
    server: State,
    place: Place,
    headers: HeaderMap,
    fields: Fields,
) -> Result<Json<Exploration>, ApiError> {
    let Chat { engine, dialogue, wishes } = Chat::read(&server, &place, &headers, fields)?;
    let mut found = engine.explore(&dialogue).await?;
    found.calls.retain(|_| wishes.trace);
    Ok(Json(found))
}

pub async fn complete(server: State, place: Place, headers: HeaderMap, fields: Fields) -> Result<Response, ApiError> {
    let chat = Chat::read(&server, &place, &headers, fields)?;
    if chat.wishes.stream {
        return stream(Arc::clone(&server), place, chat).await;
    }
    let mut completion = Completion::new(chat.wishes.clone());
    let keep_relayed = |event: Event| {
        if let Event::Relayed(whole) = event {
            completion.keep(whole);
        }
    };
    let turn = take_turn(&server, &chat, keep_relayed).await?;
    Ok(Json(completion.whole(turn)).into_response())
}

async fn take_turn(server: &Server, chat: &Chat, on_event: impl FnMut(Event)) -> Result<Turn, ApiError> {
    let turn = chat.engine.reply_streaming(&chat.dialogue, on_event).await?;
    server.metrics.observe(&turn);
    Ok(turn)
}

/// The response waits for its first chunk, so that an early failure still gets its own status.
async fn stream(server: Arc<Server>, place: Place, chat: Chat) -> Result<Response, ApiError> {
    let (sender, chunks) = mpsc::unbounded::<Result<Value, ApiError>>();
    let turn = async move {
        let (_place, mut completion) = (place, Completion::new(chat.wishes.clone()));
        let send = |chunks: Vec<Value>| chunks.into_iter().for_each(|chunk| drop(sender.unbounded_send(Ok(chunk))));
        match take_turn(&server, &chat, |event| send(completion.chunks(event))).await {
            Ok(turn) => send(completion.last_chunks(turn)),
            Err(error) => drop(sender.unbounded_send(Err(error))),
        }
    };
    let mut chunks =
        futures::stream::select(chunks, turn.into_stream().filter_map(|()| std::future::ready(None))).boxed();
    let first = chunks.next().await.transpose()?;
    let data = futures::stream::iter(first.map(Ok)).chain(chunks).map(|chunk| match chunk {
        Ok(Value::String(end)) => end,
        chunk => chunk.unwrap_or_else(ApiError::into_json).to_string(),
    });
    let events = data.map(|data| Ok::<_, Infallible>(sse::Event::default().data(data)));
    // Without that header nginx would hold the stream back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}
