//! A goal that is a number. `evaluate/metric/` takes the samples, and all that is decided from them
//! is here.

mod number;
pub mod sampling;
#[cfg(test)]
mod simulation;
mod standing;
mod terms;

mod unit;

pub use number::{figure, last_number};
pub use standing::{Difference, Measurement, Reading, Standing};
pub use terms::{Better, Measure, Metric, Target};
pub use unit::Unit;
