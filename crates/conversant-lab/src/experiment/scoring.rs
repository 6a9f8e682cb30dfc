//! From records to results. The systems of a set are scored on the same cases: those that all of them have run.
//! A failure counts as an empty reply.

use std::collections::{BTreeSet, HashMap};

use conversant::Likelihood;
use conversant_formats::letters_and_digits;

use super::cases::TestCase;
use super::data::Cases;
use super::file::Table;
use super::folder::{Outcome, Record};
use super::{Arm, Experiment, document_metrics};
use crate::ledger::{self, Ledger, digest};
use crate::metrics::f1;
use crate::report::{Answer, Answered, Group, Results, Row, Scored};
use crate::{
    Fluency, Grounding, Item, LabError, Labelled, Resampling, Result, Scorecard, Scorer, Tally, fluency, word_tokens,
};

const RESAMPLES: usize = 1000;
/// Free text, which no found label could equal.
const NOT_LABELS: [&str; 3] = ["persona", "event", "world"];

type Records<'a> = Vec<&'a Record<Outcome>>;

/// The cases that all of a group's systems have answered, and what became of the others.
#[derive(Default)]
struct Sample<'a> {
    done: Vec<(&'a TestCase, Records<'a>)>,
    conversations: usize,
    leaked: usize,
    not_run: usize,
}

impl Sample<'_> {
    fn add(&mut self, other: &Self) {
        self.done.extend(other.done.iter().cloned());
        self.conversations += other.conversations;
        self.leaked += other.leaked;
        self.not_run += other.not_run;
    }
}

impl Experiment {
    /// Scores what has been run, and writes `results.json`, `results.csv`, `failures.jsonl` and `report.html`
    /// into the run's folder.
    pub fn report(&self) -> Result<Results> {
        let (records, mut groups) = (self.folder.records()?, Vec::new());
        let mut tables = self.file.tables.clone();
        tables.extend(tables.is_empty().then(Table::default));
        for backbone in &self.backbones {
            let mut samples = HashMap::new();
            for (set, cases) in self.file.sets.iter().zip(&self.data.sets) {
                let arms = self.arms(backbone, set)?;
                if arms.is_empty() {
                    continue;
                }
                let answered = |case| {
                    Some((case, arms.iter().map(|arm| records.get(&arm.key(case))).collect::<Option<Records>>()?))
                };
                let done: Vec<_> = cases.cases.iter().filter_map(answered).collect();
                let Cases { conversations, leaked, scorer, .. } = cases;
                let sample = Sample {
                    conversations: *conversations,
                    leaked: *leaked,
                    not_run: cases.cases.len() - done.len(),
                    done,
                };
                groups.push(self.group(&arms, scorer, &sample, &tables)?);
                samples.insert(&set.name, (arms, sample));
            }
            for (name, sets) in self.file.pools() {
                let members = Vec::from_iter(sets.iter().filter_map(|set| samples.get(&set.name)));
                let (Some((arms, _)), mut whole) = (members.last(), Sample::default()) else { continue };
                members.iter().for_each(|(_, sample)| whole.add(sample));
                let group = self.group(arms, &Scorer::default(), &whole, &tables)?;
                // Its cases stand under their own sets, and must not be rated twice.
                groups.push(Group { set: name.clone(), cases: Vec::new(), ..group });
            }
        }
        let title =
            self.file.title.clone().unwrap_or_else(|| self.path.file_stem().unwrap_or_default().display().to_string());
        let results = Results::new(title, self.folder.pins().clone(), tables, groups);
        results.write(&self.folder.path)?;
        results.check_metrics().map_err(|cause| LabError::Experiment { path: self.path.clone(), cause })?;
        Ok(results)
    }

    fn group(&self, arms: &[Arm], scorer: &Scorer, sample: &Sample, tables: &[Table]) -> Result<Group> {
        let &Sample { ref done, conversations, leaked, not_run } = sample;
        let cases: Vec<_> = done.iter().map(|(case, _)| *case).collect();
        let of_arm = |arm: usize| done.iter().map(|(_, records)| records[arm]).collect::<Records>();
        let replies: Vec<Vec<_>> = (0..arms.len()).map(|arm| of_arm(arm).into_iter().map(unmarked).collect()).collect();
        let (likelihoods, mut cards) = (self.likelihoods(replies.iter().flatten())?, Vec::new());
        let lengths = (0..cases.len()).map(|case| replies.iter().map(move |own| own[case].split_whitespace().count()));
        let shortest = Vec::from_iter(lengths.map(|words| words.filter(|&words| words > 0).min().unwrap_or(0)));
        for (index, (arm, replies)) in arms.iter().zip(&replies).enumerate() {
            let items = replies.iter().zip(&cases).map(|(reply, case)| Item::answering(reply, &case.dialogue));
            let items: Vec<_> = items.collect();
            let mut card = Scorecard::default();
            if cases.is_empty() || cases.iter().any(|case| case.dialogue.response.is_some()) {
                card = scorer.score(&items);
                card.insert(f1::at_equal_length(&items, &shortest));
            }
            if let Some(model) = &self.perplexity_model {
                card.extend(fluency::tallies(
                    model,
                    &Vec::from_iter(replies.iter().map(|reply| likelihoods[&digest(&(model, reply))])),
                ));
            }
            add_knowledge(&mut card, arm, &cases, &of_arm(index));
            let turns = of_arm(index).into_iter().map(|record| record.turn.as_ref());
            card.extend(document_metrics::tallies(
                &Vec::from_iter(cases.iter().copied().zip(turns)),
                arm.set.has_documents(),
            ));
            cards.push(card);
        }

        let resampling = Resampling::new(RESAMPLES, 0)
            .clustered(done.iter().map(|(case, records)| (&records[0].set, &case.conversation)));
        let position = |name: &String| arms.iter().position(|arm| arm.system.name == *name);
        let baselines = tables.iter().map(|table| table.systems.iter().find_map(position).unwrap_or(0));
        let (baselines, mut rows) = (baselines.collect::<BTreeSet<_>>(), Vec::new());
        for (index, (arm, card)) in arms.iter().zip(&cards).enumerate() {
            let against = baselines.iter().filter(|&&baseline| baseline != index);
            let against = against.map(|&baseline| {
                Ok((arms[baseline].system.name.clone(), card.compare(&cards[baseline], &resampling)?))
            });
            let failed = of_arm(index).iter().filter(|record| record.error.is_some()).count();
            rows.push(Row {
                system: arm.system.name.clone(),
                failed,
                empty: replies[index].iter().filter(|reply| reply.trim().is_empty()).count() - failed,
                scores: Scored { estimates: card.estimates(&resampling), against: against.collect::<Result<_>>()? },
            });
        }
        Ok(Group {
            backbone: arms[0].backbone.name.clone(),
            set: arms[0].set.name.clone(),
            conversations,
            leaked,
            not_run,
            answered: done.len(),
            criteria: arms[0].set.criteria.clone(),
            resampling: resampling.signature(),
            rows,
            cases: done.iter().map(|(case, records)| answered(case, records)).collect(),
        })
    }

    /// Of each of `replies` under the perplexity model, by digest. They are measured once and kept.
    fn likelihoods<'a>(&self, replies: impl Iterator<Item = &'a String>) -> Result<HashMap<String, Likelihood>> {
        let (Some(model), path) = (&self.perplexity_model, self.folder.path.join("perplexity.jsonl")) else {
            return Ok(HashMap::new());
        };
        let (ledger, mut known) = (Ledger::open(&path)?, HashMap::from_iter(ledger::read(&path)?));
        let new = replies.map(String::as_str).filter(|reply| !known.contains_key(&digest(&(model, reply))));
        let new = Vec::from_iter(BTreeSet::from_iter(new));
        if !new.is_empty() {
            Fluency::load(model, &self.backbones[0].settings)?.measure(&new, |index, likelihood| {
                let entry = (digest(&(model, new[index])), likelihood);
                ledger.append(&entry).map(|()| known.extend([entry]))
            })?;
        }
        Ok(known)
    }
}

/// The reply without its citation marks.
fn unmarked(record: &Record<Outcome>) -> String {
    record.turn.as_ref().map(Outcome::unmarked).unwrap_or_default()
}

fn answered(case: &TestCase, records: &Records) -> Answered {
    let answer = |record: &&Record<Outcome>| {
        let found = record.turn.iter().flat_map(|turn| &turn.knowledge);
        let knowledge = found.map(|found| [found.kind.clone(), found.text.clone()]).collect();
        let unmet = case.checks.expect.iter().flat_map(|expect| expect.unmet(record.turn.as_ref())).collect();
        Answer { reply: unmarked(record), error: record.error.clone(), knowledge, unmet }
    };
    let (messages, reference) = (case.dialogue.messages.clone(), case.dialogue.response.clone().unwrap_or_default());
    Answered {
        id: case.id.clone(),
        kind: case.checks.kind.clone(),
        messages,
        reference,
        answers: records.iter().map(answer).collect(),
    }
}

/// The metrics of what came before the reply: labels, retrieval, and the likelihood of the reference.
fn add_knowledge(card: &mut Scorecard, arm: &Arm, cases: &[&TestCase], records: &Records) {
    let found = |record: &'_ Record<Outcome>, kind: &str| {
        record
            .turn
            .iter()
            .flat_map(|turn| &turn.knowledge)
            .rfind(|found| found.kind == kind)
            .map(|found| found.text.clone())
    };
    let kinds = BTreeSet::from_iter(cases.iter().flat_map(|case| case.labels.keys()));
    for kind in kinds.into_iter().filter(|kind| !NOT_LABELS.contains(&kind.as_str())) {
        if records.iter().any(|record| found(record, kind).is_some()) {
            let label = |(case, record): (&&TestCase, &&Record<Outcome>)| {
                Labelled::new(found(record, kind).as_deref(), case.labels.get(kind).into_iter().flatten())
            };
            card.extend(Labelled::tallies(kind, &cases.iter().zip(records).map(label).collect::<Vec<_>>()));
        }
    }
    if arm.set.has_documents() && cases.iter().any(|case| case.dialogue.knowledge.is_some()) {
        card.extend(Grounding::tallies(&Vec::from_iter(
            cases.iter().zip(records).map(|(case, record)| grounding(case, record)),
        )));
    }
    if records.iter().any(|record| record.reference.is_some()) {
        let signature = format!("perplexity|of:reference|model:{}|end-token:yes|rev:1", arm.backbone.settings.model);
        let counts =
            records.iter().map(|record| record.reference.map_or([0.0; 2], |one| [one.nats, one.tokens as f64]));
        card.insert(Tally::perplexity("reference-perplexity", &signature, counts));
        // For each word and the end, which does not depend on the model's vocabulary.
        let by_word = cases.iter().zip(records).map(|(case, record)| {
            let words = word_tokens(case.dialogue.response.as_deref().unwrap_or_default()).len() + 1;
            record.reference.map_or([0.0; 2], |one| [one.nats, words as f64])
        });
        card.insert(Tally::perplexity("reference-word-perplexity", &format!("{signature}|tok:nltk"), by_word));
    }
}

/// A passage is relevant if it holds a line of the gold knowledge, or lies within one.
fn grounding(case: &TestCase, record: &Record<Outcome>) -> Grounding {
    let lines = case.dialogue.knowledge.iter().flat_map(|text| text.lines()).map(letters_and_digits);
    let gold: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    let agrees = |line: &str, passage: &str| {
        let passage = letters_and_digits(passage);
        !passage.is_empty() && (passage.contains(line) || line.contains(&passage))
    };
    let Some(turn @ Outcome { citations, grounding, .. }) = &record.turn else {
        return Grounding { relevant: gold.len(), ..Grounding::default() };
    };
    Grounding {
        relevant: gold.len(),
        relevant_retrieved: gold.iter().filter(|line| turn.retrieved().any(|found| agrees(line, &found.text))).count(),
        citations: citations.len(),
        relevant_citations: citations
            .iter()
            .filter(|cited| gold.iter().any(|line| agrees(line, &cited.passage)))
            .count(),
        abstained: grounding == "not_found",
    }
}
