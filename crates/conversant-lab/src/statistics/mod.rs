//! How far a score, or the difference between two, can be trusted.

mod bootstrap;
mod estimate;
mod jackknife;
mod ratings;
mod resampling;

pub use estimate::{Comparison, Estimate};
pub use ratings::{fleiss_kappa, sign_test};
pub use resampling::Resampling;
