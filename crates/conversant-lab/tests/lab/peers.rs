//! Against what `tools/metric_references.py` recorded from the Python tools.

use std::collections::BTreeMap;

use conversant_lab::{Labelled, Resampling, Tally, fleiss_kappa, sign_test, word_tokens};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::{assert_near, score, value};

type Scores = BTreeMap<String, f64>;

#[derive(Deserialize)]
struct Pair {
    texts: (String, String),
    words: Vec<String>,
    scores: Scores,
}

fn recorded<T: DeserializeOwned>(path: &str) -> T {
    let all: Value = serde_json::from_str(include_str!("../references.json")).unwrap();
    T::deserialize(all.pointer(path).unwrap()).unwrap()
}

fn assert_scores(pairs: &[(String, String)], expected: &Scores) {
    let card = score(pairs);
    for (name, expected) in expected {
        let found = value(&card, name).unwrap();
        assert!((found - expected).abs() < 1e-6, "{name} is {found}, not {expected}, for {pairs:?}");
    }
}

#[test]
fn words_are_those_of_nltk() {
    for Pair { texts: (reply, _), words, .. } in recorded::<Vec<Pair>>("/pairs") {
        assert_eq!(word_tokens(&reply), words);
    }
}

#[test]
fn scores_agree_on_each_reply_and_on_all_together() {
    let pairs: Vec<Pair> = recorded("/pairs");
    pairs.iter().for_each(|pair| assert_scores(std::slice::from_ref(&pair.texts), &pair.scores));
    assert_scores(&pairs.into_iter().map(|pair| pair.texts).collect::<Vec<_>>(), &recorded("/together"));
}

#[test]
fn intervals_and_the_paired_test_agree_with_scipy() {
    let [ours, theirs] =
        ["/resampled/ours", "/resampled/theirs"].map(|side| Tally::mean("x", "x", recorded::<Vec<f64>>(side)));
    let resampling = Resampling::new(50_000, 0);
    let comparison = ours.compare(&theirs, &resampling).unwrap().unwrap();
    assert_near(comparison.p, recorded("/resampled/p"), 0.01);
    for (found, name) in
        [(ours.estimate(&resampling).unwrap().interval, "interval"), (comparison.interval, "difference")]
    {
        let expected: [f64; 2] = recorded(&format!("/resampled/{name}"));
        (0..2).for_each(|end| assert_near(found.unwrap()[end], expected[end], 0.01));
    }
}

#[test]
fn the_sign_test_agrees_with_scipy() {
    for (wins, losses, p) in recorded::<Vec<(usize, usize, f64)>>("/signs") {
        assert_near(sign_test(wins, losses), p, p * 1e-9);
    }
}

#[test]
fn kappa_agrees_with_statsmodels() {
    for case in 0..3 {
        let ratings: Vec<Vec<u8>> = recorded(&format!("/rated/{case}/ratings"));
        assert_near(fleiss_kappa(&ratings).unwrap().unwrap(), recorded(&format!("/rated/{case}/kappa")), 1e-12);
    }
}

#[test]
fn macro_f1_agrees_with_scikit_learn() {
    let predicted: Vec<Option<String>> = recorded("/labelled/predicted");
    let gold: Vec<Vec<String>> = recorded("/labelled/gold");
    let items: Vec<_> = predicted.iter().zip(gold).map(|(label, gold)| Labelled::new(label.as_deref(), gold)).collect();
    let [_, macro_f1] = Labelled::tallies("emotion", &items);
    assert_near(macro_f1.value().unwrap(), recorded("/labelled/macro_f1"), 1e-9);
}
