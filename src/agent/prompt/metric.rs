//! What a prompt says of the task's metric.

use super::page::{LONGEST_QUOTE, bullets};
use crate::model::metric::{Metric, Reading, Standing, figure};
use crate::model::path::RepoPath;
use crate::util::printed;
use crate::util::text::{self, fenced};

pub fn about_metric(metric: &Metric, reading: &Reading, yardstick: &[RepoPath]) -> String {
    let Standing { start, best } = reading.standing;
    let target = match metric.target {
        Some(_) => metric.demand(start.value),
        None => "none; the run goes on for as long as it gains".into(),
    };
    let mut lines = vec![
        format!("At the start: {}", figure(start.value)),
        format!("Best so far: {}", figure(best.value)),
        format!("Target: {target}"),
    ];
    if best.varies() {
        let noise = figure(best.noise);
        lines.push(format!(
            "Noise: {noise}; a smaller difference counts as none"
        ));
    }
    if let Some(build) = &metric.build {
        lines.push(format!("Run before it: `{}`", build.command));
    }
    if !yardstick.is_empty() {
        lines.push(format!(
            "Part of how it is measured: {}",
            text::listing(yardstick)
        ));
    }
    let mut text = format!(
        "The {} is measured for you after each call, and {} is better. An attempt that makes it \
         worse is rolled back, so try one idea at a time. The gain must hold for any input, not \
         only for the one that is measured.\n\n{}",
        metric.subject(),
        metric.better,
        bullets(&lines)
    );
    if !reading.output.trim().is_empty() {
        let output = printed::shorten(&text::printable(&reading.output), LONGEST_QUOTE);
        text += &format!("\nWhat it prints now:\n\n{}", fenced("text", &output));
    }
    text
}
