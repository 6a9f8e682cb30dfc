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
    /// Their vectors are averaged.
    texts: Vec<String>,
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
            Explorer::Vote => Search { kind: kind.name.clone(), texts: vote::texts(turns), count: vote::VOTERS },
            _ => Search { kind: kind.name.clone(), texts: vec![turns.join(" ")], count: kind.examples },
        });
        let (this, searches, (sender, found)) = (Arc::clone(self), searches.collect::<Vec<_>>(), oneshot::channel());
        self.runtime.spawn(move || drop(sender.send(this.search(&searches))));
        found.await.map_err(|stopped| Error::Backbone(stopped.into()))?
    }

    fn search(&self, searches: &[Search]) -> Result<Vec<Nearest>> {
        let texts = Vec::from_iter(BTreeSet::from_iter(searches.iter().flat_map(|search| &search.texts)));
        let vectors: HashMap<_, _> = texts.iter().copied().zip(self.embedder.embed(&texts)?).collect();
        let nearest = |Search { kind, texts, count }: &Search| {
            let mut mean = vec![0.0; vectors[&texts[0]].len()];
            for text in texts {
                mean.iter_mut().zip(&vectors[text]).for_each(|(mean, value)| *mean += value / texts.len() as f32);
            }
            self.by_kind[kind]
                .nearest(&mean, *count)
                .iter()
                .map(|found| (found.example.clone(), found.similarity))
                .collect()
        };
        Ok(searches.iter().map(nearest).collect())
    }
}
