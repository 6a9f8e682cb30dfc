//! Divides text into the units that are checked and cited: sentences, lines, and whole blocks of code.

use std::ops::Range;

const FENCE: &str = "```";
const ABBREVIATIONS: [&str; 9] = ["mr", "mrs", "ms", "dr", "st", "vs", "inc", "prof", "approx"];

/// Where the first unit of `text` ends, with the white space before it. `None` while more text could extend it.
pub(super) fn first_end(text: &str) -> Option<usize> {
    let start = text.len() - text.trim_start().len();
    if let Some(code) = text[start..].strip_prefix(FENCE) {
        return code.find(FENCE).map(|close| start + close + 2 * FENCE.len());
    }
    let mut in_code = false;
    for (at, character) in text.char_indices().skip_while(|&(at, _)| at < start) {
        in_code ^= character == '`';
        match character {
            '\n' => return Some(at),
            '。' | '！' | '？' => return Some(at + character.len_utf8()),
            '.' | '!' | '?' if !in_code => {
                let after = text[at + 1..].trim_start_matches(['"', '”', ')', '*']);
                let word = text[start..at].rsplit([' ', '(']).next().unwrap_or_default();
                let is_list_number = word.len() == at - start && word.parse::<u8>().is_ok();
                let is_short_form = word.len() == 1 && word != word.to_lowercase()
                    || word.contains('.')
                        && word.split('.').all(|part| part.len() == 1 && part.starts_with(char::is_alphabetic))
                    || ABBREVIATIONS.iter().any(|known| word.eq_ignore_ascii_case(known));
                let opens_another =
                    after.starts_with(' ') && after.trim_start().starts_with(|c: char| !c.is_lowercase());
                if opens_another && !is_list_number && !is_short_form {
                    return Some(text.len() - after.len());
                }
            }
            _ => {}
        }
    }
    None
}

/// The place of each unit of a finished text, without the white space around it.
pub(super) fn all(text: &str) -> Vec<Range<usize>> {
    let (mut units, mut start) = (Vec::new(), 0);
    while !text[start..].trim().is_empty() {
        let unit = &text[start..][..first_end(&text[start..]).unwrap_or(text.len() - start)];
        units.push(start + unit.len() - unit.trim_start().len()..start + unit.trim_end().len());
        start += unit.len();
    }
    units
}

pub(super) fn is_code(unit: &str) -> bool {
    unit.trim_start().starts_with(FENCE)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_short_forms_and_code_do_not_end_a_unit() {
        let units = [
            "Dr. J. Smith paid 3.50, e.g. Monday.",
            "He said \"no.\"",
            "No.",
            "Run `a. B` now:",
            "```sh\nx. Y\n\nz\n```",
            "1. First step",
            "好。",
        ];
        let text = format!(
            "{} {} {} {}\n\n{}\n{}\n{}\n",
            units[0], units[1], units[2], units[3], units[4], units[5], units[6]
        );
        assert_eq!(super::all(&text).into_iter().map(|unit| &text[unit]).collect::<Vec<_>>(), units);
    }
}
