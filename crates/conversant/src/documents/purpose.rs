//! What an English message asks of the documents.

use std::sync::LazyLock;

use conversant_store::{is_stop_word, keywords};
use regex::Regex;

use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    SmallTalk,
    Overview,
    /// The documents must answer it, or it goes unanswered.
    Question,
    /// It gets an ordinary reply unless the documents answer it.
    Remark,
    /// A question to the listener, which is not for the documents to answer.
    Personal,
}

static PLEASANTRY: LazyLock<Regex> = LazyLock::new(|| {
    let courtesy = r"how\s+are\s+(?:you|things) (?:\s+doing)? (?:\s+today)? | what'?s\s+up
        | how(?:'s|\s+is|\s+was) \s+ (?: it\s+going | your\s+\w+ ) | nice\s+to\s+meet\s+you
        | (?:i\s+have|i've\s+got|got) \s+a\s+ (?:quick\s+)? question";
    let about_us = r"(?:who|what)\s+are\s+you | what(?:'s|\s+is|\s+was)\s+(?:your|my)\s+name | what\s+can\s+you\s+do
        | what\s+do\s+you\s+(?:know|remember)\s+about\s+me
        | are\s+you\s+(?: there | an?\s+ (?:real\s+)? (?:ai|(?:ro|chat)?bot|human|person|machine|computer) )
        | (?:is\s+)? any(?:one|body)\s+t?here
        | (?:can\s+you\s+)? (?: tell\s+me\s+a\s+joke | help\s+me (?:\s+with\s+something)? \s*[?.!]*$ )";
    let greeting = r"good\s*(?:morning|afternoon|evening|night|bye) | have\s+a\s+\w+\s+(?:day|one|evening|weekend)
        | see\s+you (?:\s+later)? | hi | hiya | hello | hey | yo | bye | ^(?:morning|evening)
        | hallo | hola | bonjour | 你好 | 您好 | 再见 | مرحبا";
    let thanks = r"(?:many\s+)? thanks? (?:\s+you)? (?: \s+(?:so|very)\s+much | \s+a\s+lot )? | cheers
        | (?:much\s+)? appreciated | thx | ty | danke | gracias | merci | 谢谢 | شكرا";
    let assent = r"makes\s+sense | got\s+it | never\s*mind | no\s+(?:worries|problem) | ok | okay | cool | great
        | nice | perfect | awesome | sorry | yes | wow | lol | neat | sweet | brilliant | excellent | lovely
        | interesting | alright | gotcha | understood";
    pattern(&format!(r"\b (?: {courtesy} | {about_us} | {greeting} | {thanks} | {assent} ) \b"))
});
static OVERVIEW: LazyLock<Regex> = LazyLock::new(|| {
    let nouns = "documents?|docs?|files?|folder|collection|notes|text|pdf";
    let all = format!(r"(?: this | these | (?: this|these|the|my|your ) \s+ (?:{nouns}) )");
    pattern(&format!(
        r"^\W* (?: what (?:'s|\s+is|\s+are) \s+ (?: {all} (?:\s+all)? (?:\s+about)? | in\s+{all} )
            | what\s+do(?:es)? \s+ {all} \s+ (?:cover|contain|say)
            | (?:can\s+you\s+|please\s+)? summari[sz]e (?:\s+{all})?
            | (?:can\s+you\s+|please\s+)? (?:give\s+me\s+)? (?:an?\s+)? (?:overview|summary) (?:\s+of\s+{all})?
            | what\s+(?:documents|docs|files|topics) \s+ (?: do\s+you\s+have | are\s+there | are\s+covered )
            | what\s+can\s+i\s+ask (?:\s+you)? (?:\s+about)? ) \W*$"
    ))
});
pub(super) const AUXILIARIES: &str = "is|are|was|were|do|does|did|can|could|should|will|would|has|have|must|may|am";
pub(super) const QUESTION_WORDS: &str = "what|which|who|whom|whose|when|where|why|how";
static ASKING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?:^|[.!,]\s+) \W* (?:please\s+)?
            (?: {AUXILIARIES} | what|when|where|why|how | explain|describe|list|show|tell|give|name|define ) \b
          | (?:^|[.!]\s+) \W* (?:{QUESTION_WORDS}) \b
          | \b i (?: \s+(?:want|need|would\s+like) | ['’]d\s+like ) \s+ (?:\S+\s+)? to \b"
    ))
});

/// Words that someone who is only searching leaves out.
static SPOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: i|you|it|that|is|are|was|were|they|he|she|we
        |yeah|yep|nope|true|right|sure|agreed|definitely|really|haha ) \b",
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
        () if is_about_the_listener(rest) => Purpose::Personal,
        () if is_put_as_a_question(rest) => Purpose::Question,
        () if rest.len() < message.len() && keywords(rest).len() <= 3 => Purpose::SmallTalk,
        // Bare search words, such as "refund policy", ask too.
        () if is_personal || rest.ends_with(['.', '!']) || SPOKEN.is_match(rest) => Purpose::Remark,
        () => Purpose::Question,
    }
}

/// Whether `message` puts a question in so many words, and is not just a few words to search for.
pub(super) fn is_put_as_a_question(message: &str) -> bool {
    message.contains(['?', '？', '؟']) || ASKING.is_match(message)
}

/// Whether some sentence of `message` is only conversation.
pub(super) fn is_chatty(message: &str) -> bool {
    let mut sentences =
        message.split_inclusive(['.', '!', '?']).filter(|text| text.split_whitespace().nth(2).is_some());
    sentences.any(|sentence| matches!(purpose(sentence), Purpose::Remark | Purpose::Personal))
}

/// Whether a `remark` tells of something to be put right.
pub(super) fn tells_of_trouble(remark: &str) -> bool {
    static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b (?: errors?|fail\w*|broke\w*|crash\w*|stuck|stopped|keeps?|wrong|missing|lost|forgot\w*|damaged
                | problem|issue | (?:wo|ca|does|is|has)n['’]?t | cannot | not\s+\w+ing | unable | need )\b",
        )
    });
    TROUBLE.is_match(remark)
}

/// Without an opening such as "Thanks!" or "alright,".
pub(super) fn without_pleasantry(message: &str) -> &str {
    let rest = PLEASANTRY.find(message).filter(|found| found.start() == 0).map(|found| &message[found.end()..]);
    let rest =
        rest.filter(|rest| rest.starts_with([',', '!', '.'])).map(|rest| rest.trim_start_matches([',', '!', '.', ' ']));
    rest.filter(|rest| !rest.is_empty()).unwrap_or(message)
}

/// Whether all that `message` asks is what the listener likes, thinks or has experienced, which no document could say.
/// "Do you ship to Spain?" is not such a question.
fn is_about_the_listener(message: &str) -> bool {
    static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\b (?: (?:do|did|would|don't) \s+ (?:you|u) \s+ (?:\w+ly\s+|ever\s+)?
                    (?: like|love|enjoy|prefer|agree|think|feel|remember|watch|see|play|wish )
                | (?:are|were) \s+ (?:you|u) \s+ (?: a\s+(?:\w+\s+)?fan|familiar|into|interested|surprised )
                | did \s+ (?:you|u) \s+ know | (?:isn't|wasn't|doesn't|aren't) \s+ (?:it|he|she|they|that) \s*\?
                | (?:will|were) \s+ (?:you|u) \s+ ever | have \s+ (?:you|u) \s+ (?:already\s+)?
                    (?: ever|seen|heard|been|read|watched|tried|played )
                | your \s+ (?: favou?rite|opinion|thoughts ) | (?:what|how) \s+ about \s+ you(?:rself)?
                | and\s+you \s*\? | (?:do|are|have) \s+ you \b [^?]* \b yourself ) ",
        )
    });
    let mut questions =
        message.split_inclusive('?').filter(|part| part.ends_with('?') || ASKING.is_match(part)).peekable();
    questions.peek().is_some() && questions.all(|question| PERSONAL.is_match(question))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_talk_is_told_from_questions() {
        for (want, messages) in [
            (
                Purpose::SmallTalk,
                &[
                    "Hi there!",
                    "Thanks, that was really helpful.",
                    "Hello, how are you?",
                    "ok",
                    "Who are you?",
                    "Are you a real person?",
                ][..],
            ),
            (Purpose::Overview, &["What is this about?", "Hi, what's in these documents", "Summarise the docs."]),
            (
                Purpose::Question,
                &[
                    "Thanks! And in tar?",
                    "refund policy",
                    "Why?",
                    "Explain the great fire.",
                    "Hi, when do you open",
                    "Do you like it? Do you ship it?",
                ],
            ),
            (Purpose::Remark, &["I had a long day", "My printer shows error E42."]),
            (
                Purpose::Personal,
                &[
                    "Have you seen it? Do you like it?",
                    "What did you think of it?",
                    "Are you a big fan?",
                    "Do you ride yourself?",
                ],
            ),
        ] {
            messages.iter().for_each(|message| assert_eq!(purpose(message), want, "{message}"));
        }
    }
}
