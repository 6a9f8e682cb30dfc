//! `train`: makes a Bert2trans model from dialogues.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use conversant::Settings;
use conversant_formats::DialogueSet;
use conversant_lab::{Changes, Ending, Material, Standing, Training};
use indicatif::{FormattedDuration, ProgressBar, ProgressStyle};
use serde_json::json;

use crate::show::{self, Format};

/// Between two lines of progress in a log.
const LOG_EVERY: Duration = Duration::from_secs(30);
const BAR_STEPS: f64 = 1000.0;

#[derive(Args)]
pub struct Train {
    /// Dialogues with their replies: a file, an archive or a folder
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// The folder of the model, which --model then takes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The form of the data
    #[arg(long, value_name = "NAME", default_value = "dialogues", value_parser = formats())]
    format: DialogueSet,
    /// Dialogues to choose the best model by [default: the data's validation split, or a twentieth of it]
    #[arg(long, value_name = "FILE")]
    validation: Option<PathBuf>,
    /// A table of `term` and `description`, which the model keeps and looks terms up in
    #[arg(long, value_name = "FILE")]
    glossary: Option<PathBuf>,
    /// Go on with the run in --out
    #[arg(long)]
    resume: bool,
    /// Stop after this long, counting the time before --resume
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    minutes: Option<f64>,
    /// Stop after so many passes over the data [default: 20]
    #[arg(long, value_name = "N")]
    epochs: Option<u32>,
    /// small, or the paper's sizes for ubuntu or cmu-dog [default: small]
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// transformer, transformer-copy, wizard-transformer or no-knowledge
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// A BERT model, or a trained model to go on from [default: the preset's]
    #[arg(long, value_name = "MODEL")]
    encoder: Option<String>,
    /// a reads the history and then the knowledge; b reads both at once [default: b]
    #[arg(long, value_parser = ["a", "b"])]
    decoder: Option<String>,
    /// Add a second decoder, which writes the reply from the first one's draft
    #[arg(long)]
    deliberation: bool,
    /// Leave out the copy gate
    #[arg(long)]
    no_copy: bool,
    /// Leave out the knowledge
    #[arg(long)]
    no_knowledge: bool,
    /// Start the encoder from random weights
    #[arg(long)]
    no_pretraining: bool,
    /// Any other part of the recipe, such as batch=32 or frozen-layers=3; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<[String; 2]>,
}

fn formats() -> impl TypedValueParser<Value = DialogueSet> {
    PossibleValuesParser::new(DialogueSet::ALL.map(DialogueSet::name))
        .try_map(|name| DialogueSet::named(&name).ok_or("not a format"))
}

fn key_and_value(text: &str) -> Result<[String; 2], &'static str> {
    text.split_once('=').map(|(key, value)| [key, value].map(|part| part.trim().to_owned())).ok_or("give KEY=VALUE")
}

impl Train {
    fn changes(&self, seed: Option<u64>) -> Result<Changes> {
        let mut changes = Changes::default();
        self.preset.iter().try_for_each(|name| changes.preset(name))?;
        self.baseline.iter().try_for_each(|name| changes.baseline(name))?;
        let when = |is_on: bool, value: &str| is_on.then(|| value.to_owned());
        let switches = [
            ("encoder", self.encoder.clone()),
            ("decoder", self.decoder.clone()),
            ("minutes", self.minutes.map(|minutes| format!("{minutes:?}"))),
            ("epochs", self.epochs.map(|epochs| epochs.to_string())),
            ("seed", seed.map(|seed| (seed & i64::MAX as u64).to_string())),
            ("deliberation", when(self.deliberation, "true")),
            ("copy", when(self.no_copy, "false")),
            ("knowledge-tokens", when(self.no_knowledge, "0")),
            ("pretrained", when(self.no_pretraining, "false")),
        ];
        for (key, value) in switches {
            value.iter().try_for_each(|value| changes.set(key, value))?;
        }
        self.set.iter().try_for_each(|[key, value]| changes.set(key, value))?;
        Ok(changes)
    }
}

/// Documents are searched only if the command line names them.
pub async fn run(settings: Settings, format: Format, searches: bool, train: Train) -> Result<()> {
    let is_stopped = Arc::new(AtomicBool::new(false));
    let stop = Arc::clone(&is_stopped);
    let work = move || {
        let (changes, Train { data, out, format: form, validation, glossary, resume, .. }) =
            (train.changes(settings.seed)?, train);
        let material = Material { data, format: form, validation, glossary, searches };
        let mut training = Training::open(&material, &changes, &out, resume, &settings)?;
        introduce(&training);
        tokio::spawn(async move {
            crate::http::signal().await;
            stop.store(true, Ordering::Relaxed);
        });
        let mut progress = Progress::new(training.standing());
        let ending = training.run(|standing| {
            progress.show(standing);
            if is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        progress.bar.finish_and_clear();
        conclude(&training, ending?, progress.first.steps, &out.display().to_string(), format)
    };
    tokio::task::spawn_blocking(work).await?
}

fn introduce(training: &Training) {
    let ([replies, known, validated], steps) = (training.replies(), training.standing().steps);
    if training.leaked() > 0 {
        show::aside(format!(
            "{} conversations are left out, as they are also in a validation or test split",
            training.leaked()
        ));
    }
    let arithmetic = training.arithmetic();
    show::aside(format!(
        "learning {replies} replies in {arithmetic}, {known} of them with knowledge, and validating on {validated}"
    ));
    if !training.glossary().is_empty() {
        show::aside(format!("terms in the glossary: {}", training.glossary().len()));
    }
    if steps > 0 {
        show::aside(format!("resuming after step {steps}"));
    }
}

fn conclude(training: &Training, ending: Ending, first_step: u64, folder: &str, format: Format) -> Result<()> {
    let standing @ Standing { steps, epochs, seconds, best, .. } = training.standing();
    let Some(best) = best.filter(|_| ending != Ending::Interrupted) else {
        bail!("stopped after step {steps}; the same command with --resume goes on from there");
    };
    if steps == first_step {
        let key = if ending == Ending::Budget { "--minutes, --epochs or --set steps=N" } else { "--set patience=N" };
        show::aside(format!("this run had already ended; raise {key} to go on"));
    }
    if format.json {
        // By way of text, in which 0.1 stays 0.1.
        let recipe: serde_json::Value = serde_json::to_string(training.recipe())?.parse()?;
        let mut record = json!({ "model": folder, "ending": ending, "perplexity": best.loss.exp(), "recipe": recipe });
        record
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.extend(json!(standing).as_object().cloned().unwrap_or_default()));
        return Ok(show::json(&record)?);
    }
    let why = if ending == Ending::NoBetter { ", when the validation loss had stopped falling" } else { "" };
    show::line(format!(
        "Trained to step {steps} ({epochs:.1} epochs) in {}{why}.",
        FormattedDuration(Duration::from_secs_f64(seconds))
    ))?;
    let (loss, step) = (best.loss, best.step);
    show::line(format!(
        "The best model, of step {step}, has a validation loss of {loss:.3}: perplexity {:.1} per word piece.",
        loss.exp()
    ))?;
    Ok(show::line(format!("Use it with --model {folder}. The loss plot is loss.svg there."))?)
}

/// A bar in a terminal, and now and then a line in a log. Each validation gets a line in both.
struct Progress {
    bar: ProgressBar,
    first: Standing,
    next_line: Instant,
}

impl Progress {
    fn new(first: Standing) -> Self {
        let style = ProgressStyle::with_template("{msg}\n{wide_bar} {percent}%").expect("a valid template");
        Self {
            bar: ProgressBar::new(BAR_STEPS as u64).with_style(style),
            first,
            next_line: Instant::now() + LOG_EVERY / 6,
        }
    }

    fn show(&mut self, &Standing { steps, epochs, seconds, share, loss, validation, .. }: &Standing) {
        let left = (seconds - self.first.seconds) * (1.0 - share) / (share - self.first.share);
        let left = FormattedDuration(Duration::try_from_secs_f64(left).unwrap_or_default());
        let validation = validation.filter(|validation| validation.step == steps);
        let validated = validation.map(|validation| format!(", validation {:.3}", validation.loss)).unwrap_or_default();
        let line = format!("step {steps}, epoch {epochs:.2}: loss {loss:.3}{validated}; {left} left");
        if validation.is_some() || self.bar.is_hidden() && Instant::now() >= self.next_line {
            self.bar.suspend(|| show::aside(&line));
            self.next_line = Instant::now() + LOG_EVERY;
        }
        self.bar.set_message(line);
        self.bar.set_position((share * BAR_STEPS) as u64);
    }
}
