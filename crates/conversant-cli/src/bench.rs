//! `bench`: the speed of the models on this machine, or the distance of int8 from f32.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};
use conversant::{Decoding, Dialogue, Message, Precision, Settings};
use conversant_lab::{Changes, Recipe};
use conversant_nn::{Batcher, Context, Embedder, LanguageModel, Lesson, Output, Rates, Start, Trainer, kl_divergence};
use serde_json::{Map, Value, json};

use crate::arguments::Bench;
use crate::show::{self, Format};

const REPLY_TOKENS: usize = 64;
const STREAMS: usize = 8;
const SENTENCES: usize = 512;
const SENTENCE: &str = "people waited at the station while the last train stood still in the rain.";

type Figures = Vec<(&'static str, Value)>;

pub fn run(settings: &Settings, format: Format, bench: &Bench) -> Result<()> {
    ensure!(settings.base_url.is_none(), "bench measures models in this process; leave out --base-url");
    let models = [
        ("model", json!(settings.model)),
        ("embedder", json!(settings.embedder)),
        ("int8_kernel", json!(conversant_nn::int8_kernel())),
    ];
    let figures = match (&bench.training, &bench.accuracy) {
        (Some(encoder), _) => training(settings, encoder, bench.runs)?,
        (_, Some(path)) => [models.into(), accuracy(settings, path)?].concat(),
        _ => [models.into(), speed(settings, bench)?].concat(),
    };
    if format.json {
        return Ok(show::json(&Map::from_iter(figures.into_iter().map(|(name, value)| (name.to_owned(), value))))?);
    }
    for (name, value) in figures {
        show::line(format!("{:40}{}", name.replace('_', " "), value.to_string().trim_matches('"')))?;
    }
    Ok(())
}

fn rounded(value: f64, places: i32) -> Value {
    json!((value * 10f64.powi(places)).round() / 10f64.powi(places))
}

fn speed(settings: &Settings, bench: &Bench) -> Result<Figures> {
    let runtime = settings.runtime()?;
    let embedder = Embedder::load(&settings.checkpoint(&settings.embedder)?, &runtime)?;
    let model = Arc::new(LanguageModel::load(&settings.checkpoint(&settings.model)?, &runtime)?);
    let (words, prompt_tokens) = (model.tokenizer().encode(SENTENCE)?, bench.prompt_tokens as usize);
    let sentences: Vec<_> = (0..SENTENCES).map(|number| format!("{number} {SENTENCE}")).collect();

    // Tokens a second in reading the prompts, and then in writing the replies.
    let generate = |streams: usize| -> Result<[f64; 2]> {
        // These prompts repeat themselves, which drafts would profit from as no free text does.
        let mut batcher = Batcher::new(Arc::clone(&model), settings.context.map(NonZeroUsize::get))?.without_drafts();
        let room = model.room(batcher.context(), prompt_tokens).unwrap_or(0);
        ensure!(
            room > REPLY_TOKENS,
            "the context has no room for the prompt and a reply; lower --prompt-tokens or raise --context"
        );
        let mut seconds = [0.0; 2];
        // The second round finds each prompt in the cache or, behind an encoder, reads it in its first step.
        for (max_tokens, seconds) in [1, REPLY_TOKENS + 1].into_iter().zip(&mut seconds) {
            for stream in 0..streams {
                let prompt = words.iter().copied().cycle().skip(stream).take(prompt_tokens).collect();
                batcher.add(prompt, Decoding { min_tokens: max_tokens, ..Decoding::greedy(max_tokens) })?;
            }
            let mut start = Instant::now();
            for step in 0.. {
                if batcher.is_idle() {
                    break;
                }
                if step == 1 && max_tokens > 1 {
                    start = Instant::now();
                }
                if let Some((_, Output::Failed(error))) = batcher.step().pop() {
                    bail!(error);
                }
            }
            *seconds = start.elapsed().as_secs_f64();
        }
        Ok([(streams * prompt_tokens) as f64 / seconds[0], (streams * REPLY_TOKENS) as f64 / seconds[1]])
    };

    let mut runs = Vec::new();
    for run in 1..=bench.runs {
        show::aside(format!("run {run} of {}", bench.runs));
        let ([prompt, decode], [_, batch_decode], start) = (generate(1)?, generate(STREAMS)?, Instant::now());
        embedder.embed(&sentences)?;
        runs.push([prompt, decode, batch_decode, SENTENCES as f64 / start.elapsed().as_secs_f64()]);
    }
    let mut median = |figure: usize| {
        runs.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        rounded(runs[runs.len() / 2][figure], 1)
    };
    Ok(vec![
        ("precision", json!(settings.precision)),
        ("threads", json!(runtime.threads())),
        ("prompt_tokens", json!(prompt_tokens)),
        ("prompt_tokens_per_second", median(0)),
        ("decode_tokens_per_second", median(1)),
        ("decode_8_streams_tokens_per_second", median(2)),
        ("embedded_sentences_per_second", median(3)),
    ])
}

/// Steps of 16 examples with 256 tokens in and 20 out, through the paper's decoder, with every layer trained.
fn training(settings: &Settings, encoder: &str, runs: u16) -> Result<Figures> {
    let (runtime, mut changes) = (settings.runtime()?, Changes::default());
    changes.preset("cmu-dog")?;
    let Recipe { design, encoder_rate, decoder_rate, clip, dropout, .. } = changes.recipe()?;
    let words = |count| Vec::from_iter(SENTENCE.trim_end_matches('.').split(' ').cycle().take(count)).join(" ");
    let lessons =
        vec![Lesson { context: Context { knowledge: words(200), turns: vec![words(53)] }, reply: words(19) }; 16];
    let start = Start { pretrained: true, frozen_layers: 0, seed: 0 };
    let mut trainer = Trainer::new(settings.checkpoint(encoder)?, design, start, &lessons, &runtime)?;
    let mut rates = Vec::new();
    for step in 0..=runs {
        let start = Instant::now();
        trainer.learn(&Vec::from_iter(&lessons), dropout, step.into())?;
        trainer.update(Rates { encoder: encoder_rate, decoder: decoder_rate, clip })?;
        rates.extend((step > 0).then(|| lessons.len() as f64 / start.elapsed().as_secs_f64()));
    }
    rates.sort_by(f64::total_cmp);
    Ok(vec![
        ("encoder", json!(encoder)),
        ("arithmetic", json!(conversant_nn::training_arithmetic(settings.precision))),
        ("threads", json!(runtime.threads())),
        ("training_examples_per_second", rounded(rates[rates.len() / 2], 2)),
    ])
}

fn accuracy(settings: &Settings, path: &Path) -> Result<Figures> {
    let mut dialogues = Vec::new();
    for (line, dialogue) in conversant_formats::read_dialogues(conversant_formats::open(path)?) {
        let Dialogue { mut messages, response, .. } = dialogue.map_err(|error| anyhow!("line {line}: {error}"))?;
        messages.extend(response.map(Message::assistant));
        dialogues.push(messages.into_iter().map(|message| message.content).collect::<Vec<_>>());
    }
    let runtime = settings.runtime()?;
    let [exact, fast] = [Precision::F32, Precision::Int8].map(|precision| runtime.with_precision(precision));

    let (checkpoint, texts) = (settings.checkpoint(&settings.embedder)?, dialogues.concat());
    let (want, got) =
        (Embedder::load(&checkpoint, &exact)?.embed(&texts)?, Embedder::load(&checkpoint, &fast)?.embed(&texts)?);
    let cosines: Vec<f64> =
        want.iter().zip(got).map(|(want, got)| want.iter().zip(got).map(|(a, b)| f64::from(a * b)).sum()).collect();

    let checkpoint = settings.checkpoint(&settings.model)?;
    let (exact, fast) = (LanguageModel::load(&checkpoint, &exact)?, LanguageModel::load(&checkpoint, &fast)?);
    let (context, mut divergences) = (exact.context(settings.context.map(NonZeroUsize::get))?, Vec::new());
    for turns in &dialogues {
        // An encoder reads all but the last turn, which is predicted; a lone decoder predicts the whole text.
        let (read, predicted) = turns.split_at(if exact.has_encoder() { turns.len() - 1 } else { 0 });
        let (mut prompt, mut reply) =
            (exact.tokenizer().encode(&read.join(" "))?, exact.tokenizer().encode(&predicted.join("\n"))?);
        prompt.truncate(context);
        reply.truncate(context - 1);
        if prompt.is_empty() && !reply.is_empty() {
            prompt.push(reply.remove(0));
        }
        let (want, got) = (exact.logits(&prompt, &reply)?, fast.logits(&prompt, &reply)?);
        divergences.extend(want.iter().zip(&got).map(|(want, got)| kl_divergence(want, got)));
    }
    ensure!(!divergences.is_empty(), "{} has no dialogues", path.display());

    let mean = |values: &[f64]| rounded(values.iter().sum::<f64>() / values.len() as f64, 5);
    Ok(vec![
        ("predicted_tokens", json!(divergences.len())),
        ("mean_kl", mean(&divergences)),
        ("embedded_messages", json!(cosines.len())),
        ("mean_cosine", mean(&cosines)),
        ("lowest_cosine", rounded(cosines.iter().copied().fold(1.0, f64::min), 5)),
    ])
}
