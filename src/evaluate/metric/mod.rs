//! Measures the metrics of a task and of its earlier stages. `model/metric/` has the statistics.

mod judging;
mod meter;
mod rig;

pub use judging::{measure_attempt, measure_checkpoint, prove};
