//! The statistics of ratings: whether one side is preferred, and whether the raters agree.

use std::collections::BTreeMap;
use std::f64::consts::LN_2;

use crate::LabError;

/// The exact two-sided sign test: the chance of a split at least this uneven from a fair coin. Leave ties out.
///
/// ```
/// assert!((conversant_lab::sign_test(5, 0) - 1.0 / 16.0).abs() < 1e-12);
/// ```
pub fn sign_test(wins: usize, losses: usize) -> f64 {
    let tosses = wins + losses;
    // In logarithms, since the factorials soon overflow.
    let ln_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    let chance = |k| (ln_factorial(tosses) - ln_factorial(k) - ln_factorial(tosses - k) - tosses as f64 * LN_2).exp();
    (2.0 * (0..=wins.min(losses)).map(chance).sum::<f64>()).min(1.0)
}

/// Fleiss' kappa, from the category that each rater gave each item. All items need the same number of ratings.
///
/// It is `None` where agreement is not defined: with no items, fewer than two raters, or only one category in use.
///
/// ```
/// assert_eq!(conversant_lab::fleiss_kappa(&[["left", "left"], ["tie", "tie"]]).unwrap(), Some(1.0));
/// ```
pub fn fleiss_kappa<Category: Ord>(items: &[impl AsRef<[Category]>]) -> Result<Option<f64>, LabError> {
    let raters = items.first().map_or(0, |ratings| ratings.as_ref().len());
    let (mut uses, mut agreeing_pairs) = (BTreeMap::<_, usize>::new(), 0);
    for (item, ratings) in (1..).zip(items.iter().map(AsRef::as_ref)) {
        if ratings.len() != raters {
            return Err(LabError::UnequalRaters { item, expected: raters, found: ratings.len() });
        }
        for (rater, rating) in ratings.iter().enumerate() {
            *uses.entry(rating).or_default() += 1;
            agreeing_pairs += ratings[..rater].iter().filter(|&earlier| earlier == rating).count();
        }
    }
    if raters < 2 || uses.len() < 2 {
        return Ok(None);
    }
    let observed = agreeing_pairs as f64 / (items.len() * raters * (raters - 1) / 2) as f64;
    let by_chance: f64 = uses.values().map(|&count| (count as f64 / (items.len() * raters) as f64).powi(2)).sum();
    Ok(Some((observed - by_chance) / (1.0 - by_chance)))
}
