//! Lets a reply through sentence by sentence, each with the mark of the passage that backs it.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use conversant_store::{StoredPassage, keywords, searched_text};
use regex::Regex;

use super::sentences;
use super::support::{Source, denied, facts};
use crate::documents::{Evidence, Verifier, is_yes_or_no};
use crate::{Citation, Place, Result, pattern};

/// A passage this short is quoted whole.
const SHORT_BYTES: usize = 300;

/// The least belief that the verifier must have in a sentence, and in one about a flag, which it reads poorly.
const MIN_BELIEF: f32 = 0.6;
const MIN_BELIEF_WITH_FLAG: f32 = 0.35;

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
    verifier: Option<&'a Arc<Verifier>>,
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
    pub fn new(Evidence { question, passages, answer, verifier, .. }: &'a Evidence) -> Self {
        let (pending, introduction) = Default::default();
        Self {
            question,
            answer: answer.as_deref(),
            verifier: verifier.as_ref(),
            sources: passages.iter().map(Source::new).collect(),
            cited: Vec::new(),
            pending,
            introduction,
            state: State::Open,
        }
    }

    /// What `text` completes that may be shown.
    pub async fn push(&mut self, text: &str) -> Result<String> {
        self.pending += text;
        let mut shown = String::new();
        while let Some(end) = sentences::first_end(&self.pending) {
            let unit: String = self.pending.drain(..end).collect();
            shown += &self.check(&unit).await?;
        }
        Ok(shown)
    }

    /// The last unit of a reply that ended by itself.
    pub async fn finish(&mut self) -> Result<String> {
        let unit = std::mem::take(&mut self.pending);
        if unit.trim().is_empty() || sentences::is_code(&unit) { Ok(String::new()) } else { self.check(&unit).await }
    }

    async fn check(&mut self, unit: &str) -> Result<String> {
        let is_code = sentences::is_code(unit);
        let unit = if is_code { unit.to_owned() } else { self.without_unproven_verdict(&MARK.replace_all(unit, "")) };
        let claim = VERDICT.replace(&LIST_MARK.replace(&unit, ""), "").into_owned();
        if self.state != State::Open || unit.trim().is_empty() {
            return Ok(String::new());
        }
        if !is_code && REFUSAL.is_match(&claim) && self.cited.is_empty() {
            self.state = State::Refused;
            return Ok(String::new());
        }
        // In code only the facts are checked, as its other words are placeholders.
        let claim = claim.trim();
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
            return Ok(String::new());
        }
        let (source, place) = match best {
            Some((_, std::cmp::Reverse(source), place))
                if is_code || self.is_believed(claim, source, &place).await? =>
            {
                (source, place)
            }
            _ => {
                self.state = State::Unsupported;
                return Ok(String::new());
            }
        };
        let is_first = self.cited.is_empty();
        let (number, unit) = (self.cite(source, place), std::mem::take(&mut self.introduction) + &unit);
        let unit = if is_first { unit.trim() } else { unit.trim_end() };
        Ok(format!("{unit}{}[{number}]", if is_code { "\n" } else { " " }))
    }

    /// The right words can still be put together wrongly.
    async fn is_believed(&self, claim: &str, source: usize, place: &Range<usize>) -> Result<bool> {
        let Some(verifier) = self.verifier else { return Ok(true) };
        let StoredPassage { title, heading, text, .. } = self.sources[source].passage;
        let least =
            if facts(claim).iter().any(|fact| fact.starts_with('-')) { MIN_BELIEF_WITH_FLAG } else { MIN_BELIEF };
        Ok(verifier.belief(&searched_text(title, heading, &text[place.clone()]), claim).await? >= least)
    }

    /// A small model says yes to a false premise, so a yes stays only if the passage says what was asked, and a no
    /// only if it says otherwise. Either needs the rest of its sentence to be judged by.
    fn without_unproven_verdict(&self, unit: &str) -> String {
        let Some(verdict) = VERDICT.captures(unit).filter(|_| is_yes_or_no(self.question)) else {
            return unit.to_owned();
        };
        let (rest, said_yes) = (&unit[verdict[0].len()..], verdict["word"].eq_ignore_ascii_case("yes"));
        let is_proven = |source: &Source| {
            let StoredPassage { title, heading, text, .. } = source.passage;
            let sentence = &text[source.closest(rest).0];
            let said = keywords(&searched_text(title, heading, sentence));
            let has_premise = keywords(self.question).iter().all(|word| said.contains(word));
            let denies_it = denied(sentence).is_empty() != denied(self.question).is_empty();
            let has_other_facts = facts(self.question).iter().any(|fact| !said.contains(fact));
            if said_yes { has_premise && !denies_it } else { denies_it || has_other_facts }
        };
        let is_proven = !rest.is_empty() && self.sources.iter().any(is_proven);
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

    /// Whether the best passage has enough of the question's keywords to be quoted in answer: over a third, or all
    /// but one if it `is_doubtful`.
    pub fn is_on_the_question(&self, is_doubtful: bool) -> bool {
        let asked = keywords(self.question);
        let found = asked.iter().filter(|word| self.sources[0].keywords.contains(*word)).count();
        if is_doubtful { found + 1 >= asked.len() } else { 3 * found > asked.len() || asked.is_empty() }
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
