//! The examples nearest to each query, by the cosine similarity of their contents.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use conversant_nn::{Embedder, Runtime};
use conversant_store::ExampleIndex;
use futures::channel::oneshot;

use super::query::Query;
use super::vote;
use crate::{Error, Example, Explorer, Result, Settings, Sources};

/// Examples with their similarities, nearest first.
pub(super) type Nearest = Vec<(Example, f32)>;

pub(super) struct Neighbours {
    embedder: Embedder,
    by_kind: HashMap<String, ExampleIndex>,
    runtime: Runtime,
}

struct Search {
    kind: String,
    text: String,
    count: usize,
}

impl Neighbours {
    pub fn load(settings: &Settings, runtime: &Runtime, kinds: &[&str]) -> Result<Self> {
        let sources = Sources::open(settings)?;
        let embedder = Embedder::load(&settings.checkpoint(&settings.embedder)?, runtime)?;
        let by_kind =
            kinds.iter().map(|&kind| Ok((kind.to_owned(), sources.index(kind, &embedder)?))).collect::<Result<_>>()?;
        Ok(Self { embedder, by_kind, runtime: runtime.clone() })
    }

    /// Searches on the compute threads, so that the caller's executor is not held up.
    pub async fn find(self: &Arc<Self>, queries: &[&Query<'_>]) -> Result<Vec<Nearest>> {
        let searches = queries.iter().map(|Query { kind, explorer, turns, .. }| match explorer {
            Explorer::Vote => Search { kind: kind.name.clone(), text: vote::text(turns), count: vote::VOTERS },
            _ => Search { kind: kind.name.clone(), text: turns.join(" "), count: kind.examples },
        });
        let (this, searches, (sender, found)) = (Arc::clone(self), searches.collect::<Vec<_>>(), oneshot::channel());
        self.runtime.spawn(move || drop(sender.send(this.search(&searches))));
        found.await.map_err(|stopped| Error::Backbone(stopped.into()))?
    }

    fn search(&self, searches: &[Search]) -> Result<Vec<Nearest>> {
        let texts = Vec::from_iter(BTreeSet::from_iter(searches.iter().map(|search| &search.text)));
        let vectors: HashMap<_, _> = texts.iter().copied().zip(self.embedder.embed(&texts)?).collect();
        let nearest = |Search { kind, text, count }: &Search| {
            self.by_kind[kind]
                .nearest(&vectors[text], *count)
                .iter()
                .map(|found| (found.example.clone(), found.similarity))
                .collect()
        };
        Ok(searches.iter().map(nearest).collect())
    }
}
