//! What users have said about themselves. Every query names one user.
//! An erased fact leaves a blank row, so that its id is never given to another.

use std::collections::HashSet;

use crate::sql::{Access, Outcome, Transaction};
use crate::values::values;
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
        self.transact(Access::FactsOf(user), |database| {
            let FactChange { added, erased } = decide(&facts(database, user)?, &heard(database, user, texts)?);
            erased.into_iter().try_for_each(|id| erase(database, user, id))?;
            let digests = texts.iter().map(|text| values![key(user, text)]);
            database.insert("INSERT INTO heard VALUES … ON CONFLICT DO NOTHING", digests)?;
            let insert = r#"INSERT INTO facts ("user", text, aspect, confidence, fingerprint, vector, date)
                            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING id"#;
            let date = format!("{:.0}", jiff::Timestamp::now());
            let add = |StoredFact { fact, fingerprint, vector }| {
                let row =
                    values![user, &fact.text, &fact.aspect, fact.confidence, fingerprint, to_bytes(&vector), &date];
                Ok(Fact { id: database.one(insert, &row)?, date: date.clone(), ..fact })
            };
            added.into_iter().map(add).collect()
        })
    }

    /// Empties SQLite's journal, where erased facts would linger, and raises [`Self::erasures`].
    pub fn finish_erasing(&self) -> Result<()> {
        self.transact(Access::FactsOf(""), |database| database.execute("UPDATE erasures SET count = count + 1", &[]))?;
        let is_in_use = self.database.purge().map_err(|failure| failure.of(&self.path))?;
        if is_in_use { Err(StoreError::JournalInUse { path: self.path.clone() }) } else { Ok(()) }
    }

    /// A number that grows whenever any process has erased facts.
    pub fn erasures(&self) -> Result<i64> {
        self.read(|database| database.one("SELECT count FROM erasures", &[]))
    }
}

fn facts(database: &dyn Transaction, user: &str) -> Outcome<Vec<StoredFact>> {
    let select = r#"SELECT id, text, aspect, date, confidence, fingerprint, vector FROM facts
                    WHERE "user" = ?1 AND trim("user") != '' ORDER BY id"#;
    let stored = |(id, text, aspect, date, confidence, fingerprint, vector): (_, _, _, _, _, _, Vec<u8>)| {
        let vector = from_bytes(&vector).map(|value| value.to_f32()).collect();
        StoredFact { fact: Fact { id, text, aspect, date, confidence }, fingerprint, vector }
    };
    Ok(database.rows(select, &values![user])?.into_iter().map(stored).collect())
}

fn heard<'a>(database: &dyn Transaction, user: &str, texts: &[&'a str]) -> Outcome<HashSet<&'a str>> {
    let digests = texts.iter().map(|text| key(user, text));
    let known =
        HashSet::<Vec<u8>>::from_iter(database.rows_in("SELECT digest FROM heard WHERE digest IN (…)", digests)?);
    Ok(texts.iter().copied().filter(|text| known.contains(&key(user, text))).collect())
}

fn erase(database: &dyn Transaction, user: &str, id: FactId) -> Outcome<()> {
    let blank = |column| format!("{column} = {}", database.blank(column, column != "vector"));
    let blanks = [r#""user""#, "text", "aspect", "date", "vector"].map(blank).join(", ");
    database.execute(&format!(r#"UPDATE facts SET {blanks} WHERE id = ?1 AND "user" = ?2"#), &values![id, user])
}
