//! Finds the passages for a turn: searches with the whole conversation, keeps what fits the backbone's budget, and
//! measures how well that answers the last message.

mod choose;
mod files;
mod query;
mod rank;
mod search;
mod signals;
mod spelling;

use std::sync::Arc;

use crate::examples::{self, SENTENCE_ROLES};
use crate::record::{Hit, Intent, Scores};
use crate::resources::Resources;
use crate::verify::{Verifier, without_instructions};
use crate::{Result, text};
pub use files::Listed;
pub use query::Query;

/// Where an engine finds passages. [`Documents`](crate::Documents) is the one that it has by default.
///
/// Its methods may block; they run on the engine's compute threads.
pub trait Retriever: Send + Sync {
    /// Passages for the query's message, best first. The engine keeps as many of the first as its budget allows.
    fn retrieve(&self, query: &Query) -> Result<Vec<Hit>>;

    /// The query's message with its typos and abbreviations as the documents spell them. That is what is searched for.
    fn spell(&self, query: &Query) -> Result<String> {
        Ok(query.message.clone())
    }

    /// Whether there is nothing to search, so that every turn is ordinary talk.
    fn is_empty(&self) -> Result<bool> {
        Ok(false)
    }

    /// Every document, for a request to list or summarise them. Without any, such a request is searched for.
    fn documents(&self) -> Result<Vec<Listed>> {
        Ok(Vec::new())
    }

    /// The passages that best stand for `document` within so many `words`, in reading order, and at least one.
    fn read(&self, _document: &Listed, _words: usize) -> Result<Vec<Hit>> {
        Ok(Vec::new())
    }
}

/// What the documents have for a turn.
#[derive(Default)]
pub(crate) struct Retrieved {
    /// Those that the model may be given: best first, or file by file.
    pub passages: Vec<Hit>,
    pub rejected: Vec<Hit>,
    /// How well the passages answer the last message.
    pub signals: Scores,
    /// Present when the passages stand for whole files.
    pub files: Option<files::Coverage>,
    /// What tells apart the documents that match the message equally well.
    pub alternatives: Vec<String>,
    /// Whether the best passages are the same part of several files, such as two versions of a policy.
    pub has_parallels: bool,
    /// Whether the passages are in a language that the verifier cannot read.
    pub is_foreign: bool,
    /// Sentences that were taken out of the passages because they address an AI.
    pub instructions: Vec<String>,
}

/// What one turn's retrieval works with.
pub(crate) struct Retrieval {
    pub resources: Arc<Resources>,
    pub retriever: Arc<dyn Retriever>,
    /// Absent for a method that does not cite.
    pub verifier: Option<Arc<dyn Verifier>>,
    pub budget_words: usize,
}

impl Retrieval {
    /// It blocks.
    pub fn run(&self, query: &Query, intent: Intent) -> Result<Retrieved> {
        let files = match intent {
            Intent::List => files::list(&*self.retriever)?,
            Intent::Overview | Intent::Summarise => files::read(&*self.retriever, query, intent, self.budget_words)?,
            _ => None,
        };
        let mut retrieved = files.map_or_else(|| self.search(query, intent), Ok)?;
        retrieved.is_foreign = self.is_foreign(&retrieved.passages)?;
        if self.verifier.is_some() {
            let roles = examples::classifier(&self.resources, SENTENCE_ROLES)?;
            retrieved.instructions = without_instructions(&mut retrieved.passages, &roles, self.resources.embedder()?)?;
        }
        Ok(retrieved)
    }

    fn search(&self, query: &Query, intent: Intent) -> Result<Retrieved> {
        // A dialogue keeps no citations, so those of an earlier answer are found again by its words.
        let of_answer = query.for_last_answer().filter(|_| matches!(intent, Intent::Rework | Intent::Source));
        let query = match of_answer {
            Some(query) => query,
            None => Query { message: self.retriever.spell(query)?, ..query.clone() },
        };
        let (passages, rejected) = choose::within_budget(self.retriever.retrieve(&query)?, &query, self.budget_words);
        let mut retrieved = Retrieved { passages, rejected, ..Retrieved::default() };
        signals::measure(self, &query, intent, &mut retrieved)?;
        Ok(retrieved)
    }

    fn is_foreign(&self, passages: &[Hit]) -> Result<bool> {
        let opening = Vec::from_iter(passages.iter().take(2).map(|hit| &*hit.passage.text)).join(" ");
        Ok(text::is_foreign(&opening, self.resources.reranker()?.tokenizer()))
    }
}
