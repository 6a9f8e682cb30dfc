//! Clauses about the people around the speaker. Their words are those of the speaker's own facts, so a classifier
//! would take "my son was born in May" for a birthday.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

const FAMILY: &str = r"son|daughter|kids?|child(?:ren)?|baby|twins|wife|husband|partner|(?:boy|girl)friend|fianc\w+
    |brother|sister|mum|mom|mother|dad|father|parents|grand\w+";
const OTHERS: &str = r"friend|mate|boss|manager|colleague|co-?worker|neighbou?r|roommate|flatmate|cousin|uncle|aunt|ex
    |niece|nephew|teacher|doctor|client|character";
/// That a relative's name or age is the speaker's fact.
const CONFIDENCE: f32 = 0.9;

static ABOUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^\W* (?:\w+,?\s+)? (?:my|our) \s+ (?:\w+\s+)?? (?:
            (?<named> (?:{FAMILY}) (?: ,?\s+ (?-i:\p{{Lu}}\p{{Ll}}) | \s+(?:is|are)\s+(?:called|named) | ['’]s\s+name
                | \s+ (?: is|are|(?:just\s+)?turned ) \s+ (?: \d|(?:one|two|three|four|five|six|seven|eight|nine|ten)\b ) ) )
          | (?<with> (?:{FAMILY}) \s+and\s+i\b )
          | (?:{FAMILY}|{OTHERS}) \b )"
    ))
});

/// The aspect of such a clause, and the probability that it is a lasting fact about the speaker.
pub(super) fn reading(clause: &str) -> Option<(&'static str, f32)> {
    let found = ABOUT.captures(clause).filter(|found| found.name("with").is_none())?;
    Some(("family", if found.name("named").is_some() { CONFIDENCE } else { 0.0 }))
}
