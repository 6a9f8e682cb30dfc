//! The options that every command takes. They override the config file, which overrides the defaults.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use conversant::{ChildReader, Device, Key, Precision, Settings};

use crate::arguments::READ_DOCUMENT;
use crate::show::Format;

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Options {
    /// The folder of the store and of config.toml [default: `conversant` in the user's data folder]
    #[arg(long, global = true, value_name = "DIR", env = "CONVERSANT_HOME")]
    home: Option<PathBuf>,
    /// postgres://USER:PASSWORD@HOST/DATABASE or sqlite:PATH [default: store.sqlite in the home folder]
    #[arg(long, global = true, value_name = "URL", env = "CONVERSANT_STORE", hide_env_values = true)]
    store: Option<String>,
    /// A config file to read instead of the one in the home folder
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print JSON, one line for each result
    #[arg(long, global = true)]
    json: bool,
    /// Also print every call of the model, with its prompt, and the scores behind each decision
    #[arg(long, global = true)]
    trace: bool,
    /// The model that replies [default: HuggingFaceTB/SmolLM3-3B]
    #[arg(long, global = true, value_name = "HUB_ID[@REVISION]|DIR")]
    pub model: Option<String>,
    /// An OpenAI-compatible server that runs the model; its key is in CONVERSANT_UPSTREAM_KEY
    #[arg(long, global = true, value_name = "URL")]
    base_url: Option<String>,
    /// How long that server may be silent [default: 300]
    #[arg(long, global = true, value_name = "SECONDS")]
    upstream_timeout: Option<NonZeroU64>,
    /// Send that server plain text at /completions, for a model with no chat template
    #[arg(long, global = true)]
    completions: bool,
    /// Join turns with the end token, for a GPT-2 checkpoint trained like DialoGPT
    #[arg(long, global = true)]
    dialogpt: bool,
    /// The model that finds examples [default: sentence-transformers/all-MiniLM-L6-v2]
    #[arg(long, global = true, value_name = "HUB_ID[@REVISION]|DIR")]
    embedder: Option<String>,
    /// The model that ranks passages [default: cross-encoder/ms-marco-MiniLM-L6-v2]
    #[arg(long, global = true, value_name = "HUB_ID[@REVISION]|DIR")]
    reranker: Option<String>,
    /// The model that checks passages and answers [default: google/flan-t5-base]
    #[arg(long, global = true, value_name = "HUB_ID[@REVISION]|DIR")]
    verifier: Option<String>,
    /// Withhold claims that no passage supports; in `serve`, also refuse uncovered questions despite a system prompt or tools
    #[arg(long, global = true)]
    strict: bool,
    /// Answer from this file or folder instead of the collection; may be repeated
    #[arg(long, global = true, value_name = "PATH")]
    docs: Vec<PathBuf>,
    /// The collection of documents [default: default]
    #[arg(long, global = true, value_name = "NAME")]
    collection: Option<String>,
    /// grounded, knowee-fine, knowee-coarse, plain, rag, fsb, msdp, bert2trans, or one of your own [default: grounded]
    #[arg(long, global = true, value_name = "NAME")]
    method: Option<String>,
    /// Remember what is said under this name, from one conversation to the next
    #[arg(long, global = true, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub user: Option<String>,
    /// The assistant's character: a text file, a JSON character card, or the text itself
    #[arg(long, global = true, value_name = "FILE")]
    persona: Option<String>,
    /// Leave out emotion, topic, persona, event, world or a kind of your own; may be repeated
    #[arg(long, global = true, value_name = "KIND", value_delimiter = ',')]
    without: Vec<String>,
    /// f32 is the slow reference; a GPU takes int8 to mean bf16 [default: int8]
    #[arg(long, global = true, value_parser = PossibleValuesParser::new(["int8", "f32"])
        .map(|name| if name == "f32" { Precision::F32 } else { Precision::Int8 }))]
    precision: Option<Precision>,
    /// cpu, or cuda, cuda:N or metal in a build with that feature [default: cpu]
    #[arg(long, global = true)]
    device: Option<Device>,
    /// A much smaller model that guesses tokens; "" for none [default: SmolLM2-135M-Instruct for SmolLM2-1.7B]
    #[arg(long, global = true, value_name = "HUB_ID[@REVISION]|DIR")]
    draft_model: Option<String>,
    /// Guess no tokens ahead; replies are the same, only slower
    #[arg(long, global = true)]
    no_drafts: bool,
    /// The most tokens in a prompt with its reply [default: 4096, or the model's own if smaller]
    #[arg(long, global = true, value_name = "TOKENS", value_parser = at_least_one)]
    context: Option<NonZeroUsize>,
    /// Of every call; 0 is greedy [default: the method's]
    #[arg(long, global = true, value_name = "T", allow_negative_numbers = true)]
    temperature: Option<f32>,
    /// Sample the reply from the likeliest tokens with this share of the probability [default: the method's]
    #[arg(long, global = true, value_name = "P")]
    top_p: Option<f32>,
    /// Search for the reply with this many beams instead of sampling
    #[arg(long, global = true, value_name = "N")]
    beams: Option<usize>,
    /// The longest reply [default: the method's]
    #[arg(long, global = true, value_name = "TOKENS")]
    max_tokens: Option<usize>,
    /// End the reply before this text; may be repeated
    #[arg(long, global = true, value_name = "TEXT")]
    stop: Vec<String>,
    /// Make sampling repeatable
    #[arg(long, global = true, value_name = "N")]
    seed: Option<u64>,
    /// [default: one for each physical core]
    #[arg(long, global = true, value_name = "N", value_parser = at_least_one)]
    threads: Option<NonZeroUsize>,
}

impl Options {
    pub fn format(&self) -> Format {
        Format { json: self.json, trace: self.trace }
    }

    pub fn names_documents(&self) -> bool {
        !self.docs.is_empty() || self.collection.as_ref().is_some_and(|name| !name.is_empty())
    }

    /// An experiment's file alone decides its replies, so that it can be run again.
    pub fn check_none_shapes_replies(&self) -> anyhow::Result<()> {
        let names =
            [&self.embedder, &self.reranker, &self.verifier, &self.collection, &self.method, &self.persona, &self.user];
        let is_any_set = names.iter().any(|name| name.is_some())
            || [self.temperature, self.top_p].iter().any(Option::is_some)
            || [self.beams, self.max_tokens, self.context.map(usize::from)].iter().any(Option::is_some)
            || self.precision.is_some()
            || self.seed.is_some()
            || self.strict
            || self.completions
            || self.dialogpt
            || !(self.docs.is_empty() && self.without.is_empty() && self.stop.is_empty());
        anyhow::ensure!(
            !is_any_set,
            "an experiment takes its settings from its file; put that option under [settings] there"
        );
        Ok(())
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        let home = self.home.clone().or_else(|| Some(dirs::data_dir()?.join("conversant")));
        let home = home.context("this user has no data folder; pass --home or set CONVERSANT_HOME")?;
        let config = self.config.clone().or_else(|| Some(home.join("config.toml")).filter(|path| path.exists()));
        let file = config.map(|path| Settings::from_file(&path)).transpose()?.unwrap_or_default();
        Ok(Settings {
            model: self.model.clone().unwrap_or(file.model),
            base_url: self.base_url.clone().or(file.base_url),
            upstream_key: std::env::var("CONVERSANT_UPSTREAM_KEY").ok().map(Key),
            upstream_timeout: self.upstream_timeout.unwrap_or(file.upstream_timeout),
            completions: self.completions || file.completions,
            dialogpt: self.dialogpt || file.dialogpt,
            embedder: self.embedder.clone().unwrap_or(file.embedder),
            reranker: self.reranker.clone().unwrap_or(file.reranker),
            verifier: self.verifier.clone().unwrap_or(file.verifier),
            strict: self.strict || file.strict,
            docs: unless_empty(&self.docs).unwrap_or(file.docs),
            collection: self.collection.clone().unwrap_or(file.collection),
            child_reader: Some(ChildReader {
                program: std::env::current_exe()?,
                arguments: vec![READ_DOCUMENT.into()],
            }),
            method: self.method.clone().unwrap_or(file.method),
            persona: self.persona.clone().or(file.persona),
            without: [file.without, self.without.clone()].concat(),
            precision: self.precision.unwrap_or(file.precision),
            device: self.device.unwrap_or(file.device),
            draft_model: self.draft_model.clone().or(file.draft_model),
            drafts: file.drafts && !self.no_drafts,
            context: self.context.or(file.context),
            temperature: self.temperature.or(file.temperature),
            top_p: self.top_p.or(file.top_p),
            beams: self.beams.unwrap_or(file.beams),
            max_tokens: self.max_tokens.or(file.max_tokens),
            stop: unless_empty(&self.stop).unwrap_or(file.stop),
            seed: self.seed.or(file.seed),
            threads: self.threads.or(file.threads),
            store: self.store.clone().map(Key).or(file.store),
            home: Some(home),
            on_progress: crate::progress::bars(),
            ..file
        })
    }
}

fn unless_empty<T: Clone>(given: &[T]) -> Option<Vec<T>> {
    (!given.is_empty()).then(|| given.to_vec())
}

fn at_least_one(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number of at least 1")
}
