//! What a pronoun in the next question would stand for.

use std::sync::LazyLock;

use conversant_store::keywords;
use regex::Regex;

use crate::pattern;

/// Capitalised words in a row, with the small words that join them.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-i) \b \p{Lu}[\w-]+ (?: \s+ (?:(?:of|and|the)\s+){0,2} \p{Lu}[\w-]* )*"));
/// The few words after a question's last article.
static LAST_THING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^.* \b (?:the|an?) \s+ (?<thing> [\w'-]+ (?:\s+[\w'-]+){0,4} ) \W*$"));
const VAGUE: [&str; 5] = ["many", "much", "long", "tell", "get"];

#[derive(Clone, Debug, Default)]
pub(super) struct Subject {
    /// For "it" and "that".
    pub thing: String,
    /// For "he", "she" and "they".
    pub person: String,
}

impl Subject {
    pub fn named(name: &str) -> Self {
        Self { thing: name.to_owned(), person: name.to_owned() }
    }

    pub fn of(question: &str) -> Self {
        let (names, last_thing) = (names(question), LAST_THING.captures(question));
        let last_thing = last_thing.as_ref().map(|found| &found["thing"]);
        let thing = match last_thing {
            Some(thing) => names
                .iter()
                .find(|name| name.contains(thing) || thing.contains(*name))
                .map_or(thing, |name| name)
                .to_owned(),
            None if names.is_empty() => content_words(question),
            None => names.join(" "),
        };
        Self { person: names.first().map_or_else(|| thing.clone(), |&name| name.to_owned()), thing }
    }

    /// After "who?" the person is in the reply, and after "which treaty?" the thing.
    pub fn hear(&mut self, question: &str, reply: &str) {
        let is_new = |name: &&str| !question.contains(*name) && !keywords(name).is_empty();
        let Some(name) = NAME.find_iter(reply).map(|name| name.as_str().trim_start_matches("The ")).find(is_new) else {
            return;
        };
        let asked = question.to_lowercase();
        if asked.starts_with("who") && names(question).is_empty() {
            name.clone_into(&mut self.person);
        } else if asked.starts_with("which ") && reply.trim_start_matches("The ").starts_with(name) {
            *self = Self::named(name);
        }
    }

    pub fn for_pronoun(&self, pronoun: &str) -> &str {
        let is_person = ["he", "him", "his", "she", "her", "they", "them", "their"].contains(&&*pronoun.to_lowercase());
        if is_person { &self.person } else { &self.thing }
    }
}

/// The capital that opens a question makes no name.
pub(super) fn names(question: &str) -> Vec<&str> {
    let start = question.find(' ').unwrap_or(question.len());
    NAME.find_iter(&question[start..]).map(|name| name.as_str()).filter(|name| !keywords(name).is_empty()).collect()
}

fn content_words(question: &str) -> String {
    let words = question.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '-'));
    let words = words.filter(|word| !keywords(word).is_empty() && !VAGUE.contains(&&*word.to_lowercase()));
    words.collect::<Vec<_>>().join(" ")
}
