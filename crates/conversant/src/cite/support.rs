//! Whether a passage backs a sentence: it must have every number, name, flag and path of the sentence, most of its
//! other words, and the same things denied.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use conversant_store::{StoredPassage, is_stop_word, keywords, searched_text};
use regex::Regex;

use super::sentences;
use crate::documents::{is_option, is_yes_or_no};
use crate::pattern;

/// The share of a sentence's keywords that must come from the passage or the question.
pub(super) const MIN_COVERAGE: f32 = 0.75;

/// Words with which a reply is framed, and which claim nothing.
const FRAMING: &str = "yes according based passage text document answer states says mentioned use using used run pass add \
    option flag command example however additionally first next finally alternatively simply specify called \
    named known means stands refers allows after before during instead only each both like";
const NUMBER_WORDS: [&str; 19] = [
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
];

/// A flag, a path or dotted name, a number, a word, or a currency's sign.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\B--?\w[\w-]* | [\w~.]*(?:/[\w.~-]*[\w~])+ | \d+(?:[.,:]\d+)*\w* | \w{2,}(?:[.@]\w{2,})+ | \w+ | \p{Sc}")
});
static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?: \b(?: not|no|never|cannot|without|neither|nor )\b | n['’]t\b | \bnon-? ) \s* (?<rest> [^,.;:\n]* )")
});
static FRAME: LazyLock<HashSet<String>> = LazyLock::new(|| keywords(FRAMING).into_iter().collect());

/// The form in which two tokens are compared. Only flags and paths keep their case.
fn comparable(token: &str) -> String {
    if token.starts_with('-') || token.starts_with(['/', '~', '.']) {
        return token.to_owned();
    }
    let token = token.to_lowercase().replace(',', "");
    match NUMBER_WORDS.iter().position(|word| *word == token) {
        Some(index) => (index + 2).to_string(),
        None if token.chars().all(char::is_alphabetic) => keywords(&token).pop().unwrap_or(token),
        None => token,
    }
}

/// The numbers, names, flags and paths of `text`.
pub(super) fn facts(text: &str) -> HashSet<String> {
    let is_fact = |token: &&str| {
        let (lower, is_word) = (token.to_lowercase(), token.chars().all(char::is_alphabetic));
        let is_name = **token != lower && !is_stop_word(&lower) && !FRAME.contains(&comparable(token));
        !is_word || is_name || NUMBER_WORDS.contains(&&*lower)
    };
    TOKEN.find_iter(text).map(|token| token.as_str()).filter(is_fact).map(comparable).collect()
}

fn tokens(text: &str) -> HashSet<String> {
    let whole = TOKEN.find_iter(text).map(|token| token.as_str());
    // A name may be part of a path or an address, but a flag or a number is never part of another.
    let parts = |token: &str| {
        token
            .split(['/', '.', '@', '_'])
            .filter(|part| part.starts_with(char::is_alphabetic))
            .map(comparable)
            .collect::<Vec<_>>()
    };
    whole.flat_map(|token| parts(token).into_iter().chain([comparable(token)])).collect()
}

/// The first keyword after each "not".
pub(super) fn denied(text: &str) -> HashSet<String> {
    DENIAL.captures_iter(text).filter_map(|denial| keywords(&denial["rest"]).into_iter().next()).collect()
}

/// A passage, prepared for checking sentences against it.
pub(super) struct Source<'a> {
    pub passage: &'a StoredPassage,
    tokens: HashSet<String>,
    pub keywords: HashSet<String>,
    sentences: Vec<Range<usize>>,
}

impl<'a> Source<'a> {
    pub fn new(passage: &'a StoredPassage) -> Self {
        let text = searched_text(&passage.title, &passage.heading, &passage.text);
        Self {
            passage,
            tokens: tokens(&text),
            keywords: keywords(&text).into_iter().collect(),
            sentences: sentences::all(&passage.text),
        }
    }

    pub fn has_facts_of(&self, text: &str) -> bool {
        facts(text).is_subset(&self.tokens)
    }

    /// The passage's sentence that shares most keywords with `text`, and how many; the first of equals.
    pub fn closest(&self, text: &str) -> (Range<usize>, usize) {
        let wanted: HashSet<_> = keywords(text).into_iter().collect();
        let shared = |place: &Range<usize>| {
            HashSet::from_iter(keywords(&self.passage.text[place.clone()])).intersection(&wanted).count()
        };
        self.sentences
            .iter()
            .rev()
            .map(|place| (place.clone(), shared(place)))
            .max_by_key(|(_, shared)| *shared)
            .unwrap_or_default()
    }

    fn claimed(&self, claim: &str) -> Vec<String> {
        keywords(claim).into_iter().filter(|word| self.keywords.contains(word) || !FRAME.contains(word)).collect()
    }

    /// The share of the keywords of `claim` that come from the passage or the `question`.
    pub fn coverage(&self, claim: &str, question: &str) -> f32 {
        let (asked, said) = (keywords(question), self.claimed(claim));
        let new = said.iter().filter(|word| !self.keywords.contains(*word) && !asked.contains(word)).count();
        1.0 - new as f32 / said.len().max(1) as f32
    }

    /// The part of the passage that backs `claim` in answer to `question`, and how many keywords they share.
    pub fn support(&self, claim: &str, question: &str) -> Option<(Range<usize>, usize)> {
        let (asked, said) = (keywords(question), self.claimed(claim));
        let is_about_it = said.iter().any(|word| self.keywords.contains(word));
        if !is_about_it || self.coverage(claim, question) < MIN_COVERAGE || !self.has_facts_of(claim) {
            return None;
        }
        let text = &self.passage.text;
        // A bare answer such as "1066." is placed with the help of the question.
        let (mut place, shared) =
            if said.len() > 3 { self.closest(claim) } else { self.closest(&format!("{claim} {question}")) };
        let (denies, source_denies) = (denied(claim), denied(&text[place.clone()]));
        let drops_a_denial = source_denies
            .iter()
            .any(|word| said.contains(word) && !denies.contains(word) && is_only_denied(word, &text[place.clone()]));
        if drops_a_denial && denies.is_empty() || !denies.is_empty() && denied(text).is_empty() {
            return None;
        }
        if is_yes_or_no(question) && !affirms_in_one_clause(&said, &asked, &text[place.clone()]) {
            return None;
        }
        // The quotation grows to hold each fact, and each word that the question did not supply.
        for needed in facts(claim).into_iter().chain(said.into_iter().filter(|word| !asked.contains(word))) {
            let has = |place: &Range<usize>| tokens(&text[place.clone()]).contains(&needed);
            let nearest =
                self.sentences.iter().filter(|other| has(other)).min_by_key(|other| other.start.abs_diff(place.start));
            if let Some(other) = nearest.filter(|_| !has(&place)) {
                place = place.start.min(other.start)..place.end.max(other.end);
            }
        }
        Some((self.with_its_option(place), shared))
    }

    /// A sentence outside `place` that denies something which the user `said` and `place` does not speak of, as "it does
    /// not cover crashes" after "frames have a warranty".
    pub fn exception(&self, said: &str, place: &Range<usize>) -> Option<Range<usize>> {
        let (text, mut open) = (&self.passage.text, keywords(said));
        let covered = keywords(&searched_text(&self.passage.title, &self.passage.heading, &text[place.clone()]));
        open.retain(|word| !covered.contains(word));
        let denies = |sentence: &&Range<usize>| {
            DENIAL
                .captures_iter(&text[(*sentence).clone()])
                .any(|denial| keywords(&denial["rest"]).iter().any(|word| open.contains(word)))
        };
        self.sentences.iter().find(denies).cloned()
    }

    /// An option's flags and its words say nothing without each other.
    pub fn with_its_option(&self, place: Range<usize>) -> Range<usize> {
        let describes = |sentence: &&Range<usize>| self.passage.text[(*sentence).clone()].ends_with('.');
        let description = self.sentences.iter().take(3).find(describes).or(self.sentences.iter().take(3).next_back());
        match description.filter(|_| is_option(self.passage)) {
            Some(description) => 0..place.end.max(description.end),
            None => place,
        }
    }

    /// Whether `claim` has a flag that the passage opens with, and so is about.
    pub fn defines_a_flag_of(&self, claim: &str) -> bool {
        let heads = self.passage.text.lines().take(2).filter(|line| line.starts_with('-'));
        let flags = heads.flat_map(|line| line.split_whitespace().take(4)).flat_map(facts);
        flags.filter(|flag| flag.starts_with('-')).any(|flag| facts(claim).contains(&flag))
    }
}

/// A reply that only repeats a yes-or-no question says yes. Of "hard links by default, symbolic links with -s" that
/// must not make "symbolic links by default", so the words that it shares with `sentence` must stand in one clause.
fn affirms_in_one_clause(said: &[String], asked: &[String], sentence: &str) -> bool {
    let in_sentence = keywords(sentence);
    let shared: Vec<_> = said.iter().filter(|word| in_sentence.contains(word)).collect();
    let has_all = |clause: &str| shared.iter().all(|word| keywords(clause).contains(word));
    !shared.iter().all(|word| asked.contains(word)) || sentence.split([',', ';']).any(has_all)
}

fn is_only_denied(word: &str, sentence: &str) -> bool {
    keywords(sentence).iter().filter(|keyword| *keyword == word).count() == 1
}
