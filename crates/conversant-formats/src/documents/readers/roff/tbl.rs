//! Reads the tables between `.TS` and `.TE`, a row to a paragraph. Nothing in them marks a header reliably.

use super::source::{Input, Source};
use super::{Page, man};
use crate::documents::text::Gap;

pub(super) fn read(source: &mut Source, page: &mut Page) {
    page.end_block();
    // Options and column formats come first, up to a line that ends in a full stop.
    let (mut tab, mut in_formats, mut in_cell) = ('\t', true, false);
    while let Some((line, input)) = source.next() {
        page.state.line = line;
        match input {
            Input::Macro(name, _) if name == "TE" => break,
            Input::Macro(name, _) if name == "T&" => in_formats = true,
            // A full stop on a line of its own ends the formats too.
            Input::Macro(name, _) if name.is_empty() => in_formats = false,
            Input::Macro(name, arguments) => man::run(&name, &arguments, page),
            Input::Text(formats) if in_formats => {
                let named = formats.replace(' ', "").split_once("tab(").and_then(|(_, rest)| rest.chars().next());
                (tab, in_formats) = (named.unwrap_or(tab), !formats.trim_end().ends_with('.'));
            }
            Input::Text(text) if in_cell && !text.starts_with("T}") => page.text(&text),
            Input::Text(row) => {
                let row = row.trim_end_matches(' ');
                // `T{` and `T}` enclose a cell of several lines.
                in_cell = row.ends_with("T{");
                for cell in row.trim_start_matches("T}").trim_end_matches("T{").split(tab) {
                    page.gap(Gap::Space);
                    page.write(if matches!(cell, "_" | "=") { "" } else { cell });
                }
                if !in_cell {
                    page.end_block();
                }
            }
        }
    }
}
