//! What makes the layers trainable. A layer whose weights are [`Parameter`]s notes on a [`Tape`] how to take the
//! gradient back through it, so that training and inference share one forward pass.

mod adam;
mod backward;
mod linear;
mod parameter;
mod resident;
mod tape;

pub(crate) use adam::{Moments, gradient_length};
pub(crate) use backward::{joined, rows_of};
pub(crate) use linear::LearningLinear;
pub(crate) use parameter::{Held, Parameter};
pub(crate) use tape::Tape;
