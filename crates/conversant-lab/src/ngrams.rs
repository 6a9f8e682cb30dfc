//! Words and runs of words as 64-bit hashes, and how many of them two texts share.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The hash of a word or an n-gram. It is the same on every machine, so saved counts can be joined.
pub(crate) type Token = u64;

pub(crate) fn token(word: &str) -> Token {
    xxh3_64(word.as_bytes())
}

pub(crate) fn tokens(words: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Token> {
    words.into_iter().map(|word| token(word.as_ref())).collect()
}

/// One hash for a whole sequence.
pub(crate) fn fingerprint(tokens: impl IntoIterator<Item = Token>) -> Token {
    tokens.into_iter().reduce(|before, token| xxh3_64_with_seed(&token.to_le_bytes(), before)).unwrap_or(0)
}

/// Every run of `n` words, sorted.
pub(crate) fn ngrams(words: &[Token], n: usize) -> Vec<Token> {
    let mut ngrams: Vec<_> = words.windows(n).map(|run| fingerprint(run.iter().copied())).collect();
    ngrams.sort_unstable();
    ngrams
}

/// The sizes of two texts and of what they have in common.
#[derive(Clone, Copy)]
pub(crate) struct Overlap {
    pub shared: usize,
    pub reply: usize,
    pub reference: usize,
}

impl Overlap {
    /// In n-grams. Each one in the reference can be matched once.
    pub fn of(reply: &[Token], reference: &[Token], n: usize) -> Self {
        let (reply, reference) = (ngrams(reply, n), ngrams(reference, n));
        let (mut ours, mut theirs, mut shared) = (0, 0, 0);
        while let (Some(a), Some(b)) = (reply.get(ours), reference.get(theirs)) {
            shared += usize::from(a == b);
            ours += usize::from(a <= b);
            theirs += usize::from(a >= b);
        }
        Self { shared, reply: reply.len(), reference: reference.len() }
    }

    /// The harmonic mean of precision and recall, from 0 to 100.
    pub fn f1(self) -> f64 {
        200.0 * self.shared as f64 / (self.reply + self.reference).max(1) as f64
    }
}
