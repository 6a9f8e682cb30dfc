//! How far the fast arithmetic is from f32.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::Result;
use conversant::{Precision, Settings};
use conversant_nn::{Embedder, LanguageModel, kl_divergence};
use serde_json::json;

use super::{Figures, read_turns, rounded};

pub fn measure(settings: &Settings, path: &Path) -> Result<Figures> {
    let (dialogues, runtime) = (read_turns(path, true)?, settings.runtime()?);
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

    let mean = |values: &[f64]| rounded(values.iter().sum::<f64>() / values.len() as f64, 5);
    Ok(vec![
        ("predicted_tokens", json!(divergences.len())),
        ("mean_kl", mean(&divergences)),
        ("embedded_messages", json!(cosines.len())),
        ("mean_cosine", mean(&cosines)),
        ("lowest_cosine", rounded(cosines.iter().copied().fold(1.0, f64::min), 5)),
    ])
}
