//! One turn: explore, compose, generate, check, remember. Every interface comes through here.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use conversant_nn::{Batcher, Bert2trans, LanguageModel, Runtime};
use serde_json::Value;

use crate::cite::Written;
use crate::compose::compose;
use crate::explore::Explorers;
use crate::memory::{Heard, Learnt};
use crate::plan::Plan;
use crate::resources::Resources;
use crate::write::write;
use crate::{
    Backbone, Bert2transBackbone, Dialogue, Documents, Error, Exploration, Explorer, Knowledge, Likelihood,
    LocalBackbone, Memory, RemoteBackbone, Result, Role, Seconds, Settings, StopReason, Turn, Variation, character,
};

const FORGOTTEN: &str = "Done. I have forgotten that.";

/// The models, examples and method that answer dialogues. Share one between tasks: their turns are batched.
#[derive(Clone)]
pub struct Engine {
    plan: Plan,
    resources: Arc<Resources>,
    explorers: Arc<Explorers>,
    /// Those of the plan.
    documents: Arc<Documents>,
    /// Absent in an engine that only explores, by a method that generates nothing.
    backbone: Option<Arc<dyn Backbone>>,
}

/// What a turn shows while it runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// All that was found, before the reply begins.
    Knowledge(&'a [Knowledge]),
    /// The next part of the reply.
    Text(&'a str),
    /// As in [`Piece::Relayed`](crate::Piece::Relayed).
    Relayed(&'a Value),
}

/// The vectors of some texts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Embedded {
    /// One for each text.
    pub vectors: Vec<Vec<f32>>,
    /// How many tokens were read.
    pub tokens: usize,
}

impl Engine {
    /// Loads the models, downloading them if need be, and the examples.
    pub fn load(settings: Settings) -> Result<Self> {
        Self::assemble(&settings, |_, runtime| backbone(&settings, runtime).map(Some))
    }

    /// As [`Self::load`], for [`Self::explore`] only: the model is left out unless the method generates knowledge.
    pub fn load_to_explore(settings: Settings) -> Result<Self> {
        Self::assemble(&settings, |plan, runtime| {
            let generates = plan.kinds.iter().any(|kind| plan.method.explorer_for(&kind.name) == Explorer::Generate);
            generates.then(|| backbone(&settings, runtime)).transpose()
        })
    }

    /// As [`Self::load`], with `backbone` in place of [`Settings::model`].
    pub fn with_backbone(settings: Settings, backbone: Arc<dyn Backbone>) -> Result<Self> {
        Self::assemble(&settings, |_, _| Ok(Some(backbone)))
    }

    /// The backbone comes last, so that a mistake in the settings or the store shows before a long download.
    fn assemble(
        settings: &Settings,
        backbone: impl FnOnce(&Plan, &Runtime) -> Result<Option<Arc<dyn Backbone>>>,
    ) -> Result<Self> {
        let character = settings.persona.as_deref().map(character::prompt).transpose()?.map(Arc::from);
        let (plan, resources) = (Plan::new(settings, character, Variation::default())?, Resources::open(settings)?);
        let explorers = Arc::new(Explorers::new(&resources)?);
        explorers.prepare(&plan)?;
        let backbone = backbone(&plan, &resources.runtime)?;
        backbone.as_ref().map(|backbone| resources.caches.backbone.get_or_init(|| Arc::downgrade(backbone)));
        let documents = explorers.documents(&plan);
        Ok(Self { plan: plan.suited_to(backbone.as_deref()), documents, backbone, resources, explorers })
    }

    /// An engine with this one's settings changed by `variation`. It is cheap, and shares the models, the
    /// documents and all that has been explored.
    pub fn vary(&self, variation: Variation) -> Result<Self> {
        let plan = Plan::new(&self.resources.settings, self.plan.character.clone(), variation)?;
        Ok(Self { documents: self.explorers.documents(&plan), plan: plan.suited_to(self.backbone()), ..self.clone() })
    }

    /// Loads now what the next turn would have to, such as the models for a first document. It blocks.
    pub fn prepare(&self) -> Result<()> {
        self.explorers.prepare(&self.plan)
    }

    /// The settings that it was loaded with.
    pub fn settings(&self) -> &Settings {
        &self.resources.settings
    }

    /// The documents that it answers from.
    pub fn documents(&self) -> &Documents {
        &self.documents
    }

    /// What it remembers of its users.
    pub fn memory(&self) -> &Memory {
        &self.explorers.memory
    }

    /// The model that replies; `None` in an engine that needs none to explore.
    pub fn backbone(&self) -> Option<&dyn Backbone> {
        self.backbone.as_deref()
    }

    /// The vectors of [`Settings::embedder`].
    pub async fn embed(&self, texts: Vec<String>) -> Result<Embedded> {
        let resources = Arc::clone(&self.resources);
        let embed = move || {
            let (vectors, tokens) = resources.embedder()?.embed_counting(&texts)?;
            Ok(Embedded { vectors, tokens })
        };
        self.resources.compute(embed).await
    }

    /// Finds the knowledge for the next reply, without writing one.
    pub async fn explore(&self, dialogue: &Dialogue) -> Result<Exploration> {
        self.explore_for(dialogue, false).await
    }

    async fn explore_for(&self, dialogue: &Dialogue, remote_reply: bool) -> Result<Exploration> {
        let start = Instant::now();
        let mut turns = dialogue.messages.iter().filter(|message| message.role != Role::System);
        let ends_with_user = turns.clone().next_back().is_some_and(|last| last.role == Role::User);
        // A relayed message may be all images.
        if !ends_with_user || self.plan.relay.is_none() && turns.all(|message| message.content.trim().is_empty()) {
            return Err(Error::NothingToAnswer);
        }
        let mut exploration = self.explorers.explore(&self.plan, self.backbone(), dialogue, remote_reply).await?;
        exploration.seconds.total = start.elapsed().as_secs_f64();
        Ok(exploration)
    }

    /// How likely the model finds `reply` as its answer to `dialogue`, given the method's prompt. `None` for a
    /// backbone that cannot tell, such as a remote one.
    pub async fn score(&self, dialogue: &Dialogue, reply: &str) -> Result<Option<Likelihood>> {
        let backbone = self.backbone().ok_or(Error::ExploresOnly)?;
        let Exploration { knowledge, consulted, shots, .. } = self.explore(dialogue).await?;
        let (prompt, _) = compose(backbone, &self.plan, dialogue, &knowledge, &consulted, &shots)?;
        backbone.score(&prompt, reply).await
    }

    /// Answers the user's last message.
    pub async fn reply(&self, dialogue: &Dialogue) -> Result<Turn> {
        self.reply_streaming(dialogue, |_| {}).await
    }

    /// As [`Self::reply`], and tells `on_event` of the knowledge and of each part of the reply as they come.
    pub async fn reply_streaming(&self, dialogue: &Dialogue, mut on_event: impl FnMut(Event)) -> Result<Turn> {
        let (start, backbone) = (Instant::now(), self.backbone().ok_or(Error::ExploresOnly)?);
        let mut found = self.explore_for(dialogue, backbone.host().is_some()).await?;
        let composed = compose(backbone, &self.plan, dialogue, &found.knowledge, &found.consulted, &found.shots)?;
        on_event(Event::Knowledge(&found.knowledge));

        let mut first_token = None;
        let mut show = |event: Event| {
            first_token.get_or_insert_with(|| start.elapsed().as_secs_f64());
            on_event(event);
        };
        // No model knows that something has been erased, and a small one says that it cannot be.
        let erasure = found.heard.take_if(|heard| heard.only_asks_to_forget() && !self.plan.unchecked);
        let (mut learnt, mut written) = (self.remember(erasure).await?, Written::default());
        if learnt.forgotten.is_empty() {
            written = write(&self.plan, backbone, dialogue, &mut found, composed, &mut show).await?;
        } else {
            written.say(FORGOTTEN, &mut show);
        }
        if found.heard.is_some() {
            learnt = self.remember(found.heard).await?;
        }
        let Learnt { remembered, forgotten } = learnt;

        let total = start.elapsed().as_secs_f64();
        Ok(Turn {
            copied: found.calls.last().map(|call| written.copied(call)).unwrap_or_default(),
            reply: written.reply,
            finish: if written.ran_out { StopReason::Length } else { StopReason::Stop },
            knowledge: found.knowledge,
            grounding: written.grounding,
            citations: written.citations,
            quoted: written.quoted,
            dropped: found.dropped,
            remembered,
            forgotten,
            seconds: Seconds { total, first_token: first_token.or(Some(total)) },
            calls: found.calls,
        })
    }

    async fn remember(&self, heard: Option<Heard>) -> Result<Learnt> {
        let Some(heard) = heard.filter(|heard| !heard.statements.is_empty()) else { return Ok(Learnt::default()) };
        let memory = self.memory().clone();
        self.resources.compute(move || memory.learn(&heard)).await
    }
}

fn backbone(settings: &Settings, runtime: &Runtime) -> Result<Arc<dyn Backbone>> {
    if settings.base_url.is_some() {
        return Ok(Arc::new(RemoteBackbone::connect(settings)?));
    }
    let checkpoint = settings.checkpoint(&settings.model)?;
    if Bert2trans::is_in(&checkpoint)? {
        return Ok(Arc::new(Bert2transBackbone::load(&checkpoint, runtime)?));
    }
    let model = Arc::new(LanguageModel::load(&checkpoint, runtime)?);
    let batcher = Batcher::new(model, settings.context.map(NonZeroUsize::get))?;
    let local = LocalBackbone::with_batcher(
        match settings.drafts.then(|| settings.load_draft_model(runtime)).transpose()? {
            Some(Some(draft_model)) => batcher.with_draft_model(draft_model)?,
            Some(None) => batcher,
            None => batcher.without_drafts(),
        },
    )?;
    let is_dialogpt = settings.dialogpt || settings.model.to_lowercase().contains("dialogpt");
    Ok(Arc::new(if is_dialogpt { local.as_dialogpt()? } else { local }))
}
