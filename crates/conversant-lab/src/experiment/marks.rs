//! Takes citation marks off a reply, and finds which sentences of a reference earned one.

use std::ops::Range;

use conversant_formats::letters_and_digits;

use super::folder::Sentence;
use crate::words::sentences;

/// Anything shorter is a heading or the number of a list item.
const FEWEST_WORDS: usize = 3;

/// `text` without each run such as ` [1]` or ` [1][2]`. `is_mark` judges what stands between two brackets.
pub(super) fn without_marks(text: &str, is_mark: impl Fn(&str) -> bool) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(space) = rest.find(" [") {
        let run = &rest[space + 1..];
        let mut after = run;
        while let Some((mark, next)) = after.strip_prefix('[').and_then(|inside| inside.split_once(']'))
            && is_mark(mark)
        {
            after = next;
        }
        kept += &rest[..space + usize::from(after.len() == run.len())];
        rest = after;
    }
    kept + rest
}

/// A sentence of a reference.
#[derive(Debug, PartialEq)]
pub(super) struct ReferenceSentence {
    pub is_supported: bool,
    pub is_marked: bool,
}

/// The sentences of `reference`, less its fragments. They are cut here and not by the engine, so that the count is the
/// same for every system. One is marked if most of it lies in `recorded` sentences with the standing `supported`.
pub(super) fn label(reference: &str, unsupported: &[String], recorded: &[Sentence]) -> Vec<ReferenceSentence> {
    // The engine takes a model's own marks off, and may change its spacing.
    let bare = |text: &str| letters_and_digits(&without_marks(text, |mark| mark.parse::<usize>().is_ok()));
    let (mut whole, mut ranges) = (String::new(), Vec::new());
    for sentence in reference.split_inclusive(['\n', '?', '!']).flat_map(sentences) {
        let start = whole.len();
        whole += &bare(sentence);
        let words = sentence.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
        ranges.extend((words.count() >= FEWEST_WORDS).then_some(start..whole.len()));
    }
    let find = |text: &str, from: usize| {
        let text = bare(text);
        whole[from..].find(&text).map(|start| from + start..from + start + text.len())
    };
    let spans = Vec::from_iter(unsupported.iter().filter_map(|span| find(span, 0)));
    let (mut marked, mut from) = (Vec::new(), 0);
    for sentence in recorded {
        if let Some(range) = find(&sentence.text, from) {
            from = range.end;
            marked.extend((sentence.standing == "supported").then_some(range));
        }
    }
    let shared = |range: &Range<usize>, others: &[Range<usize>]| {
        others.iter().map(|other| other.end.min(range.end).saturating_sub(other.start.max(range.start))).sum::<usize>()
    };
    let labelled = |range| ReferenceSentence {
        is_supported: shared(range, &spans) == 0,
        is_marked: 2 * shared(range, &marked) > range.len(),
    };
    ranges.iter().map(labelled).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_marks_are_taken_off() {
        for (text, want) in [
            ("Yes [1]. No [1][2]. Maybe [?].", "Yes. No. Maybe."),
            ("Use list[1] or [x] [2]", "Use list[1] or [x]"),
            ("Open [ and [7]", "Open [ and [7]"),
        ] {
            assert_eq!(without_marks(text, |mark| ["1", "2", "?"].contains(&mark)), want);
        }
    }

    #[test]
    fn a_sentence_is_marked_only_if_the_record_supports_those_very_words() {
        let reference = "Steps:\n1. Light the coals [3].\n2. Wait for 90 minutes. Is it hot yet? Then cook the fish.";
        let recorded = [
            ("Steps:", "no_claim"),
            ("Light the coals.", "supported"),
            ("Wait for 20 minutes.", "supported"),
            ("Is it hot yet?", "unverified"),
        ];
        let recorded = recorded.map(|(text, standing)| Sentence { text: text.into(), standing: standing.into() });
        let want = [(true, true), (false, false), (true, false), (true, false)];
        let want = want.map(|(is_supported, is_marked)| ReferenceSentence { is_supported, is_marked });
        assert_eq!(label(reference, &["90 minutes".into()], &recorded), want);
    }
}
