//! Reports of slow work: downloading models and embedding examples.

use std::sync::Arc;

/// How far one task has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// What is being done, in a few words.
    pub task: &'a str,
    /// What `done` and `total` count.
    pub unit: Unit,
    /// How much is done.
    pub done: u64,
    /// How much there is in all.
    pub total: u64,
}

/// What a task counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// The bytes of a download.
    Bytes,
    /// Examples that are being embedded.
    Examples,
    /// Bytes of files being indexed.
    Documents,
}

/// Called as tasks advance. The default ignores them.
#[derive(Clone)]
pub struct OnProgress(Arc<dyn Fn(Progress) + Send + Sync>);

impl OnProgress {
    /// `report` may be called from any thread.
    pub fn new(report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Arc::new(report))
    }

    /// Passes on one report.
    pub fn report(&self, progress: Progress) {
        self.0(progress);
    }
}

impl Default for OnProgress {
    fn default() -> Self {
        Self::new(|_| {})
    }
}

impl std::fmt::Debug for OnProgress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("OnProgress")
    }
}
