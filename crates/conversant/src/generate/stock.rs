//! Replies and remarks that the engine writes itself, from the documents' names and words.

use std::collections::HashSet;

use super::Reply;
use crate::record::{Event, Grounding};
use crate::retrieve::Retrieved;
use crate::verify::quotation::{self, as_data};
use crate::verify::{Citations, Evidence};

pub(super) const NOT_FOUND: &str = "The documents don't cover that.";

/// A line for each file, with its title where that adds to its name.
pub(super) fn list(retrieved: &Retrieved, reply: &mut Reply, show: &mut impl FnMut(Event)) {
    let (files, mut citations) = (retrieved.files.map_or(0, |coverage| coverage.files), Citations::default());
    let mut text = match files {
        1 => "There is one document:".to_owned(),
        _ if files == retrieved.passages.len() => format!("There are {files} documents:"),
        _ => format!("There are {files} documents, among them:"),
    };
    for passage in retrieved.passages.iter().map(|hit| &hit.passage) {
        let is_new = !passage.name.to_lowercase().contains(&passage.title.to_lowercase());
        let line = if is_new { format!("{}: {}", passage.name, passage.title) } else { passage.name.clone() };
        text += &format!("\n- {} [{}]", as_data(&line), citations.cite(passage, 0..passage.text.len()));
    }
    reply.say(&text, show);
    (reply.citations, reply.grounding) = (citations.into_list(), Grounding::Cited);
}

/// Asks which of the files with these `names` is meant, by the parts in which the names differ.
pub(super) fn which(names: &[String]) -> String {
    let parts = |name: &str| Vec::from_iter(name.split('/').map(as_data));
    let is_common = |part: &String| names.iter().all(|name| parts(name).contains(part));
    let distinct =
        names.iter().map(|name| Vec::from_iter(parts(name).into_iter().filter(|part| !is_common(part))).join("/"));
    let mut distinct =
        Vec::from_iter(distinct.zip(names).map(|(part, name)| if part.is_empty() { as_data(name) } else { part }));
    let last = distinct.pop().unwrap_or_default();
    format!("Several documents answer that. Which do you mean: {} or {last}?", distinct.join(", "))
}

/// Names the files and quotes the sentences behind the last `answer`.
pub(super) fn sources(evidence: &Evidence, answer: Option<&str>, reply: &mut Reply, show: &mut impl FnMut(Event)) {
    let Some(answer) = answer else { return reply.say("That did not come from the documents.", show) };
    let mut citations = Citations::default();
    let quotes = quotation::behind(evidence, answer, &mut citations);
    reply.citations = citations.into_list();
    let lines = quotes.iter().zip(&reply.citations).map(|((quote, number), cited)| {
        let passage = evidence.passages.iter().map(|hit| &hit.passage).find(|passage| passage.path == cited.place.path);
        let place = format!("{}, {}", passage.map_or("", |passage| &passage.name), cited.place.location);
        format!("{}: “{quote}” [{number}]", as_data(place.trim_end_matches(", ")))
    });
    let text = match &Vec::from_iter(lines)[..] {
        [] => return reply.say("I can no longer find that in the documents.", show),
        [only] => format!("That is from {only}"),
        several => format!("That is from:\n- {}", several.join("\n- ")),
    };
    reply.say(&text, show);
    reply.grounding = Grounding::Cited;
}

/// Says so if a summary rests on only a part of its files; otherwise empty.
pub(super) fn partial_reading(retrieved: &Retrieved) -> String {
    let read = retrieved.passages.len();
    let files_read = HashSet::<&str>::from_iter(retrieved.passages.iter().map(|hit| &*hit.passage.path)).len();
    match retrieved.files {
        Some(all) if files_read < all.files => format!("\n\n(This rests on {files_read} of {} documents.)", all.files),
        Some(all) if read + retrieved.instructions.len() < all.passages => {
            format!("\n\n(This rests on the {read} most central of {} passages.)", all.passages)
        }
        _ => String::new(),
    }
}
