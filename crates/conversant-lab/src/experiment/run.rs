//! Answers the cases that have no record yet. Many are in the model's batch at once, and each goes through its
//! systems in turn, so that the later ones find its knowledge already explored.

use std::cell::Cell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conversant::{Dialogue, Engine, Message, Progress, Settings, Turn, Unit};
use futures::{StreamExt, TryStreamExt};

use super::cases::{Script, TestCase};
use super::file::Set;
use super::folder::{Outcome, Record};
use super::replay::Replay;
use super::{Arm, Backbone, Experiment, indexing};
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
    case: &'a TestCase,
    /// The name of the collection with its documents; empty for none.
    collection: String,
    arms: Vec<&'a Arm<'a>>,
}

impl Experiment {
    /// Runs what is missing or had failed. Each record is saved as it comes, so the future may be dropped at any time.
    pub async fn run(&self, pace: Pace) -> Result<Ran> {
        let (ledger, records, mut ran) = (self.folder.ledger(pace.shard)?, self.folder.records()?, Ran::default());
        for backbone in &self.backbones {
            let arms = self.file.sets.iter().map(|set| self.arms(backbone, set)).collect::<Result<Vec<_>>>()?;
            let sets: Vec<_> = arms.iter().zip(&self.data.sets).filter(|(arms, _)| !arms.is_empty()).collect();
            // An engine has one store, so there are two only where some sets have files and others a stored collection.
            let has_files = self.file.sets.iter().any(Set::has_files);
            let is_apart = |set: &Set| set.has_files() || has_files && !set.has_documents();
            let (apart, stored): (Vec<_>, Vec<_>) = sets.into_iter().partition(|(arms, _)| is_apart(arms[0].set));
            let own_store = indexing::with_own_store(&backbone.settings, &self.folder.path);
            let mut groups = vec![(apart, own_store), (stored, backbone.settings.clone())];
            groups.retain(|(sets, _)| !sets.is_empty());
            for (group, settings) in &groups {
                let work = group.iter().flat_map(|(arms, cases)| missing(arms, &cases.cases, &records, pace.shard));
                // Set by set in turn, so that a run that is stopped has as many of each.
                let mut work: Vec<_> = work.collect();
                work.sort_by_key(|work| work.place);
                let time = pace.time.map(|time| time / (self.backbones.len() * groups.len()) as u32);
                self.answer(backbone, settings, &work, &ledger, Pace { time, ..pace }, &mut ran).await?;
            }
        }
        Ok(ran)
    }

    async fn answer(
        &self,
        backbone: &Backbone,
        settings: &Settings,
        work: &[Work<'_>],
        ledger: &Ledger,
        pace: Pace,
        ran: &mut Ran,
    ) -> Result<()> {
        if work.is_empty() {
            return Ok(());
        }
        let replay = backbone.replay.then(|| Arc::new(Replay::new(backbone.settings.context.map(usize::from))));
        let engine = match replay.clone() {
            Some(replay) => Engine::with_backbone(settings.clone(), replay)?,
            None => Engine::load(settings.clone())?,
        };
        let mut engines = HashMap::new();
        for Work { case, collection, arms, .. } in work {
            for arm in arms {
                if let Entry::Vacant(entry) = engines.entry((arm.system.name.as_str(), collection.as_str())) {
                    let engine = entry.insert(engine.vary(arm.variation(collection))?);
                    indexing::add(engine.documents(), indexing::paths(arm.set, case))?;
                    engine.prepare()?;
                }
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
        let answer = async |Work { case, collection, arms, .. }: &Work<'_>| {
            if let Some(replay) = &replay {
                replay.set(case.dialogue.response.as_deref().unwrap_or_default());
            }
            for arm in arms {
                let record = self.record(&engines[&(arm.system.name.as_str(), collection.as_str())], arm, case).await;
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
        let jobs = if backbone.replay { 1 } else { pace.jobs };
        futures::stream::iter(in_time).map(&answer).buffer_unordered(jobs).try_collect::<()>().await?;
        ran.replies += done.get() as usize;
        ran.failed += failed.get();
        ran.seconds += start.elapsed().as_secs_f64();
        Ok(())
    }

    async fn record(&self, engine: &Engine, arm: &Arm<'_>, case: &TestCase) -> Record<Turn> {
        // The system gets neither the reference nor an identity to remember by.
        let knowledge = case.dialogue.knowledge.clone().filter(|_| arm.set.give_knowledge);
        let dialogue = Dialogue { messages: case.dialogue.messages.clone(), knowledge, ..Dialogue::default() };
        let (key, mut earlier_replies) = (arm.key(case), Vec::new());
        let answered = async {
            if let Some(script) = &case.script {
                return Ok((play(engine, script, &key, &mut earlier_replies).await?, None));
            }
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
        Record { key, backbone, set, system, id, error, reference, earlier_replies, turn }
    }
}

/// Sends the script's messages in order, and returns the last turn. Its user is remembered as `identity`, which no
/// other case or system shares.
async fn play(
    engine: &Engine,
    script: &Script,
    identity: &str,
    earlier_replies: &mut Vec<String>,
) -> conversant::Result<Turn> {
    let mut last: Option<Turn> = None;
    for conversation in &script.conversations {
        let mut dialogue = Dialogue { user: script.user.as_ref().map(|_| identity.to_owned()), ..Dialogue::default() };
        for message in conversation {
            earlier_replies.extend(last.take().map(|turn| turn.reply));
            dialogue.messages.push(Message::user(message));
            let turn = last.insert(engine.reply(&dialogue).await?);
            dialogue.messages.push(Message::assistant(&turn.reply));
        }
    }
    last.ok_or(conversant::Error::NothingToAnswer)
}

fn missing<'a>(
    arms: &'a [Arm<'a>],
    cases: &'a [TestCase],
    records: &HashMap<String, Record<Outcome>>,
    [shard, of]: [usize; 2],
) -> Vec<Work<'a>> {
    let work = cases.iter().enumerate().skip(shard - 1).step_by(of).map(|(place, case)| {
        let is_missing = |arm: &&Arm| records.get(&arm.key(case)).is_none_or(|record| record.error.is_some());
        let collection = indexing::collection(arms[0].backbone, arms[0].set, case);
        Work { place, case, collection, arms: arms.iter().filter(is_missing).collect() }
    });
    work.filter(|work| !work.arms.is_empty()).collect()
}
