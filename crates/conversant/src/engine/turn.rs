//! One turn: understand, retrieve, decide, prompt, generate and verify, remember. Every interface comes through here.

use std::sync::Arc;
use std::time::Instant;

use tracing::{Instrument, info_span};

use super::Engine;
use crate::backbone::{Backbone, Likelihood};
use crate::decide::{Decision, decide};
use crate::examples::{self, SENTENCE_ROLES};
use crate::generate::{DocumentContext, Outcome, Reply, Writer};
use crate::memory::{MemoryChange, PendingFacts, identity};
use crate::prompt::compose;
use crate::record::{Action, Dropped, Event, Exploration, Knowledge, Origin, Seconds, Trace, Turn};
use crate::retrieve::{Query, Retrieval, Retrieved};
use crate::understand::Understanding;
use crate::verify::{Evidence, Judges};
use crate::{Dialogue, Error, Kind, Result, Role, StopReason};

const FORGOTTEN: &str = "Done. I have forgotten that.";

impl Engine {
    /// Answers the user's last message.
    pub async fn reply(&self, dialogue: &Dialogue) -> Result<Turn> {
        self.reply_streaming(dialogue, |_| {}).await
    }

    /// As [`Self::reply`], and tells `on_event` of the knowledge and of each part of the reply as they come.
    pub async fn reply_streaming(&self, dialogue: &Dialogue, mut on_event: impl FnMut(Event)) -> Result<Turn> {
        let (start, backbone, plan) = (Instant::now(), self.backbone().ok_or(Error::ExploresOnly)?, &self.plan);

        let mut understood = self.understand(dialogue).await?;
        let retrieved = self.retrieve(dialogue, &understood).await?;
        let mut decision = decide(plan, &understood, retrieved.as_ref());
        let mut composed = compose(backbone, plan, dialogue, &understood, retrieved.as_ref(), &decision)?;
        let (knowledge, to_prompt) = (std::mem::take(&mut composed.knowledge), start.elapsed().as_secs_f64());
        on_event(Event::Knowledge(&knowledge));

        let mut first_token = None;
        let mut show = |event: Event| {
            first_token.get_or_insert_with(|| start.elapsed().as_secs_f64());
            on_event(event);
        };
        // No model knows that something has been erased, so the erasing comes first and the engine confirms it.
        let erasure = understood.pending_facts.take_if(|_| decision.action == Action::Forget);
        let (mut change, mut reply) = (self.remember(erasure).await?, Reply::default());
        if change.forgotten.is_empty() {
            decision.action = if decision.action == Action::Forget { Action::Chat } else { decision.action };
            let documents = retrieved.as_ref().filter(|_| decision.action != Action::Chat);
            let writer = self.writer(backbone, dialogue, &understood, documents, &composed.dropped)?;
            // Each sentence is verified while the next is generated. An answer of which none holds gives way.
            while writer.write(&mut decision, composed.prompt, &mut reply, &mut show).await? == Outcome::NoAnswer {
                decision = decision.fall_back(plan);
                composed = compose(backbone, plan, dialogue, &understood, retrieved.as_ref(), &decision)?;
            }
        } else {
            reply.say(FORGOTTEN, &mut show);
        }
        if understood.pending_facts.is_some() {
            change = self.remember(understood.pending_facts).await?;
        }

        let total = start.elapsed().as_secs_f64();
        Ok(Turn {
            copied: reply.copied(),
            reply: reply.text,
            finish: if reply.ran_out { StopReason::Length } else { StopReason::Stop },
            knowledge,
            action: decision.action,
            grounding: reply.grounding,
            citations: reply.citations,
            sentences: reply.sentences,
            quoted: reply.quoted,
            dropped: [understood.dropped, instructions_in(retrieved.as_ref()), composed.dropped].concat(),
            remembered: change.remembered,
            forgotten: change.forgotten,
            seconds: Seconds { total, prompt: Some(to_prompt), first_token: first_token.or(Some(total)) },
            calls: [understood.calls, reply.calls].concat(),
            trace: self.trace(decision, retrieved),
        })
    }

    /// Finds the knowledge for the next reply and decides what to do with it, without writing one.
    pub async fn explore(&self, dialogue: &Dialogue) -> Result<Exploration> {
        let start = Instant::now();
        let understood = self.understand(dialogue).await?;
        let retrieved = self.retrieve(dialogue, &understood).await?;
        let decision = decide(&self.plan, &understood, retrieved.as_ref());
        Ok(Exploration {
            knowledge: crate::prompt::knowledge(&self.plan, &understood, retrieved.as_ref(), &decision),
            action: decision.action,
            grounding: decision.grounding(),
            citations: Vec::new(),
            dropped: [understood.dropped, instructions_in(retrieved.as_ref())].concat(),
            seconds: Seconds { total: start.elapsed().as_secs_f64(), ..Seconds::default() },
            calls: understood.calls,
            trace: self.trace(decision, retrieved),
        })
    }

    /// How likely the model finds `reply` as its answer to `dialogue`, given the method's prompt. `None` for a
    /// backbone that cannot tell, such as a remote one.
    pub async fn score(&self, dialogue: &Dialogue, reply: &str) -> Result<Option<Likelihood>> {
        let backbone = self.backbone().ok_or(Error::ExploresOnly)?;
        let understood = self.understand(dialogue).await?;
        let retrieved = self.retrieve(dialogue, &understood).await?;
        let decision = decide(&self.plan, &understood, retrieved.as_ref());
        let composed = compose(backbone, &self.plan, dialogue, &understood, retrieved.as_ref(), &decision)?;
        backbone.score(&composed.prompt, reply).await
    }

    async fn understand(&self, dialogue: &Dialogue) -> Result<Understanding> {
        let mut turns = dialogue.messages.iter().filter(|message| message.role != Role::System);
        let ends_with_user = turns.clone().next_back().is_some_and(|last| last.role == Role::User);
        // A relayed message may be all images.
        if !ends_with_user || self.plan.relay.is_none() && turns.all(|message| message.content.trim().is_empty()) {
            return Err(Error::NothingToAnswer);
        }
        let has_own_text = dialogue.knowledge.as_deref().is_some_and(|text| !text.trim().is_empty());
        let (retriever, may_use) = (self.retriever(), self.plan.takes_text() && !has_own_text);
        let uses_documents = may_use && !self.resources.compute(move || retriever.is_empty()).await?;
        let understanding = self.explorers.understand(&self.plan, self.backbone(), dialogue, uses_documents);
        understanding.instrument(info_span!("understand")).await
    }

    async fn retrieve(&self, dialogue: &Dialogue, understood: &Understanding) -> Result<Option<Retrieved>> {
        if !understood.uses_documents {
            return Ok(None);
        }
        let (engine, query, intent) = (self.clone(), Query::of(dialogue), understood.intent);
        let retrieve = move || {
            let verifier = engine.plan.method.citing_instruction.as_ref().map(|_| engine.verifier()).transpose()?;
            let (retriever, budget_words) = (engine.retriever(), engine.plan.passage_words);
            Retrieval { resources: engine.resources, retriever, verifier, budget_words }.run(&query, intent).map(Some)
        };
        self.resources.compute(retrieve).instrument(info_span!("retrieve")).await
    }

    /// A reply is checked only against the passages that were not `dropped` from its prompt.
    fn writer<'a>(
        &'a self,
        backbone: &'a dyn Backbone,
        dialogue: &'a Dialogue,
        understood: &Understanding,
        retrieved: Option<&'a Retrieved>,
        dropped: &[Dropped],
    ) -> Result<Writer<'a>> {
        let mut documents = None;
        if let Some(retrieved) = retrieved {
            let is_dropped =
                |text: &str| dropped.contains(&Dropped::Knowledge { kind: Kind::WORLD.into(), text: text.into() });
            let passages = retrieved.passages.iter().filter(|hit| !is_dropped(&hit.passage.text)).cloned().collect();
            let remembered = understood.knowledge.iter().filter(|found| found.origin == Origin::Remembered);
            let evidence =
                Arc::new(Evidence::new(passages, dialogue, remembered.map(|Knowledge { text, .. }| &**text)));
            // Retrieval has loaded both models.
            let verifier = (!retrieved.is_foreign).then(|| self.verifier()).transpose()?;
            let roles = examples::classifier(&self.resources, SENTENCE_ROLES)?;
            documents = Some(DocumentContext {
                retrieved,
                evidence,
                judges: Judges { resources: Arc::clone(&self.resources), roles, verifier },
            });
        }
        // A cached prompt holds passages, so it must not serve a caller with another collection.
        let user = identity(dialogue)?;
        let owner =
            self.plan.collection.as_ref().map(|collection| format!("{}\n{collection}", user.unwrap_or_default()));
        let owner = owner.or(user.map(str::to_owned));
        let has_voice = self.plan.character.is_some() || understood.is_upset;
        let refuses_in_own_words = has_voice && backbone.capabilities().follows_instructions;
        Ok(Writer { plan: &self.plan, backbone, dialogue, owner, refuses_in_own_words, documents })
    }

    async fn remember(&self, pending: Option<PendingFacts>) -> Result<MemoryChange> {
        let Some(pending) = pending.filter(|pending| !pending.statements.is_empty()) else {
            return Ok(MemoryChange::default());
        };
        let memory = self.memory().clone();
        self.resources.compute(move || memory.learn(&pending)).instrument(info_span!("remember")).await
    }

    fn trace(&self, decision: Decision, retrieved: Option<Retrieved>) -> Option<Trace> {
        let Retrieved { passages, rejected, .. } = retrieved.filter(|_| self.plan.trace)?;
        Some(Trace { scores: decision.scores, chosen: passages, rejected })
    }
}

fn instructions_in(retrieved: Option<&Retrieved>) -> Vec<Dropped> {
    let instructions = retrieved.into_iter().flat_map(|retrieved| &retrieved.instructions);
    instructions.map(|text| Dropped::Instruction { text: text.clone() }).collect()
}
