//! `bench`: the speed of the models and of search on this machine, or the distance of int8 from f32.

mod accuracy;
mod models;
mod search;
mod training;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use conversant::Settings;
use serde_json::{Map, Value, json};

use crate::show::{self, Format};

const SENTENCE: &str = "people waited at the station while the last train stood still in the rain.";

type Figures = Vec<(&'static str, Value)>;

#[derive(Args)]
pub struct Bench {
    /// Instead of speed, measure how far int8 is from f32 on the dialogues in FILE
    #[arg(long, value_name = "FILE", group = "instead")]
    accuracy: Option<PathBuf>,
    /// Instead, time the training of Bert2trans with this encoder
    #[arg(long, value_name = "MODEL", group = "instead")]
    training: Option<String>,
    /// Instead, time searches of the collection for the last message of each dialogue in FILE
    #[arg(long, value_name = "FILE", group = "instead")]
    search: Option<PathBuf>,
    /// The length of the prompt
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = value_parser!(u32).range(1..=1 << 20))]
    prompt_tokens: u32,
    /// Time only the reading of the prompt
    #[arg(long, group = "instead")]
    prompt_only: bool,
    /// Report the median of this many runs
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u16).range(1..))]
    runs: u16,
}

pub fn run(settings: &Settings, format: Format, bench: &Bench) -> Result<()> {
    ensure!(settings.base_url.is_none(), "bench measures models in this process; leave out --base-url");
    let models = [
        ("model", json!(settings.model)),
        ("embedder", json!(settings.embedder)),
        ("device", json!(settings.device.to_string())),
        ("int8_kernel", json!(conversant_nn::int8_kernel())),
    ];
    let figures = match bench {
        Bench { training: Some(encoder), .. } => training::speed(settings, encoder, bench.runs)?,
        Bench { search: Some(path), .. } => search::speed(settings, path)?,
        Bench { accuracy: Some(path), .. } => [models.into(), accuracy::measure(settings, path)?].concat(),
        _ => [models.into(), models::speed(settings, bench)?].concat(),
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

/// The value that this `share` of the `values` stay below.
fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[(values.len() as f64 * share) as usize]
}

/// The texts of each dialogue in a file, with its reference reply if `with_reply`.
fn read_turns(path: &std::path::Path, with_reply: bool) -> Result<Vec<Vec<String>>> {
    let mut dialogues = Vec::new();
    for (line, dialogue) in conversant_formats::read_dialogues(conversant_formats::open(path)?) {
        let dialogue = dialogue.map_err(|error| anyhow::anyhow!("line {line}: {error}"))?;
        let said = dialogue.messages.into_iter().map(|message| message.content);
        dialogues.push(said.chain(dialogue.response.filter(|_| with_reply)).collect());
    }
    ensure!(!dialogues.is_empty(), "{} has no dialogues", path.display());
    Ok(dialogues)
}
