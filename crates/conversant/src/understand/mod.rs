//! Works out what the dialogue itself tells: the last message's intent, and each kind of knowledge but the passages.
//!
//! Its queries are embedded together and its prompts run as one batch, and a query that an earlier turn answered is not
//! asked again.

mod generate;
mod given;
mod intent;
mod label;
mod neighbours;
mod query;
mod quote;
mod subject;

use std::collections::HashMap;
use std::sync::Arc;

use crate::caches::Answer;
use crate::examples::shots::Shot;
use crate::examples::{self, OCCASIONS, STATEMENTS};
use crate::memory::{PendingFacts, Recalled, identity};
use crate::plan::Plan;
use crate::record::{Intent, Scores};
use crate::resources::Resources;
use crate::text::marks;
use crate::{
    Backbone, Call, Dialogue, Dropped, Error, Explorer, Kind, Knowledge, Memory, Origin, Result, Role, Scope, statement,
};
use neighbours::Neighbours;
use query::Query;

/// The labels of GoEmotions that a reply should acknowledge, and from what confidence.
const DISTRESS: [&str; 9] =
    ["anger", "annoyance", "disappointment", "disgust", "embarrassment", "fear", "grief", "nervousness", "sadness"];
const SURELY_UPSET: f32 = 0.35;
const MAY_BE_TALK: f32 = 0.25;

/// What a dialogue tells before any document is searched.
#[derive(Default)]
pub(crate) struct Understanding {
    pub knowledge: Vec<Knowledge>,
    /// Whether documents stand for the world knowledge.
    pub uses_documents: bool,
    /// It is classified only if the documents are to be cited.
    pub intent: Intent,
    pub intent_scores: Scores,
    pub is_upset: bool,
    pub has_pasted_text: bool,
    /// Whether the last reply cites documents.
    pub follows_an_answer: bool,
    /// Whether a remembered fact is what the last message asks for.
    pub memory_answers: bool,
    pub only_asks_to_forget: bool,
    /// Present when the user is to be remembered.
    pub pending_facts: Option<PendingFacts>,
    /// Nearest first.
    pub shots: Vec<Shot>,
    pub dropped: Vec<Dropped>,
    pub calls: Vec<Call>,
}

impl Understanding {
    /// Whether the last message could well be talk, a situation or a request for advice, whatever its likeliest intent.
    pub fn may_be_talk(&self) -> bool {
        let shares = ["intent_talk", "intent_situation", "intent_advice"].map(|name| self.intent_scores.get(name));
        shares.into_iter().flatten().sum::<f32>() >= MAY_BE_TALK
    }
}

/// The examples, classifiers and memory by which each kind of knowledge is found.
pub(crate) struct Explorers {
    neighbours: Arc<Neighbours>,
    pub memory: Memory,
    resources: Arc<Resources>,
}

impl Explorers {
    pub fn new(resources: &Arc<Resources>) -> Self {
        let (neighbours, memory) = (Arc::new(Neighbours::new(resources)), Memory { resources: Arc::clone(resources) });
        Self { neighbours, memory, resources: Arc::clone(resources) }
    }

    /// Loads the classifiers and examples that `plan` needs.
    pub fn prepare(&self, plan: &Plan, uses_documents: bool) -> Result<()> {
        for kind in plan.kinds.iter().filter(|kind| kind.name != Kind::WORLD || !uses_documents) {
            let classifier = |kind| examples::classifier(&self.resources, kind).map(drop);
            match plan.method.explorer_for(&kind.name) {
                Explorer::Generate => drop(self.neighbours.index(&kind.name)?),
                Explorer::Classify => classifier(&kind.name)?,
                Explorer::Quote => [STATEMENTS, OCCASIONS].into_iter().try_for_each(classifier)?,
                Explorer::None => {}
            }
        }
        (plan.method.shots > 0).then(|| self.neighbours.index(&plan.method.shots_kind())).transpose().map(drop)
    }

    pub async fn understand(
        &self,
        plan: &Plan,
        backbone: Option<&dyn Backbone>,
        dialogue: &Dialogue,
        uses_documents: bool,
    ) -> Result<Understanding> {
        let (mut found, mut queries, mut quoted) =
            (Understanding { uses_documents, ..Understanding::default() }, Vec::new(), Vec::new());
        let given = dialogue.knowledge.as_deref().filter(|text| !text.trim().is_empty() && plan.takes_text());
        for kind in &plan.kinds {
            if kind.name == Kind::WORLD && (given.is_some() || uses_documents) {
                let pieces = given.into_iter().flat_map(given::pieces);
                found.knowledge.extend(pieces.map(|piece| Knowledge::new(&kind.name, piece, Origin::Given)));
                continue;
            }
            match plan.method.explorer_for(&kind.name) {
                Explorer::Quote => quoted.push(kind),
                Explorer::None => {}
                explorer => queries.extend(Query::all(kind, explorer, plan.method.injection, dialogue)),
            }
        }

        if uses_documents && plan.method.citing_instruction.is_some() {
            let (resources, message) =
                (Arc::clone(&self.resources), dialogue.last_of_user().map_or("", |last| last.1).to_owned());
            let follows_a_reply = dialogue.messages.iter().any(|message| message.role == Role::Assistant);
            (found.has_pasted_text, found.follows_an_answer) =
                (intent::has_pasted_text(&message), marks::last_answer(dialogue).is_some());
            let classify = move || intent::classify(&resources, &message, follows_a_reply);
            (found.intent, found.intent_scores) = self.resources.compute(classify).await?;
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
                    ..Knowledge::new(&query.kind.name, &text, origin)
                });
            }
        }
        found.is_upset = found.knowledge.iter().any(|Knowledge { kind, text, confidence, .. }| {
            kind == Kind::EMOTION && DISTRESS.contains(&&**text) && *confidence >= Some(SURELY_UPSET)
        });
        Ok(found)
    }

    async fn quote(&self, plan: &Plan, kinds: &[&Kind], dialogue: &Dialogue, found: &mut Understanding) -> Result<()> {
        let (statements, last) = (statement::all(&self.resources, dialogue).await?, dialogue.last_of_user());
        for kind in kinds {
            if kind.scope != Scope::Speaker {
                found.knowledge.extend(last.and_then(|(index, _)| quote::wanted(kind, &statements, index)));
                continue;
            }
            let mut recalled = Recalled::default();
            if let Some((user, (_, message))) = identity(dialogue)?.zip(last) {
                let pending =
                    found.pending_facts.insert(PendingFacts::new(user, dialogue, &statements, plan.is_fresh)).clone();
                found.only_asks_to_forget = pending.only_asks_to_forget();
                let (memory, message) = (self.memory.clone(), message.to_owned());
                recalled = self.resources.compute(move || memory.recall(&pending, &message)).await?;
            }
            found.memory_answers = recalled.is_asked_for;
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
