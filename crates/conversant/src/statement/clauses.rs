//! Cuts an English message into clauses, and leaves out those that the speaker does not claim: code, quotations,
//! suppositions, reported speech and make-believe.

use std::sync::LazyLock;

use regex::Regex;

use super::forms::{FIRST_PERSON, MENTION};
use crate::pattern;

/// A longer message or clause is more likely pasted than said.
const MESSAGE_BYTES: usize = 4000;
const CLAUSE_BYTES: usize = 240;

const SUBJECTS: &str = r"i | im | ive | my | we | our | he | she | they | it | its | you | there | that | this | which";
const PREDICATES: &str = r"am | live | living | lived | based | work | working | have | haven'?t | got | own | love | loving | like
    | enjoy | hate | prefer | play | study | studying | speak | drive | go | went | moved | turned | can'?t | don'?t | allergic
    | really | just | now | also | currently | still | honestly | been | need | want | looking";
const REQUESTS: &str = "any | please | help | write | give | tell | recommend | suggest | explain | forget | delete";
const ASKING: &str = r"what'?s? | which | who | whose | when | where | why | how
    | (?: is|are|was|were|do|does|did|can|could|should|will|would|have|has|am ) (?:n'?t)?
        \s+ (?: i|you|we|it|they|he|she|that|this|there|my|your )";

static NOT_SAID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?s:```.*?(?:```|$)) | (?m:^\s*>.*) | (?s:<\w+[^>]*>.*</\w+>) | "[^"]*" | “[^”]*” | \B['‘]\w.*?['’]\B"#)
});
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m) \S.*? (?: [.!?]+ (?:\s|$) | $ )"));
/// A clause starts at `next`.
static JOINT: LazyLock<Regex> = LazyLock::new(|| {
    let opening = format!(r"(?: {SUBJECTS} | {PREDICATES} | {REQUESTS} | {ASKING} ) \b").replace('\'', "['’]");
    pattern(&format!(
        r"(?: \s*[,;:—–]\s* (?: (?:and|but|so|as|since) \s+ )? | \s+(?:and|-|\()\s* ) \b (?<next> {opening} )
        | ,? \s+ (?: but|because|although|so ) \s+ (?<also> (?: {SUBJECTS} | {ASKING} ) \b )
        | \s+ and \s+ (?<another> the \s+ \w+ \s+ (?:is|are|was|were) \b )
        | \s+ that \s+ (?<reported> (?: i|my|we ) \b )
        | (?: :\s+ | ,?\s+but\s+ ) (?<or> \w )
        | ,\s+ (?<question> [^,]* \?$ )
        | \s+ (?<place> (?:living|based) \s+ in \b )"
    ))
});
static QUESTION: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^\W* (?:{ASKING}) \b | \?[!?]*$")));
/// What follows in the sentence is supposed, or someone else's.
static SUPPOSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: if|unless|whether|suppose|supposing|assum(?:e|ing)|wish|dream(?:t|ed)|says?|said|told|asked|wrote|thinks
            |claim(?:s|ed)? | hop(?:e|ing) | doubt | (?:worried|afraid|fear)$ | (?:people|they)\s+think | not\s+true | as\s+though ) \b",
    )
});
static IDLE_CONDITION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b if \s+ (?: possible | i\s+can | that\s+\w+ | it\s+(?:helps|matters) ) \W*$"));
/// What follows in the message is a text to work on, or a fancy.
static PRESENTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: translate|proofread|rewrite|rephrase|paraphrase|imagine|hypothetical(?:ly)? | let'?s\s+say
            | how\s+do\s+(?:i|you)\s+say | suppose ) \b
        | \b (?: fix|correct|check|edit|summari[sz]e|continue|this|following|below|sentence|email|message|text|story|essay
            |write|character|bio|poem|letter|line|lyrics|example ) \b [^.:\n]{0,40} :",
    )
});
/// What follows in the conversation is play, until it is called off.
static PLAYING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?<off> \b (?: (?:stop|end|enough|done|quit) \b [^.]{0,20} (?: role|pretend|game|play ) | out\s+of\s+character | ooc
            | in\s+real\s+life | back\s+to\s+real | irl ) \w* )
        | \b (?: role\s*-?play\w* | pretend | in\s+character ) \b",
    )
});
/// A clause that gives an order, or is about someone who was named before, says nothing of the speaker by itself.
static NOT_OWN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^\W* (?: {REQUESTS} | he|she|they|you|which ) \b")));
static ORDERING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W* (?: name\s+(?:an?|the|some|one|two|three|five|\d+) | list|make|find|show|create|draft|plan|pick|choose|convert
            |calculate|describe|define|compare|summari[sz]e|generate|remind|rank|teach\s+me|book|order|send|check|remove ) \b",
    )
});
/// Without one, as in "just moved to York", a clause is about the speaker.
static HAS_A_SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W* (?: the|this|that|these|those|it|there|here|in|from|but|most|some|people|hi|hello|hey|dear|mrs?|ms|be ) \b | \b (?: is|are|was|were|will|has|can\s ) \b",
    )
});
static ORDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W* (?: please,?\s+ | (?:can|could)\s+you\s+(?:please\s+)? )? (?:
            (?: (?: remember | don['’]?t\s+forget ) \s+ (?:that\s+)? ) (?<fact> (?:i|my|we|our)\b .* )
          | (?: forget|erase|delete ) \s+ (?: everything|all ) \s+ (?:that\s+)? (?:you\s+(?:know|remember)\s+)? about\s+me \b
          | forget \s+ (?: that | what\s+i\s+(?:said|told\s+you)\s+about | about )? \s* (?<forgotten> (?:i|my|we|our)\b .* ) )",
    )
});
static NAMING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ (?:he|she|they) (?:['’](?:s|re)|\s+is|\s+are) \s+ (?:called|named) \b"));
static JOKING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b (?: (?:just|only)\s+(?:kidding|joking) | jk ) \b"));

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

/// Reads one speaker's messages in order.
#[derive(Default)]
pub(super) struct Reader {
    is_playing: bool,
}

impl Reader {
    pub fn clauses<'a>(&mut self, message: &'a str) -> Vec<Clause<'a>> {
        if message.len() > MESSAGE_BYTES || JOKING.is_match(message) {
            return Vec::new();
        }
        let (mut clauses, mut is_presenting) = (Vec::new(), false);
        for sentence in
            NOT_SAID.split(message).flat_map(|said| SENTENCE.find_iter(said)).map(|found| found.as_str().trim())
        {
            if let Some(order) = ORDER
                .captures(sentence)
                .filter(|_| !is_presenting && !self.is_playing && sentence.len() <= CLAUSE_BYTES)
            {
                clauses.extend(Clause::ordered(sentence, &order));
                continue;
            }
            let presented = PRESENTING.find(sentence).map_or(sentence.len(), |cue| cue.start());
            let mut is_supposed = false;
            for (start, text) in split(sentence) {
                let supposing =
                    SUPPOSING.find(&text[..text.len() - IDLE_CONDITION.find(text).map_or(0, |idle| idle.len())]);
                is_supposed = is_supposed && !sentence[..start].trim_end().ends_with("but") || supposing.is_some();
                is_presenting |= start + text.len() > presented;
                if let Some(cue) = PLAYING.captures(text) {
                    self.is_playing = cue.name("off").is_none();
                }
                if !(is_supposed || is_presenting || self.is_playing) && text.len() <= CLAUSE_BYTES {
                    clauses.extend(Clause::said(text));
                }
            }
        }
        clauses
    }
}

impl<'a> Clause<'a> {
    /// The clause, and then any relative or pet that it names without telling of them.
    fn said(text: &'a str) -> impl Iterator<Item = Self> {
        let is_told = !QUESTION.is_match(text) && !NOT_OWN.is_match(text) && !ORDERING.is_match(text);
        let is_own = is_told && (FIRST_PERSON.is_match(text) || !HAS_A_SUBJECT.is_match(text));
        let mention =
            MENTION.find(text).filter(|_| !is_own).map(|found| Self { text: found.as_str(), mood: Mood::Tells });
        [Self { text, mood: if is_own { Mood::Tells } else { Mood::Other } }].into_iter().chain(mention)
    }

    fn ordered(sentence: &'a str, order: &regex::Captures<'a>) -> Vec<Self> {
        let (text, mood) = match (order.name("fact"), order.name("forgotten")) {
            // "Remember I told you?" only asks.
            (Some(fact), _) => {
                (fact.as_str(), if sentence.ends_with('?') { Mood::Other } else { Mood::AsksToRemember })
            }
            (_, Some(forgotten)) => (forgotten.as_str(), Mood::AsksToForget),
            _ => (sentence, Mood::AsksToForgetAll),
        };
        // Only the first clause is what the order is about.
        split(text).into_iter().take(1).map(|(_, text)| Self { text, mood }).collect()
    }
}

/// Each clause with its start.
fn split(sentence: &str) -> Vec<(usize, &str)> {
    let (mut clauses, mut start) = (Vec::new(), 0);
    let mut from = sentence.ceil_char_boundary(1);
    while let Some(joint) = JOINT.captures_at(sentence, from) {
        let next = joint.iter().skip(1).flatten().next().map_or(sentence.len(), |next| next.start());
        let before = &sentence[start..joint.get_match().start()];
        // "I'm living in York" is one clause, and "she's called Juno" is nothing without the one before.
        let is_one = joint.name("place").is_some() && !before.contains(" a") || NAMING.is_match(&sentence[next..]);
        if !is_one {
            clauses.push((start, before));
            start = next;
        }
        from = sentence.ceil_char_boundary(next + 1);
    }
    clauses.push((start, &sentence[start..]));
    clauses.retain(|(_, clause)| clause.contains(char::is_alphabetic));
    clauses
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_the_speaker_claims_is_kept() {
        for (messages, want) in [
            (
                &["Hi, I'm a nurse. I live in Leeds and I’m vegan!"][..],
                &["Hi", "I'm a nurse.", "I live in Leeds", "I’m vegan!"][..],
            ),
            (&["I speak French and Dutch, so what should I read?"], &["I speak French and Dutch"]),
            (&["I have two kids, Tom and Ann, but no pets"], &["I have two kids, Tom and Ann", "no pets"]),
            (&["Can my dog Rex eat figs?", "I'm a vet living in York"], &["my dog Rex", "I'm a vet", "living in York"]),
            (&["Note that I row. I hope that I win."], &["Note", "I row."]),
            (&["Am I a bad friend? I live where?", "do i smoke"], &[]),
            (&["If I win, I am a millionaire. I wish I was tall, but I'm short."], &["I'm short."]),
            (&["She said, I love flying. \"I am a doctor.\""], &[]),
            (&["> I live in Oslo\n```\nI am a string\n```", "<context>I am a file.</context>"], &[]),
            (&["I'm a vet. Translate this. I have a parrot.", "Fix this sentence: I is a cook."], &["I'm a vet."]),
            (
                &["Let's role play. I'm a wizard.", "I live in a tower.", "Out of character, I'm 30."],
                &["Out of character", "I'm 30."],
            ),
            (&["Write a bio for my character: I'm a pirate and I live at sea.", "Forget that I'm a vet."], &[]),
            (&["I own a yacht. Just kidding!"], &[]),
        ] {
            let mut reader = super::Reader::default();
            let clauses = messages
                .iter()
                .flat_map(|message| reader.clauses(message))
                .filter(|clause| clause.mood == super::Mood::Tells);
            assert_eq!(Vec::from_iter(clauses.map(|clause| clause.text)), want, "{messages:?}");
        }
    }
}
