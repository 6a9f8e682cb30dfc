//! The caches of finished requests, kept so that the next turn reads only what is new.

use std::collections::VecDeque;

use super::search::Sequence;
use crate::Cache;

/// More would only lengthen the search.
const MAX_KEPT: usize = 64;

/// The model's, and perhaps its draft model's.
pub(super) type Caches = (Cache, Option<Cache>);

/// Oldest first.
#[derive(Default)]
pub(super) struct Prefixes(VecDeque<Kept>);

struct Kept {
    owner: u64,
    tokens: Vec<u32>,
    caches: Caches,
}

impl Prefixes {
    pub fn keep(&mut self, owner: u64, Sequence { mut tokens, cache, draft_cache, .. }: Sequence) {
        tokens.truncate(cache.tokens());
        self.0.retain(|kept| kept.owner != owner || !tokens.starts_with(&kept.tokens));
        self.0.push_back(Kept { owner, tokens, caches: (cache, draft_cache) });
    }

    /// The cache of `owner` that covers most of `prompt`, short of the last token, whose logits are still needed.
    pub fn longest(&self, owner: u64, prompt: &[u32]) -> Option<Caches> {
        let shared = |kept: &[u32]| kept.iter().zip(&prompt[..prompt.len() - 1]).take_while(|(a, b)| a == b).count();
        let own = self.0.iter().filter(|kept| kept.owner == owner);
        let (tokens, caches) =
            own.map(|kept| (shared(&kept.tokens), &kept.caches)).max_by_key(|(tokens, _)| *tokens)?;
        let (mut cache, mut draft_cache) = caches.clone();
        draft_cache.iter_mut().chain([&mut cache]).for_each(|cache| cache.truncate(tokens));
        Some((cache, draft_cache))
    }

    /// Drops the oldest until the rest hold at most `tokens`.
    pub fn shrink_to(&mut self, tokens: usize) {
        while self.0.len() > MAX_KEPT || self.0.iter().map(|kept| kept.tokens.len()).sum::<usize>() > tokens {
            self.0.pop_front();
        }
    }
}
