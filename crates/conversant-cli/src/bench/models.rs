//! How fast the model reads and writes, and how fast the embedder is.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use conversant::{Decoding, Settings};
use conversant_nn::{Batcher, Embedder, LanguageModel, Output};
use serde_json::json;

use super::{Bench, Figures, SENTENCE, quantile, rounded};
use crate::show;

const REPLY_TOKENS: usize = 64;
const STREAMS: usize = 8;
const SENTENCES: usize = 512;
const NAMES: [&str; 4] = [
    "prompt_tokens_per_second",
    "decode_tokens_per_second",
    "decode_8_streams_tokens_per_second",
    "embedded_sentences_per_second",
];

pub fn speed(settings: &Settings, bench: &Bench) -> Result<Figures> {
    let runtime = settings.runtime()?;
    let embedder = Embedder::load(&settings.checkpoint(&settings.embedder)?, &runtime)?;
    let model = Arc::new(LanguageModel::load(&settings.checkpoint(&settings.model)?, &runtime)?);
    let (words, prompt_tokens) = (model.tokenizer().encode(SENTENCE)?, bench.prompt_tokens as usize);
    let sentences: Vec<_> = (0..SENTENCES).map(|number| format!("{number} {SENTENCE}")).collect();

    // The tokens that all streams together get a second: of their prompts, or else of their replies.
    let generate = |streams: usize, reply_tokens: usize| -> Result<f64> {
        // These prompts repeat themselves, which drafts would profit from as no free text does.
        let mut batcher = Batcher::new(Arc::clone(&model), settings.context.map(NonZeroUsize::get))?.without_drafts();
        ensure!(
            model.room(batcher.context(), prompt_tokens) > Some(reply_tokens),
            "the context has no room for the prompt and a reply; lower --prompt-tokens or raise --context"
        );
        let mut run = |max_tokens: usize, untimed_steps: usize| {
            for stream in 0..streams {
                let prompt = words.iter().copied().cycle().skip(stream).take(prompt_tokens).collect();
                batcher.add(prompt, Decoding { min_tokens: max_tokens, ..Decoding::greedy(max_tokens) })?;
            }
            let (mut start, mut steps) = (Instant::now(), 0);
            while !batcher.is_idle() {
                if let Some((_, Output::Failed(error))) = batcher.step().pop() {
                    bail!(error);
                }
                steps += 1;
                start = if steps == untimed_steps { Instant::now() } else { start };
            }
            Ok(start.elapsed().as_secs_f64())
        };
        let reading = (streams * prompt_tokens) as f64 / run(1, 0)?;
        // A second round finds each prompt in the cache or, behind an encoder, reads it in its first step.
        Ok(if reply_tokens == 0 { reading } else { (streams * reply_tokens) as f64 / run(reply_tokens + 1, 1)? })
    };

    let mut runs = Vec::new();
    for run in 1..=bench.runs {
        show::aside(format!("run {run} of {}", bench.runs));
        let mut rates = vec![generate(1, 0)?];
        if !bench.prompt_only {
            rates.extend([generate(1, REPLY_TOKENS)?, generate(STREAMS, REPLY_TOKENS)?]);
            let start = Instant::now();
            embedder.embed(&sentences)?;
            rates.push(SENTENCES as f64 / start.elapsed().as_secs_f64());
        }
        runs.push(rates);
    }
    let medians = (0..runs[0].len()).map(|figure| rounded(quantile(runs.iter().map(|run| run[figure]), 0.5), 1));
    let setting = [
        ("precision", json!(settings.precision)),
        ("threads", json!(runtime.threads())),
        ("prompt_tokens", json!(prompt_tokens)),
    ];
    Ok(setting.into_iter().chain(NAMES.into_iter().zip(medians)).collect())
}
