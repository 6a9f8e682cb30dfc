//! Blind ratings of a run's replies, by people or by a model. A rater never sees a system's name, and each gets the
//! tasks, and the sides of a pair, in an order of their own.

mod judge;
mod protocol;
mod summary;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use conversant_formats::Message;
use serde::{Deserialize, Serialize};

use crate::experiment::file::all_known;
use crate::ledger::{self, Ledger, digest};
use crate::report::Group;
use crate::{LabError, Result, Results};
pub(crate) use protocol::SCALES;
pub use protocol::{Criterion, Protocol};
pub use summary::{Line, Summary};

const NAME_CHARACTERS: usize = 60;

/// Which replies of a run are rated, and how.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Scales or pairs.
    pub protocol: Protocol,
    /// All without any. In pairs, each of the others meets the first.
    pub systems: Vec<String>,
    /// All without any.
    pub sets: Vec<String>,
    /// How many of each set, drawn at random but alike for all raters.
    pub cases: usize,
}

/// What a rater sees. It tells nothing of the systems.
#[derive(Clone, Debug, Serialize)]
pub struct Task {
    /// Names it in a rating.
    pub id: String,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// One, or A and B.
    pub replies: Vec<String>,
    /// What to answer.
    pub criteria: Vec<Criterion>,
}

/// Whose replies a task shows: one system's, or a system's and the baseline's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Subject {
    backbone: String,
    set: String,
    system: String,
    baseline: Option<String>,
}

/// A line of the ratings file. Of a pair, 0 prefers the system, 1 is a tie and 2 prefers the baseline.
#[derive(Serialize, Deserialize)]
struct Rating {
    rater: String,
    model_labelled: bool,
    task: String,
    #[serde(flatten)]
    subject: Subject,
    answers: BTreeMap<String, u8>,
}

/// The tasks of a selection, and the file that their ratings go to.
pub struct Panel {
    tasks: Vec<(Task, Subject)>,
    ledger: Ledger,
    /// Raters with the tasks that they have rated.
    rated: Mutex<HashSet<(String, String)>>,
    model_labelled: bool,
}

impl Panel {
    /// For people, on the run in `folder`.
    pub fn open(folder: &Path, selection: &Selection) -> Result<Self> {
        Self::open_for(folder, selection, false)
    }

    fn open_for(folder: &Path, selection: &Selection, model_labelled: bool) -> Result<Self> {
        let Results { groups, .. } = Results::read(folder)?;
        let known = |names: &mut dyn Iterator<Item = &String>| {
            Vec::from_iter(std::collections::BTreeSet::from_iter(names.cloned()))
        };
        let (sets, systems) = (
            known(&mut groups.iter().map(|group| &group.set)),
            known(&mut groups.iter().flat_map(|group| &group.rows).map(|row| &row.system)),
        );
        for (what, names, known) in [("set", &selection.sets, sets), ("system", &selection.systems, systems)] {
            all_known(what, names, &Vec::from_iter(known.iter().map(String::as_str))).map_err(LabError::Rating)?;
        }
        let groups = groups.iter().filter(|group| selection.sets.is_empty() || selection.sets.contains(&group.set));
        let tasks: Vec<_> = groups.flat_map(|group| tasks_of(group, selection)).collect();
        if tasks.is_empty() {
            return Err(LabError::Rating(
                "there is nothing to rate; it takes replies, and for pairs two systems".into(),
            ));
        }
        let path = ratings_file(folder, model_labelled);
        let ledger = Ledger::open(&path)?;
        let rated = ledger::read::<Rating>(&path)?.into_iter().map(|rating| (rating.rater, rating.task)).collect();
        Ok(Self { tasks, ledger, rated: Mutex::new(rated), model_labelled })
    }

    /// How many tasks each rater gets.
    pub fn total(&self) -> usize {
        self.tasks.len()
    }

    /// How many tasks `rater` has done, and the next.
    pub fn next(&self, rater: &str) -> Result<(usize, Option<Task>)> {
        let rater = name(rater)?;
        let open: Vec<_> = self.open_tasks(&rater).map(|(task, _)| task).collect();
        let mut next = open.iter().min_by_key(|task| digest(&(&rater, &task.id))).map(|&task| task.clone());
        next.iter_mut().filter(|task| is_turned(&rater, task)).for_each(|task| task.replies.reverse());
        Ok((self.total() - open.len(), next))
    }

    /// Saves the `answers` to the task with `id` as `rater` saw it, in place of any earlier ones.
    pub fn rate(&self, rater: &str, id: &str, mut answers: BTreeMap<String, u8>) -> Result<()> {
        let (rater, found) = (name(rater)?, self.tasks.iter().find(|(task, _)| task.id == id));
        let (task, subject) =
            found.ok_or_else(|| LabError::Rating("there is no such task; load the page again".into()))?;
        let is_answered =
            |one: &Criterion| answers.get(one.name).is_some_and(|&answer| usize::from(answer) < one.answers.len());
        if answers.len() != task.criteria.len() || !task.criteria.iter().all(is_answered) {
            return Err(LabError::Rating("give one of its answers to each question".into()));
        }
        answers.values_mut().filter(|_| is_turned(&rater, task)).for_each(|answer| *answer = 2 - *answer);
        self.save(&rater, task, subject, answers)
    }

    fn save(&self, rater: &str, task: &Task, subject: &Subject, answers: BTreeMap<String, u8>) -> Result<()> {
        let (rater, task, subject) = (rater.to_owned(), task.id.clone(), subject.clone());
        let (rating, mut rated) =
            (Rating { rater, model_labelled: self.model_labelled, task, subject, answers }, self.rated());
        self.ledger.append(&rating)?;
        self.ledger.sync()?;
        rated.insert((rating.rater, rating.task));
        Ok(())
    }

    fn open_tasks(&self, rater: &str) -> impl Iterator<Item = &(Task, Subject)> {
        let rater = rater.to_owned();
        self.tasks.iter().filter(move |(task, _)| !self.rated().contains(&(rater.clone(), task.id.clone())))
    }

    fn rated(&self) -> MutexGuard<'_, HashSet<(String, String)>> {
        self.rated.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A judge has a file of its own, so that it can work while people do.
fn ratings_file(folder: &Path, model_labelled: bool) -> PathBuf {
    folder.join(if model_labelled { "ratings-model-labelled.jsonl" } else { "ratings.jsonl" })
}

/// So that "Ada" and "ada " are not counted as two raters.
fn name(rater: &str) -> Result<String> {
    let name = rater.trim().to_lowercase();
    let is_fit = (1..=NAME_CHARACTERS).contains(&name.chars().count()) && !name.contains(char::is_control);
    is_fit
        .then_some(name)
        .ok_or_else(|| LabError::Rating(format!("a rater needs a name of 1 to {NAME_CHARACTERS} characters")))
}

fn is_turned(rater: &str, task: &Task) -> bool {
    task.replies.len() == 2 && digest(&(&task.id, rater)).as_str() < "8"
}

fn tasks_of(group: &Group, selection: &Selection) -> Vec<(Task, Subject)> {
    let named = selection.systems.iter().filter_map(|name| group.rows.iter().position(|row| row.system == *name));
    let rows: Vec<_> = named.chain((0..group.rows.len()).filter(|_| selection.systems.is_empty())).collect();
    let (criteria, shown): (Vec<_>, Vec<_>) = match selection.protocol {
        Protocol::Scales => (
            SCALES
                .into_iter()
                .filter(|one| group.criteria.is_empty() || group.criteria.iter().any(|name| name == one.name))
                .collect(),
            rows.iter().map(|&row| vec![row]).collect(),
        ),
        Protocol::Pairs => (protocol::PAIRS.into(), rows.iter().skip(1).map(|&row| vec![row, rows[0]]).collect()),
    };
    let mut cases: Vec<_> = group.cases.iter().collect();
    cases.sort_by_cached_key(|case| digest(&case.id));
    let pairs = cases.into_iter().take(selection.cases).flat_map(|case| shown.iter().map(move |rows| (case, rows)));
    let tasks = pairs.map(|(case, rows)| {
        let mut systems = rows.iter().map(|&row| group.rows[row].system.clone());
        let (system, baseline) = (systems.next().unwrap_or_default(), systems.next());
        let subject = Subject { backbone: group.backbone.clone(), set: group.set.clone(), system, baseline };
        let replies: Vec<_> = rows.iter().map(|&row| case.answers[row].reply.clone()).collect();
        let id = digest(&(&subject, &case.id, &case.messages, &replies));
        (Task { id, messages: case.messages.clone(), replies, criteria: criteria.clone() }, subject)
    });
    tasks.collect()
}
