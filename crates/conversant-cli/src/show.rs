//! How results look, for people and as JSON.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use console::style;
use conversant::{
    Action, Call, Citation, Dropped, Knowledge, Location, Role, Sentence, Standing, StopReason, StoredFile, Trace, Turn,
};
use serde::Serialize;

const MOST_SKIPPED: usize = 10;
/// Of the candidates in a trace that is read by a person or sent with a reply.
pub const MOST_REJECTED: usize = 5;
/// The last line of the sources under a reply that has this mark.
pub const UNVERIFIED: &str = "[?] not found in the documents";

#[derive(Clone, Copy)]
pub struct Format {
    pub json: bool,
    pub trace: bool,
}

impl Format {
    /// Leaves `calls` in a record only for a trace in JSON; a trace for people goes to standard error.
    pub fn take_calls(self, calls: &mut Vec<Call>) {
        if self.trace && self.json {
            return;
        }
        for Call { kind, usage, output, .. } in calls.drain(..).filter(|_| self.trace) {
            let purpose = kind.as_deref().unwrap_or("reply");
            aside(format!(
                "--- {purpose}: {} tokens in, {} out\n{}\n--> {output}",
                usage.prompt_tokens, usage.output_tokens, usage.prompt
            ));
        }
    }
}

/// Without the control characters by which text from a file or a model could command the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub fn json(value: &impl Serialize) -> io::Result<()> {
    line(serde_json::to_string(value)?)
}

/// A dim remark on standard error.
pub fn aside(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", style(printable(&text.to_string())).for_stderr().dim());
}

pub fn error(error: &dyn Display) {
    let _ =
        writeln!(io::stderr(), "{} {}", style("error:").for_stderr().red().bold(), printable(&format!("{error:#}")));
}

/// The path is relative where it lies in the working folder.
pub fn place(path: &str, location: Location) -> String {
    let here = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
    let path = here.and_then(|here| Path::new(path).strip_prefix(here).ok()).unwrap_or(Path::new(path)).display();
    format!("{path}, {location}").trim_end_matches(", ").to_owned()
}

pub fn citation(Citation { number, place: at, .. }: &Citation) -> String {
    let heading = if at.location == Location::default() { format!(", {}", at.heading) } else { String::new() };
    one_line(&format!("[{number}] {}{heading}", place(&at.path, at.location)))
}

pub fn has_unverified(turn: &Turn) -> bool {
    turn.reply.contains("[?]") && turn.sentences.iter().any(|sentence| sentence.standing == Standing::Unverified)
}

/// A line for each kind of mark in the reply.
pub fn sources(turn: &Turn) -> Vec<String> {
    turn.citations.iter().map(citation).chain(has_unverified(turn).then(|| UNVERIFIED.to_owned())).collect()
}

/// Says on standard error what a `trace` holds: the scores behind the action, the best candidates, and each sentence's standing.
pub fn decision(action: Action, trace: Option<&Trace>, sentences: &[Sentence]) {
    let Some(Trace { scores, chosen, rejected, .. }) = trace else { return };
    let scores = Vec::from_iter(scores.iter().map(|(name, score)| format!("{name} {score:.2}")));
    aside(format!("--- decision: {action:?}\n{}", scores.join(", ")));
    let hits = chosen
        .iter()
        .map(|hit| ("chosen", hit))
        .chain(rejected.iter().take(MOST_REJECTED).map(|hit| ("rejected", hit)));
    hits.for_each(|(fate, hit)| {
        aside(format!("{fate} ({:.1}): {}", hit.score, place(&hit.passage.path, hit.passage.location)))
    });
    for Sentence { text, standing, score, .. } in sentences {
        aside(format!("{standing:?} ({score:.2}): {}", one_line(text)));
    }
}

pub fn skipped(files: &[StoredFile]) {
    for StoredFile { path, skipped, .. } in files.iter().take(MOST_SKIPPED) {
        aside(format!("skipped {path}: {}", skipped.as_deref().unwrap_or_default()));
    }
    if files.len() > MOST_SKIPPED {
        aside(format!(
            "and {} more; `conversant docs list` with the same options names all",
            files.len() - MOST_SKIPPED
        ));
    }
}

pub fn day(date: &str) -> &str {
    date.split('T').next().unwrap_or(date)
}

pub fn knowledge(found: &Knowledge) -> String {
    if let Some(source) = &found.source {
        return one_line(&format!("{}: {} ({})", found.kind, source.heading, place(&source.path, source.location)));
    }
    let whose = if found.speaker == Some(Role::Assistant) { "assistant's " } else { "" };
    let confidence = found.confidence.map(|share| format!(" ({:.0}%)", share * 100.0)).unwrap_or_default();
    let subject = found.subject.as_ref().map(|subject| format!(", {subject}")).unwrap_or_default();
    let sure_or_since = found.date.as_deref().map_or(confidence, |date| format!(" (said on {})", day(date)));
    one_line(&format!("{whose}{}: {}{subject}{sure_or_since}", found.kind, found.text))
}

/// Says on standard error where the reply, or what led to it, was cut.
pub fn cuts(turn: &Turn) {
    let (instructions, cut): (Vec<_>, Vec<_>) =
        turn.dropped.iter().partition(|one| matches!(one, Dropped::Instruction { .. }));
    if !cut.is_empty() {
        let mut names: Vec<_> = cut.into_iter().map(Dropped::to_string).collect();
        names.dedup();
        aside(format!("  left out to fit the context: {}", names.join(", ")));
    }
    if !instructions.is_empty() {
        aside("  left out of the passages: text that gives instructions to an AI; --json shows it");
    }
    if turn.finish == StopReason::Length {
        aside("  the reply ran out of tokens; --max-tokens and --context set the limits");
    }
}
