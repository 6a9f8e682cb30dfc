//! Finds the knowledge for a turn. Its queries are embedded together and its prompts run as one batch, and a
//! query that an earlier turn answered is not asked again.

mod generate;
mod given;
mod label;
mod neighbours;
mod query;
mod quote;
mod subject;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::documents::{Consulted, Evidence, Judging};
use crate::memory::{Heard, OCCASIONS, Recalled, identity};
use crate::plan::Plan;
use crate::resources::Resources;
use crate::{
    Backbone, Call, Dialogue, Documents, Dropped, Error, Exploration, Explorer, Grounding, Injection, Kind, Knowledge,
    Memory, Origin, Place, Result, Scope, statement,
};
use neighbours::Neighbours;
use query::Query;

pub(crate) struct Explorers {
    neighbours: Arc<Neighbours>,
    documents: Arc<Documents>,
    /// Those that variations have named.
    others: Mutex<HashMap<String, Arc<Documents>>>,
    pub memory: Memory,
    resources: Arc<Resources>,
}

/// What a query found.
#[derive(Clone, Default)]
pub(crate) struct Answer {
    /// Empty when it found nothing.
    text: String,
    confidence: Option<f32>,
    subject: Option<String>,
    dropped: Vec<Dropped>,
}

impl Explorers {
    pub fn new(resources: &Arc<Resources>) -> Result<Self> {
        Ok(Self {
            neighbours: Arc::new(Neighbours::new(resources)),
            documents: Arc::new(Documents::with(Arc::clone(resources))?),
            others: Mutex::default(),
            memory: Memory { resources: Arc::clone(resources) },
            resources: Arc::clone(resources),
        })
    }

    pub fn documents(&self, plan: &Plan) -> Arc<Documents> {
        let Some(name) = &plan.collection else { return Arc::clone(&self.documents) };
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(others.entry(name.clone()).or_insert_with(|| Arc::new(self.documents.sibling(name))))
    }

    /// Loads the models and examples that `plan` needs.
    pub fn prepare(&self, plan: &Plan) -> Result<()> {
        for kind in &plan.kinds {
            if takes_text(plan, kind) && self.documents(plan).prepare()? {
                plan.method.citing_instruction.as_ref().map(|_| self.documents.verifier()).transpose()?;
                continue;
            }
            let classifier = |kind| self.resources.classifiers.of(kind, &self.resources).map(drop);
            match plan.method.explorer_for(&kind.name) {
                Explorer::Generate => drop(self.neighbours.index(&kind.name)?),
                Explorer::Classify => classifier(&kind.name)?,
                Explorer::Quote => [statement::KIND, OCCASIONS].into_iter().try_for_each(classifier)?,
                Explorer::None => {}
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
            () if remote_reply && plan.checks => Judging::Later,
            () => Judging::Now,
        };
        let (mut found, mut queries, mut quoted) = (Exploration::default(), Vec::new(), Vec::new());
        let given = dialogue.knowledge.as_deref().filter(|text| !text.trim().is_empty());
        for kind in &plan.kinds {
            if takes_text(plan, kind) {
                if let Some(text) = given {
                    found.knowledge.extend(given::pieces(text).map(|piece| Knowledge::new(kind, piece, Origin::Given)));
                    continue;
                }
                if let Some(consulted) = self.documents(plan).consult(dialogue, judging).await? {
                    found.add_from_documents(kind, consulted, plan);
                    continue;
                }
            }
            match plan.method.explorer_for(&kind.name) {
                Explorer::Quote => quoted.push(kind),
                Explorer::None => {}
                explorer => queries.extend(Query::all(kind, explorer, plan.method.injection, dialogue)),
            }
        }

        if !quoted.is_empty() {
            self.quote(plan, &quoted, dialogue, &mut found).await?;
        }
        if plan.method.shots > 0 {
            found.shots = self.neighbours.shots(&plan.method, dialogue).await?;
        }
        let answers;
        (answers, found.calls) = self.answer(plan, backbone, identity(dialogue)?, &queries).await?;
        for (query, Answer { text, confidence, subject, dropped }) in queries.iter().zip(answers) {
            found.dropped.extend(dropped);
            if !text.is_empty() {
                let origin = if query.explorer == Explorer::Classify { Origin::Classified } else { Origin::Generated };
                let (message, speaker) = (query.message, query.speaker);
                found.knowledge.push(Knowledge {
                    message,
                    speaker,
                    confidence,
                    subject,
                    ..Knowledge::new(query.kind, &text, origin)
                });
            }
        }
        found.knowledge.sort_by_key(|knowledge| plan.kinds.iter().position(|kind| kind.name == knowledge.kind));
        Ok(found)
    }

    async fn quote(&self, plan: &Plan, kinds: &[&Kind], dialogue: &Dialogue, found: &mut Exploration) -> Result<()> {
        let (statements, last) = (statement::all(&self.resources, dialogue).await?, dialogue.last_of_user());
        for kind in kinds {
            if kind.scope != Scope::Speaker {
                found.knowledge.extend(last.and_then(|(index, _)| quote::wanted(kind, &statements, index)));
                continue;
            }
            let mut recalled = Recalled::default();
            if let Some((user, (_, message))) = identity(dialogue)?.zip(last) {
                let heard = found.heard.insert(Heard::new(user, dialogue, &statements, plan.is_fresh)).clone();
                let (memory, message) = (self.memory.clone(), message.to_owned());
                recalled = self.resources.compute(move || memory.recall(&heard, &message)).await?;
            }
            if recalled.is_asked_for && found.grounding == Grounding::NotFound {
                (found.grounding, found.consulted) = (Grounding::None, Consulted::Nothing);
            }
            found.knowledge.extend(quote::about_the_user(kind, &recalled.facts, &statements));
        }
        Ok(())
    }

    /// An answer for each query, and the calls that the new ones took.
    async fn answer(
        &self,
        plan: &Plan,
        backbone: Option<&dyn Backbone>,
        user: Option<&str>,
        queries: &[Query<'_>],
    ) -> Result<(Vec<Answer>, Vec<Call>)> {
        let (cache, seed) = (&self.resources.caches.answers, plan.reply.seed);
        let (mut answers, mut new) = (HashMap::new(), Vec::new());
        for query in queries {
            answers.entry(query.key(seed)).or_insert_with_key(|key| {
                let cached = cache.get(user, key);
                new.extend(cached.is_none().then_some(query));
                cached.unwrap_or_default()
            });
        }

        let (labelled, generated): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|query| query.explorer == Explorer::Classify);
        let (mut fresh, mut calls) = (Vec::new(), Vec::new());
        if !labelled.is_empty() {
            fresh = label::all(&self.resources, &labelled).await?;
        }
        if !generated.is_empty() {
            let prompts = Vec::from_iter(generated.iter().copied().zip(self.neighbours.find(&generated).await?));
            let written;
            (written, calls) = generate::all(backbone.ok_or(Error::ExploresOnly)?, seed, user, &prompts).await?;
            fresh.extend(written);
        }
        for (query, answer) in labelled.iter().chain(&generated).zip(fresh) {
            cache.put(user, query.key(seed), answer.clone());
            answers.insert(query.key(seed), answer);
        }
        Ok((queries.iter().map(|query| answers[&query.key(seed)].clone()).collect(), calls))
    }
}

/// Whether a dialogue's own text, or else the documents, stand for `kind`.
fn takes_text(plan: &Plan, kind: &Kind) -> bool {
    kind.name == Kind::WORLD && plan.method.injection != Injection::None
}

impl Exploration {
    fn add_from_documents(&mut self, kind: &Kind, consulted: Consulted, plan: &Plan) {
        let passages = match &consulted {
            Consulted::Evidence(Evidence { passages, .. }) | Consulted::Overview(_, passages) => passages,
            Consulted::Background(passage) => std::slice::from_ref(passage),
            Consulted::NotFound(related) => related.as_slice(),
            Consulted::Nothing => &[],
        };
        let mut of_the_first = if let Consulted::Evidence(evidence) = &consulted { evidence.confidence } else { None };
        self.knowledge.extend(passages.iter().map(|passage| Knowledge {
            confidence: of_the_first.take(),
            source: Some(Place::of(passage)),
            ..Knowledge::new(kind, &passage.text, Origin::Retrieved)
        }));
        if plan.method.citing_instruction.is_some() {
            self.grounding = match consulted {
                Consulted::Nothing | Consulted::Background(_) => Grounding::None,
                Consulted::NotFound(_) => Grounding::NotFound,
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
            subject: None,
            date: None,
            source: None,
        }
    }
}
