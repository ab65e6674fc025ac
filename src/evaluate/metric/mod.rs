//! Measures the metrics of a task and of its earlier stages. `model/metric/` has the statistics.

mod meter;
mod rig;
mod stages;

pub use stages::{measure_attempt, measure_checkpoint, prove};
