//! Divides text into the units that are checked and cited: sentences, lines, and whole blocks of code.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const FENCE: &str = "```";
/// More than any short form or list number has.
const WORD_BYTES: usize = 16;
const ABBREVIATIONS: [&str; 10] = ["mr", "mrs", "ms", "dr", "st", "v", "vs", "inc", "prof", "approx"];

/// Where the first unit of `text` ends, with the white space before it. `None` while more text could extend it.
pub(crate) fn first_end(text: &str) -> Option<usize> {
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
                // A mark that the model wrote belongs to the sentence before it.
                let after = if after.starts_with('[') {
                    after.trim_start_matches(|c: char| "[]".contains(c) || c.is_ascii_digit())
                } else {
                    after
                };
                let word = super::end(&text[start..at], WORD_BYTES).rsplit([' ', '(']).next().unwrap_or_default();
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
pub(crate) fn all(text: &str) -> Vec<Range<usize>> {
    let (mut units, mut start) = (Vec::new(), 0);
    while !text[start..].trim().is_empty() {
        let unit = &text[start..][..first_end(&text[start..]).unwrap_or(text.len() - start)];
        units.push(start + unit.len() - unit.trim_start().len()..start + unit.trim_end().len());
        start += unit.len();
    }
    units
}

pub(crate) fn is_code(unit: &str) -> bool {
    unit.trim_start().starts_with(FENCE)
}

/// `unit` without Markdown's marks of lists, headings, emphasis and code, and without the numbers by which a model
/// refers to the parts of its prompt.
pub(crate) fn without_markup(unit: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let numbers = r"\s \d \b (?: (?:,|,?\sand|\s&) \s \d \b )*";
        super::pattern(&format!(
            r"```\w* | \*\* | `
            | \s? \( [^()]{{0,20}}? (?:passage|document)s? {numbers} [^()]{{0,30}} \) | (?<noun> (?: ^ | \b(?:in|from|to|per|on|and|while)\s | [,:*-]\s ) (?:passage|document)s? ) {numbers}"
        ))
    });
    static LIST_MARK: LazyLock<Regex> = LazyLock::new(|| super::pattern(r"^\s* (?: \d{1,2}[.)] | [-*+•>] | \#+ ) \s+"));
    MARKUP
        .replace_all(&LIST_MARK.replace(unit, ""), |found: &regex::Captures| {
            found.name("noun").map_or("", |noun| noun.as_str()).to_lowercase()
        })
        .trim()
        .to_owned()
}

/// Whether `unit` says nothing without what follows: it ends with a colon, or is a heading or a single word.
pub(crate) fn is_lead_in(unit: &str) -> bool {
    unit.trim_end_matches('*').ends_with(':') || unit.starts_with('#') || !unit.contains(' ') && unit.len() < 8
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_number_that_refers_to_the_prompt_is_markup_and_any_other_is_not() {
        for (unit, want) in [
            ("2. **Bloating** (see passage 2)", "Bloating"),
            ("- Document 1 says so.", "document says so."),
            ("Send the documents 9 days before.", "Send the documents 9 days before."),
        ] {
            assert_eq!(super::without_markup(unit), want);
        }
    }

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
