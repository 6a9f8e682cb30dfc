//! Finds the names that a passage describes, so that a mention of one can bring the passage in.

use super::Passage;
use super::block::{Block, label, list_marker};
use super::format::listed;

/// What divides a name from its description.
const DASHES: [&str; 4] = [" - ", " -- ", " – ", " — "];

/// Words in the longest term.
const TERM_WORDS: usize = 6;

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Whether a file or section of this name defines terms. "Key terms" does, but not "Terms of service".
pub(super) fn is_glossary(name: &str) -> bool {
    let qualifiers = "terms key common defined technical and abbreviations acronyms";
    words(name).any(|word| listed("glossary terminology definitions", &word))
        || words(name).any(|word| word == "terms") && words(name).all(|word| listed(qualifiers, &word))
}

/// Whether a first column called `column`, such as "Term" or "Error code", names what its rows describe.
pub(super) fn is_name_column(column: &str) -> bool {
    let naming = "term name command word acronym abbreviation code product title item keyword concept option sku";
    words(column).last().is_some_and(|word| listed(naming, word.strip_suffix('s').unwrap_or(&word)))
}

/// The entries in a block of a glossary. There can be several, since people write them on consecutive lines.
pub(super) fn glossary_entries(block: Block) -> Vec<Block> {
    let text = block.text.as_str();
    if block.alone || block.code {
        return vec![block];
    }
    if let Some(tag) = block.tag.clone() {
        return vec![block.record(&tag, Some(tag.trim_end_matches(':')))];
    }
    let Some(first) = term(text) else { return vec![block] };
    // Where terms are capitalised, a line in lower case is a wrapped definition even if it has a colon.
    let like_first = |term: &&str| first.starts_with(char::is_lowercase) || !term.starts_with(char::is_lowercase);
    let starts: Vec<_> = block.text.line_starts().chain([text.len()]).collect();
    let terms = starts.windows(2).skip(1).filter_map(|line| Some((line[0], term(&text[line[0]..line[1]])?)));
    let mut terms = [(0, first)].into_iter().chain(terms.filter(|(_, term)| like_first(term))).peekable();
    let mut entries = Vec::new();
    while let Some((start, term)) = terms.next() {
        let text = block.text.slice(start..terms.peek().map_or(text.len(), |&(next, _)| next));
        entries.push(Block { depth: block.depth, ..Block::prose(text) }.record(term, Some(term)));
    }
    entries
}

/// The term of `Term: definition` or `Term - definition`.
fn term(entry: &str) -> Option<&str> {
    let entry = label(entry);
    let entry = &entry[list_marker(entry).map_or(0, str::len)..];
    let end = DASHES.iter().chain(&[": ", "："]).filter_map(|divider| entry.find(divider)).min()?;
    let term = entry[..end].trim_matches([' ', '*', '`', '"', '“', '”']);
    let aside = ["note", "example", "for example", "see", "see also"].contains(&&*term.to_lowercase());
    ((1..=TERM_WORDS).contains(&term.split_whitespace().count()) && !aside).then_some(term)
}

/// Gives a man page's NAME passage its commands, and returns the one that the file is named after, or the first.
pub(super) fn name_commands(passages: &mut [Passage], file_name: &str) -> Option<String> {
    // A translated page has another word for NAME, but still starts with it.
    let index = passages.iter().position(|passage| passage.heading.eq_ignore_ascii_case("name")).unwrap_or(0);
    let Passage { text, names, .. } = &mut passages[index];
    for line in text.lines() {
        let Some(end) = DASHES.iter().filter_map(|dash| line.find(dash)).min() else { continue };
        let listed = line[..end].split(',').map(|name| name.trim_matches([' ', '"']));
        names.extend(listed.filter(|name| !name.is_empty()).map(str::to_owned));
    }
    // The section follows the command, as in `python3.11.1.gz`.
    let section = file_name.rmatch_indices('.').find(|(dot, _)| file_name[dot + 1..].starts_with(char::is_numeric));
    let command = section.map(|(dot, _)| &file_name[..dot]).or(names.first().map(String::as_str))?.to_owned();
    add_name(names, &command);
    Some(command)
}

/// Gives the first passage of any other document the names that the whole goes by.
pub(super) fn name_document(first: &mut Passage, stem: &str, title: &str) {
    add_name(&mut first.names, stem);
    add_name(&mut first.names, title);
}

fn add_name(names: &mut Vec<String>, name: &str) {
    if !names.iter().any(|known| known == name) {
        names.push(name.to_owned());
    }
}
