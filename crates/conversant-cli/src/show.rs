//! How results look, for people and as JSON.

use std::fmt::Display;
use std::io::{self, Write};

use console::style;
use conversant::{Call, Dropped, Knowledge, Role, StopReason, Turn};
use serde::Serialize;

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

pub fn knowledge(found: &Knowledge) -> String {
    let whose = if found.speaker == Some(Role::Assistant) { "assistant's " } else { "" };
    let confidence = found.confidence.map(|share| format!(" ({:.0}%)", share * 100.0)).unwrap_or_default();
    one_line(&format!("{whose}{}: {}{confidence}", found.kind, found.text))
}

/// Says on standard error where the reply, or what led to it, was cut.
pub fn cuts(turn: &Turn) {
    if !turn.dropped.is_empty() {
        let mut names: Vec<_> = turn.dropped.iter().map(Dropped::to_string).collect();
        names.dedup();
        aside(format!("  left out to fit the context: {}", names.join(", ")));
    }
    if turn.finish == StopReason::Length {
        aside("  the reply ran out of tokens; --max-tokens and --context set the limits");
    }
}
