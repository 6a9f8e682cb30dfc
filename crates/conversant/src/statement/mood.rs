//! Whether an English clause tells of its speaker, asks or orders something, or is an order to the memory.

use std::sync::LazyLock;

use regex::Regex;

use super::forms::{FIRST_PERSON, MENTION};
use super::split::{ASKING, REQUESTS, split};
use crate::text::pattern;

static QUESTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^\W* (?:{ASKING}) \b | [?？؟][!?]*$ | [吗嗎呢]\W*$")));
/// A clause that gives an order, or is about someone who was named before, says nothing of the speaker by itself.
static NOT_OWN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^\W* (?: {REQUESTS} | he|she|they|you|which ) \b")));
static ORDERING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W* (?: name\s+(?:an?|the|some|one|two|three|five|\d+) | list|make|find|show|create|draft|plan|pick
            |choose|convert
            |calculate|describe|define|compare|summari[sz]e|generate|remind|rank|teach\s+me|book|order|send|check
            |remove ) \b",
    )
});
/// Without one, as in "just moved to York", a clause is about the speaker.
static HAS_A_SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W* (?: the|this|that|these|those|it|there|here|in|from|but|most|some|people|hi|hello|hey|dear|mrs?|ms
            |be ) \b | \b (?: is|are|was|were|will|has|can\s ) \b",
    )
});
static TO_THE_MEMORY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W* (?: please,?\s+ | (?:can|could)\s+you\s+(?:please\s+)? )? (?:
            (?: (?: remember | don['’]?t\s+forget ) \s+ (?:that\s+)? ) (?<fact> (?:i|my|we|our)\b .* )
          | (?: forget|erase|delete ) \s+ (?: everything|all ) \s+ (?:that\s+)? (?:you\s+(?:know
            |remember)\s+)? about\s+me \b
          | forget \s+ (?: that | what\s+i\s+(?:said|told\s+you)\s+about | about )? \s*
            (?<forgotten> (?:(?:where|what|who|how\s+old)\s+)? (?:i|my|we|our)\b .* ) )",
    )
});

/// What the speaker does with a clause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mood {
    /// Says it, so that it could be a fact about them.
    Tells,
    /// Asks it, orders it, or says it of someone else.
    Other,
    AsksToRemember,
    AsksToForget,
    AsksToForgetAll,
}

#[derive(Debug)]
pub(super) struct Clause<'a> {
    /// As it was written.
    pub text: &'a str,
    pub mood: Mood,
}

impl<'a> Clause<'a> {
    /// The clause, and then any relative or pet that it names without telling of them.
    pub fn said(text: &'a str) -> impl Iterator<Item = Self> {
        let is_told = !QUESTION.is_match(text) && !NOT_OWN.is_match(text) && !ORDERING.is_match(text);
        let is_own = is_told && (FIRST_PERSON.is_match(text) || !HAS_A_SUBJECT.is_match(text));
        let mention =
            MENTION.find(text).filter(|_| !is_own).map(|found| Self { text: found.as_str(), mood: Mood::Tells });
        [Self { text, mood: if is_own { Mood::Tells } else { Mood::Other } }].into_iter().chain(mention)
    }

    /// What `sentence` asks to have remembered or forgotten. "Remember I told you?" and "forget my diet, I want cake"
    /// ask for neither.
    pub fn ordered(sentence: &'a str) -> Option<Self> {
        let order = TO_THE_MEMORY.captures(sentence)?;
        match (order.name("fact"), order.name("forgotten")) {
            (Some(fact), _) => {
                let text = split(fact.as_str()).first()?.1;
                (!sentence.ends_with('?') && !text.contains(" told "))
                    .then_some(Self { text, mood: Mood::AsksToRemember })
            }
            (_, Some(forgotten)) => {
                (!forgotten.as_str().contains(',')).then(|| Self { text: forgotten.as_str(), mood: Mood::AsksToForget })
            }
            _ => Some(Self { text: sentence, mood: Mood::AsksToForgetAll }),
        }
    }
}
