//! Cuts an overlong block into about equal parts, at the best boundaries near the ideal ones.

use std::cmp::Reverse;
use std::ops::Range;

use super::text::is_unspaced;

/// Characters in the longest paragraph, entry or part that stays whole.
pub(super) const LONG: usize = 1000;

/// Parts aim below [`LONG`], so that a cut can move either way to reach the end of a sentence.
const AIM: usize = 900;

/// From worst to best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    Character,
    Word,
    Line,
    Sentence,
}

/// The byte ranges of the parts of `text`. Each cut looks at one part's length of it, so the time is linear.
pub(super) fn parts(text: &str, code: bool) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut left) = (Vec::new(), 0, text.chars().count());
    while left > LONG {
        let (rest, ideal) = (&text[start..], left / left.div_ceil(AIM));
        let cuts = rest.char_indices().enumerate().take(LONG.min(ideal + ideal / 2) + 1).skip(ideal / 2);
        let (count, (offset, _)) = cuts
            .max_by_key(|&(count, (offset, _))| (boundary(rest.split_at(offset), code), Reverse(count.abs_diff(ideal))))
            .expect("more than a part is left");
        parts.push(start..start + offset);
        (start, left) = (start + offset, left - count);
    }
    parts.push(start..text.len());
    parts
}

fn boundary((before, after): (&str, &str), code: bool) -> Boundary {
    let spaced = before.ends_with([' ', '\t', '\n']);
    if !code && (spaced || before.ends_with(is_unspaced)) && ends_sentence(before, after) {
        Boundary::Sentence
    } else if before.ends_with('\n') {
        Boundary::Line
    } else if spaced || before.ends_with(['，', '、', '；']) {
        Boundary::Word
    } else {
        Boundary::Character
    }
}

fn ends_sentence(before: &str, after: &str) -> bool {
    const CLOSERS: [char; 9] = ['"', '\'', ')', ']', '”', '’', '」', '』', '）'];
    let before = before.strip_suffix([' ', '\n']).unwrap_or(before);
    let before = before.strip_suffix(CLOSERS).unwrap_or(before);
    match before.strip_suffix('.') {
        Some(before) => !after.starts_with(char::is_lowercase) && !ends_with_abbreviation(before),
        None => before.ends_with(['!', '?', '。', '！', '？']) && !after.starts_with(CLOSERS),
    }
}

/// An initial, as in `J. Smith` and `e.g.`, or a title.
fn ends_with_abbreviation(text: &str) -> bool {
    let word = &text[text.trim_end_matches(char::is_alphanumeric).len()..];
    word.len() == 1 && word.starts_with(char::is_alphabetic)
        || ["Dr", "Fig", "Mr", "Mrs", "Ms", "No", "Prof", "St", "vs"].contains(&word)
}
