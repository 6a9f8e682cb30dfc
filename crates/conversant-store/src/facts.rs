//! What users have said about themselves. Every query names one user.
//!
//! A fact is erased by overwriting its row in place. Deleting rows would make SQLite move their neighbours between
//! pages, and leave copies behind that no later erasure could reach.

use std::collections::HashSet;
use std::sync::PoisonError;

use rusqlite::{Transaction, params};

use crate::vectors::{from_bytes, key, to_bytes};
use crate::{Result, Store, StoreError};

/// Tells facts apart for ever.
pub type FactId = i64;

/// Something lasting that a user said about themselves.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Fact {
    /// By which it is corrected or erased.
    pub id: FactId,
    /// The user's own words.
    pub text: String,
    /// What it is about, such as `home` or `diet`.
    pub aspect: String,
    /// When it was said, in RFC 3339 and UTC.
    pub date: String,
    /// That it is a lasting fact about the user.
    pub confidence: f32,
}

/// A fact with what it is found by.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredFact {
    /// A new one is given its id and date by the store.
    pub fact: Fact,
    /// Of the embedder that made the vector.
    pub fingerprint: String,
    /// Of its text.
    pub vector: Vec<f32>,
}

/// What happens to a user's facts in one step.
#[derive(Clone, Debug, Default)]
pub struct FactChange {
    /// New facts.
    pub added: Vec<StoredFact>,
    /// Those of other users are ignored.
    pub erased: Vec<FactId>,
}

impl Store {
    /// The facts of `user`, oldest first.
    pub fn facts(&self, user: &str) -> Result<Vec<StoredFact>> {
        self.read(|database| facts(database, user))
    }

    /// Those of `texts` that [`Self::change_facts`] has been told were heard from `user`.
    pub fn heard<'a>(&self, user: &str, texts: &[&'a str]) -> Result<HashSet<&'a str>> {
        self.read(|database| heard(database, user, texts))
    }

    /// Makes the change that `decide` wants, given the facts of `user` and those of `texts` that were heard before.
    /// All of `texts` then count as heard; only a hash of each is kept. Returns the added facts.
    pub fn change_facts<'a>(
        &self,
        user: &str,
        texts: &[&'a str],
        decide: impl FnOnce(&[StoredFact], &HashSet<&'a str>) -> FactChange,
    ) -> Result<Vec<Fact>> {
        self.write(|database| {
            let FactChange { added, erased } = decide(&facts(database, user)?, &heard(database, user, texts)?);
            erased.into_iter().try_for_each(|id| erase(database, user, id))?;
            let mut hear = database.prepare("INSERT OR IGNORE INTO heard VALUES (?)")?;
            texts.iter().try_for_each(|text| hear.execute([key(user, text)]).map(drop))?;
            let mut insert = database.prepare(
                "INSERT INTO facts (user, text, aspect, confidence, fingerprint, vector, date)
                 VALUES (?, ?, ?, ?, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ')) RETURNING id, date",
            )?;
            let add = |StoredFact { fact, fingerprint, vector }| {
                let values = params![user, fact.text, fact.aspect, fact.confidence, fingerprint, to_bytes(&vector)];
                let (id, date) = insert.query_row(values, |row| row.try_into())?;
                Ok(Fact { id, date, ..fact })
            };
            added.into_iter().map(add).collect()
        })
    }

    /// Empties the journal, where erased facts would linger, and raises [`Self::erasures`].
    pub fn finish_erasing(&self) -> Result<()> {
        self.write(|database| database.execute("UPDATE erasures SET count = count + 1", []))?;
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)) {
            Ok(false) => Ok(()),
            Ok(true) => Err(StoreError::JournalInUse { path: self.path.clone() }),
            Err(error) => Err(StoreError::database(&self.path, &error)),
        }
    }

    /// A number that grows whenever any process has erased facts.
    pub fn erasures(&self) -> Result<i64> {
        self.read(|database| database.query_row("SELECT count FROM erasures", [], |row| row.get(0)))
    }
}

fn facts(database: &Transaction, user: &str) -> rusqlite::Result<Vec<StoredFact>> {
    let mut select = database.prepare(
        "SELECT id, text, aspect, date, confidence, fingerprint, vector FROM facts
         WHERE user = ? AND trim(user) != '' ORDER BY id",
    )?;
    let facts = select.query_map([user], |row| {
        let (id, text, aspect, date, confidence, fingerprint) = row.try_into()?;
        let vector = from_bytes(row.get_ref(6)?.as_blob()?).map(|value| value.to_f32()).collect();
        Ok(StoredFact { fact: Fact { id, text, aspect, date, confidence }, fingerprint, vector })
    })?;
    facts.collect()
}

fn heard<'a>(database: &Transaction, user: &str, texts: &[&'a str]) -> rusqlite::Result<HashSet<&'a str>> {
    let mut select = database.prepare("SELECT 1 FROM heard WHERE digest = ?")?;
    let known = texts.iter().map(|&text| Ok(select.exists([key(user, text)])?.then_some(text)));
    known.filter_map(std::result::Result::transpose).collect()
}

/// A row of the same size is written where the old one stands.
fn erase(database: &Transaction, user: &str, id: FactId) -> rusqlite::Result<()> {
    let blank = |column| format!("{column} = format('%*s', octet_length({column}), '')");
    let blanks = ["user", "text", "aspect", "date"].map(blank).join(", ");
    let update = format!("UPDATE facts SET {blanks}, vector = zeroblob(length(vector)) WHERE id = ? AND user = ?");
    database.execute(&update, params![id, user]).map(drop)
}
