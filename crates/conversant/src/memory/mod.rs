//! Facts about users that last from one conversation to the next, and the means to read, correct and erase them.

mod learn;
mod recall;

use std::sync::Arc;

use conversant_store::{Fact, FactId, StoredFact};

use crate::resources::Resources;
use crate::statement::{self, Mood, Reading, Statement};
use crate::{Dialogue, Error, Result, Settings};
pub(crate) use learn::{MemoryChange, PendingFacts};
pub(crate) use recall::Recalled;

const NAME_BYTES: usize = 256;
const FACT_BYTES: usize = 500;

/// What is remembered of each user. Its methods block.
#[derive(Clone)]
pub struct Memory {
    pub(crate) resources: Arc<Resources>,
}

/// Whom `dialogue` is remembered under. A blank name, which some clients send, is no one's.
pub(crate) fn identity(dialogue: &Dialogue) -> Result<Option<&str>> {
    dialogue.user.as_deref().filter(|user| !user.trim().is_empty()).map(checked).transpose()
}

fn checked(user: &str) -> Result<&str> {
    if user.trim().is_empty() || user.len() > NAME_BYTES || user.contains(char::is_control) {
        let (name, rule) =
            (user.chars().take(40).collect(), format!("a name needs 1 to {NAME_BYTES} bytes on one line"));
        return Err(Error::Invalid { what: "user", name, rule });
    }
    Ok(user.trim())
}

impl Memory {
    /// Opens the store in [`Settings::home`].
    pub fn open(settings: &Settings) -> Result<Self> {
        Ok(Self { resources: Resources::open(settings)? })
    }

    /// The facts of `user`, oldest first.
    pub fn list(&self, user: &str) -> Result<Vec<Fact>> {
        Ok(self.resources.store.facts(checked(user)?)?.into_iter().map(|stored| stored.fact).collect())
    }

    /// Remembers `text` as it is, and returns it. It replaces the fact that it `corrects`, or else any that it contradicts.
    pub fn set(&self, user: &str, text: &str, corrects: Option<FactId>) -> Result<Fact> {
        let (user, text) = (checked(user)?, text.split_whitespace().collect::<Vec<_>>().join(" "));
        if text.is_empty() || text.len() > FACT_BYTES {
            let (name, rule) = (text.chars().take(40).collect(), format!("it needs 1 to {FACT_BYTES} bytes"));
            return Err(Error::Invalid { what: "fact", name, rule });
        }
        self.find(user, corrects.as_slice())?;
        let reading = statement::read(&self.resources, Some(user), std::slice::from_ref(&text))?.remove(0);
        let said = Statement {
            text,
            message: 0,
            mood: Mood::Tells,
            reading: Reading { lasting: 1.0, ..reading },
            corrects: false,
        };
        let (new, mut set) = (self.embedded(&[&said])?, None);
        let added = self.resources.store.change_facts(user, &[], |known, _| {
            let mut change = learn::change(known, &[&said], new.clone());
            if let Some(id) = corrects {
                let is_known = known.iter().any(|old| old.fact.id != id && learn::is_same(&old.fact.text, &said.text));
                (change.erased, change.added) = (vec![id], if is_known { Vec::new() } else { new });
            }
            set = known.iter().find(|old| learn::is_same(&old.fact.text, &said.text)).map(|old| old.fact.clone());
            change
        })?;
        self.finish_erasing()?;
        Ok(added.into_iter().chain(set).next().expect("added, or there before"))
    }

    /// Erases the facts of `user` with these `ids` from the store, its journal and the caches, and returns them.
    pub fn forget(&self, user: &str, ids: &[FactId]) -> Result<Vec<Fact>> {
        let (facts, erased) = (self.find(user, ids)?, ids.to_vec());
        let change = conversant_store::FactChange { erased, added: Vec::new() };
        self.resources.store.change_facts(checked(user)?, &[], |_, _| change)?;
        self.finish_erasing()?;
        Ok(facts)
    }

    /// As [`Self::forget`], for all the facts of `user`.
    pub fn forget_all(&self, user: &str) -> Result<Vec<Fact>> {
        self.forget(user, &Vec::from_iter(self.list(user)?.iter().map(|fact| fact.id)))
    }

    fn find(&self, user: &str, ids: &[FactId]) -> Result<Vec<Fact>> {
        let mut facts = self.list(user)?;
        if let Some(id) = ids.iter().find(|&&id| facts.iter().all(|fact| fact.id != id)) {
            return Err(Error::NoSuchFact { user: user.to_owned(), id: *id });
        }
        facts.retain(|fact| ids.contains(&fact.id));
        Ok(facts)
    }

    fn finish_erasing(&self) -> Result<()> {
        let finished = self.resources.store.finish_erasing();
        self.notice_erasures()?;
        Ok(finished?)
    }

    /// Empties this process's caches if any process has erased facts since the last call.
    pub fn notice_erasures(&self) -> Result<()> {
        self.resources.caches.notice(self.resources.store.erasures()?);
        Ok(())
    }

    fn embedded(&self, statements: &[&Statement]) -> Result<Vec<StoredFact>> {
        let embedder = self.resources.embedder()?;
        let vectors = embedder.embed(&Vec::from_iter(statements.iter().map(|said| &said.text)))?;
        let stored = statements.iter().zip(vectors).map(|(Statement { text, reading, .. }, vector)| {
            let (text, aspect) = (text.clone(), reading.aspect.clone());
            let fact = Fact { id: 0, text, aspect, date: String::new(), confidence: reading.lasting };
            StoredFact { fact, fingerprint: embedder.fingerprint().to_owned(), vector }
        });
        Ok(stored.collect())
    }
}
