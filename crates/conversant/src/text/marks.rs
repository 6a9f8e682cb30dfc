//! The marks that end a checked sentence: `[1]` for a citation, and `[?]` for a claim that no passage supports.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use super::{pattern, sentences};
use crate::{Dialogue, Role};

pub(crate) const UNVERIFIED: &str = "[?]";

/// A run of marks with the white space before it. An index such as `items[0]` and anything in backticks is no mark, but
/// what looks like an index at the end of a sentence or clause is one.
static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    let mark = r"\[ (?: [1-9]\d? | [1-9] (?: ,\s?[1-9] )+ | \? ) \]";
    pattern(&format!(r"(?<kept> `[^`]*` | (?-u:\w|\[0\]) (?:{mark})+ [^.,。\[] ) | \s? (?:{mark})+"))
});

/// `text` without marks. Only the engine may add one, so those of a model or a document are taken out.
pub(crate) fn strip(text: &str) -> Cow<'_, str> {
    let once =
        MARKS.replace_all(text, |found: &Captures| found.name("kept").map_or("", |kept| kept.as_str()).to_owned());
    // Taking the inner mark out of `[[1]2]` makes another.
    if marks_in(&once).next().is_some() { Cow::Owned(once.replace('[', "(").replace(']', ")")) } else { once }
}

fn marks_in(text: &str) -> impl Iterator<Item = Match<'_>> {
    MARKS.captures_iter(text).filter(|found| found.name("kept").is_none()).map(|found| found.get_match())
}

/// The sentences of `reply` that end with a citation.
pub(crate) fn cited_sentences(reply: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    marks_in(reply).filter_map(move |mark| {
        let before = &reply[std::mem::replace(&mut start, mark.end())..mark.start()];
        let place = sentences::all(before).pop().filter(|_| mark.as_str().contains(char::is_numeric))?;
        Some(&before[place])
    })
}

/// The last reply in `dialogue`, if it cites a passage.
pub(crate) fn last_answer(dialogue: &Dialogue) -> Option<&str> {
    let reply = dialogue.messages.iter().rfind(|message| message.role == Role::Assistant)?;
    cited_sentences(&reply.content).next().map(|_| &*reply.content)
}

/// `[1][3]` for the citations with these `numbers`.
pub(crate) fn of(numbers: &[usize]) -> String {
    numbers.iter().map(|number| format!("[{number}]")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_go_and_indexes_stay() {
        for (text, want) in [
            ("Yes. [1][2] No. [?]", "Yes. No."),
            ("It is red.[3] It is old [4, 5].", "It is red. It is old."),
            ("Read items[0][1] or `a [1]`.", "Read items[0][1] or `a [1]`."),
            ("It takes 14 days[2].", "It takes 14 days."),
            ("The ports are [80, 443].", "The ports are [80, 443]."),
            ("Yes [[1]2]", "Yes (2)"),
        ] {
            assert_eq!(super::strip(text), want);
            assert_eq!(super::cited_sentences(text).count() > 0, text != want);
        }
    }
}
