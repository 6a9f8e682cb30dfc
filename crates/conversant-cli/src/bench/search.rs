//! How fast the collection is searched, and how many of the nearest vectors are found.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use conversant::{Documents, Settings};
use serde_json::json;

use super::{Figures, quantile, read_turns, rounded};

pub fn speed(settings: &Settings, path: &Path) -> Result<Figures> {
    let questions = Vec::from_iter(read_turns(path, false)?.into_iter().filter_map(|mut turns| turns.pop()));
    let documents = Documents::open(settings)?;
    // The first search also connects and reads the index.
    documents.search("first")?;
    let milliseconds = |search: &dyn Fn(&str) -> conversant::Result<_>| -> Result<Vec<f64>> {
        let time = |question: &String| {
            let start = Instant::now();
            search(question).map(|_| start.elapsed().as_secs_f64() * 1e3)
        };
        Ok(questions.iter().map(time).collect::<conversant::Result<_>>()?)
    };
    // The cross-encoder then reads one passage.
    let fused = milliseconds(&|question| documents.search_within(question, 0))?;
    let reranked = milliseconds(&|question| documents.search(question))?;
    Ok(vec![
        ("passages", json!(documents.list()?.iter().map(|file| file.passages).sum::<u32>())),
        ("questions", json!(questions.len())),
        ("median_ms_before_reranking", rounded(quantile(fused.clone(), 0.5), 1)),
        ("p95_ms_before_reranking", rounded(quantile(fused, 0.95), 1)),
        ("median_ms", rounded(quantile(reranked.clone(), 0.5), 1)),
        ("p95_ms", rounded(quantile(reranked, 0.95), 1)),
        ("recall_at_10", rounded(documents.recall(&questions, 10)?, 3)),
    ])
}
