//! That the intervals and tests mean what they say.

use conversant_lab::{Estimate, LabError, Resampling, Tally, fleiss_kappa, sign_test};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{assert_near, score};

fn noise(count: usize) -> Vec<f64> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    (0..count).map(|_| generator.random()).collect()
}

fn width(values: impl IntoIterator<Item = f64>, resampling: &Resampling) -> f64 {
    let [low, high] = Tally::mean("x", "x", values).estimate(resampling).unwrap().interval.unwrap();
    high - low
}

#[test]
fn the_seed_alone_decides_the_interval() {
    let [first, again, other] = [3, 3, 4].map(|seed| width(noise(50), &Resampling::new(200, seed)));
    assert!(first == again && first != other);
}

#[test]
fn a_large_sample_has_the_width_that_theory_gives_in_any_order() {
    let mut values = noise(20_000);
    values.sort_by(f64::total_cmp);
    let expected = 2.0 * 1.96 * (1.0 / 12.0 / 20_000f64).sqrt();
    assert_near(width(values, &Resampling::default()), expected, 0.1 * expected);
}

#[test]
fn copies_within_a_cluster_do_not_narrow_the_interval() {
    let copies = noise(50).into_iter().flat_map(|value| [value; 4]);
    let clustered = Resampling::default().clustered((0..200).map(|item| item / 4));
    assert_near(width(copies, &clustered), width(noise(50), &Resampling::default()), 1e-9);
}

#[test]
fn the_interval_of_distinct_holds_the_mean_of_many_samples() {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut sample = |_| {
        // A word's frequency falls with its rank, as in language.
        let mut word = |_| format!("w{} ", 5000f64.powf(generator.random()) as u32);
        let pairs: Vec<_> = (0..60).map(|_| ((0..8).map(&mut word).collect(), String::new())).collect();
        score(&pairs).get("distinct-1").unwrap().estimate(&Resampling::default()).unwrap()
    };
    let estimates: Vec<Estimate> = (0..200).map(&mut sample).collect();
    let mean = estimates.iter().map(|estimate| estimate.value).sum::<f64>() / 200.0;
    let holding =
        estimates.iter().filter(|found| found.interval.is_some_and(|[low, high]| (low..high).contains(&mean)));
    assert!((186..200).contains(&holding.count()));
}

#[test]
fn a_system_does_not_differ_from_itself() {
    let card = score(&["Tea is ready.", "Tea, or milk?", ""].map(|reply| (reply.into(), "The tea is ready.".into())));
    let comparisons = card.compare(&card, &Resampling::default()).unwrap();
    assert_eq!(comparisons.len(), 13);
    for found in comparisons {
        assert_eq!((found.difference, found.interval, found.p), (0.0, Some([0.0, 0.0]), 1.0), "{}", found.name);
    }
}

#[test]
fn too_little_data_gives_no_figure() {
    let (one, two) = (Tally::mean("x", "x", [1.0]), Tally::mean("x", "x", [Some(1.0), None]));
    assert_eq!([&one, &two].map(|tally| tally.estimate(&Resampling::default()).unwrap().interval), [None, None]);
    assert!(matches!(one.compare(&two, &Resampling::default()), Err(LabError::Unpaired { .. })));
    assert_eq!(score(&[]).estimates(&Resampling::default()), []);
    assert_eq!(sign_test(0, 0), 1.0);
    assert_eq!([fleiss_kappa(&[[1, 1], [1, 1]]), fleiss_kappa(&[[1], [2]])].map(Result::unwrap), [None, None]);
    assert!(matches!(fleiss_kappa(&[vec![1, 2], vec![1]]), Err(LabError::UnequalRaters { item: 2, .. })));
}
