//! One turn: explore, compose, generate, check. The command line and the library both come through here.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use conversant_nn::{LanguageModel, Runtime};

use crate::cite::{self, Written};
use crate::compose::compose;
use crate::documents::Consulted;
use crate::explore::Explorers;
use crate::resources::Resources;
use crate::settings::Plan;
use crate::{
    Backbone, Dialogue, Error, Exploration, Explorer, Injection, Knowledge, LocalBackbone, Request, Result, Role,
    Seconds, Settings, StopReason, StoredFile, Turn, converse,
};

/// The models, examples and method that answer dialogues. Share one between tasks: their turns are batched.
pub struct Engine {
    plan: Plan,
    explorers: Explorers,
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
}

impl Engine {
    /// Loads the models, downloading them if need be, and the examples.
    pub fn load(settings: Settings) -> Result<Self> {
        Self::assemble(&settings, |_, runtime| local_backbone(&settings, runtime).map(Some))
    }

    /// As [`Self::load`], for [`Self::explore`] only: the model is left out unless the method generates knowledge.
    pub fn load_to_explore(settings: Settings) -> Result<Self> {
        Self::assemble(&settings, |plan, runtime| {
            let generates = plan.kinds.iter().any(|kind| plan.method.explorer_for(&kind.name) == Explorer::Generate);
            generates.then(|| local_backbone(&settings, runtime)).transpose()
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
        let (plan, resources) = (settings.plan()?, Resources::open(settings)?);
        let explorers = Explorers::load(&resources, &plan)?;
        Ok(Self { backbone: backbone(&plan, &resources.runtime)?, plan, explorers })
    }

    /// Those of the files in [`Settings::docs`] that could not be read, each with the cause.
    pub fn skipped_files(&self) -> &[StoredFile] {
        self.explorers.consultant.as_ref().map_or(&[], |consultant| &consultant.skipped)
    }

    /// Finds the knowledge for the next reply, without writing one.
    pub async fn explore(&self, dialogue: &Dialogue) -> Result<Exploration> {
        let start = Instant::now();
        let mut turns = dialogue.messages.iter().filter(|message| message.role != Role::System);
        let ends_with_user = turns.clone().next_back().is_some_and(|last| last.role == Role::User);
        if !ends_with_user || turns.all(|message| message.content.trim().is_empty()) {
            return Err(Error::NothingToAnswer);
        }
        let mut exploration = self.explorers.explore(&self.plan, self.backbone.as_deref(), dialogue).await?;
        exploration.seconds.total = start.elapsed().as_secs_f64();
        Ok(exploration)
    }

    /// Answers the user's last message.
    pub async fn reply(&self, dialogue: &Dialogue) -> Result<Turn> {
        self.reply_streaming(dialogue, |_| {}).await
    }

    /// As [`Self::reply`], and tells `on_event` of the knowledge and of each part of the reply as they come.
    pub async fn reply_streaming(&self, dialogue: &Dialogue, mut on_event: impl FnMut(Event)) -> Result<Turn> {
        let start = Instant::now();
        let backbone = self.backbone.as_deref().ok_or(Error::ExploresOnly)?;
        let Exploration { knowledge, consulted, mut dropped, mut calls, .. } = self.explore(dialogue).await?;
        on_event(Event::Knowledge(&knowledge));

        let mut request = || -> Result<Request> {
            let (prompt, left_out) = compose(backbone, &self.plan, dialogue, &knowledge, &consulted)?;
            dropped.extend(left_out);
            Ok(Request::new(prompt, self.plan.reply.clone()))
        };
        // The paper's methods keep whatever the model writes.
        let unechoed = dialogue
            .messages
            .last()
            .map(|last| &*last.content)
            .filter(|_| self.plan.method.injection == Injection::Late);
        let mut first_token = None;
        let show = |text: &str| {
            first_token.get_or_insert_with(|| start.elapsed().as_secs_f64());
            on_event(Event::Text(text));
        };
        let Written { reply, grounding, citations, quoted, ran_out, calls: reply_calls } = match &consulted {
            Consulted::Nothing => converse::reply(backbone, request()?, unechoed, show).await?,
            Consulted::Evidence(evidence) => cite::answer(backbone, request()?, evidence, show).await?,
            Consulted::Overview(documents, openings) => cite::overview(*documents, openings, show),
            Consulted::NotFound => cite::not_found(show),
        };
        calls.extend(reply_calls);
        let (finish, total) =
            (if ran_out { StopReason::Length } else { StopReason::Stop }, start.elapsed().as_secs_f64());
        let seconds = Seconds { total, first_token: first_token.or(Some(total)) };
        Ok(Turn { reply, finish, knowledge, grounding, citations, quoted, dropped, seconds, calls })
    }
}

fn local_backbone(settings: &Settings, runtime: &Runtime) -> Result<Arc<dyn Backbone>> {
    let model = LanguageModel::load(&settings.checkpoint(&settings.model)?, runtime)?;
    Ok(Arc::new(LocalBackbone::new(model, settings.context.map(NonZeroUsize::get))?))
}
