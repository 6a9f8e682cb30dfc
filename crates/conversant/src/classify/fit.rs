//! From labelled examples to a classifier.

use std::collections::HashMap;

use conversant_store::ExampleIndex;
use rayon::prelude::*;

use super::calibration::{Calibration, HeldOut};
use super::linear::{Features, Linear};
use super::words::{self, Vocabulary};
use super::{Classifier, Label, choose, dot};
use crate::{Error, Example, Result};

const MOST_LABELS: usize = 500;
/// One example in so many is held out for the calibration, in as many rounds as it takes to have enough.
const FOLDS: usize = 4;
const ENOUGH_HELD_OUT: usize = 1000;
/// A text at least this similar to a label's centre is never taken for being about something else.
const CLEARLY_SIMILAR: f32 = 0.2;

impl Classifier {
    /// The same examples give the same classifier.
    pub fn fit(kind: &str, index: &ExampleIndex, fingerprint: &str) -> Result<Self> {
        check_labels(kind, index.items())?;
        let (names, gold) = labels(index.items());
        let hashes: Vec<_> = index.items().par_iter().map(|example| words::hashes(&example.content)).collect();
        let vocabulary = Vocabulary::learn(&hashes);
        let read = |(place, hashes): (usize, &Vec<u32>)| Features {
            vector: index.vector(place),
            words: vocabulary.weigh(hashes),
        };
        let features: Vec<_> = hashes.par_iter().enumerate().map(read).collect();
        let examples: Vec<_> = features.iter().zip(gold.iter().map(Vec::as_slice)).collect();

        let train = |examples: &[_]| Linear::fit(examples, vocabulary.len(), names.len());
        let (model, held_out) = rayon::join(|| train(&examples), || held_out(&examples, train));
        let labels = names.iter().enumerate().map(|(label, name)| {
            let own = examples.iter().filter(|(_, gold)| gold.contains(&label));
            Label::new(name, &Vec::from_iter(own.map(|(features, _)| &features.vector[..])))
        });
        let labels = Vec::from_iter(labels);
        let calibration = Calibration::fit(&held_out, |shares| choose(&labels, shares));
        Ok(Self { fingerprint: fingerprint.to_owned(), labels, vocabulary, model, calibration })
    }
}

pub(crate) fn check_labels(kind: &str, examples: &[Example]) -> Result<()> {
    let count = labels(examples).0.len();
    let rule = format!(
        "its examples have {count} labels and a classifier takes {MOST_LABELS}; merge some, or have every method \
         generate this kind"
    );
    if count > MOST_LABELS { Err(Error::Invalid { what: "kind", name: kind.to_owned(), rule }) } else { Ok(()) }
}

/// The labels as they are first spelt, and those of each example, which a comma and a space divide.
fn labels(examples: &[Example]) -> (Vec<&str>, Vec<Vec<usize>>) {
    let (mut names, mut places, mut gold) = (Vec::new(), HashMap::new(), Vec::new());
    for example in examples {
        let own = example.knowledge.split(", ").map(|name| {
            *places.entry(name.to_lowercase()).or_insert_with(|| {
                names.push(name);
                names.len() - 1
            })
        });
        gold.push(own.collect());
    }
    (names, gold)
}

fn held_out<'a>(
    examples: &[(&'a Features, &'a [usize])],
    train: impl Fn(&[(&'a Features, &'a [usize])]) -> Linear + Sync,
) -> Vec<HeldOut<'a>> {
    let rounds = (ENOUGH_HELD_OUT * FOLDS).div_ceil(examples.len()).min(FOLDS).min(examples.len() - 1);
    let held_out = (0..rounds).into_par_iter().flat_map_iter(|round| {
        let others = examples.iter().enumerate().filter(|(place, _)| place % FOLDS != round);
        let model = train(&Vec::from_iter(others.map(|(_, example)| *example)));
        examples.iter().skip(round).step_by(FOLDS).map(move |(features, gold)| (model.logits(features), *gold))
    });
    held_out.collect()
}

impl Label {
    fn new(name: &str, vectors: &[&[f32]]) -> Self {
        let mut centre =
            Vec::from_iter((0..vectors[0].len()).map(|axis| vectors.iter().map(|vector| vector[axis]).sum::<f32>()));
        let length = dot(&centre, &centre).sqrt().max(f32::MIN_POSITIVE);
        centre.iter_mut().for_each(|value| *value /= length);
        // Each example has pulled the centre towards itself, as a new text will not have.
        let similarities = vectors.iter().map(|vector| dot(vector, &centre) - length.recip().min(CLEARLY_SIMILAR));
        let least_similarity = similarities.fold(CLEARLY_SIMILAR, f32::min);
        Self { name: name.to_owned(), examples: vectors.len(), centre, least_similarity }
    }
}
