//! What is added to the cross-encoder's logit for the things that it cannot see: which document is meant, the case
//! of a flag, and which words of a follow-up are new.

use conversant_store::{StoredPassage, keywords};

use super::entities::Entity;
use super::question::Question;

const NAMED: f32 = 3.0;
const HINTED: f32 = 1.5;
const EXACT: f32 = 4.0;
const ADDED: f32 = 2.0;
/// For an option, when the question is how to do something. The cross-encoder learnt from prose and prefers it.
const OPTION: f32 = 1.5;
/// For the cosine beyond an ordinary one, where few words are shared: in how-to questions and follow-ups.
const SIMILAR: f32 = 15.0;
const ORDINARY_SIMILARITY: f32 = 0.45;

pub(super) struct Bonuses<'a> {
    question: &'a Question,
    exact: Vec<&'a String>,
}

impl<'a> Bonuses<'a> {
    pub fn new(question: &'a Question, keywords: &'a [String]) -> Self {
        Self { question, exact: keywords.iter().filter(|word| is_exact(word)).collect() }
    }

    pub fn of(&self, passage: &StoredPassage, similarity: f32) -> f32 {
        let Question { entities, hints, added, is_how_to, .. } = self.question;
        let is_in = |entities| Entity::documents(entities).any(|(_, described)| described.about.contains(&passage.id));
        // `git` also stands for `git-clone`.
        let is_subcommand = entities.iter().any(|entity| {
            passage.title.strip_prefix(&entity.name.to_lowercase()).is_some_and(|rest| rest.starts_with('-'))
        });
        let document = match () {
            () if is_in(entities) || is_subcommand => NAMED,
            () if is_in(hints) => HINTED,
            () => 0.0,
        };
        let similar = if *is_how_to || added.is_some() { SIMILAR * (similarity - ORDINARY_SIMILARITY) } else { 0.0 };
        let added = added.as_ref().filter(|added| !added.is_empty()).map_or(0.0, |added| {
            let words = keywords(&passage.text);
            added.iter().filter(|word| words.contains(word)).count() as f32 / added.len() as f32
        });
        let option = if *is_how_to && document > 0.0 && is_option(passage) { OPTION } else { 0.0 };
        document + option + similar + ADDED * added + EXACT * f32::from(self.exactness(passage))
    }

    /// One if a line of the passage opens with an exact keyword, minus one if it has none of them, and else zero.
    pub fn exactness(&self, passage: &StoredPassage) -> i8 {
        let has_any = |text: &str| keywords(text).iter().any(|word| self.exact.contains(&word));
        let opens = |line: &str| {
            let flags = line.split_whitespace().take_while(|word| word.starts_with('-')).count();
            has_any(&line.split_whitespace().take(flags.max(1)).collect::<Vec<_>>().join(" "))
        };
        match () {
            () if self.exact.is_empty() => 0,
            () if passage.text.lines().chain(passage.heading.rsplit(" > ").take(1)).any(opens) => 1,
            () => i8::from(has_any(&passage.text)) - 1,
        }
    }
}

/// Whether `passage` describes a command's option.
pub(crate) fn is_option(passage: &StoredPassage) -> bool {
    let is_flag = |line: &str| line.strip_prefix('-').is_some_and(|rest| !rest.starts_with(' '));
    passage.text.lines().take(2).any(is_flag)
}

/// A flag, or a code such as `E1042`, which nothing similar can stand in for.
fn is_exact(keyword: &str) -> bool {
    let is_code = keyword.starts_with(char::is_alphabetic) && keyword.matches(char::is_numeric).count() >= 2;
    keyword.starts_with('-') || keyword.starts_with("0x") || is_code
}
