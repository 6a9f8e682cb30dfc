//! Finds the terms of a glossary in a message, as Bert2trans finds man pages. An ordinary
//! English word counts only where it is used as a name.

use std::ops::Range;
use std::sync::LazyLock;

use conversant_store::is_stop_word;
use regex::Regex;

const MOST_WORDS: usize = 4;
/// A long pasted text is searched by its start.
const WORDS_READ: usize = 200;

/// A term that the glossary describes.
#[derive(Clone, Debug)]
pub(super) struct Entity {
    /// As the message spells it.
    pub name: String,
    /// Its place in the glossary.
    pub row: usize,
}

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"-*\w(?:[\w.+-]*[\w+])?").expect("a valid pattern"));

/// A vocabulary also has abbreviations such as `cp`, which no English word could be.
pub(super) fn is_ordinary(word: &str, is_in_the_vocabulary: bool) -> bool {
    is_stop_word(word) || is_in_the_vocabulary && word.contains(['a', 'e', 'i', 'o', 'u', 'y'])
}

/// The longest terms first, left to right. `look_up` takes a lower-case term and gives its row.
pub(super) fn find(
    text: &str,
    is_ordinary: impl Fn(&str) -> bool,
    look_up: impl Fn(&str) -> Option<usize>,
) -> Vec<Entity> {
    let words: Vec<_> = WORD.find_iter(text).take(WORDS_READ).map(|word| word.range()).collect();
    let (mut entities, mut first) = (Vec::<Entity>::new(), 0);
    'words: while first < words.len() {
        for last in (first..words.len().min(first + MOST_WORDS)).rev() {
            let place = words[first].start..words[last].end;
            let name = text[place.clone()].to_lowercase();
            if first == last && is_ordinary(&name) && !is_used_as_a_name(text, &place) {
                continue;
            }
            // `git commit` has its page under `git-commit`.
            if let Some(row) = look_up(&name).or_else(|| look_up(&name.replace(' ', "-"))) {
                if entities.iter().all(|known| known.row != row) {
                    entities.push(Entity { name: text[place].to_owned(), row });
                }
                first = last + 1;
                continue 'words;
            }
        }
        first += 1;
    }
    // So has "commit it with git".
    if let [command] = &entities[..] {
        let names = words.iter().map(|word| format!("{}-{}", command.name, &text[word.clone()]).to_lowercase());
        let subcommands = Vec::from_iter(names.filter_map(|name| Some(Entity { row: look_up(&name)?, name })));
        entities.splice(..0, subcommands);
    }
    entities
}

/// As in "the `find` command", "cat -n", "what does sort do" or "and in tar?".
fn is_used_as_a_name(text: &str, place: &Range<usize>) -> bool {
    let (before, word, after) = (&text[..place.start], &text[place.clone()], &text[place.end..]);
    let neighbour =
        |word: Option<&str>| word.unwrap_or_default().trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let (previous, next) =
        (neighbour(before.split_whitespace().next_back()), neighbour(after.split_whitespace().next()));
    let is_one_of = |word: &str, words: &str| words.split(' ').any(|known| known == word);
    let ends_phrase = after.trim_start().starts_with(['?', '.', ',', '!']) || next.is_empty() || is_stop_word(&next);
    let is_marked = before.ends_with('`')
        || after.starts_with(" -")
        || is_one_of(&next, "command utility program tool")
            && (previous == "the" || !is_stop_word(&word.to_lowercase()))
        || word.len() > 1 && word.chars().all(char::is_uppercase);
    let is_placed = is_one_of(&previous, "does can make have tell stop let")
        || is_one_of(&previous, "in with using use for about is of run") && ends_phrase
        || previous == "and" && next.is_empty()
        || is_one_of(&previous, "in with using") && before.trim_end().len() <= previous.len()
        || is_one_of(&next, "option flag")
        || before.is_empty()
            && (after.starts_with(':')
                || next.ends_with("n't")
                || next.ends_with('s') && !is_stop_word(&next) && word.starts_with(char::is_lowercase))
        || after.starts_with("'s");
    is_marked || is_placed && !is_stop_word(&word.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ordinary_word_is_an_entity_only_where_it_is_used_as_a_name() {
        let names = ["tar", "find", "time", "which", "grep", "git", "git-commit", "notice period"];
        let look_up = |name: &str| names.iter().position(|known| *known == name);
        for (text, want) in [
            ("How do I find the time of a file?", &[][..]),
            ("Which option makes Grep, or grep, quiet?", &["Grep"]),
            ("and in tar?", &["tar"]),
            ("What does find do, or the which command?", &["find", "which"]),
            ("Can git commit sign --time?", &["git commit"]),
            ("Can I commit it with git?", &["git-commit", "git"]),
            ("How long is the notice period?", &["notice period"]),
        ] {
            let found = find(text, |word| word != "grep", look_up);
            assert_eq!(found.iter().map(|entity| &entity.name).collect::<Vec<_>>(), want, "{text}");
        }
    }
}
