//! Answers the cases that have no record yet. Many are in the model's batch at once, and each goes through its
//! systems in turn, so that the later ones find its knowledge already explored.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use conversant::{Dialogue, Engine, Progress, Unit};
use conversant_formats::Case;
use futures::{StreamExt, TryStreamExt};

use super::folder::{Outcome, Record};
use super::{Arm, Backbone, Experiment};
use crate::ledger::Ledger;
use crate::{LabError, Result};

/// So many failures in a row are the backbone's, and not the cases'.
const MOST_FAILURES: usize = 50;

/// Which part of an experiment to run, and how.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// This shard, from one, and the number of shards.
    pub shard: [usize; 2],
    /// Cases at once.
    pub jobs: usize,
    /// Shared evenly between the backbones. After its share, none starts another case.
    pub time: Option<Duration>,
}

/// What a run did.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Ran {
    /// Replies that were asked for, those that failed included.
    pub replies: usize,
    /// Those that failed.
    pub failed: usize,
    /// The time that they took, without loading.
    pub seconds: f64,
}

/// A case, and those of its set's arms that have yet to answer it.
struct Work<'a> {
    place: usize,
    case: &'a Case,
    arms: Vec<&'a Arm<'a>>,
}

impl Experiment {
    /// Runs what is missing or had failed. Each record is saved as it comes, so the future may be dropped at any time.
    pub async fn run(&self, pace: Pace) -> Result<Ran> {
        let (ledger, records, mut ran) = (self.folder.ledger(pace.shard)?, self.folder.records()?, Ran::default());
        for backbone in &self.backbones {
            let arms = self.file.sets.iter().map(|set| self.arms(backbone, set)).collect::<Result<Vec<_>>>()?;
            let sets: Vec<_> = arms.iter().zip(&self.data.sets).filter(|(arms, _)| !arms.is_empty()).collect();
            // Sets with the same documents share an engine.
            let documents = |arms: &[Arm]| (arms[0].set.docs.clone(), arms[0].set.collection.clone());
            let groups: Vec<_> = sets.chunk_by(|a, b| documents(a.0) == documents(b.0)).collect();
            for group in &groups {
                let work = group.iter().flat_map(|(arms, cases)| missing(arms, &cases.cases, &records, pace.shard));
                // Set by set in turn, so that a run that is stopped has as many of each.
                let mut work: Vec<_> = work.collect();
                work.sort_by_key(|work| work.place);
                let time = pace.time.map(|time| time / (self.backbones.len() * groups.len()) as u32);
                self.answer(backbone, &work, &ledger, Pace { time, ..pace }, &mut ran).await?;
            }
        }
        Ok(ran)
    }

    async fn answer(
        &self,
        backbone: &Backbone,
        work: &[Work<'_>],
        ledger: &Ledger,
        pace: Pace,
        ran: &mut Ran,
    ) -> Result<()> {
        let Some(set) = work.first().map(|first| first.arms[0].set) else { return Ok(()) };
        let engine = Engine::load(set.applied_to(&backbone.settings, &self.data_folder))?;
        let mut engines = HashMap::new();
        for arm in work.iter().flat_map(|work| &work.arms) {
            if !engines.contains_key(&arm.system.name) {
                engines.entry(&arm.system.name).or_insert(engine.vary(arm.variation())?).prepare()?;
            }
        }

        let host = engine.backbone().and_then(|backbone| backbone.host()).map(|host| format!(" at {host}"));
        let task = format!("answering with {}{}", backbone.name, host.unwrap_or_default());
        let (start, total) = (Instant::now(), work.iter().map(|work| work.arms.len() as u64).sum());
        let (done, failed, in_a_row) = (Cell::new(0), Cell::new(0), Cell::new(0));
        let report = || {
            backbone.settings.on_progress.report(Progress {
                task: &task,
                unit: Unit::Examples,
                done: done.get(),
                total,
            })
        };
        let answer = async |Work { case, arms, .. }: &Work<'_>| {
            for arm in arms {
                let record = self.record(&engines[&arm.system.name], arm, case).await;
                ledger.append(&record)?;
                done.set(done.get() + 1);
                report();
                failed.set(failed.get() + usize::from(record.error.is_some()));
                in_a_row.set(if record.error.is_some() { in_a_row.get() + 1 } else { 0 });
                if let Some(last) = record.error.filter(|_| in_a_row.get() >= MOST_FAILURES) {
                    return Err(LabError::Failing { count: MOST_FAILURES, last });
                }
            }
            Ok(())
        };
        report();
        let in_time = work.iter().take_while(|_| pace.time.is_none_or(|time| start.elapsed() < time));
        futures::stream::iter(in_time).map(&answer).buffer_unordered(pace.jobs).try_collect::<()>().await?;
        ran.replies += done.get() as usize;
        ran.failed += failed.get();
        ran.seconds += start.elapsed().as_secs_f64();
        Ok(())
    }

    async fn record(&self, engine: &Engine, arm: &Arm<'_>, case: &Case) -> Record<conversant::Turn> {
        // The system gets neither the reference nor an identity to remember by.
        let knowledge = case.dialogue.knowledge.clone().filter(|_| arm.set.give_knowledge);
        let dialogue = Dialogue { messages: case.dialogue.messages.clone(), knowledge, ..Dialogue::default() };
        let answered = async {
            let turn = engine.reply(&dialogue).await?;
            match case.dialogue.response.as_deref().filter(|_| self.file.reference_perplexity) {
                Some(reference) => Ok((turn, engine.score(&dialogue, reference).await?)),
                None => Ok::<_, conversant::Error>((turn, None)),
            }
        };
        let (turn, reference, error) = match answered.await {
            Ok((turn, reference)) => (Some(turn), reference, None),
            Err(error) => (None, None, Some(error.to_string())),
        };
        let [backbone, set, system, id] =
            [&arm.backbone.name, &arm.set.name, &arm.system.name, &case.id].map(String::clone);
        Record { key: arm.key(case), backbone, set, system, id, error, reference, turn }
    }
}

fn missing<'a>(
    arms: &'a [Arm<'a>],
    cases: &'a [Case],
    records: &HashMap<String, Record<Outcome>>,
    [shard, of]: [usize; 2],
) -> Vec<Work<'a>> {
    let work = cases.iter().enumerate().skip(shard - 1).step_by(of).map(|(place, case)| {
        let is_missing = |arm: &&Arm| records.get(&arm.key(case)).is_none_or(|record| record.error.is_some());
        Work { place, case, arms: arms.iter().filter(is_missing).collect() }
    });
    work.filter(|work| !work.arms.is_empty()).collect()
}
