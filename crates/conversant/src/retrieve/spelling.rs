//! Finds the documents' own spelling of a mistyped or abbreviated word. Only the search uses it; the model reads the
//! message as it was written.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use conversant_store::is_stop_word;
use regex::Regex;

use super::rank::Candidate;
use crate::collection::Snapshot;
use crate::{Result, text};

/// A shorter word has too many neighbours, and a message with more unknown words is about something else.
const TYPO_LETTERS: std::ops::RangeInclusive<usize> = 4..=24;
const MOST_TYPOS: usize = 4;

static WORD: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"-*[\p{L}\d_]+"));

/// `message`, with each word that is neither common nor in the collection replaced by one that is in it and one edit away.
pub(super) fn corrected(snapshot: &Snapshot, message: &str) -> Result<String> {
    let tokenizer = snapshot.resources.embedder()?.tokenizer();
    let passages =
        |word: &str| snapshot.weigh_keywords(word).map(|keywords| keywords.first().map(|keyword| keyword.passages));
    let (mut corrected, mut copied, mut typos) = (String::new(), 0, 0);
    for found in WORD.find_iter(message) {
        let word = found.as_str().to_lowercase();
        let is_plain = TYPO_LETTERS.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_abbreviation = !found.as_str().contains(char::is_lowercase);
        if typos == MOST_TYPOS
            || !is_plain
            || is_abbreviation
            || tokenizer.has_token(&word)
            || passages(&word)? != Some(0)
        {
            continue;
        }
        typos += 1;
        // Asking the store about each of some 500 edits would be slow, so most must be words of the embedder's.
        let (slips, others) = edits(&word);
        let likely = slips.into_iter().chain(others.into_iter().filter(|edit| tokenizer.has_token(edit)));
        let counted = likely.map(|edit| Ok((passages(&edit)?.unwrap_or(0), edit))).collect::<Result<Vec<_>>>()?;
        if let Some((_, edit)) = counted.into_iter().filter(|(count, _)| *count > 0).max() {
            corrected.extend([&message[copied..found.start()], &edit]);
            copied = found.end();
        }
    }
    Ok(corrected + &message[copied..])
}

/// The words one edit from an ASCII `word`: first those with a letter swapped, dropped or doubled, then all others.
fn edits(word: &str) -> (BTreeSet<String>, BTreeSet<String>) {
    let (mut slips, mut others) = (BTreeSet::new(), BTreeSet::new());
    for (before, after) in (1..=word.len()).map(|place| word.split_at(place)) {
        let rest = after.get(1..).unwrap_or_default();
        slips.extend([format!("{before}{rest}"), format!("{before}{}{after}", &before[before.len() - 1..])]);
        slips.extend(rest.get(..1).map(|next| format!("{before}{next}{}{}", &after[..1], &rest[1..])));
        others.extend(('a'..='z').flat_map(|c| [format!("{before}{c}{after}"), format!("{before}{c}{rest}")]));
    }
    (slips, others)
}

/// `message` with the full term after each abbreviation in capitals that the `candidates` spell out.
/// A passage that has the abbreviation must have the term right beside it. If no passage has it, any phrase with
/// those initials will do.
pub(super) fn with_abbreviations_spelt_out(
    snapshot: &Snapshot,
    message: &str,
    candidates: impl FnOnce() -> Result<Vec<Candidate>>,
) -> Result<String> {
    let is_abbreviation = |word: &&str| (2..=6).contains(&word.len()) && word.bytes().all(|c| c.is_ascii_uppercase());
    let abbreviations = BTreeSet::from_iter(WORD.find_iter(message).map(|word| word.as_str()).filter(is_abbreviation));
    // In a message that is all capitals, they mark nothing.
    if abbreviations.is_empty() || message.contains(' ') && !message.contains(char::is_lowercase) {
        return Ok(message.to_owned());
    }
    let (candidates, mut spelt) = (candidates()?, message.to_owned());
    for short in abbreviations.into_iter().take(MOST_TYPOS) {
        let Some(keyword) = snapshot.weigh_keywords(short)?.pop() else { continue };
        let (is_used, mut counts) = (keyword.passages > 0, HashMap::<String, usize>::new());
        for passage in candidates.iter().map(|candidate| candidate.hit.in_context()) {
            let words = Vec::from_iter(WORD.find_iter(&passage).map(|word| word.as_str()));
            for phrase in (0..words.len()).filter_map(|start| phrase_with_initials(&words, start, short)) {
                let is_beside =
                    [phrase.start.wrapping_sub(1), phrase.end].iter().any(|&at| words.get(at) == Some(&short));
                if is_beside || !is_used && short.len() > 2 {
                    *counts.entry(words[phrase].join(" ").to_lowercase()).or_default() += 1;
                }
            }
        }
        let term = counts.into_iter().map(|(term, count)| (count, term)).max().map(|(_, term)| term);
        if let Some(term) = term.filter(|term| !message.to_lowercase().contains(term)) {
            spelt = spelt.replacen(short, &format!("{short} ({term})"), 1);
        }
    }
    Ok(spelt)
}

/// The run of `words` from `start` that has these `initials`. Stop words inside it may lack a letter, as in "DMV".
fn phrase_with_initials(words: &[&str], start: usize, initials: &str) -> Option<std::ops::Range<usize>> {
    let (mut end, is_minor) = (start, |word: &str| is_stop_word(&word.to_lowercase()));
    for initial in initials.bytes() {
        let has_initial = |word: &str| word != initials && word.as_bytes()[0].eq_ignore_ascii_case(&initial);
        end += usize::from(end > start && words.get(end).is_some_and(|word| !has_initial(word) && is_minor(word)));
        words.get(end).filter(|word| has_initial(word))?;
        end += 1;
    }
    (!is_minor(words[start]) && !is_minor(words[end - 1])).then_some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_slip_is_one_edit_away() {
        for typo in ["delivry", "delievry", "deliverry", "delivary"] {
            let (slips, others) = edits(typo);
            assert!(slips.contains("delivery") || others.contains("delivery"), "{typo}");
        }
    }

    #[test]
    fn a_phrase_has_its_initials_with_or_without_its_small_words() {
        let words = Vec::from_iter("the Department of Motor Vehicles lets us work from home".split(' '));
        for (initials, want) in [("DMV", Some(1..5)), ("WFH", Some(7..10)), ("TD", None), ("HX", None)] {
            assert_eq!((0..words.len()).find_map(|start| phrase_with_initials(&words, start, initials)), want);
        }
    }
}
