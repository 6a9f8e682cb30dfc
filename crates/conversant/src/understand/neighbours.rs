//! The examples nearest to each query, by the cosine similarity of their contents.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use conversant_store::ExampleIndex;

use super::query::Query;
use crate::examples::shots::{self, Shot};
use crate::resources::Resources;
use crate::{Dialogue, Example, Method, Result, Sources};

/// Nearest first.
pub(super) type Nearest = Vec<Example>;

pub(super) struct Neighbours {
    resources: Arc<Resources>,
    by_kind: Mutex<HashMap<String, Arc<ExampleIndex>>>,
}

struct Search {
    kind: String,
    text: String,
    count: usize,
}

impl Neighbours {
    pub fn new(resources: &Arc<Resources>) -> Self {
        Self { resources: Arc::clone(resources), by_kind: Mutex::default() }
    }

    /// The examples of `kind`, which are loaded once.
    pub fn index(&self, kind: &str) -> Result<Arc<ExampleIndex>> {
        let loaded = || self.by_kind.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = loaded().get(kind) {
            return Ok(Arc::clone(index));
        }
        let index = Arc::new(Sources { resources: Arc::clone(&self.resources) }.index(kind)?);
        loaded().insert(kind.to_owned(), Arc::clone(&index));
        Ok(index)
    }

    pub async fn find(self: &Arc<Self>, queries: &[&Query<'_>]) -> Result<Vec<Nearest>> {
        let searches = queries.iter().map(|Query { kind, turns, .. }| Search {
            kind: kind.name.clone(),
            text: turns.join(" "),
            count: kind.examples,
        });
        let (this, searches) = (Arc::clone(self), searches.collect::<Vec<_>>());
        self.resources.compute(move || this.search(&searches)).await
    }

    pub async fn shots(self: &Arc<Self>, method: &Method, dialogue: &Dialogue) -> Result<Vec<Shot>> {
        let (this, search) = (
            Arc::clone(self),
            Search { kind: method.shots_kind(), text: shots::content(dialogue), count: method.shots },
        );
        let nearest = self.resources.compute(move || this.search(&[search])).await?;
        Ok(nearest.iter().flatten().map(Shot::from).collect())
    }

    fn search(&self, searches: &[Search]) -> Result<Vec<Nearest>> {
        let texts = Vec::from_iter(BTreeSet::from_iter(searches.iter().map(|search| &search.text)));
        let vectors: HashMap<_, _> = texts.iter().copied().zip(self.resources.embedder()?.embed(&texts)?).collect();
        let nearest = |Search { kind, text, count }: &Search| {
            let index = self.index(kind)?;
            Ok(index.nearest(&vectors[text], *count).iter().map(|found| found.item.clone()).collect())
        };
        searches.iter().map(nearest).collect()
    }
}
