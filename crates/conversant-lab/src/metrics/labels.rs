//! How well found knowledge, such as an emotion or a topic, agrees with gold labels.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Tally;
use crate::sums::{Formula, Sums};
use crate::tally::Counts;

/// The label that a system gave an item, and the labels that are right for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labelled {
    predicted: Option<String>,
    gold: BTreeSet<String>,
}

impl Labelled {
    /// Labels are compared without regard to case, spaces and punctuation. No prediction is a wrong one; an item
    /// without gold labels is left out.
    pub fn new(predicted: Option<&str>, gold: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let bare = |label: &str| Some(conversant_formats::letters_and_digits(label)).filter(|label| !label.is_empty());
        Self {
            predicted: predicted.and_then(bare),
            gold: gold.into_iter().filter_map(|gold| bare(gold.as_ref())).collect(),
        }
    }

    /// `KIND-accuracy`, how often the label is among the gold ones, and `KIND-macro-f1`, the mean F1 of the labels that
    /// are gold anywhere.
    pub fn tallies(kind: &str, items: &[Labelled]) -> [Tally; 2] {
        let is_right = |item: &Labelled| item.predicted.as_ref().is_some_and(|label| item.gold.contains(label));
        let right = items.iter().map(|item| (!item.gold.is_empty()).then(|| is_right(item)));
        [
            Tally::share(&format!("{kind}-accuracy"), "accuracy|match:any-gold|rev:1", right),
            Tally::new(&format!("{kind}-macro-f1"), "macro-f1|labels:gold|rev:1", Counts::Labels(items.to_vec())),
        ]
    }
}

/// Each system's counts, with the same columns for all.
pub(crate) fn to_sums<const N: usize>(systems: [&[Labelled]; N]) -> [Sums; N] {
    let labels: BTreeSet<_> = systems.iter().copied().flatten().flat_map(|item| &item.gold).collect();
    let width = 3 * labels.len().max(1);
    systems.map(|items| {
        let mut counts = vec![0.0; items.len() * width];
        for (row, item) in counts.chunks_exact_mut(width).zip(items).filter(|(_, item)| !item.gold.is_empty()) {
            for (cells, &label) in row.as_chunks_mut::<3>().0.iter_mut().zip(&labels) {
                let (predicted, gold) = (item.predicted.as_ref() == Some(label), item.gold.contains(label));
                cells.copy_from_slice(&[predicted && gold, predicted, gold].map(f64::from));
            }
        }
        Sums { formula: Formula::MacroF1, width, counts }
    })
}

pub(crate) fn macro_f1_score(total: &[f64]) -> f64 {
    let labels = total.as_chunks::<3>().0.iter().filter(|counts| counts[2] > 0.0);
    labels.clone().map(|counts| 200.0 * counts[0] / (counts[1] + counts[2])).sum::<f64>() / labels.count() as f64
}
