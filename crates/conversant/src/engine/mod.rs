//! The engine: loads the models, and shares them between callers. `turn` is what it does with them.

mod turn;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use conversant_nn::{Batcher, Bert2trans, LanguageModel, Runtime};

use crate::examples::{self, INTENTS, SENTENCE_ROLES};
use crate::plan::Plan;
use crate::resources::{Resources, get_or_load};
use crate::settings::character;
use crate::understand::Explorers;
use crate::verify::{Evidence, FlanT5, Judges};
use crate::{
    Backbone, Bert2transBackbone, Dialogue, Documents, Explorer, Hit, LocalBackbone, Memory, RemoteBackbone, Result,
    Retriever, Sentence, Settings, Variation, Verifier,
};

/// The models, examples and method that answer dialogues. Share one between tasks: their turns are batched.
#[derive(Clone)]
pub struct Engine {
    plan: Plan,
    resources: Arc<Resources>,
    explorers: Arc<Explorers>,
    /// The collection that this engine's plan selects.
    documents: Arc<Documents>,
    /// Every collection opened so far, by the name that a variation gave. The settings' own has none.
    collections: Arc<Mutex<HashMap<Option<String>, Arc<Documents>>>>,
    /// A caller's own, in place of the collection.
    retriever: Option<Arc<dyn Retriever>>,
    /// A caller's own, or else [`Settings::verifier`] once a turn has needed it.
    verifier: Arc<OnceLock<Arc<dyn Verifier>>>,
    /// Absent in an engine that only explores, by a method that generates nothing.
    backbone: Option<Arc<dyn Backbone>>,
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

    /// This engine, finding its passages with `retriever` in place of its documents.
    pub fn with_retriever(self, retriever: Arc<dyn Retriever>) -> Self {
        Self { retriever: Some(retriever), ..self }
    }

    /// This engine, checking its answers with `verifier` in place of [`Settings::verifier`].
    pub fn with_verifier(self, verifier: Arc<dyn Verifier>) -> Self {
        Self { verifier: Arc::new(OnceLock::from(verifier)), ..self }
    }

    /// The backbone comes last, so that a mistake in the settings or the store shows before a long download.
    fn assemble(
        settings: &Settings,
        backbone: impl FnOnce(&Plan, &Runtime) -> Result<Option<Arc<dyn Backbone>>>,
    ) -> Result<Self> {
        let character = settings.persona.as_deref().map(character::prompt).transpose()?.map(Arc::from);
        let (plan, resources) = (Plan::new(settings, character, Variation::default())?, Resources::open(settings)?);
        let documents = Arc::new(Documents::with(Arc::clone(&resources))?);
        let engine = Self {
            explorers: Arc::new(Explorers::new(&resources)),
            collections: Arc::new(Mutex::new(HashMap::from([(None, Arc::clone(&documents))]))),
            retriever: None,
            verifier: Arc::default(),
            backbone: None,
            plan,
            resources,
            documents,
        };
        engine.prepare()?;
        let backbone = backbone(&engine.plan, &engine.resources.runtime)?;
        backbone.as_ref().map(|backbone| engine.resources.caches.backbone.get_or_init(|| Arc::downgrade(backbone)));
        Ok(Self { plan: engine.plan.suited_to(backbone.as_deref()), backbone, ..engine })
    }

    /// An engine with this one's settings changed by `variation`. It is cheap, and shares the models, the
    /// documents and all that has been explored.
    pub fn vary(&self, variation: Variation) -> Result<Self> {
        let plan = Plan::new(&self.resources.settings, self.plan.character.clone(), variation)?;
        let mut collections = self.collections.lock().unwrap_or_else(PoisonError::into_inner);
        let open = |name: &Option<String>| Arc::new(self.documents.sibling(name.as_deref().unwrap_or_default()));
        let documents = Arc::clone(collections.entry(plan.collection.clone()).or_insert_with_key(open));
        Ok(Self { documents, plan: plan.suited_to(self.backbone()), ..self.clone() })
    }

    /// Loads now what the next turn would have to, such as the models for a first document. It blocks.
    pub fn prepare(&self) -> Result<()> {
        let uses_documents = self.plan.takes_text() && (self.retriever.is_some() || self.documents.prepare()?);
        if uses_documents && self.plan.method.citing_instruction.is_some() {
            self.verifier()?;
            [INTENTS, SENTENCE_ROLES]
                .into_iter()
                .try_for_each(|kind| examples::classifier(&self.resources, kind).map(drop))?;
        }
        self.explorers.prepare(&self.plan, uses_documents)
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

    /// The standing of each sentence of `text`, were it the answer to `dialogue` from these English `passages`. Each
    /// sentence's citations are the places of passages in that list, from one. It blocks.
    pub fn verify(&self, dialogue: &Dialogue, passages: Vec<Hit>, text: &str) -> Result<Vec<Sentence>> {
        let roles = examples::classifier(&self.resources, SENTENCE_ROLES)?;
        let judges = Judges { resources: Arc::clone(&self.resources), roles, verifier: Some(self.verifier()?) };
        Evidence::new(passages, dialogue, std::iter::empty()).judge_each(text, &judges)
    }

    fn retriever(&self) -> Arc<dyn Retriever> {
        self.retriever.clone().unwrap_or_else(|| Arc::clone(&self.documents) as _)
    }

    fn verifier(&self) -> Result<Arc<dyn Verifier>> {
        get_or_load(&self.verifier, || Ok(Arc::new(FlanT5::load(&self.resources)?) as _)).cloned()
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
