//! What kind of answer an English question calls for.

use std::sync::LazyLock;

use conversant_store::keywords;
use regex::Regex;

use super::purpose::{AUXILIARIES, QUESTION_WORDS};
use crate::pattern;

/// Whether `question` takes something for granted that may be false.
pub(super) fn has_a_premise(question: &str) -> bool {
    is_yes_or_no(question) || question.to_lowercase().starts_with("why ")
}

/// Whether `text` is worded as a question, and is not just a phrase with a question mark.
pub(super) fn is_whole_question(text: &str) -> bool {
    static WORDED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"(?:^|[.!,:]\s+) \W* (?:{AUXILIARIES}) (?:n't)? \b | \b (?:{QUESTION_WORDS}) \s+ \w"))
    });
    WORDED.is_match(text)
}

pub(crate) fn is_yes_or_no(question: &str) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"(?:^|[.!,]\s+) \W* (?:so\s+)? (?:{AUXILIARIES}) (?:n't)? \b | ,\s*(?:right|correct)\?"))
    });
    OPENING.is_match(question)
}

/// Whether a name, a number or a few words would answer `question`.
pub(super) fn asks_for_a_fact(question: &str) -> bool {
    static FACT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b (?: who|whom|whose|when|where|which|what|how\s+(?:many|much|long|old|far|often) ) \b | ^name\b")
    });
    static MEANING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b (?: do|mean|for ) \W*$ | \s-"));
    FACT.is_match(question) && !MEANING.is_match(question) && !is_yes_or_no(question) && !asks_how_to(question)
}

pub(super) fn asks_how_to(question: &str) -> bool {
    static HOW_TO: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b (?: how \s+ (?: to | (?:do|can|should|would) \s+ (?:i|we|you|one) )
                | i \s+ (?:don't\s+)? (?:want|need) | (?:which|what) \s+ (?:flag|option) | a\s+way\s+to
                | am\s+i\s+(?:missing|doing\s+wrong) ) \b | , \s* how \W*$",
        )
    });
    HOW_TO.is_match(question)
}

/// The word, in lower case, by which `question` asks to compare or add up.
pub(super) fn superlative(question: &str) -> Option<String> {
    static COMPARING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b (?: interest|request|guest|forest|contest|harvest|manifest|digest|suggest|protest|invest|chest
            | (?<word> \w{2,}est | best|worst|most|least|cheaper|average|total ) ) \b",
        )
    });
    COMPARING.captures_iter(question).find_map(|found| Some(found.name("word")?.as_str().to_lowercase()))
}

/// Whether `question` asks for whatever stands under `heading`, as "tell me about the warranty" does.
pub(super) fn asks_about(question: &str, heading: &str) -> bool {
    static OPEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b (?: tell\s+me (?:\s+more)? \s+about | explain|describe ) \b (?<subject> .* )"));
    let (subject, heading) =
        (OPEN.captures(question).map(|found| keywords(&found["subject"])).unwrap_or_default(), keywords(heading));
    !subject.is_empty() && subject.iter().all(|word| heading.contains(word))
}

/// Whether `question` only asks what `name` is, does or means.
pub(super) fn asks_what_is(question: &str, name: &str) -> bool {
    let idle = keywords(&format!("{name} use command program tool tell mean stand explain describe define"));
    let asks_otherwise =
        ["who", "when", "where", "why", "how"].iter().any(|word| question.to_lowercase().starts_with(word));
    !asks_otherwise && keywords(question).iter().all(|word| idle.contains(word))
}
