//! The words of mteval-v13a, which is sacreBLEU's default tokenizer.

use std::borrow::Cow;

use super::is_space;
use crate::ngrams::{Token, token};

/// Applied in this order, so `&amp;lt;` ends as `<`.
const MARKUP: [(&str, &str); 6] =
    [("<skipped>", ""), ("-\n", ""), ("&quot;", "\""), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")];

pub(crate) fn mteval_tokens(text: &str) -> Vec<Token> {
    let mut text = Cow::from(text.trim_end_matches(is_space));
    if text.contains(['<', '\n', '&']) {
        text = MARKUP.iter().fold(text, |text, (from, to)| text.replace(from, to).into());
    }
    let (mut words, mut start) = (Vec::new(), 0);
    let mut push = |word: &str| words.extend((!word.is_empty()).then(|| token(word)));
    let (mut after_digit, mut after_parted_mark) = (false, false);
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        // A stop or comma parts from a non-digit before it, unless that is itself a mark that has just been parted.
        let parted_mark = matches!(c, '.' | ',') && !after_digit && !after_parted_mark;
        let stands_alone = match c {
            '.' | ',' => parted_mark || !text[end..].starts_with(|next: char| next.is_ascii_digit()),
            '-' => after_digit,
            _ => c.is_ascii_punctuation() && c != '\'',
        };
        if stands_alone || is_space(c) {
            push(&text[start..at]);
            push(if stands_alone { &text[at..end] } else { "" });
            start = end;
        }
        (after_digit, after_parted_mark) = (c.is_ascii_digit(), parted_mark);
    }
    push(&text[start..]);
    words
}
