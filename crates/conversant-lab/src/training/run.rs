//! The training loop. The folder always has the best model so far, and a state from which the run goes on exactly.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use conversant::{Glossary, Settings};
use conversant_nn::{Checkpoint, ModelError, Start, Tokenizer, Trainer, write_atomically};
use serde::{Deserialize, Serialize};

use super::lessons::{Lessons, fingerprint};
use super::schedule::Schedule;
use super::{Changes, Ending, Material, Recipe, Standing, Validation, plot};
use crate::{LabError, Result};

/// The most work that a kill loses, unless saving is so slow that it would take over a fiftieth of the time.
const SAVE_EVERY: Duration = Duration::from_secs(30);
const LOCK: &str = "training.lock";

/// A run that is ready to go on.
pub struct Training {
    trainer: Trainer,
    schedule: Schedule,
    lessons: Lessons,
    record: Record,
    folder: PathBuf,
    _lock: File,
}

/// What is saved beside the trainer's own state.
#[derive(Serialize, Deserialize)]
struct Record {
    recipe: Recipe,
    /// A fingerprint of the lessons.
    data: u64,
    seconds: f64,
    /// Of each step.
    losses: Vec<f32>,
    validations: Vec<Validation>,
}

impl Training {
    /// Begins a run in `folder`, or with `resume` goes on with the one there. Of the `settings` it takes the
    /// threads, the precision and the documents.
    pub fn open(
        material: &Material,
        changes: &Changes,
        folder: &Path,
        resume: bool,
        settings: &Settings,
    ) -> Result<Self> {
        let (runtime, fresh_recipe) = (settings.runtime()?, changes.recipe());
        let has = |name: &str| folder.join(name).exists();
        let [has_model, has_state] = Trainer::FILES.map(has);
        let is_occupied = if has(LOCK) {
            has_model || has_state
        } else {
            folder.read_dir().is_ok_and(|mut files| files.next().is_some())
        };
        let lock = (has(LOCK)).then(|| lock(folder)).transpose()?;
        let saved = resume.then(|| Trainer::resume(folder, &runtime)).transpose()?.flatten();
        if is_occupied && saved.is_none() {
            let remedy = match (has_state, has(LOCK)) {
                (true, _) => "pass --resume, or choose another folder",
                (_, true) => "it has no state to resume from, so choose another folder and name this one as --encoder",
                _ => "choose another folder",
            };
            return Err(LabError::Occupied { path: folder.to_owned(), remedy });
        }
        let (trainer, lessons, record) = match saved {
            Some((trainer, note)) => {
                let record: Record =
                    serde_json::from_str(&note).map_err(|_| LabError::Newer { path: folder.to_owned() })?;
                let (recipe, lessons) = (
                    changes.continuing(&record.recipe)?,
                    material.lessons(trainer.tokenizer(), Glossary::of(&Checkpoint::in_folder(folder))?, settings)?,
                );
                if record.data != lessons.fingerprint() {
                    return Err(LabError::OtherData { path: folder.to_owned() });
                }
                (trainer, lessons, Record { recipe, ..record })
            }
            None => {
                let recipe @ Recipe { pretrained, frozen_layers, seed, .. } = fresh_recipe?;
                let encoder = settings.checkpoint(&recipe.encoder)?;
                let lessons = material.lessons(&Tokenizer::load(&encoder)?, Glossary::of(&encoder)?, settings)?;
                let start = Start { pretrained, frozen_layers, seed };
                let trainer = Trainer::new(encoder, recipe.design.clone(), start, &lessons.training, &runtime)?;
                let record = Record {
                    recipe,
                    data: lessons.fingerprint(),
                    seconds: 0.0,
                    losses: Vec::new(),
                    validations: Vec::new(),
                };
                (trainer, lessons, record)
            }
        };
        let _lock = lock.map_or_else(|| self::lock(folder), Ok)?;
        if trainer.steps() == 0 {
            write_atomically(&folder.join(Glossary::FILE), |file| Ok(serde_json::to_writer(file, &lessons.glossary)?))?;
            trainer.describe(folder)?;
        }
        let schedule = Schedule::new(record.recipe.clone(), lessons.training.len());
        Ok(Self { trainer, schedule, lessons, record, folder: folder.to_owned(), _lock })
    }

    /// As the run goes on with it.
    pub fn recipe(&self) -> &Recipe {
        &self.record.recipe
    }

    /// The replies that it learns from, those of them that have knowledge, and those that it is validated on.
    pub fn replies(&self) -> [usize; 3] {
        let Lessons { training, validation, .. } = &self.lessons;
        let known = training.iter().filter(|lesson| !lesson.context.knowledge.trim().is_empty());
        [training.len(), known.count(), validation.len()]
    }

    /// The glossary that the model keeps.
    pub fn glossary(&self) -> &Glossary {
        &self.lessons.glossary
    }

    /// Names the numbers that it multiplies.
    pub fn arithmetic(&self) -> &'static str {
        self.trainer.runtime().training_arithmetic()
    }

    /// The conversations that were left out, as they are also in a validation or test split.
    pub fn leaked(&self) -> usize {
        self.lessons.leaked
    }

    /// Where it stands now.
    pub fn standing(&self) -> Standing {
        let (Record { seconds, losses, validations, .. }, steps) = (&self.record, self.trainer.steps());
        let recent = &losses[losses.len().saturating_sub(plot::SMOOTHING)..];
        Standing {
            steps,
            epochs: steps as f64 / self.schedule.epoch_steps() as f64,
            seconds: *seconds,
            share: self.schedule.share(steps, *seconds),
            loss: f64::from(recent.iter().sum::<f32>()) / recent.len().max(1) as f64,
            validation: validations.last().copied(),
            best: validations.iter().copied().min_by(|a, b| a.loss.total_cmp(&b.loss)),
        }
    }

    /// Trains to the end, or until `on_step` breaks off. An error leaves the folder as it was last saved.
    pub fn run(&mut self, mut on_step: impl FnMut(&Standing) -> ControlFlow<()>) -> Result<Ending> {
        let (start, earlier, first_step) = (Instant::now(), self.record.seconds, self.trainer.steps());
        // The first state is saved at once, so that a model never stands in the folder without one.
        let mut next_save = if first_step == 0 { start } else { start + SAVE_EVERY };
        let ending = loop {
            if let Some(ending) = self.ending() {
                break ending;
            }
            self.step().map_err(|error| self.explained(error))?;
            self.record.seconds = earlier + start.elapsed().as_secs_f64();
            if self.schedule.validates_after(self.trainer.steps()) {
                self.validate()?;
            }
            if Instant::now() >= next_save {
                let began = Instant::now();
                self.save()?;
                next_save = Instant::now() + SAVE_EVERY.max(50 * began.elapsed());
            }
            if on_step(&self.standing()).is_break() {
                break Ending::Interrupted;
            }
        };
        let is_unjudged = self.standing().validation.is_none_or(|last| last.step < self.trainer.steps());
        if is_unjudged && ending != Ending::Interrupted {
            self.validate()?;
            let _ = on_step(&self.standing());
        }
        if is_unjudged || self.trainer.steps() > first_step {
            self.save()?;
        }
        Ok(ending)
    }

    fn ending(&self) -> Option<Ending> {
        let Standing { share, best, .. } = self.standing();
        let worse = self.record.validations.iter().filter(|later| best.is_some_and(|best| later.step > best.step));
        (share >= 1.0)
            .then_some(Ending::Budget)
            .or((worse.count() >= self.record.recipe.patience.get()).then_some(Ending::NoBetter))
    }

    fn step(&mut self) -> std::result::Result<(), ModelError> {
        let Standing { steps, share, .. } = self.standing();
        let batch = Vec::from_iter(self.schedule.batch(steps).iter().map(|&index| &self.lessons.training[index]));
        let loss = self.trainer.learn(&batch, self.record.recipe.dropout, self.schedule.seed("dropout", steps))?;
        self.trainer.update(self.schedule.rates(steps, share))?;
        self.record.losses.push(loss.mean() as f32);
        Ok(())
    }

    fn validate(&mut self) -> Result<()> {
        let loss = self
            .trainer
            .measure(&Vec::from_iter(&self.lessons.validation))
            .map_err(|error| self.explained(error))?
            .mean();
        // Before any state is saved, which must never name a best model that the folder lacks.
        if self.standing().best.is_none_or(|best| loss < best.loss) {
            self.trainer.publish(&self.folder)?;
        }
        self.record.validations.push(Validation { step: self.trainer.steps(), loss });
        Ok(())
    }

    fn save(&self) -> Result<()> {
        self.trainer.save(&self.folder, serde_json::to_string(&self.record).expect("plain data"))?;
        let plot = plot::losses(&self.record.losses, &self.record.validations);
        Ok(write_atomically(&self.folder.join("loss.svg"), |file| file.write_all(plot.as_bytes()))?)
    }

    fn explained(&self, error: ModelError) -> LabError {
        let Standing { steps, best, .. } = self.standing();
        let kept = best
            .map_or("no model had been saved yet".into(), |best| format!("the model of step {} is kept", best.step));
        if matches!(error, ModelError::Diverged) { LabError::Diverged { steps, kept } } else { error.into() }
    }
}

impl Lessons {
    fn fingerprint(&self) -> u64 {
        fingerprint(self.training.iter().chain(&self.validation))
    }
}

fn lock(folder: &Path) -> Result<File> {
    let file = std::fs::create_dir_all(folder)
        .and_then(|()| File::create(folder.join(LOCK)))
        .map_err(LabError::file(folder))?;
    file.try_lock().map_err(|_| LabError::InUse { path: folder.to_owned() })?;
    Ok(file)
}
