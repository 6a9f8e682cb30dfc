//! How well answers rest on documents. The caller judges each item; this only counts.

use crate::Tally;

/// What happened to one question about some documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grounding {
    /// The passages that hold the answer; 0 when the documents don't cover the question.
    pub relevant: usize,
    /// How many of those were retrieved.
    pub relevant_retrieved: usize,
    /// The citations in the reply.
    pub citations: usize,
    /// How many of those point at a relevant passage.
    pub relevant_citations: usize,
    /// Whether the reply said that the documents don't cover the question.
    pub abstained: bool,
}

impl Grounding {
    /// `retrieval-recall` (a mean over the answerable questions), `citation-precision` (over all citations),
    /// `abstention` (over the unanswerable questions) and `false-abstention` (over the answerable ones).
    pub fn tallies(items: &[Grounding]) -> [Tally; 4] {
        let recall = |item: &Self| 100.0 * item.relevant_retrieved as f64 / item.relevant as f64;
        let recalls = items.iter().map(|item| (item.relevant > 0).then(|| recall(item)));
        let citations = items.iter().map(|item| [100.0 * item.relevant_citations as f64, item.citations as f64]);
        let abstained =
            |answerable| items.iter().map(move |item| ((item.relevant > 0) == answerable).then_some(item.abstained));
        [
            Tally::mean("retrieval-recall", "recall|of:passages|mean:question|rev:1", recalls),
            Tally::ratio("citation-precision", "precision|of:citations|pool:corpus|rev:1", citations),
            Tally::share("abstention", "abstention|on:unanswerable|rev:1", abstained(false)),
            Tally::share("false-abstention", "abstention|on:answerable|rev:1", abstained(true)),
        ]
    }
}
