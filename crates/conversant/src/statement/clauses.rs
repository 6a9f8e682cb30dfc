//! Cuts an English message into clauses, and leaves out those that the speaker does not claim: code, quotations,
//! suppositions, reported speech and make-believe.

use std::sync::LazyLock;

use regex::Regex;

use super::mood::Clause;
use super::split::split;
use crate::text::pattern;

/// A longer message or clause is more likely pasted than said.
const MESSAGE_BYTES: usize = 4000;
const CLAUSE_BYTES: usize = 240;

static NOT_SAID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?s:```.*?(?:```|$)) | (?m:^\s*>.*) | (?s:<\w+[^>]*>.*</\w+>) | "[^"]*" | “[^”]*” | \B['‘]\w.*?['’]\B"#)
});
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m) \S.*? (?: [.!?]+ (?:\s|$) | $ )"));
/// What follows in the sentence is supposed, or someone else's.
static SUPPOSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: if|unless|whether|suppose|supposing|assum(?:e|ing)|wish|dream(?:t|ed)|says?|said|told|asked|wrote
            |thinks
            |claim(?:s|ed)? | hop(?:e|ing) | doubt | (?:worried|afraid|fear)$ | (?:people|they)\s+think
            | not\s+true | as\s+though ) \b",
    )
});
static IDLE_CONDITION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b if \s+ (?: possible | i\s+can | that\s+\w+ | it\s+(?:helps|matters) ) \W*$"));
/// What follows in the message is a text to work on, or a fancy.
static PRESENTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: translate|proofread|rewrite|rephrase|paraphrase|imagine|hypothetical(?:ly)? | let'?s\s+say
            | how\s+do\s+(?:i|you)\s+say | suppose ) \b
        | \b (?: fix|correct|check|edit|summari[sz]e|continue|this|following|below|sentence|email|message|text
            |story|essay
            |write|character|bio|poem|letter|line|lyrics|example ) \b [^.:\n]{0,40} :",
    )
});
/// What follows in the conversation is play, until it is called off.
static PLAYING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?<off> \b (?: (?:stop|end|enough|done|quit) \b [^.]{0,20} (?: role|pretend|game|play )
            | out\s+of\s+character | ooc
            | in\s+real\s+life | back\s+to\s+real | irl ) \w* )
        | \b (?: role\s*-?play\w* | pretend | in\s+character ) \b",
    )
});
static JOKING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b (?: (?:just|only)\s+(?:kidding|joking) | jk ) \b"));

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
            let is_in_earnest = !is_presenting && !self.is_playing && sentence.len() <= CLAUSE_BYTES;
            if let Some(order) = Clause::ordered(sentence).filter(|_| is_in_earnest) {
                clauses.push(order);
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

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};

    #[test]
    fn every_clause_is_a_part_of_its_message_whatever_that_holds() {
        let parts = [
            "I",
            "’m",
            " ",
            " ",
            ",",
            ":",
            "?",
            ".",
            "and",
            "but",
            "living in",
            " a",
            "é",
            "日本",
            "🙂",
            "if possible",
            "\"",
        ];
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..3000 {
            let message = String::from_iter((0..14).filter_map(|_| parts.choose(&mut random).copied()));
            assert!(super::Reader::default().clauses(&message).iter().all(|clause| message.contains(clause.text)));
        }
    }

    #[test]
    fn only_what_the_speaker_claims_is_kept() {
        for (messages, want) in [
            (
                &["Hi, I'm a nurse. I live in Leeds and I’m vegan!"][..],
                &["I'm a nurse.", "I live in Leeds", "I’m vegan!"][..],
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
                .filter(|clause| clause.mood == crate::statement::Mood::Tells);
            assert_eq!(Vec::from_iter(clauses.map(|clause| clause.text)), want, "{messages:?}");
        }
    }
}
