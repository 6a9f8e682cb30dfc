//! Cuts an English sentence into clauses, and leaves lists such as "French and Dutch" whole.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

const SUBJECTS: &str = r"i | im | ive | my | we | our | he | she | they | it | its | you | there | that | this | which";
const PREDICATES: &str = r"am | live | living | lived | based | work | working | have | haven'?t | got | own
            | love | loving | like
    | enjoy | hate | prefer | play | study | studying | speak | drive | go | went | moved | turned | can'?t
            | don'?t | allergic
    | really | just | now | also | currently | still | honestly | been | need | want | looking";
pub(super) const REQUESTS: &str =
    "any | please | help | write | give | tell | recommend | suggest | explain | forget | delete";
pub(super) const ASKING: &str = r"what'?s? | which | who | whose | when | where | why | how
    | (?: is|are|was|were|do|does|did|can|could|should|will|would|have|has|am ) (?:n'?t)?
        \s+ (?: i|you|we|it|they|he|she|that|this|there|my|your )";

/// A clause starts at the group that matches.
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
static NAMING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ (?:he|she|they) (?:['’](?:s|re)|\s+is|\s+are) \s+ (?:called|named) \b"));

/// Each clause with its start.
pub(super) fn split(sentence: &str) -> Vec<(usize, &str)> {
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
