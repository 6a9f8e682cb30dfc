//! How fast Bert2trans learns.

use std::time::Instant;

use anyhow::Result;
use conversant::Settings;
use conversant_lab::{Changes, Recipe};
use conversant_nn::{Context, Lesson, Rates, Start, Trainer};
use serde_json::json;

use super::{Figures, SENTENCE, quantile, rounded};

/// Steps of 16 examples with 256 tokens in and 20 out, through the paper's decoder, with every layer trained.
pub fn speed(settings: &Settings, encoder: &str, runs: u16) -> Result<Figures> {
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
    Ok(vec![
        ("encoder", json!(encoder)),
        ("arithmetic", json!(runtime.training_arithmetic())),
        ("threads", json!(runtime.threads())),
        ("training_examples_per_second", rounded(quantile(rates, 0.5), 2)),
    ])
}
