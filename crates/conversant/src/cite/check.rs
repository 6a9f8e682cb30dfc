//! Lets a reply through sentence by sentence, each with the mark of the passage that backs it.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use conversant_store::{StoredPassage, keywords, searched_text};
use regex::Regex;

use super::marks::{MARK, Marks};
use super::sentences;
use super::support::{MIN_COVERAGE, Source, denied, facts};
use crate::documents::{Evidence, Verifier, is_yes_or_no};
use crate::{Result, pattern};

/// The least belief that the verifier must have in a sentence; in one about the option that a passage describes,
/// which it reads poorly; and in one with words that neither the passage nor the question has.
const MIN_BELIEF: f32 = 0.9;
const MIN_BELIEF_IN_OPTION: f32 = 0.8;
const MIN_BELIEF_IN_NEW_WORDS: f32 = 0.97;

static LIST_MARK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s* (?: \d{1,2}[.)] | [-*+] | \#+ ) \s+ | ^\s* ```\w*"));
static VERDICT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s* (?<word> yes|no ) (?: [,.!] \s* | $ )"));
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let not = r"(?: not|n't ) \s+ (?:\w+\s+)?";
    pattern(&format!(
        r"\b (?: text|passage|documents?|information ) \b .* {not} (?: mention|provide|specif|contain|state|say|give|include )
        | {not} (?: mentioned|specified|provided|stated ) \s+ in \s+ the
        | \b no \s+ information \b | \b i \s+ do(?:n't|\s+not) \s+ (?:know|have) | ^unanswerable"
    ))
});
/// The prompt's hint, which a small model sometimes repeats.
static HINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s* the\s+key\s+words\s+are: \s*"));

/// Checks replies to one question.
pub(super) struct Checker<'a> {
    question: &'a str,
    said: &'a str,
    verifier: Option<&'a Arc<Verifier>>,
    sources: Vec<Source<'a>>,
    pub marks: Marks<'a>,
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
    pub fn new(Evidence { question, said, passages, verifier, .. }: &'a Evidence) -> Self {
        let (pending, introduction) = Default::default();
        Self {
            question,
            said,
            verifier: verifier.as_ref(),
            sources: passages.iter().map(Source::new).collect(),
            marks: Marks::default(),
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
        // Marks that the model wrote itself prove nothing.
        let unmarked = || MARK.replace_all(&HINT.replace(unit, ""), "").into_owned();
        let unit = if is_code { unit.to_owned() } else { self.without_unproven_verdict(&unmarked()) };
        let claim = VERDICT.replace(&LIST_MARK.replace(&unit, ""), "").into_owned();
        if self.state != State::Open || unit.trim().is_empty() {
            return Ok(String::new());
        }
        if !is_code && REFUSAL.is_match(&claim) && self.marks.is_empty() {
            self.state = State::Refused;
            return Ok(String::new());
        }
        // In code only the facts are checked, as its other words are placeholders.
        let claim = claim.trim();
        let supports = self.sources.iter().enumerate().filter_map(|(index, source)| {
            let support = if is_code {
                source.has_facts_of(claim).then(|| source.closest(claim))
            } else {
                let is_polar = is_yes_or_no(self.question);
                source
                    .support(claim, self.question)
                    .filter(|(place, _)| !is_polar || source.exception(self.said, place).is_none())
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
        let is_first = self.marks.is_empty();
        let (number, unit) =
            (self.marks.cite(self.sources[source].passage, place), std::mem::take(&mut self.introduction) + &unit);
        let unit = if is_first { unit.trim() } else { unit.trim_end() };
        Ok(format!("{unit}{}[{number}]", if is_code { "\n" } else { " " }))
    }

    /// The right words can still be put together wrongly, or only ask the question again.
    async fn is_believed(&self, claim: &str, source: usize, place: &Range<usize>) -> Result<bool> {
        let text = &self.sources[source].passage.text;
        if claim.ends_with(['?', '？', '؟']) && !text.contains(claim) {
            return Ok(false);
        }
        let Some(verifier) = self.verifier else { return Ok(self.sources[source].coverage(claim, "") >= MIN_COVERAGE) };
        let StoredPassage { title, heading, .. } = self.sources[source].passage;
        let least = match &self.sources[source] {
            source if source.coverage(claim, self.question) < 1.0 => MIN_BELIEF_IN_NEW_WORDS,
            source if source.defines_a_flag_of(claim) => MIN_BELIEF_IN_OPTION,
            _ => MIN_BELIEF,
        };
        let unmarked = claim.replace("**", "").replace('`', "");
        Ok(verifier.belief(&searched_text(title, heading, &text[place.clone()]), &unmarked).await? >= least)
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
            conversant_nn::capitalized(rest)
        }
    }
}
