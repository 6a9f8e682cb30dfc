//! What an English message asks of the documents, and what a follow-up means when it stands alone.

use std::sync::LazyLock;

use conversant_store::{is_stop_word, keywords};
use regex::Regex;

use super::entities::Entity;
use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    SmallTalk,
    Overview,
    /// The documents must answer it, or it goes unanswered.
    Question,
    /// It gets an ordinary reply unless the documents answer it.
    Remark,
}

static PLEASANTRY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: how\s+are\s+(?:you|things) (?:\s+doing)? (?:\s+today)? | how(?:'s|\s+is|\s+was)\s+(?:it\s+going|your\s+\w+) | what'?s\s+up
            | (?:who|what)\s+are\s+you | what(?:'s|\s+is|\s+was)\s+(?:your|my)\s+name | what\s+can\s+you\s+do | are\s+you\s+(?:there|an?\s+\w+)
            | (?:can\s+you\s+)? (?:tell\s+me\s+a\s+joke | help\s+me (?:\s+with\s+something)? \s*[?.!]*$ )
            | good\s*(?:morning|afternoon|evening|night|bye) | have\s+a\s+\w+\s+(?:day|one|evening|weekend) | see\s+you (?:\s+later)?
            | (?:many\s+)? thanks? (?:\s+you)? (?:\s+(?:so|very)\s+much | \s+a\s+lot)? | nice\s+to\s+meet\s+you | makes\s+sense | got\s+it
            | never\s*mind | hi | hello | hey | bye | cheers | ok | okay | cool | great | nice | perfect | awesome | sorry | yes | wow | lol ) \b",
    )
});
static OVERVIEW: LazyLock<Regex> = LazyLock::new(|| {
    let all = r"(?: this|these|(?: this|these|the|my|your ) \s+ (?: documents?|docs?|files?|folder|collection|notes|text|pdf ) )";
    pattern(&format!(
        r"^\W* (?: what (?:'s|\s+is|\s+are) \s+ (?: {all} (?:\s+all)? (?:\s+about)? | in\s+{all} ) | what\s+do(?:es)?\s+{all}\s+(?:cover|contain|say)
            | (?:can\s+you\s+|please\s+)? (?: summari[sz]e (?:\s+{all})? | (?:give\s+me\s+)? (?:an?\s+)? (?:overview|summary) (?:\s+of\s+{all})? )
            | what\s+(?:documents|docs|files|topics)\s+(?:do\s+you\s+have|are\s+there|are\s+covered) | what\s+can\s+i\s+ask (?:\s+you)? (?:\s+about)? ) \W*$"
    ))
});
const AUXILIARIES: &str = "is|are|was|were|do|does|did|can|could|should|will|would|has|have|must|may|am";
static ASKING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"[?？] | (?:^|[.!,]\s+) \W* (?:please\s+)? (?: {AUXILIARIES}|what|which|who|whom|whose|when|where|why|how|explain|describe|list|show|tell|give|name|define ) \b
          | \b i \s+ (?: want|need|would\s+like ) \s+ to \b"
    ))
});
static ELLIPSIS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\W* (?: (?:ok|okay|thanks)\W+ )? (?: (?:and\s+)? (?:what|how)\s+about | and | same ) \b [\s,]*")
});
static FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\B--?\w[\w-]*"));
static THING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ (?: (?:the|an?)\s+ | (?:(?:in|at|for)\s+)? ) (?<thing> [^?]+ )"));
static PRONOUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: it|its|they|them|their|he|him|his|she|her ) \b | \b (?: that|this|those|there ) \b (?: \s*(?:[?.]|$) | \s+ (?:do|mean|work|one|option|flag) \b )",
    )
});

pub(super) fn purpose(message: &str) -> Purpose {
    let message = message.replace('’', "'");
    let rest = PLEASANTRY.replace_all(&message, "");
    let rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '-');
    let is_personal = rest.split([' ', '\'']).next().is_some_and(|word| is_stop_word(&word.to_lowercase()));
    match () {
        () if rest.is_empty() => Purpose::SmallTalk,
        () if OVERVIEW.is_match(rest) => Purpose::Overview,
        () if ASKING.is_match(rest) => Purpose::Question,
        () if rest.len() < message.len() && keywords(rest).len() <= 3 => Purpose::SmallTalk,
        // Bare search words, such as "refund policy", ask too.
        () if is_personal || rest.ends_with(['.', '!']) => Purpose::Remark,
        () => Purpose::Question,
    }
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
        pattern(r"\b (?: who|whom|whose|when|where|which|what|how\s+(?:many|much|long|old|far|often) ) \b")
    });
    static MEANING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b (?: do|mean|for ) \W*$ | \s-"));
    FACT.is_match(question) && !MEANING.is_match(question) && !is_yes_or_no(question)
}

pub(super) fn asks_how_to(question: &str) -> bool {
    static HOW_TO: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b how \s+ (?: to | (?:do|can|should|would) \s+ (?:i|we|you|one) ) \b"));
    HOW_TO.is_match(question)
}

/// Whether `question` only asks what `name` is, does or means.
pub(super) fn asks_what_is(question: &str, name: &str) -> bool {
    let idle = keywords(&format!("{name} use command program tool tell mean stand explain describe define"));
    let asks_otherwise =
        ["who", "when", "where", "why", "how"].iter().any(|word| question.to_lowercase().starts_with(word));
    !asks_otherwise && keywords(question).iter().all(|word| idle.contains(word))
}

/// A question that stands alone.
#[derive(Clone, Debug, Default)]
pub(super) struct Question {
    pub text: String,
    /// The names that it is about.
    pub entities: Vec<Entity>,
    /// The names that the conversation was last about, when it has none of its own.
    pub lingering: Vec<Entity>,
    /// What a pronoun in the next question would stand for.
    subject: String,
}

impl Question {
    /// `message`, which names `entities`, in the light of the `previous` question.
    pub fn new(message: &str, entities: Vec<Entity>, previous: Option<Self>) -> Self {
        let subject = entities.first().map_or_else(|| subject_of(message), |entity| entity.name.clone());
        let alone = Self { text: message.to_owned(), entities, lingering: Vec::new(), subject };
        let Some(previous) = previous else { return alone };
        let rest = ELLIPSIS
            .find(message)
            .map(|opening| &message[opening.end()..])
            .filter(|rest| !ASKING.is_match(&rest.replace('?', "")));
        if let (Some(new), Some(old)) = (rest.and_then(|rest| FLAG.find(rest)), FLAG.find(&previous.text))
            && alone.entities.is_empty()
        {
            return Self {
                text: [&previous.text[..old.start()], new.as_str(), &previous.text[old.end()..]].concat(),
                ..previous
            };
        }
        // So do "and the toaster?" and "and in Madrid?", of a thing that no document is named after.
        if let Some(thing) = rest.and_then(|rest| THING.captures(rest)).filter(|_| alone.entities.is_empty())
            && (thing["thing"].starts_with(char::is_uppercase) || thing[0].starts_with("the "))
            && previous.text.contains(&previous.subject)
            && !previous.subject.is_empty()
        {
            let subject = thing["thing"].trim().to_owned();
            return Self { text: previous.text.replacen(&previous.subject, &subject, 1), subject, ..alone };
        }
        match (rest, alone.entities.first(), previous.entities.first()) {
            // "And in tar?" asks the same of another name.
            (Some(_), Some(new), Some(old)) => Self { text: previous.text.replacen(&old.name, &new.name, 1), ..alone },
            (Some(rest), Some(_), None) => {
                Self { text: format!("{} {rest}", previous.text.trim_end_matches('?')), ..alone }
            }
            (Some(rest), None, _) => {
                Self { text: format!("{} {rest}", previous.text.trim_end_matches('?')), ..previous }
            }
            (None, Some(_), _) => alone,
            (None, None, _) => match PRONOUN.find(message) {
                Some(pronoun) => {
                    let word = pronoun.as_str().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
                    Self {
                        text: [
                            &message[..pronoun.start()],
                            &previous.subject,
                            &message[pronoun.start() + word.len()..],
                        ]
                        .concat(),
                        ..previous
                    }
                }
                None if keywords(message).is_empty() => {
                    Self { text: format!("{message} {}", previous.text), ..previous }
                }
                None => Self { lingering: [previous.entities, previous.lingering].concat(), ..alone },
            },
        }
    }
}

/// The capitalised words after the first, or else all that are not stop words.
fn subject_of(message: &str) -> String {
    let words = message.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '-'));
    let words: Vec<_> = words
        .enumerate()
        .filter(|(_, word)| {
            !keywords(word).is_empty() && !["many", "much", "long", "tell", "get"].contains(&&*word.to_lowercase())
        })
        .collect();
    let is_name = |&(at, word): &(usize, &str)| at > 0 && word.starts_with(char::is_uppercase);
    let has_names = words.iter().any(is_name);
    words.iter().filter(|word| !has_names || is_name(word)).map(|(_, word)| *word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_talk_is_told_from_questions() {
        for (want, messages) in [
            (
                Purpose::SmallTalk,
                &["Hi there!", "Thanks, that was really helpful.", "Hello, how are you?", "ok", "Who are you?"][..],
            ),
            (Purpose::Overview, &["What is this about?", "Hi, what's in these documents", "Summarise the docs."]),
            (
                Purpose::Question,
                &["Thanks! And in tar?", "refund policy", "Why?", "Explain the great fire.", "Hi, when do you open"],
            ),
            (Purpose::Remark, &["I had a long day", "My printer shows error E42."]),
        ] {
            messages.iter().for_each(|message| assert_eq!(purpose(message), want, "{message}"));
        }
    }

    #[test]
    fn a_follow_up_is_made_to_stand_alone() {
        for (messages, want) in [
            (&["How do I exclude files in rsync?", "And in tar?"][..], "How do I exclude files in tar?"),
            (&["What is tar?", "Can it compress?", "What about rsync?"], "Can rsync compress?"),
            (&["What does tar -x do?", "And -X?"], "What does tar -X do?"),
            (&["When does the Berlin office open?", "and in Madrid?"], "When does the Madrid office open?"),
            (&["How much is the Kettle K1?", "and the toaster?"], "How much is the toaster?"),
            (&["Who was Rollo?", "When did he die?"], "When did Rollo die?"),
            (&["What is the refund window?", "And for gifts?"], "What is the refund window for gifts?"),
            (&["What is tar?", "Is it true that rsync resumes?"], "Is it true that rsync resumes?"),
            (&["What is tar?", "And when do you open?"], "And when do you open?"),
        ] {
            let question = messages.iter().fold(None, |previous, message| {
                let named = ["tar", "rsync"].into_iter().filter(|name| message.contains(name));
                Some(Question::new(
                    message,
                    named.map(|name| Entity { name: name.into(), described: Vec::new() }).collect(),
                    previous,
                ))
            });
            assert_eq!(question.unwrap().text, want);
        }
    }
}
