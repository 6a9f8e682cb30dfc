//! Keeps what a turn has told of its user. Clients send the whole history with each turn, so a message is learnt
//! from only once; otherwise a forgotten or outdated fact would come back.

use std::collections::{BTreeMap, HashSet};

use conversant_formats::letters_and_digits;
use conversant_store::{Fact, FactChange, StoredFact};

use super::Memory;
use crate::statement::{Claim, Mood, Statement, standing};
use crate::{Dialogue, Result, Role};

/// The lasting statements of a dialogue, ready to be remembered.
#[derive(Clone, Debug)]
pub(crate) struct PendingFacts {
    pub user: String,
    pub statements: Vec<Statement>,
    /// The messages that have any, by index.
    messages: BTreeMap<usize, String>,
    /// The last message's index, and all the user's messages as one text. The same words in another conversation
    /// are said anew, and not resent.
    last: usize,
    whole: String,
    is_fresh: bool,
}

#[derive(Default)]
pub(crate) struct MemoryChange {
    pub remembered: Vec<Fact>,
    pub forgotten: Vec<Fact>,
}

impl PendingFacts {
    /// A last message that `is_fresh` is learnt from even if the whole dialogue has been heard before.
    pub fn new(user: &str, dialogue: &Dialogue, statements: &[Statement], is_fresh: bool) -> Self {
        let statements = Vec::from_iter(statements.iter().filter(|said| said.is_lasting()).cloned());
        let text = |index: usize| dialogue.messages[index].content.trim();
        let by_user =
            Vec::from_iter((0..dialogue.messages.len()).filter(|&index| dialogue.messages[index].role == Role::User));
        let messages: BTreeMap<_, _> =
            statements.iter().map(|said| (said.message, text(said.message).to_owned())).collect();
        let whole = by_user.iter().flat_map(|&index| [text(index), "\0"]).collect();
        Self {
            user: user.to_owned(),
            statements,
            messages,
            last: by_user.last().copied().unwrap_or(0),
            whole,
            is_fresh,
        }
    }

    /// Whether the last message is one sentence, which asks to have something forgotten.
    pub fn only_asks_to_forget(&self) -> bool {
        let is_one_sentence = |text: &String| !text.trim_end_matches(['.', '!', '?']).contains(['.', '!', '?', '\n']);
        self.messages.get(&self.last).is_some_and(is_one_sentence)
            && self
                .statements
                .last()
                .is_some_and(|said| matches!(said.mood, Mood::AsksToForget | Mood::AsksToForgetAll))
    }

    /// What the store is to know as heard.
    fn texts(&self) -> Vec<&str> {
        self.messages
            .values()
            .chain(self.messages.contains_key(&self.last).then_some(&self.whole))
            .map(String::as_str)
            .collect()
    }

    fn is_new(&self, said: &Statement, pending: &HashSet<&str>) -> bool {
        match said.message == self.last {
            true => self.is_fresh || !pending.contains(&*self.whole),
            false => !pending.contains(&*self.messages[&said.message]),
        }
    }
}

pub(super) fn is_same(a: &str, b: &str) -> bool {
    letters_and_digits(a) == letters_and_digits(b)
}

/// Whether each of the `known` facts, and then each of the `new` statements, stands.
pub(super) fn still_standing(known: &[StoredFact], new: &[&Statement]) -> Vec<bool> {
    let known = known.iter().map(|StoredFact { fact, .. }| Claim {
        text: &fact.text,
        aspect: &fact.aspect,
        message: None,
        mood: Mood::Tells,
        corrects: false,
    });
    standing(&Vec::from_iter(known.clone().chain(new.iter().map(|said| said.claim()))), known.len())
}

/// `facts` has one for each of the `new` statements.
pub(super) fn change(known: &[StoredFact], new: &[&Statement], facts: Vec<StoredFact>) -> FactChange {
    let stands = still_standing(known, new);
    let erased = known.iter().zip(&stands).filter(|(_, stands)| !**stands).map(|(old, _)| old.fact.id);
    let added = facts.into_iter().zip(&stands[known.len()..]).filter(|(_, stands)| **stands).map(|(fact, _)| fact);
    FactChange { erased: erased.collect(), added: added.collect() }
}

impl Memory {
    /// The statements that have not been learnt from yet.
    pub(super) fn unheard<'a>(&self, pending: &'a PendingFacts) -> Result<Vec<&'a Statement>> {
        let texts = pending.texts();
        let before = self.resources.store.heard(&pending.user, &texts)?;
        Ok(pending.statements.iter().filter(|said| pending.is_new(said, &before)).collect())
    }

    pub(crate) fn learn(&self, pending: &PendingFacts) -> Result<MemoryChange> {
        let unheard = self.unheard(pending)?;
        if unheard.is_empty() {
            return Ok(MemoryChange::default());
        }
        let facts = self.embedded(&unheard)?;
        let is_told_to_forget =
            unheard.iter().any(|said| matches!(said.mood, Mood::AsksToForget | Mood::AsksToForgetAll));
        let mut forgotten = Vec::new();
        let remembered = self.resources.store.change_facts(&pending.user, &pending.texts(), |known, before| {
            // Another turn may have heard the same in the meantime.
            let (new, facts): (Vec<_>, Vec<_>) =
                unheard.into_iter().zip(facts).filter(|(said, _)| pending.is_new(said, before)).unzip();
            let change = change(known, &new, facts);
            forgotten.extend(known.iter().map(|old| &old.fact).filter(|old| change.erased.contains(&old.id)).cloned());
            change
        })?;
        is_told_to_forget.then(|| self.finish_erasing()).transpose()?;
        Ok(MemoryChange { remembered, forgotten })
    }
}
