//! What holds for any text: scores stay in range, and shards join into the single pass.

use conversant_lab::{LabError, Labelled, Scorecard, Tally, word_tokens};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{assert_near, score, value};

const TEXT: &str = "(tea|the|can|not|n't|é|語|[A-C1-2]|[ .,:'\"`“”()&\n-]| | ){0,24}";

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn shards_join_into_the_single_pass(pairs in vec((TEXT, TEXT), 0..8), cut in 0..8usize) {
        let (first, second) = pairs.split_at(cut.min(pairs.len()));
        let mut joined = Scorecard::default();
        for shard in [first, second] {
            joined.append(serde_json::from_value(serde_json::to_value(score(shard)).unwrap()).unwrap()).unwrap();
        }
        prop_assert_eq!(joined, score(&pairs));
    }

    #[test]
    fn scores_lie_between_0_and_100(pairs in vec((TEXT, TEXT), 1..4)) {
        for tally in score(&pairs).tallies() {
            prop_assert!(tally.value().is_none_or(|value| (0.0..=100.0).contains(&value)), "{}", tally.name);
        }
    }

    #[test]
    fn a_reply_that_is_its_reference_is_perfect(text in TEXT) {
        let text = format!("one two three four {text}");
        let card = score(&[(text.clone(), text)]);
        for name in ["bleu", "bleu-4", "rouge-2", "rouge-l", "f1"] {
            assert_near(value(&card, name).unwrap(), 100.0, 1e-6);
        }
    }

    #[test]
    fn words_keep_everything_but_spaces_and_the_form_of_quotes(text in TEXT) {
        let kept = |text: &str| text.replace(|c: char| c.is_whitespace() || "\"'`".contains(c), "");
        prop_assert_eq!(kept(&word_tokens(&text).concat()), kept(&text));
    }
}

#[test]
fn shards_that_met_different_labels_join() {
    let items = [Labelled::new(Some("fear"), ["joy"]), Labelled::new(Some("fear"), ["fear"])];
    let macro_f1 = |items| Labelled::tallies("emotion", items)[1].clone();
    let mut joined = macro_f1(&items[..1]);
    joined.append(macro_f1(&items[1..])).unwrap();
    assert_near(joined.value().unwrap(), 100.0 / 3.0, 1e-9);
}

#[test]
fn shards_with_other_metrics_or_settings_are_refused_and_change_nothing() {
    let with = |signature| {
        let mut card = score(&[("tea".into(), "tea".into())]);
        card.insert(Tally::mean("perplexity", signature, [9.0]));
        card
    };
    let mut card = with("model:a");
    assert!(matches!(card.append(with("model:b")), Err(LabError::Signatures { .. })));
    assert!(matches!(card.append(score(&[])), Err(LabError::MissingMetric { .. })));
    assert_eq!(card, with("model:a"));
}
