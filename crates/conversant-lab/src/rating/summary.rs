//! What the ratings come to. People's and models' are never pooled, and a task counts once however many rated it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::{Protocol, Rating, Selection, Subject, ratings_file, tasks_of};
use crate::report::aligned;
use crate::{Resampling, Result, Results, Tally, fleiss_kappa, ledger, sign_test};

/// The ratings of a run. It displays as tables.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Summary(pub Vec<Line>);

/// One system, or one pair of systems, on one criterion.
#[derive(Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the first fields are names")]
pub struct Line {
    pub model_labelled: bool,
    pub backbone: String,
    pub set: String,
    pub system: String,
    pub baseline: Option<String>,
    pub criterion: String,
    pub raters: usize,
    pub tasks: usize,
    /// On a scale: the mean of the tasks' means, and its 95% interval.
    pub mean: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// Of a pair: the tasks in which more raters chose the system, as many chose each, and more chose the baseline.
    pub wins_ties_losses: Option<[usize; 3]>,
    /// Of the two-sided sign test, without the ties.
    pub p: Option<f64>,
    /// Fleiss' kappa over the tasks that the most raters rated.
    pub kappa: Option<f64>,
}

/// Each task's answer from each rater.
type Answers = BTreeMap<String, BTreeMap<String, u8>>;

impl Summary {
    /// Of the replies that the run in `folder` has now. A rater's last rating of a task counts.
    pub fn read(folder: &Path) -> Result<Self> {
        let Results { groups, .. } = Results::read(folder)?;
        let mut all = BTreeMap::<_, Answers>::new();
        for is_judge in [false, true] {
            for Rating { rater, model_labelled, task, subject, answers } in
                ledger::read(&ratings_file(folder, is_judge))?
            {
                for (criterion, answer) in answers {
                    let tasks = all.entry((model_labelled, subject.clone(), criterion)).or_default();
                    tasks.entry(task.clone()).or_default().insert(rater.clone(), answer);
                }
            }
        }
        for ((_, Subject { backbone, set, system, baseline }, _), tasks) in &mut all {
            let protocol = if baseline.is_some() { Protocol::Pairs } else { Protocol::Scales };
            let systems = baseline.iter().chain([system]).cloned().collect();
            let selection = Selection { protocol, systems, sets: Vec::new(), cases: usize::MAX };
            let own = groups.iter().filter(|group| group.backbone == *backbone && group.set == *set);
            let current =
                BTreeSet::from_iter(own.flat_map(|group| tasks_of(group, &selection)).map(|(task, _)| task.id));
            tasks.retain(|id, _| current.contains(id));
        }
        all.retain(|_, tasks| !tasks.is_empty());
        all.into_iter().map(|(key, tasks)| Line::new(key, &tasks)).collect::<Result<_>>().map(Self)
    }
}

impl Line {
    fn new((model_labelled, subject, criterion): (bool, Subject, String), tasks: &Answers) -> Result<Self> {
        let Subject { backbone, set, system, baseline } = subject;
        let raters = BTreeSet::from_iter(tasks.values().flat_map(BTreeMap::keys)).len();
        let answers: Vec<Vec<u8>> = tasks.values().map(|by_rater| by_rater.values().copied().collect()).collect();
        let most = answers.iter().map(Vec::len).max().unwrap_or(0);
        let kappa = fleiss_kappa::<u8>(&Vec::from_iter(answers.iter().filter(|task| task.len() == most)))?;
        let means = answers.iter().map(|task| task.iter().copied().map(f64::from).sum::<f64>() / task.len() as f64);
        let counts = baseline
            .as_ref()
            .map(|_| [f64::lt, f64::eq, f64::gt].map(|stands| means.clone().filter(|mean| stands(mean, &1.0)).count()));
        let estimate = Tally::mean("", "", means.filter(|_| baseline.is_none())).estimate(&Resampling::default());
        Ok(Self {
            model_labelled,
            backbone,
            set,
            system,
            baseline,
            criterion,
            raters,
            tasks: tasks.len(),
            mean: estimate.as_ref().map(|estimate| estimate.value),
            interval: estimate.and_then(|estimate| estimate.interval),
            wins_ties_losses: counts,
            p: counts.map(|[wins, _, losses]| sign_test(wins, losses)),
            kappa,
        })
    }

    fn cells(&self) -> Vec<String> {
        let who = self
            .baseline
            .as_ref()
            .map_or_else(|| self.system.clone(), |baseline| format!("{} against {baseline}", self.system));
        let result = match (self.wins_ties_losses.zip(self.p), self.mean.unwrap_or_default(), self.interval) {
            (Some(([wins, ties, losses], p)), ..) => format!("{wins} won, {ties} tied, {losses} lost; p = {p:.3}"),
            (None, mean, Some([low, high])) => format!("{mean:.2} ({low:.2}–{high:.2})"),
            (None, mean, None) => format!("{mean:.2}"),
        };
        let kappa = self.kappa.map_or("-".into(), |kappa| format!("{kappa:.2}"));
        vec![who, self.criterion.clone(), result, self.tasks.to_string(), self.raters.to_string(), kappa]
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let heading = |line: &Line| {
            format!(
                "{} on {}, {}",
                line.backbone,
                line.set,
                if line.model_labelled { "model-labelled" } else { "rated by people" }
            )
        };
        for lines in self.0.chunk_by(|a, b| heading(a) == heading(b)) {
            let head =
                [&*heading(&lines[0]), "criterion", "result", "tasks", "raters", "kappa"].map(String::from).into();
            writeln!(out, "{}", aligned(&Vec::from_iter([head].into_iter().chain(lines.iter().map(Line::cells)))))?;
        }
        let legend =
            "A mean has its 95% interval, and a lower hallucination is better. p is the sign test's; kappa is Fleiss'.";
        write!(out, "{}", if self.0.is_empty() { "There are no ratings yet." } else { legend })
    }
}
