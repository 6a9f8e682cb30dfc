//! The examples nearest to each query, by the cosine similarity of their contents.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use conversant_store::ExampleIndex;

use super::query::Query;
use super::vote;
use crate::resources::Resources;
use crate::{Example, Explorer, Result, Sources};

/// Examples with their similarities, nearest first.
pub(super) type Nearest = Vec<(Example, f32)>;

pub(super) struct Neighbours {
    resources: Arc<Resources>,
    by_kind: HashMap<String, ExampleIndex>,
}

struct Search {
    kind: String,
    text: String,
    count: usize,
}

impl Neighbours {
    pub fn load(resources: &Arc<Resources>, kinds: &[&str]) -> Result<Self> {
        let sources = Sources { resources: Arc::clone(resources) };
        let by_kind = kinds.iter().map(|&kind| Ok((kind.to_owned(), sources.index(kind)?))).collect::<Result<_>>()?;
        Ok(Self { resources: sources.resources, by_kind })
    }

    pub async fn find(self: &Arc<Self>, queries: &[&Query<'_>]) -> Result<Vec<Nearest>> {
        let searches = queries.iter().map(|Query { kind, explorer, turns, .. }| match explorer {
            Explorer::Vote => Search { kind: kind.name.clone(), text: vote::text(turns), count: vote::VOTERS },
            _ => Search { kind: kind.name.clone(), text: turns.join(" "), count: kind.examples },
        });
        let (this, searches) = (Arc::clone(self), searches.collect::<Vec<_>>());
        self.resources.compute(move || this.search(&searches)).await
    }

    fn search(&self, searches: &[Search]) -> Result<Vec<Nearest>> {
        let texts = Vec::from_iter(BTreeSet::from_iter(searches.iter().map(|search| &search.text)));
        let vectors: HashMap<_, _> = texts.iter().copied().zip(self.resources.embedder()?.embed(&texts)?).collect();
        let nearest = |Search { kind, text, count }: &Search| {
            self.by_kind[kind]
                .nearest(&vectors[text], *count)
                .iter()
                .map(|found| (found.item.clone(), found.similarity))
                .collect()
        };
        Ok(searches.iter().map(nearest).collect())
    }
}
