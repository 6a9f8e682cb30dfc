//! Replies in the documents' own words.

use std::ops::Range;

use conversant_nn::capitalized;
use conversant_store::{StoredPassage, is_stop_word, keywords};

use super::marks::Marks;
use super::sentences;
use super::support::Source;
use crate::Citation;
use crate::documents::Evidence;

/// A passage this short is quoted whole.
const SHORT_BYTES: usize = 300;
const MIN_PROBABILITY: f32 = 0.36;

/// The verifier's few words, if it is sure of them, cited with the sentences that hold them and the question's.
pub(super) fn short_answer(evidence: &Evidence) -> Option<(String, Vec<Citation>)> {
    let answer = evidence.answer.as_ref().filter(|answer| answer.probability >= MIN_PROBABILITY)?;
    let (source, mut marks) = (Source::new(&evidence.passages[0]), Marks::default());
    let place = Some(answering_sentence(&source, evidence))
        .filter(|place| source.passage.text[place.clone()].contains(&answer.text))?;
    marks.cite(source.passage, source.with_its_option(place));
    let number = marks.cite(source.passage, source.closest(&evidence.question).0);
    let words = with_its_unit(&answer.text, &source.passage.text, &evidence.question);
    let words = words.trim_end_matches('.');
    // A command, a flag or a path must keep its case.
    let is_prose = words.split(' ').next().is_some_and(is_stop_word);
    Some((format!("{}. [{number}]", if is_prose { capitalized(words) } else { words.to_owned() }), marks.citations()))
}

/// "14" becomes "14 days" in answer to "how many days?".
fn with_its_unit(answer: &str, passage: &str, question: &str) -> String {
    let after = passage.split_once(&format!("{answer} ")).map_or("", |(_, after)| after);
    let next = after.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_unit = !next.is_empty() && question.to_lowercase().contains(&format!("how many {}", next.to_lowercase()));
    if is_unit { format!("{answer} {next}") } else { answer.to_owned() }
}

/// The best passage, for when no reply of the model's holds. `None` if it has too little of the question in it.
pub(super) fn answer(evidence: &Evidence) -> Option<(String, Vec<Citation>)> {
    let source = Source::new(&evidence.passages[0]);
    if !is_on_the_question(&source, evidence) {
        return None;
    }
    let (text, mut marks) = (&source.passage.text, Marks::default());
    let mut place = if text.len() <= SHORT_BYTES { 0..text.len() } else { answering_sentence(&source, evidence) };
    if let Some(exception) = source.exception(&evidence.said, &place) {
        place = place.start.min(exception.start)..place.end.max(exception.end);
    }
    place = source.with_its_option(place);
    while place.len() < SHORT_BYTES / 3 && place.end < text.len() {
        place.end += sentences::first_end(&text[place.end..]).unwrap_or(text.len() - place.end);
    }
    let quoted = text[place.clone()].replace('\n', "\n> ");
    Some((format!("The documents say [{}]:\n> {quoted}", marks.cite(source.passage, place)), marks.citations()))
}

/// It needs over a third of the question's keywords, or all but one if it is doubtful, unless its document was named.
/// In a language that the verifier cannot read, words have no stems, and the ranking has counted them already.
fn is_on_the_question(source: &Source, evidence: &Evidence) -> bool {
    let asked = keywords(&evidence.question);
    let found = asked.iter().filter(|word| source.keywords.contains(*word)).count();
    match () {
        () if evidence.verifier.is_none() => true,
        () if evidence.is_named => found >= asked.len().min(2),
        () if evidence.is_doubtful => found + 1 >= asked.len(),
        () => 3 * found > asked.len() || asked.is_empty(),
    }
}

fn answering_sentence(source: &Source, Evidence { question, answer, .. }: &Evidence) -> Range<usize> {
    let (text, closest) = (&source.passage.text, source.closest(question).0);
    let has_answer =
        |place: &Range<usize>| answer.as_ref().is_none_or(|answer| text[place.clone()].contains(&answer.text));
    if has_answer(&closest) { closest } else { sentences::all(text).into_iter().find(has_answer).unwrap_or(closest) }
}

/// The sentence of `passage` that is nearest to `question`, with its mark.
pub(super) fn nearest(passage: &StoredPassage, question: &str) -> (String, Vec<Citation>) {
    let (source, mut marks) = (Source::new(passage), Marks::default());
    let place = source.with_its_option(source.closest(question).0);
    (format!("{} [{}]", &passage.text[place.clone()], marks.cite(passage, place)), marks.citations())
}

/// The whole of a `passage` that is a sentence or two of prose, with its mark. A part of a longer one would lean on
/// the rest, and need not be the part that bears on the conversation.
pub(super) fn in_passing(passage: &StoredPassage) -> Option<(String, Vec<Citation>)> {
    let (text, mut marks) = (&passage.text, Marks::default());
    let is_prose = text.starts_with(char::is_uppercase) && text.ends_with('.') && passage.location.row.is_none();
    (is_prose && text.len() <= SHORT_BYTES && sentences::all(text).len() <= 2)
        .then(|| (format!("{} [{}]", text.replace('\n', " "), marks.cite(passage, 0..text.len())), marks.citations()))
}

/// A line for each of the `openings` of so many `documents`: the first sentence, or a table's first row.
pub(super) fn overview(documents: usize, openings: &[StoredPassage]) -> (String, Vec<Citation>) {
    let mut reply = match documents {
        1 => "There is one document:".to_owned(),
        count if count == openings.len() => format!("There are {count} documents:"),
        count => format!("There are {count} documents, among them:"),
    };
    let mut marks = Marks::default();
    for passage @ StoredPassage { title, text, location, .. } in openings {
        let ends = sentences::all(text).into_iter().map(|unit| unit.end);
        let end = ends.take(if documents == 1 { 3 } else { 1 }).next_back().unwrap_or(0);
        let kind = if location.row.is_some() { ", a table with rows such as" } else { "" };
        reply += &format!("\n- {title}{kind}: {} [{}]", text[..end].replace('\n', " "), marks.cite(passage, 0..end));
    }
    (reply, marks.citations())
}
