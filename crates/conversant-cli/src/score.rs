//! `score`: any system's replies against their references. No reply is ever left out of a score.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use conversant::Settings;
use conversant_formats::{Reference, Reply, read_lines, read_references, read_replies};
use conversant_lab::{Comparison, Entities, Estimate, Fluency, Item, Resampling, Scorecard, Scorer, Unigrams};
use serde_json::{Value, json};

use crate::show::{self, Format};

const MOST_FAILURES_SHOWN: usize = 10;

#[derive(Args)]
pub struct Score {
    /// One reply a line, or the output of `reply --json`; - is standard input
    #[arg(long, value_name = "FILE")]
    replies: PathBuf,
    /// One reference a line, or dialogues with `response`, which add echo and knowledge F1
    #[arg(long, value_name = "FILE")]
    references: PathBuf,
    /// A second system's replies, to compare with by a paired test
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Training text, as lines or dialogues; adds the entropy of a word and of a reply
    #[arg(long, value_name = "FILE")]
    training: Option<PathBuf>,
    /// One name a line; adds the number of them in a reply
    #[arg(long, value_name = "FILE")]
    entities: Option<PathBuf>,
    /// A model such as openai-community/gpt2; adds its perplexity of the replies
    #[arg(long, value_name = "MODEL")]
    perplexity: Option<String>,
    /// Random samples for each interval and test
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(100..=1_000_000))]
    resamples: u32,
}

/// One file of replies, scored.
struct System {
    card: Scorecard,
    /// Replies that were given, but blank.
    empty: usize,
    /// Dialogues on which the system failed.
    failed: usize,
}

struct Report {
    items: usize,
    system: System,
    estimates: Vec<Estimate>,
    comparisons: Vec<Comparison>,
    resampling: Resampling,
}

pub fn run(settings: &Settings, format: Format, score: &Score) -> Result<()> {
    let mut references = read_references(&score.references, open(&score.references)?)?;
    let replies = read_replies(&score.replies, open(&score.replies)?)?;
    drop_blank_surplus(&score.references, &mut references, replies.len(), |Reference { dialogue, .. }| {
        dialogue.messages.is_empty() && dialogue.response.as_deref().is_some_and(|text| text.trim().is_empty())
    });
    ensure!(!references.is_empty(), "{} holds no references; give one for each reply", score.references.display());
    let scorer = Scorer {
        unigrams: learn(score.training.as_deref(), Unigrams::learn)?,
        entities: learn(score.entities.as_deref(), Entities::new)?,
    };
    let fluency = score.perplexity.as_ref().map(|model| Fluency::load(model, settings)).transpose()?;
    let scored =
        |path, replies| System::score(path, replies, &references, &score.references, &scorer, fluency.as_ref());
    let system = scored(&score.replies, replies)?;
    let baseline = score.baseline.as_deref().map(|path| scored(path, read_replies(path, open(path)?)?)).transpose()?;

    let mut resampling = Resampling::new(score.resamples as usize, settings.seed.unwrap_or(0));
    if let Some(ids) = references.iter().map(|reference| reference.conversation.as_ref()).collect::<Option<Vec<_>>>() {
        resampling = resampling.clustered(ids);
    }
    let comparisons = baseline.as_ref().map(|baseline| system.card.compare(&baseline.card, &resampling)).transpose()?;
    let (estimates, comparisons) = (system.card.estimates(&resampling), comparisons.unwrap_or_default());
    let report = Report { items: references.len(), system, estimates, comparisons, resampling };
    if format.json { show::json(&report.json(baseline.as_ref())) } else { show::line(report.table()) }?;

    let failed = report.system.failed + baseline.map_or(0, |baseline| baseline.failed);
    ensure!(failed == 0, "{failed} of the replies had failed, and were scored as empty; run those dialogues again");
    Ok(())
}

fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { conversant_formats::open(path)? })
}

/// Blank lines that follow the last of the `expected` items were left by an editor.
fn drop_blank_surplus<T>(path: &Path, items: &mut Vec<T>, expected: usize, is_blank: impl Fn(&T) -> bool) {
    if items.len() > expected && items[expected..].iter().all(is_blank) {
        show::aside(format!("{}: blank lines after line {expected} were passed over", path.display()));
        items.truncate(expected);
    }
}

fn learn<T>(path: Option<&Path>, from_lines: fn(Vec<String>) -> Option<T>) -> Result<Option<T>> {
    let learn = |path| {
        let learnt = from_lines(read_lines(path, open(path)?)?);
        learnt.with_context(|| format!("{} holds no words; fill it, or leave out its option", path.display()))
    };
    path.map(learn).transpose()
}

impl System {
    fn score(
        path: &Path,
        mut replies: Vec<Reply>,
        references: &[Reference],
        references_path: &Path,
        scorer: &Scorer,
        fluency: Option<&Fluency>,
    ) -> Result<Self> {
        let is_empty = |reply: &Reply| reply.as_ref().is_ok_and(|reply| reply.trim().is_empty());
        drop_blank_surplus(path, &mut replies, references.len(), is_empty);
        ensure!(
            replies.len() == references.len(),
            "{} has {} replies but {} has {} references; give one of each for every dialogue, in the same order \
             (in plain text, a blank line counts as an empty one)",
            path.display(),
            replies.len(),
            references_path.display(),
            references.len()
        );
        let failures = (1..).zip(&replies).filter_map(|(number, reply)| Some((number, reply.as_ref().err()?)));
        for (number, error) in failures.clone().take(MOST_FAILURES_SHOWN) {
            show::aside(format!("{}, reply {number} failed: {error}", path.display()));
        }
        let items = replies.iter().zip(references);
        let items: Vec<_> = items
            .map(|(reply, reference)| Item::answering(reply.as_deref().unwrap_or(""), &reference.dialogue))
            .collect();
        let (mut card, texts) = (scorer.score(&items), items.iter().map(|item| item.reply).collect::<Vec<_>>());
        card.extend(fluency.map(|fluency| fluency.tallies(&texts)).transpose()?.into_iter().flatten());
        Ok(Self { card, empty: replies.iter().filter(|reply| is_empty(reply)).count(), failed: failures.count() })
    }
}

impl Report {
    fn json(&self, baseline: Option<&System>) -> Value {
        let System { empty, failed, .. } = self.system;
        let mut object = json!({"replies": self.items, "empty": empty, "failed": failed});
        for Estimate { name, signature, value, interval, items, ngrams } in &self.estimates {
            object[name] = json!(value);
            object["signatures"][name] = json!(signature);
            object["intervals"][name] = json!(interval);
            object["items"][name] = json!(items);
            if let Some([different, all]) = ngrams {
                object["ngrams"][name] = json!({"different": different, "all": all});
            }
        }
        object["signatures"]["intervals"] = json!(self.resampling.signature());
        if let Some(System { empty, failed, .. }) = baseline {
            object["baseline"] = json!({"empty": empty, "failed": failed});
        }
        for Comparison { name, baseline, difference, interval, p } in &self.comparisons {
            object["baseline"][name] =
                json!({"value": baseline, "difference": difference, "interval": interval, "p": p});
        }
        object
    }

    fn table(&self) -> String {
        let span =
            |interval: Option<[f64; 2]>| interval.map_or("-".into(), |[low, high]| format!("{low:.2} to {high:.2}"));
        let mut table = format!("{:23} {:>7}  {:^16} {:>7}", "METRIC", "SCORE", "95% INTERVAL", "N");
        if !self.comparisons.is_empty() {
            table += &format!("  {:>8} {:>10}  {:^16} {:>6}", "BASELINE", "DIFFERENCE", "95% INTERVAL", "P");
        }
        for Estimate { name, value, interval, items, ngrams, .. } in &self.estimates {
            table += &format!("\n{name:23} {value:7.2}  {:>16} {items:7}", span(*interval));
            if let Some(found) = self.comparisons.iter().find(|comparison| comparison.name == *name) {
                let Comparison { baseline, difference, interval, p, .. } = *found;
                let p = if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") };
                table += &format!("  {baseline:8.2} {difference:+10.2}  {:>16} {p:>6}", span(interval));
            }
            table.extend(ngrams.map(|[different, all]| format!("  ({different} of {all})")));
        }
        let System { empty, failed, .. } = self.system;
        table + &format!("\n\nreplies: {}, empty: {empty}, failed: {failed}; --json gives the signatures", self.items)
    }
}
