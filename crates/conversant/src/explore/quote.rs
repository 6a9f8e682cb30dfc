//! Finds what the user has said about themselves, in English, and quotes it unchanged.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::{Dialogue, Kind, Knowledge, Origin, Role, pattern};

const MOST_QUOTES: usize = 8;
/// A longer sentence is more likely pasted than said.
const MOST_BYTES: usize = 400;

/// Code, and other people's words.
static NOT_SAID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s:```.*?(?:```|$)) | (?m:^\s*>.*) | "[^"]*" | “[^”]*”"#));
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m) \S.*? (?: [.!?]+ (?:\s|$) | $ )"));

/// A lasting fact about the speaker at the start of a clause. The word after it is captured as `next`.
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?: ^ | [,;(—–-]\s* | (?: ^|\s ) (?: and|but|so|because|since|as|hi|hello|hey|well|yes|no|oh|actually|now ) \s+ )
        (?<claim>
            i (?: \s*['’]?\s*m | \s+am ) \s+ {ADVERBS} (?: (?:not|no\s+longer) \s+ )? (?:
                (?: an?|from|into|studying|learning|training\s+for|allergic\s+to|(?:afraid|scared)\s+of ) \s+
                | \d+ \s* (?: years? | [,.!] | $ | and\s )
                | (?: vegetarian|vegan|married|single|divorced|widowed|engaged|retired|unemployed|self-employed|pregnant
                    |diabetic|deaf|blind|dyslexic|left-handed|lactose|coeliac|celiac|(?-i:[A-Z][a-z]+) ) (?:\s+|[,.!]|$) )
          | i \s+ {ADVERBS} (?: (?: do\s+not | don\s*['’]?\s*t | can\s*(?:not|['’]?\s*t) | never | no\s+longer | used\s+to ) \s+ )? {ADVERBS}
                (?: live|work|study|teach|speak|play|own|drive|eat|drink|collect|volunteer|like|love|enjoy|hate|dislike
                    |prefer|grew\s+up|was\s+born|moved\s+to|come\s+from ) \s+
          | i (?: \s*['’]\s*ve\s+got | \s+ {ADVERBS} have ) \s+ (?: an?|one|two|three|four|five|six|\d+ ) \s+
          | my \s+ (?: name|job|birthday|hometown|major|hobby|hobbies|favou?rite (?:\s+\w+){{1,3}} ) \s+ (?: is|are ) \s+
        ) (?<next> \w* )"
    ))
});
const ADVERBS: &str =
    r"(?: (?: also|really|just|still|usually|always|currently|now|actually|recently|only|absolutely ) \s+ )*";

/// After a statement's opening, these make it a remark about the moment: "I love that", "I have a question".
const PASSING: &str = "it that this these those them you your how what when bit little lot tad question quick problem \
                       issue idea feeling doubt look request few couple error bug favor favour";

/// Before a statement, these make it supposed or someone else's.
static NOT_CLAIMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u:\b) (?: if|unless|suppose|supposing|imagine|pretend|assume|wish|says?|said|told|thinks|translate|write ) (?-u:\b)",
    )
});

/// The latest few statements, oldest first, each once.
pub(super) fn about_the_user(kind: &Kind, dialogue: &Dialogue) -> Vec<Knowledge> {
    let by_user = dialogue.messages.iter().enumerate().rev().filter(|(_, message)| message.role == Role::User);
    let newest_first = by_user
        .flat_map(|(index, message)| statements(&message.content).into_iter().rev().map(move |text| (index, text)));
    let mut seen = HashSet::new();
    let quotes =
        newest_first.filter(|(_, text)| seen.insert(text.to_lowercase())).take(MOST_QUOTES).map(|(index, text)| {
            Knowledge { message: Some(index), speaker: Some(Role::User), ..Knowledge::new(kind, text, Origin::Quoted) }
        });
    let mut quotes: Vec<_> = quotes.collect();
    quotes.reverse();
    quotes
}

fn statements(message: &str) -> Vec<&str> {
    let sentences =
        NOT_SAID.split(message).flat_map(|said| SENTENCE.find_iter(said)).map(|sentence| sentence.as_str().trim());
    sentences.filter(|sentence| sentence.len() <= MOST_BYTES).filter_map(statement).collect()
}

fn statement(sentence: &str) -> Option<&str> {
    STATEMENT.captures_iter(sentence).find_map(|found| {
        let (before, claim) = sentence.split_at(found.name("claim")?.start());
        let next = &found["next"];
        let is_cut_short = next.is_empty() && found["claim"].ends_with(char::is_whitespace);
        if is_cut_short
            || NOT_CLAIMED.is_match(before)
            || PASSING.split(' ').any(|word| word.eq_ignore_ascii_case(next))
        {
            return None;
        }
        // Of "I'm a nurse, so what should I eat?" only the first clause is a statement.
        if claim.ends_with('?') {
            claim.split_once([',', ';', '—']).map(|(clause, _)| clause.trim_end())
        } else {
            Some(claim)
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lasting_statements_about_the_speaker_are_quoted() {
        for (message, want) in [
            ("Hi, I'm a nurse. It rains. I live in Leeds!", &["I'm a nurse.", "I live in Leeds!"][..]),
            ("i ' m 34 and i have two cats . you ?", &["i ' m 34 and i have two cats ."]),
            ("I’m vegetarian, so what should I cook?", &["I’m vegetarian"]),
            ("I don't really like jazz\nMy name is Ada", &["I don't really like jazz", "My name is Ada"]),
            ("Sorry I'm late, but I work at example.com now.", &["I work at example.com now."]),
            ("I no longer live in Leeds. I can't eat gluten.", &["I no longer live in Leeds.", "I can't eat gluten."]),
            ("Am I a bad friend? I live where?", &[]),
            ("If I win, I am a millionaire. Pretend that you ask, and I am a cat.", &[]),
            ("My sister is a pilot. She said, I love flying. \"I am a doctor.\"", &[]),
            ("I'm a bit tired. I'm fine. I love that! I have a question. I'm 5 minutes late.", &[]),
            ("> I live in Oslo\n```\nI am a string\n```", &[]),
        ] {
            assert_eq!(super::statements(message), want, "{message}");
        }
    }
}
