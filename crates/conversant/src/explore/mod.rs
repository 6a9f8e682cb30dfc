//! Finds the knowledge for a turn. Its queries are embedded together and its prompts run as one batch, and a
//! query that an earlier turn answered is not asked again.

mod generate;
mod given;
mod neighbours;
mod query;
mod quote;
mod vote;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use crate::documents::{Consulted, Evidence, Judging};
use crate::plan::Plan;
use crate::resources::Resources;
use crate::{
    Backbone, Call, Dialogue, Documents, Dropped, Error, Exploration, Explorer, Grounding, Injection, Kind, Knowledge,
    Origin, Place, Result,
};
use neighbours::Neighbours;
use query::Query;

const REMEMBERED_ANSWERS: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

pub(crate) struct Explorers {
    neighbours: Arc<Neighbours>,
    pub documents: Arc<Documents>,
    /// By a hash of the query, so that a long message is not kept.
    answers: Mutex<LruCache<u64, Answer>>,
    hasher: RandomState,
}

/// What a query found.
#[derive(Clone, Default)]
struct Answer {
    /// Empty when it found nothing.
    text: String,
    confidence: Option<f32>,
    dropped: Vec<Dropped>,
}

impl Explorers {
    pub fn new(resources: &Arc<Resources>) -> Result<Self> {
        Ok(Self {
            neighbours: Arc::new(Neighbours::new(resources)),
            documents: Arc::new(Documents::with(Arc::clone(resources))?),
            answers: Mutex::new(LruCache::new(REMEMBERED_ANSWERS)),
            hasher: RandomState::new(),
        })
    }

    /// Loads the models and examples that `plan` needs.
    pub fn prepare(&self, plan: &Plan) -> Result<()> {
        for kind in &plan.kinds {
            if takes_text(plan, kind) && self.documents.prepare()? {
                plan.method.citing_instruction.as_ref().map(|_| self.documents.verifier()).transpose()?;
            } else if plan.method.explorer_for(&kind.name).needs_examples() {
                self.neighbours.index(&kind.name)?;
            }
        }
        (plan.method.shots > 0).then(|| self.neighbours.index(&plan.method.shots_kind())).transpose().map(drop)
    }

    /// Before a `remote_reply`, passages are not judged yet, so that its request leaves sooner.
    pub async fn explore(
        &self,
        plan: &Plan,
        backbone: Option<&dyn Backbone>,
        dialogue: &Dialogue,
        remote_reply: bool,
    ) -> Result<Exploration> {
        let judging = match () {
            () if plan.method.citing_instruction.is_none() => Judging::Never,
            () if remote_reply => Judging::Later,
            () => Judging::Now,
        };
        let (mut found, mut queries) = (Exploration::default(), Vec::new());
        let given = dialogue.knowledge.as_deref().filter(|text| !text.trim().is_empty());
        for kind in &plan.kinds {
            if takes_text(plan, kind) {
                if let Some(text) = given {
                    found.knowledge.extend(given::pieces(text).map(|piece| Knowledge::new(kind, piece, Origin::Given)));
                    continue;
                }
                if let Some(consulted) = self.documents.consult(dialogue, judging).await? {
                    found.add_from_documents(kind, consulted, plan);
                    continue;
                }
            }
            match plan.method.explorer_for(&kind.name) {
                Explorer::Quote => found.knowledge.extend(quote::about_the_user(kind, dialogue)),
                Explorer::None => {}
                explorer => queries.extend(Query::all(kind, explorer, plan.method.injection, dialogue)),
            }
        }

        if plan.method.shots > 0 {
            found.shots = self.neighbours.shots(&plan.method, dialogue).await?;
        }
        let answers;
        (answers, found.calls) = self.answer(plan, backbone, &queries).await?;
        for (query, Answer { text, confidence, dropped }) in queries.iter().zip(answers) {
            found.dropped.extend(dropped);
            if !text.is_empty() {
                let origin = if query.explorer == Explorer::Vote { Origin::Classified } else { Origin::Generated };
                let (message, speaker) = (query.message, query.speaker);
                found.knowledge.push(Knowledge {
                    message,
                    speaker,
                    confidence,
                    ..Knowledge::new(query.kind, &text, origin)
                });
            }
        }
        found.knowledge.sort_by_key(|knowledge| plan.kinds.iter().position(|kind| kind.name == knowledge.kind));
        Ok(found)
    }

    /// An answer for each query, and the calls that the new ones took.
    async fn answer(
        &self,
        plan: &Plan,
        backbone: Option<&dyn Backbone>,
        queries: &[Query<'_>],
    ) -> Result<(Vec<Answer>, Vec<Call>)> {
        let key = |query: &Query| {
            let seed = plan.reply.seed.filter(|_| query.explorer == Explorer::Generate);
            self.hasher.hash_one((&query.kind.name, query.explorer, seed, &query.turns))
        };
        let (mut answers, mut new) = (HashMap::new(), Vec::new());
        for query in queries {
            answers.entry(key(query)).or_insert_with_key(|key| {
                let remembered = self.remembered().get(key).cloned();
                new.extend(remembered.is_none().then_some(query));
                remembered.unwrap_or_default()
            });
        }

        let mut calls = Vec::new();
        if !new.is_empty() {
            let nearest = self.neighbours.find(&new).await?;
            let (votes, prompts): (Vec<_>, Vec<_>) =
                new.into_iter().zip(nearest).partition(|(query, _)| query.explorer == Explorer::Vote);
            let mut fresh: Vec<_> = votes.iter().map(|(query, nearest)| vote::count(query.kind, nearest)).collect();
            if !prompts.is_empty() {
                let generated;
                (generated, calls) =
                    generate::all(backbone.ok_or(Error::ExploresOnly)?, plan.reply.seed, &prompts).await?;
                fresh.extend(generated);
            }
            for ((query, _), answer) in votes.iter().chain(&prompts).zip(fresh) {
                self.remembered().put(key(query), answer.clone());
                answers.insert(key(query), answer);
            }
        }
        Ok((queries.iter().map(|query| answers[&key(query)].clone()).collect(), calls))
    }

    fn remembered(&self) -> MutexGuard<'_, LruCache<u64, Answer>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a dialogue's own text, or else the documents, stand for `kind`.
fn takes_text(plan: &Plan, kind: &Kind) -> bool {
    kind.name == Kind::WORLD && plan.method.injection != Injection::None
}

impl Exploration {
    fn add_from_documents(&mut self, kind: &Kind, consulted: Consulted, plan: &Plan) {
        if let Consulted::Evidence(Evidence { passages, .. }) | Consulted::Overview(_, passages) = &consulted {
            self.knowledge.extend(passages.iter().map(|passage| Knowledge {
                source: Some(Place::of(passage)),
                ..Knowledge::new(kind, &passage.text, Origin::Retrieved)
            }));
        }
        if plan.method.citing_instruction.is_some() {
            self.grounding = match consulted {
                Consulted::Nothing => Grounding::None,
                Consulted::NotFound => Grounding::NotFound,
                Consulted::Evidence(..) | Consulted::Overview(..) => Grounding::Cited,
            };
            self.consulted = consulted;
        }
    }
}

impl Knowledge {
    fn new(kind: &Kind, text: &str, origin: Origin) -> Self {
        Self {
            kind: kind.name.clone(),
            text: text.to_owned(),
            message: None,
            speaker: None,
            origin,
            confidence: None,
            source: None,
        }
    }
}
