//! Percentile intervals and the paired randomisation test, for scores that are a function of summed counts.

use rand::RngExt;

use super::Resampling;
use crate::sums::Sums;

/// The middle 95% of `statistic` over samples of `0..groups` drawn with replacement.
pub(super) fn interval(
    groups: usize,
    resampling: &Resampling,
    statistic: impl Fn(&[usize]) -> Option<f64>,
) -> Option<[f64; 2]> {
    let (mut generator, mut sample) = (resampling.generator(), vec![0; groups]);
    let draw = |_| {
        sample.fill_with(|| generator.random_range(0..groups));
        statistic(&sample)
    };
    let mut values: Vec<_> = (0..resampling.resamples).filter_map(draw).collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some([0.025, 0.975].map(|share| {
        let place = share * last as f64;
        let (below, above) = (values[place.floor() as usize], values[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }))
}

pub(super) fn score(sums: &Sums, sample: &[usize]) -> Option<f64> {
    sums.score(sample.iter().map(|&group| sums.row(group)))
}

/// How often the two systems differ at least as much as they do, when each group's two rows change places by chance.
pub(super) fn p_value(systems: [&Sums; 2], resampling: &Resampling) -> Option<f64> {
    let gap = |swapped: &[bool]| {
        let side = |side: bool| {
            let rows = swapped.iter().enumerate().map(|(group, &swap)| systems[usize::from(side != swap)].row(group));
            systems[0].score(rows)
        };
        Some((side(false)? - side(true)?).abs())
    };
    let (mut generator, mut swapped) = (resampling.generator(), vec![false; systems[0].rows().len()]);
    // The margin keeps a tie a tie when the same counts are summed in another order.
    let observed = gap(&swapped)? * (1.0 - 1e-9) - 1e-12;
    let as_large = (0..resampling.resamples).filter(|_| {
        swapped.fill_with(|| generator.random());
        gap(&swapped).is_none_or(|gap| gap >= observed)
    });
    // The observed arrangement is one of the possible ones, so p is never 0.
    Some((as_large.count() + 1) as f64 / (resampling.resamples + 1) as f64)
}
