//! Finds the full stops that end a sentence, since only those are words of their own.
//! NLTK asks a trained model, Punkt. Two short lists stand in for it here.

use super::is_space;

/// In lower case, without the last stop.
const ABBREVIATIONS: [&str; 37] = [
    "a.m", "aug", "ave", "bros", "co", "corp", "d.c", "dec", "dr", "feb", "ft", "gen", "inc", "jan", "jr", "l.a", "lt",
    "ltd", "mr", "mrs", "ms", "n.y", "nov", "oct", "ok", "p.m", "ph.d", "prof", "sen", "sep", "sept", "sr", "st",
    "u.k", "u.s", "u.s.a", "vs",
];

/// Words that, after an abbreviation or an initial, are more likely to open a sentence than to continue a name.
const OPENERS: [&str; 22] = [
    "Although", "Both", "But", "Even", "He", "However", "I", "If", "In", "It", "Many", "Most", "Since", "So", "Some",
    "The", "There", "These", "They", "This", "When", "While",
];

const CLOSERS: &str = "\"')]}‘’“”«»";
/// A stop can end a sentence right before one of these, and none belongs to the word before a stop.
const BOUNDARIES: &str = "\"')]}‘’“”«»({[;:*@";

/// Splits `text` after each full stop that ends a sentence, and after the quotes and brackets that close with it.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let ends = text.match_indices('.').filter(|&(at, _)| ends_sentence(&text[..at], &text[at + 1..]));
    let mut start = 0;
    ends.map(|(at, _)| at + 1 + closers(&text[at + 1..]))
        .chain([text.len()])
        .map(move |end| text[std::mem::replace(&mut start, end)..end].trim_matches(is_space))
}

fn ends_sentence(before: &str, after: &str) -> bool {
    let is_boundary = |c| is_space(c) || BOUNDARIES.contains(c);
    if before.ends_with('.') || !after.starts_with(is_boundary) {
        return false;
    }
    let word = before.rsplit(is_boundary).next().unwrap_or("");
    let is_clitic = before[..before.len() - word.len()].ends_with('\'');
    let next = after.trim_start_matches(is_space);
    let next_word = next.split(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
    let goes_on = next.starts_with(|c: char| c.is_lowercase() || ";:,.!?".contains(c));

    let last_part = word.rsplit('-').next().unwrap_or(word);
    let is_initials = word.contains('.') && word.split('.').all(|part| matches!(part.as_bytes(), [b'A'..=b'Z']));
    if is_initials || ABBREVIATIONS.iter().any(|known| known.eq_ignore_ascii_case(last_part)) {
        OPENERS.contains(&next_word)
    } else if !is_clitic && word.chars().count() == 1 && word.starts_with(char::is_alphabetic) {
        !goes_on && (OPENERS.contains(&next_word) || !next.starts_with(char::is_uppercase))
    } else if word.starts_with(|c: char| c.is_ascii_digit()) && word.chars().all(|c| "0123456789,.-".contains(c)) {
        !goes_on
    } else {
        true
    }
}

/// The bytes at the start of `after` that still belong to the sentence.
fn closers(after: &str) -> usize {
    let next = after.trim_start_matches(is_space);
    let rest = next.trim_start_matches(|c| CLOSERS.contains(c));
    let closes = rest.len() < next.len() && (rest.is_empty() || rest.starts_with(is_space) || rest.starts_with("--"));
    if closes { after.len() - rest.len() } else { 0 }
}
