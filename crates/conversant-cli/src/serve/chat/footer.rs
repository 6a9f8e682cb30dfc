//! The list of sources under a reply, for clients that show nothing but the message's text.

use std::path::{Path, PathBuf};

use conversant::Citation;
use serde_json::Value;

use crate::show;

const HEADING: &str = "\n\nSources:";

/// Empty without citations. A file goes by its folder and name, which tell a reader enough.
pub fn of(citations: &[Citation]) -> String {
    let line = |citation: &Citation| {
        let parts: Vec<_> = Path::new(&citation.place.path).iter().collect();
        let mut short = citation.clone();
        short.place.path = PathBuf::from_iter(&parts[parts.len().saturating_sub(2)..]).display().to_string();
        // Markdown would take a file's name for a link or a tag.
        let text = show::citation(&short).replace('<', "‹").replace("](", "] (");
        format!("\n{text}")
    };
    if citations.is_empty() {
        String::new()
    } else {
        citations.iter().fold(HEADING.to_owned(), |all, one| all + &line(one))
    }
}

/// Takes it off an earlier reply that a client sends back, or the model would learn to write its own.
pub fn strip(message: &mut Value) {
    if message["role"] == "assistant"
        && let Some(Value::String(text)) = message.get_mut("content")
        && let Some(start) = text.rfind(&format!("{HEADING}\n[1] "))
    {
        text.truncate(start);
    }
}
