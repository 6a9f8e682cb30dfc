//! `eval`: runs an experiment file, and reports on what has been run.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use conversant::Settings;
use conversant_lab::{Experiment, Pace, Subset};

use crate::show::{self, Format};

#[derive(Args)]
pub struct Eval {
    /// The experiment, in TOML
    file: PathBuf,
    /// The folder that its paths start from [default: the file's own]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The folder that the run is kept in, and resumed from [default: runs/ and the file's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What {split} stands for in the paths of its sets
    #[arg(long, value_name = "NAME", default_value = "test")]
    split: String,
    /// Run and report only this set or pool; may be repeated
    #[arg(long = "set", value_name = "NAME")]
    sets: Vec<String>,
    /// Take at most this many cases of each set
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Answer only this share of the cases, such as 2/4, and score nothing
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<[usize; 2]>,
    /// Copy in the runs in these folders, then report without answering
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with = "shard")]
    merge: Vec<PathBuf>,
    /// Report on what has been run, without answering
    #[arg(long, conflicts_with = "shard")]
    report: bool,
    /// Start no more cases after this long
    #[arg(long, value_name = "N", value_parser = minutes)]
    minutes: Option<Duration>,
    /// Cases to work on at once
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u16).range(1..=1024))]
    jobs: u16,
}

fn shard(text: &str) -> Result<[usize; 2], &'static str> {
    let numbers = text.split_once('/').and_then(|(shard, of)| Some([shard.parse().ok()?, of.parse().ok()?]));
    numbers.filter(|[shard, of]| (1..=*of).contains(shard)).ok_or("give K/N, with K from 1 to N")
}

fn minutes(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|minutes: f64| Duration::try_from_secs_f64(minutes * 60.0).ok());
    time.filter(|time| !time.is_zero()).ok_or("give a number above 0")
}

pub async fn run(settings: &Settings, format: Format, eval: Eval) -> Result<()> {
    let Eval { file, data, out, split, sets, limit, shard, merge, report, minutes, jobs } = eval;
    let data = data.unwrap_or_else(|| file.parent().unwrap_or(&file).to_owned());
    let out = out.unwrap_or_else(|| Path::new("runs").join(file.file_stem().unwrap_or_default()));
    let experiment = Experiment::open(&file, &data, &out, &merge, &Subset { split, sets, limit }, settings)?;
    if !report && merge.is_empty() {
        let ran = experiment.run(Pace { shard: shard.unwrap_or([1, 1]), jobs: jobs.into(), time: minutes }).await?;
        show::aside(format!("{} new replies in {:.1} s", ran.replies, ran.seconds));
        if shard.is_some() {
            show::aside(format!("the shard is in {}; --merge joins and scores the shards", out.display()));
            ensure!(
                ran.failed == 0,
                "{} replies failed; the records say why, and another run tries them again",
                ran.failed
            );
            return Ok(());
        }
    }
    let results = experiment.report()?;
    if format.json { show::json(&results) } else { show::line(show::printable(&results.to_string())) }?;
    show::aside(format!("the report is {}, beside results.json and results.csv", out.join("report.html").display()));
    if let unmet @ 1.. = results.unmet() {
        show::aside(format!("{unmet} replies do not meet `expect`; {} says why", out.join("failures.jsonl").display()));
    }
    let failed = results.failed();
    ensure!(failed == 0, "{failed} replies failed; the report says why, and another run tries them again");
    Ok(())
}
