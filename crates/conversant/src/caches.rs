//! What is kept from turn to turn to save work. No entry serves two users, and none outlasts an erasure.

use std::hash::{BuildHasher, Hash, RandomState};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use lru::LruCache;

use crate::{Backbone, Dropped};

const ENTRIES: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

#[derive(Default)]
pub(crate) struct Caches {
    pub answers: Cache<Answer>,
    pub readings: Cache<Reading>,
    /// The backbone caches prompts, which an erasure must also clear.
    pub backbone: OnceLock<Weak<dyn Backbone>>,
    erasures: AtomicI64,
}

/// What exploring one kind of knowledge found.
#[derive(Clone, Default)]
pub(crate) struct Answer {
    /// Empty when it found nothing.
    pub text: String,
    pub confidence: Option<f32>,
    pub subject: Option<String>,
    pub dropped: Vec<Dropped>,
}

/// What a clause of the user's is about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reading {
    /// The aspect of the user's life that it tells of, if it is a lasting fact.
    pub aspect: String,
    /// The probabilities that it is one, and that it says what the speaker wants.
    pub lasting: f32,
    pub need: f32,
}

/// By a hash of the user and the key, so that a long message is not kept.
pub(crate) struct Cache<T> {
    entries: Mutex<LruCache<u64, T>>,
    hasher: RandomState,
}

impl Caches {
    /// Empties all if the store's count of `erasures` has changed.
    pub fn notice(&self, erasures: i64) {
        if self.erasures.swap(erasures, Ordering::Relaxed) != erasures {
            self.answers.entries().clear();
            self.readings.entries().clear();
            self.backbone.get().and_then(Weak::upgrade).inspect(|backbone| backbone.clear_cache());
        }
    }
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { entries: Mutex::new(LruCache::new(ENTRIES)), hasher: RandomState::new() }
    }
}

impl<T: Clone> Cache<T> {
    pub fn get(&self, user: Option<&str>, key: impl Hash) -> Option<T> {
        self.entries().get(&self.hasher.hash_one((user, key))).cloned()
    }

    pub fn put(&self, user: Option<&str>, key: impl Hash, value: T) {
        self.entries().put(self.hasher.hash_one((user, key)), value);
    }

    fn entries(&self) -> MutexGuard<'_, LruCache<u64, T>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
