//! Turns a line of Arabic or Hebrew, as it stands on the page from left to right, into the text that was typed.

use std::iter::repeat_n;

use encoding_rs::mem::is_char_bidi;

/// Numbers run from left to right in every script.
pub(super) fn is_leftward(c: char) -> bool {
    is_char_bidi(c) && !c.is_numeric()
}

fn is_rightward(c: char) -> bool {
    c.is_alphanumeric() && !is_leftward(c)
}

/// The script with more letters is taken to give the whole line its direction.
pub(super) fn as_typed(shown: &str) -> String {
    let mut chars: Vec<_> = shown.chars().collect();
    let is_foreign = |c: char| is_rightward(c) && c.is_alphabetic();
    if shown.matches(is_leftward).count() > shown.matches(is_foreign).count() {
        read_leftward(&mut chars);
    } else {
        runs(&mut chars, is_leftward, is_foreign).for_each(read_leftward);
    }
    chars.into_iter().flat_map(letters).collect()
}

fn read_leftward(chars: &mut [char]) {
    turn_round(chars);
    runs(chars, is_rightward, is_leftward).for_each(turn_round);
}

fn turn_round(chars: &mut [char]) {
    const BRACKETS: [char; 8] = ['(', ')', '[', ']', '{', '}', '«', '»'];
    chars.reverse();
    for c in chars {
        *c = BRACKETS.iter().position(|bracket| bracket == c).map_or(*c, |index| BRACKETS[index ^ 1]);
    }
}

/// The longest stretches that start and end with a character `inside` and hold none `outside`.
fn runs(chars: &mut [char], inside: fn(char) -> bool, outside: fn(char) -> bool) -> impl Iterator<Item = &mut [char]> {
    chars.split_mut(move |&c| outside(c)).filter_map(move |part| {
        let (first, last) = (part.iter().position(|&c| inside(c))?, part.iter().rposition(|&c| inside(c))?);
        Some(&mut part[first..=last])
    })
}

/// Fonts often give the shape that an Arabic letter takes within a word, which no search would match.
fn letters(shape: char) -> impl Iterator<Item = char> {
    /// How many shapes each letter has, in the order of the block Arabic Presentation Forms-B.
    const SHAPES: &[u8] = b"122224242444442222444444444444444224";
    const LAM: char = '\u{644}';
    const ALEFS: [char; 4] = ['\u{622}', '\u{623}', '\u{625}', '\u{627}'];
    let alphabet = ('\u{621}'..='\u{63a}').chain('\u{641}'..='\u{64a}');
    let mut by_shape = alphabet.zip(SHAPES).flat_map(|(letter, count)| repeat_n(letter, usize::from(count - b'0')));
    match shape as usize {
        code @ 0xfe80..=0xfef4 => [by_shape.nth(code - 0xfe80), None],
        code @ 0xfef5..=0xfefc => [Some(LAM), Some(ALEFS[(code - 0xfef5) / 2])],
        _ => [Some(shape), None],
    }
    .into_iter()
    .flatten()
}
