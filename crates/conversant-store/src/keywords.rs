//! Splits text into keywords, for the index and for queries alike. FTS5's own tokenizer would merge `-x` with
//! `-X`, and would take a run of Chinese for one word.

use std::sync::LazyLock;

use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}";
    let flag = r#"(?:^|[\s(\[{|,/`'"“‘*])(?<flag>--?[A-Za-z0-9][A-Za-z0-9_-]*)"#;
    Regex::new(&format!(r"{flag}|(?<unspaced>[{unspaced}]+)|[\w--{unspaced}]+")).expect("a valid pattern")
});

const STOP_WORDS: &str = "a about all also am an and any are as at be been being but by can could d did didn do does \
    doesn don for from had has have he her here him his how i if in into is isn it its just ll m may me might my no not \
    of on or our please re s shall she should so some such t than that the their them then there these they this those \
    to us ve was we were what when where whether which while who whom whose why will with would you your";

/// Whether the lower-case `word` is too common to be a keyword.
pub fn is_stop_word(word: &str) -> bool {
    static WORDS: LazyLock<std::collections::HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    WORDS.contains(word)
}

/// The keywords of `text`, in order: flags as written, stems of words, and pairs of unspaced characters.
pub fn keywords(text: &str) -> Vec<String> {
    let (stemmer, mut found) = (Stemmer::create(Algorithm::English), Vec::new());
    let add_words = |found: &mut Vec<String>, text: &str| {
        let words =
            text.split(['-', '_']).map(str::to_lowercase).filter(|word| !word.is_empty() && !is_stop_word(word));
        found.extend(words.map(|word| stemmer.stem(&word).into_owned()));
    };
    for token in TOKEN.captures_iter(text) {
        if let Some(flag) = token.name("flag").map(|flag| flag.as_str()) {
            found.push(flag.to_owned());
            add_words(&mut found, flag.strip_prefix("--").unwrap_or_default());
        } else if let Some(run) = token.name("unspaced") {
            let characters: Vec<char> = run.as_str().chars().collect();
            found.extend(characters.windows(characters.len().min(2)).map(String::from_iter));
        } else {
            found.extend(token[0].contains('_').then(|| token[0].to_lowercase()));
            add_words(&mut found, &token[0]);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_and_codes_stay_distinct_and_words_are_stemmed() {
        for (text, want) in [
            ("-x or -X, but well-known", "-x -X well known"),
            ("Use `--dry-run` when Copying", "use --dry-run dri run copi"),
            ("ERR_NO_SPACE E1042 e1043", "err_no_space err space e1042 e1043"),
            ("火车站tar 在", "火车 车站 tar 在"),
        ] {
            assert_eq!(super::keywords(text).join(" "), want);
        }
    }
}
