//! Penn Treebank words, as NLTK's `word_tokenize` gives them, in one pass over each sentence.

use super::sentences::sentences;
use super::{is_space, is_word};

const OPENING_QUOTE: &str = "``";
const CLOSING_QUOTE: &str = "''";

/// Endings that are words of their own. A word loses at most one from each list, in this order.
const CLITICS: [&[&str]; 3] =
    [&["'"], &["'s", "'S", "'m", "'M", "'d", "'D", "'"], &["'ll", "'LL", "'re", "'RE", "'ve", "'VE", "n't", "N'T"]];

/// Words that are two, with the length of the first.
const FUSED: [(&str, usize); 8] =
    [("cannot", 3), ("d'ye", 1), ("gimme", 3), ("gonna", 3), ("gotta", 3), ("lemme", 3), ("more'n", 4), ("wanna", 3)];

/// Splits text as NLTK's `word_tokenize` does. The two can differ on whether a stop after an abbreviation is a word.
///
/// ```
/// assert_eq!(conversant_lab::word_tokens("Dr. Who can't pay $3.50."), ["Dr.", "Who", "ca", "n't", "pay", "$", "3.50", "."]);
/// ```
pub fn word_tokens(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    sentences(text).for_each(|sentence| split_sentence(sentence, &mut words));
    words
}

fn split_sentence<'a>(sentence: &'a str, words: &mut Vec<&'a str>) {
    let final_stop = final_stop(sentence);
    let (mut start, mut at) = (0, 0);
    // A comma or colon takes the next character with it, so of two in a row the second stays on its word.
    let mut after_separator = false;
    while let Some(c) = sentence[at..].chars().next() {
        let (before, rest) = sentence.split_at(at);
        let (one, after) = rest.split_at(c.len_utf8());
        // The word that this character starts, and the text that it stands for.
        let (word, written) = match c {
            _ if c.is_ascii_alphanumeric() => (None, one),
            _ if is_space(c) => (Some(""), one),
            '"' => (Some(if before.is_empty() || opens_quote(before) { OPENING_QUOTE } else { CLOSING_QUOTE }), one),
            '\'' if after.starts_with('\'') => {
                (Some(if opens_quote(before) { OPENING_QUOTE } else { CLOSING_QUOTE }), &rest[..2])
            }
            '\'' if !before.ends_with(is_word) && after.starts_with(is_word) && !is_clitic(after) => (Some(one), one),
            '`' | '-' if after.starts_with(c) => (Some(&rest[..2]), &rest[..2]),
            '.' if after.starts_with('.') => {
                let stops = &rest[..rest.len() - rest.trim_start_matches('.').len()];
                (Some(stops), stops)
            }
            '.' => ((final_stop == Some(at)).then_some(one), one),
            ',' | ':' => {
                let is_held = after_separator && !after.is_empty();
                ((!is_held && !after.starts_with(char::is_numeric)).then_some(one), one)
            }
            _ => ("`«“‘„»”’;@#$%&?!*()[]{}<>‒–—―".contains(c).then_some(one), one),
        };
        after_separator = matches!(c, ',' | ':') && word.is_some();
        if let Some(word) = word {
            // An apostrophe that touches one of these is not parted before the other endings are looked for.
            let clitics = &CLITICS[usize::from(word.is_empty() && c != ' ' || "*()[]{}<>-\"'»”’".contains(c))..];
            split_word(&sentence[start..at], clitics, words);
            words.extend((!word.is_empty()).then_some(word));
            start = at + written.len();
        }
        at += written.len();
    }
    split_word(&sentence[start..], &CLITICS[1..], words);
}

/// The place of a single stop that only closing quotes and brackets follow.
fn final_stop(sentence: &str) -> Option<usize> {
    let body = sentence.trim_end_matches(|c| "])}>\"'»”’ ".contains(c));
    let tail = &sentence[body.len()..];
    let before = body.strip_suffix('.').filter(|before| !before.ends_with('.'))?;
    // A quote after a space has been taken for an opening one.
    (!tail.contains(" \"") && !tail.contains(" ''")).then_some(before.len())
}

fn opens_quote(before: &str) -> bool {
    before == "\"" || before.ends_with(|c| " ([{<«“‘„`".contains(c))
}

/// Whether `text`, which follows an apostrophe, is an ending that was typed apart from its word.
fn is_clitic(text: &str) -> bool {
    let word = text.split(|c| !is_word(c)).next().unwrap_or("");
    ["re", "ve", "ll", "m", "t", "s", "d", "n"].iter().any(|clitic| clitic.eq_ignore_ascii_case(word))
}

fn split_word<'a>(word: &'a str, clitics: &[&[&str]], words: &mut Vec<&'a str>) {
    let Some((endings, later)) = clitics.split_first().filter(|_| word.contains('\'')) else {
        return split_fused(word, words);
    };
    let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
    let stem = stems.find(|stem| !stem.is_empty() && !stem.ends_with('\'')).unwrap_or(word);
    split_word(stem, later, words);
    words.extend((stem.len() < word.len()).then(|| &word[stem.len()..]));
}

fn split_fused<'a>(word: &'a str, words: &mut Vec<&'a str>) {
    let starts = word.match_indices(|c| !is_word(c)).map(|(at, boundary)| at + boundary.len());
    let mut done = 0;
    for start in [0].into_iter().chain(starts) {
        let is_here = |(fused, _): &&(&str, usize)| {
            word[start..].split_at_checked(fused.len()).is_some_and(|(found, rest)| {
                found.eq_ignore_ascii_case(fused)
                    && (rest.is_empty() || *fused != "wanna" && !rest.starts_with(is_word))
            })
        };
        if let Some((fused, first)) = FUSED.iter().find(is_here).filter(|_| start >= done) {
            words.extend((done < start).then(|| &word[done..start]));
            done = start + fused.len();
            words.extend([&word[start..start + first], &word[start + first..done]]);
        }
    }
    words.extend((done < word.len()).then(|| &word[done..]));
}
