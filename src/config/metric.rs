//! The key `metric`, as written. As in `table.rs`, the doc comments are public.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Command, MetricTarget, Pattern};
use crate::model::metric::{Better, Measure, Metric};
use crate::model::path::RepoPath;
use crate::model::task::Check;

/// A number to improve.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as `{ command = \"…\", target = \"20%\" }`"
)]
#[schemars(rename = "Metric")]
pub struct MetricTable {
    /// As in `checks`. The scripts, examples and benches that it runs are protected.
    command: Command,
    /// The last number that it prints, or its wall time in seconds. By default, `"output"`.
    measure: Option<Measure>,
    /// A regular expression whose group is the number.
    pattern: Option<Pattern>,
    /// A command that is run first, and not timed.
    build: Option<Command>,
    /// By default, `"lower"`.
    better: Option<Better>,
    /// A value, or a gain over the start such as `"20%"`. With none, the run goes on while it gains.
    target: Option<MetricTarget>,
}

impl MetricTable {
    /// `folder` is that of the manifest which holds the table.
    pub fn to_metric(&self, folder: &RepoPath) -> Metric {
        let check = |command: &Command| Check {
            folder: folder.clone(),
            command: command.0.clone(),
        };
        Metric {
            command: check(&self.command),
            build: self.build.as_ref().map(check),
            measure: self.measure.unwrap_or(Measure::Output),
            pattern: self.pattern.clone().map(|pattern| pattern.0),
            better: self.better.unwrap_or(Better::Lower),
            target: self.target.as_ref().map(|target| target.0),
        }
    }
}
