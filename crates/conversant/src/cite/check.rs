//! Lets a reply through sentence by sentence, each with the mark of the passage that backs it.

use std::ops::Range;
use std::sync::LazyLock;

use conversant_store::{StoredPassage, keywords};
use regex::Regex;

use super::sentences;
use super::support::{Source, denied};
use crate::documents::{Evidence, is_yes_or_no};
use crate::{Citation, Place, pattern};

/// A passage this short is quoted whole.
const SHORT_BYTES: usize = 300;

/// Marks that the model wrote itself, which prove nothing.
pub(crate) static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x20\[\d{1,2}\]"));
static LIST_MARK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s* (?: \d{1,2}[.)] | [-*+] | \#+ ) \s+ | ^\s* ```\w*"));
static VERDICT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s* (?<word> yes|no ) (?: [,.!] \s* | $ )"));
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: text|passage|document|documents|information ) \b .* (?: not|n't ) \s+ (?:\w+\s+)? (?: mention|provide|specif|contain|state|say|give|include )
        | \b (?: not|n't ) \s+ (?:\w+\s+)? (?: mentioned|specified|provided|stated ) \s+ in \s+ the | \b no \s+ information \b | \b i \s+ do(?:n't|\s+not) \s+ (?:know|have) | ^unanswerable",
    )
});

/// Checks replies to one question.
pub(super) struct Checker<'a> {
    question: &'a str,
    answer: Option<&'a str>,
    sources: Vec<Source<'a>>,
    /// For each mark from one on, its source and the part of it that has been relied on.
    cited: Vec<(usize, Range<usize>)>,
    /// The start of a unit that has not ended.
    pending: String,
    /// A sentence that only introduces the next, and is shown with it or not at all.
    introduction: String,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Open,
    /// A sentence had no support, so nothing after it is shown.
    Unsupported,
    /// The model said that the passages do not tell.
    Refused,
}

impl<'a> Checker<'a> {
    pub fn new(Evidence { question, passages, answer }: &'a Evidence) -> Self {
        let (pending, introduction) = Default::default();
        Self {
            question,
            answer: answer.as_deref(),
            sources: passages.iter().map(Source::new).collect(),
            cited: Vec::new(),
            pending,
            introduction,
            state: State::Open,
        }
    }

    /// What `text` completes that may be shown.
    pub fn push(&mut self, text: &str) -> String {
        self.pending += text;
        let mut shown = String::new();
        while let Some(end) = sentences::first_end(&self.pending) {
            let unit: String = self.pending.drain(..end).collect();
            shown += &self.check(&unit);
        }
        shown
    }

    /// The last unit of a reply that ended by itself.
    pub fn finish(&mut self) -> String {
        let unit = std::mem::take(&mut self.pending);
        if unit.trim().is_empty() || sentences::is_code(&unit) { String::new() } else { self.check(&unit) }
    }

    fn check(&mut self, unit: &str) -> String {
        let is_code = sentences::is_code(unit);
        let unit = if is_code { unit.to_owned() } else { self.without_unproven_verdict(&MARK.replace_all(unit, "")) };
        let claim = VERDICT.replace(&LIST_MARK.replace(&unit, ""), "").into_owned();
        if self.state != State::Open || unit.trim().is_empty() {
            return String::new();
        }
        if !is_code && REFUSAL.is_match(&claim) && self.cited.is_empty() {
            self.state = State::Refused;
            return String::new();
        }
        // In code only the facts are checked, as its other words are placeholders. A bare yes claims the question.
        let claim = if claim.trim().is_empty() { self.question } else { &claim };
        let supports = self.sources.iter().enumerate().filter_map(|(index, source)| {
            let support = if is_code {
                source.has_facts_of(claim).then(|| source.closest(claim))
            } else {
                source.support(claim, self.question)
            };
            support.filter(|(_, shared)| *shared > 0).map(|(place, shared)| (shared, std::cmp::Reverse(index), place))
        });
        let best = supports.max_by_key(|(shared, index, _)| (*shared, *index));
        if !is_code && unit.trim_end().ends_with(':') && self.sources.iter().any(|source| source.has_facts_of(claim)) {
            self.introduction += &unit;
            return String::new();
        }
        let Some((_, std::cmp::Reverse(source), place)) = best else {
            self.state = State::Unsupported;
            return String::new();
        };
        let is_first = self.cited.is_empty();
        let (number, unit) = (self.cite(source, place), std::mem::take(&mut self.introduction) + &unit);
        format!(
            "{}{}[{number}]",
            if is_first { unit.trim() } else { unit.trim_end() },
            if is_code { "\n" } else { " " }
        )
    }

    /// A small model says yes to a false premise, so a yes stays only if the passage says what was asked, and a no
    /// only if it says otherwise.
    fn without_unproven_verdict(&self, unit: &str) -> String {
        let Some(verdict) = VERDICT.captures(unit).filter(|_| is_yes_or_no(self.question)) else {
            return unit.to_owned();
        };
        let (rest, said_yes) = (&unit[verdict[0].len()..], verdict["word"].eq_ignore_ascii_case("yes"));
        let is_proven = self.sources.iter().any(|source| {
            let sentence = &source.passage.text[source.closest(&format!("{} {rest}", self.question)).0];
            let has_premise = super::support::facts(self.question)
                .iter()
                .all(|fact| keywords(&format!("{} {sentence}", source.passage.title)).contains(fact));
            let agrees = has_premise && denied(sentence).is_empty() == denied(self.question).is_empty();
            if said_yes { agrees && source.support(self.question, "").is_some() } else { !agrees && !rest.is_empty() }
        });
        if is_proven {
            unit.to_owned()
        } else if rest.starts_with(['-', '`']) {
            rest.to_owned()
        } else {
            crate::prompt::capitalized(rest)
        }
    }

    fn cite(&mut self, source: usize, place: Range<usize>) -> usize {
        let index = self.cited.iter().position(|(cited, _)| *cited == source).unwrap_or_else(|| {
            self.cited.push((source, place.clone()));
            self.cited.len() - 1
        });
        let relied_on = &mut self.cited[index].1;
        *relied_on = relied_on.start.min(place.start)..relied_on.end.max(place.end);
        index + 1
    }

    fn answering_sentence(&self) -> Range<usize> {
        let (source, text) = (&self.sources[0], &self.sources[0].passage.text);
        let (mut sentences, closest) = (sentences::all(text).into_iter(), source.closest(self.question).0);
        let has_answer = |place: &Range<usize>| self.answer.is_none_or(|answer| text[place.clone()].contains(answer));
        if has_answer(&closest) { closest } else { sentences.find(has_answer).unwrap_or(closest) }
    }

    /// The best passage's own words, for when no reply holds.
    pub fn quote_best(&mut self) -> String {
        let text = &self.sources[0].passage.text;
        let mut place = if text.len() <= SHORT_BYTES { 0..text.len() } else { self.answering_sentence() };
        // An option's flags say nothing without the rest of their entry.
        while let Some(more) = sentences::first_end(&text[place.end..])
            .or(Some(text.len() - place.end))
            .filter(|&more| more > 0 && place.len() < SHORT_BYTES / 3)
        {
            place.end += more;
        }
        let quoted = text[place.clone()].replace('\n', "\n> ");
        format!("The documents say [{}]:\n> {quoted}", self.cite(0, place))
    }

    /// A line for each passage, from its first sentence.
    pub fn overview(&mut self, documents: usize) -> String {
        let mut reply = match documents {
            1 => "There is one document:".to_owned(),
            count if count == self.sources.len() => format!("There are {count} documents:"),
            count => format!("There are {count} documents, among them:"),
        };
        for index in 0..self.sources.len() {
            let StoredPassage { title, text, .. } = self.sources[index].passage;
            let ends = sentences::all(text).into_iter().map(|unit| unit.end);
            let end = ends.take(if documents == 1 { 3 } else { 1 }).next_back().unwrap_or(0);
            reply += &format!("\n- {title}: {} [{}]", text[..end].replace('\n', " "), self.cite(index, 0..end));
        }
        reply
    }

    pub fn citations(&self) -> Vec<Citation> {
        let citation = |(number, (source, place)): (usize, &(usize, Range<usize>))| {
            let passage = self.sources[*source].passage;
            Citation { number, place: Place::of(passage), quote: passage.text[place.clone()].to_owned() }
        };
        (1..).zip(&self.cited).map(citation).collect()
    }
}
