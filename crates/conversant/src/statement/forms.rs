//! What the form of an English clause says of it, beside its meaning. A classifier of short texts goes by their
//! subject matter, so it takes "my son was born in May" for a birthday, and doubts a plain statement with a rare word.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

const FAMILY: &str = r"son|daughter|kids?|child(?:ren)?|baby|twins|wife|husband|partner|(?:boy|girl)friend|fianc\w+
    |brother|sister|mum|mom|mother|dad|father|parents|grand\w+";
const OTHERS: &str = r"friend|mate|boss|manager|colleague|co-?worker|neighbou?r|roommate|flatmate|cousin|uncle|aunt|ex
    |niece|nephew|teacher|doctor|client|character";
const PETS: &str = "dog|puppy|cat|kitten|rabbit|hamster|parrot|budgie|horse|pony|tortoise|ferret|goldfish|snake";
const CAPITALISED: &str = r"(?-i:\p{Lu}\p{Ll}+)";
pub(super) const NUMBERS: &str = r"\d+|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen";
/// After "I love" or "I have a", these make a remark about the moment.
const PASSING: &str = "it that this these those them you your how what when the a to bit little lot question quick \
    problem issue idea feeling look few couple error bug";

/// On the odds that a clause is a lasting fact: when it has the form of one, and when it has no "I" or "my".
const PLAIN_ODDS: f32 = 25.0;
const IMPLIED_ODDS: f32 = 0.5;
/// The probability that a name or a relative's age is a lasting fact.
const NAMING: f32 = 0.9;

pub(super) static FIRST_PERSON: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: i|im|ive|me|my|mine|we|our|myself ) \b"));
/// A relative or a pet with a name, which even a question takes for granted.
pub(super) static MENTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\b (?:my|our) \s+ (?: {FAMILY} | (?<pet>{PETS}) ) \s+ {CAPITALISED}")));
static OWN_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^\W* (?: my\s+name(?:\s+is|['’]s) \s+ \w+ | i(?:['’]?m|\s+am) \s+ (?<or_else>{CAPITALISED}) ) \W*$"
    ))
});
static OF_SOMEONE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^\W* (?:\w+,?\s+)? (?:my|our) \s+ (?:\w+\s+)?? (?:
            (?<named> (?:{FAMILY}) (?: ,?\s+ {CAPITALISED} | \s+(?:is|are)\s+(?:called|named) | ['’]s\s+name
                | \s+ (?: is|are|(?:just\s+)?turned ) \s+ (?:{NUMBERS}) \b ) )
          | (?<with> (?:{FAMILY}) \s+and\s+i\b )
          | (?:{FAMILY}|{OTHERS}) \b )"
    ))
});
static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
    let own = r"^\W* (?: (?:i|we) (?:['’]?ve|\s+have)? \s+ )? (?: (?: also|really|just|still|now|recently|finally|absolutely ) \s+ )*";
    pattern(&format!(
        r"(?: {own} (?: love|like|enjoy|hate|can['’]?t\s+stand | g[ai]ven?\s+up | quit | took\s+(?:up|in)
            | adopted | switched\s+to
                | (?: live|moved|relocated|settled ) \s+ (?:in|to) | (?: don['’]?t\s+ )? (?:own|drive) \s+ an?
            | have \s+ (?:{NUMBERS}|twins) )
            | \b (?: work(?:ing)?\s+as | bought ) \s+ an?
            | \b (?: fan | allergic\s+to | intolerant ) ) \b \s* (?<next>\w*)"
    ))
});

/// The aspect of `clause` and the probability that it is a lasting fact, given a classifier's.
pub(super) fn revised<'a>(clause: &str, aspect: &'a str, lasting: f32) -> (&'a str, f32) {
    if let Some(mention) = MENTION.captures(clause) {
        return (if mention.name("pet").is_some() { "pet" } else { "family" }, NAMING);
    }
    if let Some(found) = OF_SOMEONE.captures(clause).filter(|found| found.name("with").is_none()) {
        return ("family", if found.name("named").is_some() { NAMING } else { 0.0 });
    }
    if let Some(found) = OWN_NAME.captures(clause) {
        // "I'm Irish" has the same form.
        let is_other = found.name("or_else").is_some() && lasting > 0.5 && aspect != super::UNPLACED;
        return (if is_other { aspect } else { "name" }, lasting.max(NAMING));
    }
    let is_passing = |word: &str| PASSING.split_whitespace().any(|passing| passing.eq_ignore_ascii_case(word));
    let factor = match PLAIN.captures(clause) {
        Some(found) if !is_passing(&found["next"]) => PLAIN_ODDS,
        _ if FIRST_PERSON.is_match(clause) => 1.0,
        _ => IMPLIED_ODDS,
    };
    (aspect, factor * lasting / (factor * lasting + 1.0 - lasting))
}
