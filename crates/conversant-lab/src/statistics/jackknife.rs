//! Normal intervals from leaving out one group at a time, for Distinct.
//!
//! A bootstrap sample repeats replies, and a repeat adds no new n-gram, so its intervals for Distinct lie far below
//! the score itself. The jackknife repeats nothing. Its variance errs on the large side.

/// The standard errors that hold 95% of a normal distribution.
const Z_95: f64 = 1.959_963_984_540_054;

/// From the statistic with each group left out.
pub(super) fn standard_error(values: &[f64]) -> f64 {
    let groups = values.len() as f64;
    let mean = values.iter().sum::<f64>() / groups;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() * (groups - 1.0) / groups).sqrt()
}

pub(super) fn interval(value: f64, standard_error: f64) -> [f64; 2] {
    [value - Z_95 * standard_error, value + Z_95 * standard_error]
}

/// Two-sided.
pub(super) fn p_value(difference: f64, standard_error: f64) -> f64 {
    if difference == 0.0 { 1.0 } else { libm::erfc(difference.abs() / standard_error / std::f64::consts::SQRT_2) }
}
