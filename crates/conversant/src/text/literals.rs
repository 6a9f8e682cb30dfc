//! The parts of a sentence that can only be right or wrong: numbers, flags, paths, addresses and names.

use std::collections::HashSet;
use std::sync::LazyLock;

use conversant_store::{is_stop_word, keywords};
use regex::Regex;

use super::pattern;

const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
    fifteen sixteen seventeen eighteen nineteen twenty";
const TENS: &str = "thirty forty fifty sixty seventy eighty ninety";
/// The sign, the code and the name of each.
pub(crate) const CURRENCIES: [[&str; 3]; 4] =
    [["$", "usd", "dollar"], ["€", "eur", "euro"], ["£", "gbp", "pound"], ["¥", "jpy", "yen"]];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?<exact> \B--?[a-z][\w-]* | \B[~.]*(?:/[\w.~-]*[\w~])+ | [a-z][\w-]+(?:[.@](?-i:[a-z])[\w-]+)+ )
        | (?<number> \d+(?:[.,:]\d+)* ) | [\p{L}--\p{Han}]+ | \p{Sc}",
    )
});
static NEGATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?: not|no|never|cannot|without|neither|nor|none )\b | n\s?['’]t\b | \bnon-"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// In digits, or a currency's sign.
    Number,
    /// Such as "three", which may also be a count that the writer made.
    NumberWord,
    /// A flag, a path or an address.
    Exact,
    /// A capitalised word inside a sentence.
    Name,
    Word,
}

/// A word or literal, in the form in which two are compared.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Token {
    pub text: String,
    pub form: Form,
}

/// The tokens of one sentence in order, without stop words.
pub(crate) fn tokens(sentence: &str) -> Vec<Token> {
    // Capitals in a heading, or in a label such as "**Late Fees**:", are not those of names.
    let label_end = sentence.find(':').filter(|&colon| sentence[..colon].split_whitespace().count() <= 6).unwrap_or(0);
    let is_heading = !sentence.split_whitespace().any(|word| word.len() > 4 && word.starts_with(char::is_lowercase))
        && !sentence.trim_end().ends_with('.');
    let tokens = TOKEN.captures_iter(sentence).filter_map(|found| {
        let (written, before) = (&found[0], sentence[..found.get_match().start()].trim_end_matches([' ', '*', '(']));
        let lower = written.to_lowercase();
        let (text, form) = if found.name("exact").is_some() {
            (if written.starts_with(['-', '/', '~', '.']) { written.to_owned() } else { lower }, Form::Exact)
        } else if found.name("number").is_some() {
            (plain_number(written), Form::Number)
        } else if let Some([.., word]) = CURRENCIES.iter().find(|currency| currency[..2].contains(&&*lower)) {
            ((*word).to_owned(), Form::Number)
        } else if let Some(value) = number_word(&lower) {
            (value.to_string(), if value > 1 { Form::NumberWord } else { Form::Word })
        } else {
            let is_inside = before.len() > label_end && before.ends_with(|c: char| c.is_alphanumeric() || c == ',');
            let is_name = is_inside && !is_heading && written.starts_with(char::is_uppercase) && written.len() > 2;
            (keywords(&lower).pop().filter(|_| !is_stop_word(&lower))?, if is_name { Form::Name } else { Form::Word })
        };
        Some(Token { text, form })
    });
    tokens.collect()
}

/// Every token that `text` can vouch for. A word may be part of a path or an address, and an hour part of a time.
pub(crate) fn vocabulary(text: &str) -> HashSet<String> {
    let with_parts = |Token { text, form }| {
        let parts = match form {
            Form::Exact => keywords(&text.replace('-', " ")),
            Form::Number => other_clock(&text).into_iter().collect(),
            _ => Vec::new(),
        };
        parts.into_iter().chain([text])
    };
    tokens(text).into_iter().flat_map(with_parts).collect()
}

/// Whether `text` has a grammatical negation.
pub(crate) fn is_negated(text: &str) -> bool {
    NEGATION.is_match(text)
}

fn number_word(word: &str) -> Option<usize> {
    let place = |words: &str| words.split(' ').position(|known| known == word);
    place(NUMBER_WORDS).or_else(|| place(TENS).map(|tens| 30 + 10 * tens))
}

/// Without what changes no value: separators of thousands, a leading zero, and `.00` or `:00`.
fn plain_number(written: &str) -> String {
    let is_grouped = written.split([',', '.']).nth(1).is_some_and(|group| group.len() == 3);
    let number = written.replace(',', if is_grouped { "" } else { "." });
    let number = number.trim_end_matches(".00").trim_end_matches(":00");
    number.strip_prefix('0').filter(|rest| rest.starts_with(char::is_numeric)).unwrap_or(number).to_owned()
}

/// `3:30` for `15:30`.
fn other_clock(time: &str) -> Option<String> {
    let (hour, minutes) = time.split_once(':')?;
    Some(format!("{}:{minutes}", hour.parse::<u8>().ok().filter(|hour| (13..24).contains(hour))? - 12))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_are_told_from_words() {
        for (sentence, want) in [
            ("Ask Maria for the fourteen forms by 06:30.", "maria 14 6:30"),
            (
                "Run tar -X or --dry-run in /etc/fstab and/or mail it@example.com.",
                "-X --dry-run /etc/fstab it@example.com",
            ),
            ("**Late Fees**: These come to €1,200.00 a well-known year.", "euro 1200"),
            ("Closing The Till", ""),
        ] {
            let literals = tokens(sentence).into_iter().filter(|token| token.form != Form::Word);
            assert_eq!(Vec::from_iter(literals.map(|token| token.text)).join(" "), want);
        }
    }

    #[test]
    fn a_text_vouches_for_other_spellings_of_its_values() {
        let known = vocabulary("Twelve cost 4,50 euros at 15:30; see docs.example.com.");
        assert!(["12", "4.50", "euro", "3:30", "exampl"].iter().all(|token| known.contains(*token)), "{known:?}");
    }
}
