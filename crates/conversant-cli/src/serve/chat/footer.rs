//! The list of sources under a reply, for clients that show nothing but the message's text.

use std::path::{Path, PathBuf};

use conversant::{Citation, Turn};
use serde_json::Value;

use crate::show;

const HEADING: &str = "\n\nSources:";

/// Empty for a reply without marks. A file goes by its folder and name, which tell a reader enough.
pub fn of(turn: &Turn) -> String {
    let line = |citation: &Citation| {
        let parts: Vec<_> = Path::new(&citation.place.path).iter().collect();
        let mut short = citation.clone();
        short.place.path = PathBuf::from_iter(&parts[parts.len().saturating_sub(2)..]).display().to_string();
        // Markdown would take a file's name for a link or a tag.
        let text = show::citation(&short).replace('<', "‹").replace("](", "] (");
        format!("\n{text}")
    };
    let unverified = show::has_unverified(turn).then(|| format!("\n{}", show::UNVERIFIED));
    let lines = String::from_iter(turn.citations.iter().map(line).chain(unverified));
    if lines.is_empty() { lines } else { format!("{HEADING}{lines}") }
}

/// Takes it off an earlier reply that a client sends back, or the model would learn to write its own.
pub fn strip(message: &mut Value) {
    if message["role"] == "assistant"
        && let Some(Value::String(text)) = message.get_mut("content")
        && let Some(start) = text.rfind(&format!("{HEADING}\n["))
    {
        text.truncate(start);
    }
}
