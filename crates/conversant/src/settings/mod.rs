//! Everything that can be set, with the same names in the library, the config file and the command line.

pub(crate) mod character;
mod kind;
mod method;

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use conversant_nn::{Checkpoint, Device, Download, LanguageModel, Precision, Runtime};
use conversant_store::Store;
use serde::Deserialize;

use crate::{ChildReader, Error, Example, OnProgress, Progress, Result, Unit};
pub use kind::{Kind, Scope};
pub use method::{Explorer, Injection, Method};

pub(crate) const DEFAULT_COLLECTION: &str = "default";

/// A secret, which `Debug` does not show.
#[derive(Clone, serde::Deserialize)]
#[serde(transparent)]
pub struct Key(pub String);

impl std::fmt::Debug for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Key(..)")
    }
}

/// The engine's settings. An option left at `None` takes the method's or the model's own value.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The model that replies: a hub id, optionally with `@REVISION`, or a folder.
    pub model: String,
    /// An OpenAI-compatible server that runs the model, which is then named as that server names it.
    pub base_url: Option<String>,
    /// That server's key.
    #[serde(skip)]
    pub upstream_key: Option<Key>,
    /// How many seconds that server may be silent.
    pub upstream_timeout: NonZeroU64,
    /// Sends that server plain text, for a model that has no chat template.
    pub completions: bool,
    /// Joins the turns with the end token, as DialoGPT was trained. It is on for a model with that in its name.
    pub dialogpt: bool,
    /// The model that finds the nearest examples, named in the same way.
    pub embedder: String,
    /// The cross-encoder that ranks passages.
    pub reranker: String,
    /// The Flan-T5 model that judges whether passages answer a question, and whether they support a sentence.
    pub verifier: String,
    /// Withholds a claim that no passage supports, instead of showing it with `[?]`.
    pub strict: bool,
    /// The name of the collection of documents; empty for none.
    pub collection: String,
    /// Files and folders to answer from instead of the collection.
    pub docs: Vec<PathBuf>,
    /// The name of the method.
    pub method: String,
    /// The assistant's character: a file with text or a JSON character card, or the text itself.
    pub persona: Option<String>,
    /// Kinds of knowledge to leave out.
    pub without: Vec<String>,
    /// The precision of every model.
    pub precision: Precision,
    /// Where every model runs.
    pub device: Device,
    /// Guesses a reply's next tokens from its prompt, which saves time and changes no reply.
    pub drafts: bool,
    /// A much smaller model with the same tokenizer, which guesses where the prompt does not help; empty for none.
    /// SmolLM2-1.7B has one by default, on a CPU.
    pub draft_model: Option<String>,
    /// The most tokens in a prompt with its reply.
    pub context: Option<NonZeroUsize>,
    /// The temperature of every call; zero is greedy.
    pub temperature: Option<f32>,
    /// The share of the probability that the reply is sampled from.
    pub top_p: Option<f32>,
    /// Above one, the reply comes from a beam search instead of sampling.
    pub beams: usize,
    /// The longest reply.
    pub max_tokens: Option<usize>,
    /// The reply ends before the first of these.
    pub stop: Vec<String>,
    /// Makes sampling repeatable.
    pub seed: Option<u64>,
    /// The compute threads; by default one for each physical core.
    pub threads: Option<NonZeroUsize>,
    /// More kinds of knowledge. One with a built-in kind's name replaces it.
    pub kinds: Vec<Kind>,
    /// More methods. One with a built-in method's name replaces it.
    pub methods: Vec<Method>,
    /// The store's URL, in place of the file in [`Self::home`]. `postgres://` needs the cargo feature `postgres`.
    pub store: Option<Key>,
    /// The folder of the store. Without either, nothing is kept and only the starter examples are known.
    #[serde(skip)]
    pub home: Option<PathBuf>,
    /// Examples by kind, in place of all the imported sources. A kind that has none here uses its starter set.
    #[serde(skip)]
    pub examples: Option<Arc<BTreeMap<String, Vec<Example>>>>,
    /// The program in which PDF, Office and large files are parsed. Without one, a hostile file can hang this process.
    #[serde(skip)]
    pub child_reader: Option<ChildReader>,
    /// Told about downloads and embedding.
    #[serde(skip)]
    pub on_progress: OnProgress,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: DEFAULT_MODEL.into(),
            base_url: None,
            upstream_key: None,
            upstream_timeout: NonZeroU64::new(300).expect("not zero"),
            completions: false,
            dialogpt: false,
            embedder: "sentence-transformers/all-MiniLM-L6-v2".into(),
            reranker: "cross-encoder/ms-marco-MiniLM-L6-v2".into(),
            verifier: "google/flan-t5-base".into(),
            strict: false,
            collection: DEFAULT_COLLECTION.into(),
            docs: Vec::new(),
            method: "grounded".into(),
            persona: None,
            without: Vec::new(),
            precision: Precision::default(),
            device: Device::default(),
            drafts: true,
            draft_model: None,
            context: None,
            temperature: None,
            top_p: None,
            beams: 1,
            max_tokens: None,
            stop: Vec::new(),
            seed: None,
            threads: None,
            kinds: Vec::new(),
            methods: Vec::new(),
            store: None,
            home: None,
            examples: None,
            child_reader: None,
            on_progress: OnProgress::default(),
        }
    }
}

static BUILT_IN: LazyLock<Settings> =
    LazyLock::new(|| toml::from_str(include_str!("built_in.toml")).expect("valid built-in settings"));

const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM3-3B";
/// A model, and the one that drafts for it on a CPU unless the settings name another.
const DRAFTED: [&str; 2] = ["HuggingFaceTB/SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"];
const MAX_THREADS: usize = 1024;

impl Settings {
    /// Reads a TOML config file.
    pub fn from_file(path: &Path) -> Result<Self> {
        read_toml(path)
    }

    /// The threads, precision and device that these settings ask for.
    pub fn runtime(&self) -> Result<Runtime> {
        if let Some(threads) = self.threads.filter(|threads| threads.get() > MAX_THREADS) {
            let rule = format!("the limit is {MAX_THREADS}");
            return Err(Error::Invalid { what: "number of threads", name: threads.to_string(), rule });
        }
        Ok(Runtime::new(self.precision, self.threads)?.on(self.device)?)
    }

    /// Opens the store that these settings name, or creates it.
    pub fn open_store(&self) -> Result<Store> {
        Ok(match (&self.store, &self.home) {
            (Some(Key(url)), _) => Store::connect(url)?,
            (None, Some(home)) => {
                let mut folder = std::fs::DirBuilder::new();
                #[cfg(unix)]
                std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
                folder.recursive(true).create(home).map_err(|cause| Error::Home { path: home.clone(), cause })?;
                Store::open(&home.join("store.sqlite"))?
            }
            (None, None) => Store::in_memory()?,
        })
    }

    /// Finds the checkpoint with `name`, and reports its downloads to [`Self::on_progress`].
    pub fn checkpoint(&self, name: &str) -> Result<Checkpoint> {
        let on_progress = self.on_progress.clone();
        let on_download = move |Download { file, done, total }: Download| {
            on_progress.report(Progress { task: &format!("downloading {file}"), unit: Unit::Bytes, done, total });
        };
        Ok(Checkpoint::locate(name, Some(Arc::new(on_download)))?)
    }

    pub(crate) fn load_draft_model(&self, runtime: &Runtime) -> Result<Option<LanguageModel>> {
        let load = |name| Ok(LanguageModel::load(&self.checkpoint(name)?, runtime)?);
        match self.draft_model.as_deref() {
            // Replies are the same without it, so a machine that is offline and lacks it goes on.
            None if self.model == DRAFTED[0] && self.device == Device::Cpu => Ok(load(DRAFTED[1]).ok()),
            None | Some("") => Ok(None),
            Some(name) => load(name).map(Some),
        }
    }

    /// The built-in kinds and [`Self::kinds`].
    pub fn all_kinds(&self) -> Result<Vec<Kind>> {
        for kind in &self.kinds {
            kind.check().map_err(|rule| Error::Invalid { what: "kind", name: kind.name.clone(), rule })?;
        }
        Ok(overlay(&BUILT_IN.kinds, &self.kinds, |kind| &kind.name))
    }

    /// The method with `name`, in any letter case.
    pub fn method_named(&self, name: &str) -> Result<Method> {
        let methods = self.all_methods();
        let method = methods.iter().find(|method| method.name.eq_ignore_ascii_case(name)).cloned();
        method.ok_or_else(|| Error::unknown("method", name, methods.iter().map(|method| &method.name)))
    }

    /// The built-in methods and [`Self::methods`].
    pub fn all_methods(&self) -> Vec<Method> {
        overlay(&BUILT_IN.methods, &self.methods, |method| &method.name)
    }
}

/// An error names the line and does not quote it, since it may hold a password or a key.
pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let failed = |cause: String| Error::Config { path: path.to_owned(), cause };
    let text = std::fs::read_to_string(path).map_err(|error| failed(error.to_string()))?;
    toml::from_str(&text).map_err(|error| {
        let line = text.as_bytes()[..error.span().map_or(0, |span| span.start)].split(|&byte| byte == b'\n').count();
        failed(format!("line {line}: {}", error.message()))
    })
}

/// `base` with each of `added` in place of its namesake, or else at the end.
fn overlay<T: Clone>(base: &[T], added: &[T], name: fn(&T) -> &String) -> Vec<T> {
    let mut all = base.to_vec();
    for item in added {
        match all.iter_mut().find(|known| name(known) == name(item)) {
            Some(known) => known.clone_from(item),
            None => all.push(item.clone()),
        }
    }
    all
}
