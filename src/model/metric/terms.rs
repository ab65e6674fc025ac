//! The key `metric`, and when it is met.

use schemars::JsonSchema;
use serde::Deserialize;
use strum::{Display, EnumString};

use super::number::figure;
use super::standing::{Difference, Standing};
use crate::model::command::Check;
use crate::model::path::RepoPath;

/// A bar that is worked out from a share may be off by this part of itself.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    pub command: Check,
    pub build: Option<Check>,
    pub measure: Measure,
    pub pattern: Option<String>,
    pub better: Better,
    pub target: Option<Target>,
}

#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
#[strum(serialize_all = "kebab-case")]
pub enum Measure {
    Output,
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
#[strum(serialize_all = "kebab-case")]
pub enum Better {
    Lower,
    Higher,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Value(f64),
    /// A gain over the start, in per cent.
    Share(f64),
}

impl Better {
    /// How much better `to` is than `from`. It is negative for a loss.
    pub fn gain(self, from: f64, to: f64) -> f64 {
        match self {
            Better::Lower => from - to,
            Better::Higher => to - from,
        }
    }

    /// The change between two numbers that have no noise.
    pub fn change(self, from: f64, to: f64) -> Difference {
        match self.gain(from, to) {
            gain if gain > 0.0 => Difference::Gain,
            gain if gain < 0.0 => Difference::Loss,
            _ => Difference::Neither,
        }
    }
}

impl Metric {
    pub fn commands(&self) -> impl Iterator<Item = &Check> {
        self.build.iter().chain([&self.command])
    }

    /// The scripts that the commands name outright. They belong to the task, as its goal file does.
    pub fn named_scripts(&self) -> Vec<RepoPath> {
        const EXTENSIONS: [&str; 6] = ["sh", "py", "js", "pl", "rb", "ps1"];
        let lines = self.commands().map(|it| it.command.to_string());
        let words = lines.flat_map(|line| shlex::split(&line).unwrap_or_default());
        let paths = words.map(|word| self.command.folder.join(word));
        paths
            .filter(|path| EXTENSIONS.iter().any(|it| path.has_extension(it)))
            .collect()
    }

    /// The number to reach from this start, if there is a target.
    pub fn bar(&self, start: f64) -> Option<f64> {
        Some(match (self.target?, self.better) {
            (Target::Value(value), _) => value,
            (Target::Share(share), Better::Lower) => start - start.abs() * share / 100.0,
            (Target::Share(share), Better::Higher) => start + start.abs() * share / 100.0,
        })
    }

    /// With no target, any gain will do.
    pub fn is_met(&self, Standing { start, best }: Standing) -> bool {
        let has_gained = self.better.gain(start.value, best.value) > 0.0;
        let Some(bar) = self.bar(start.value) else {
            return has_gained;
        };
        // No test has vouched for a number that only stayed as it was, so it must clear the noise.
        let margin = if has_gained { 0.0 } else { best.noise };
        self.better.gain(bar, best.value) >= margin - bar.abs() * ROUNDING
    }

    /// A number that once only just made it may fall short by chance when it is measured anew.
    pub fn is_clearly_missed(&self, standing: Standing) -> bool {
        let Standing { start, best } = standing;
        let bar = self.bar(start.value).unwrap_or(start.value);
        !self.is_met(standing) && self.better.gain(best.value, bar) >= 2.0 * best.noise
    }

    /// Whether a further gain would bring the task closer to its end.
    pub fn wants_more(&self, standing: Standing) -> bool {
        self.target.is_none() || !self.is_met(standing)
    }

    /// What the number is, as the subject of a sentence.
    pub fn subject(&self) -> String {
        let command = &self.command.command;
        match self.measure {
            Measure::Output => format!("number that `{command}` prints"),
            Measure::Time => format!("time that `{command}` takes, in seconds,"),
        }
    }

    /// What the number has to be, such as "8 or lower".
    pub fn demand(&self, start: f64) -> String {
        match self.bar(start) {
            Some(bar) => format!("{} or {}", figure(bar), self.better),
            None => format!("{} than {}", self.better, figure(start)),
        }
    }
}

#[cfg(test)]
impl Metric {
    pub fn example(better: Better, target: Option<Target>) -> Metric {
        Metric {
            command: Check {
                folder: Default::default(),
                command: crate::model::command::CommandLine::Shell("sh measure.sh".into()),
            },
            build: None,
            measure: Measure::Output,
            pattern: None,
            better,
            target,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::standing::Measurement;
    use super::*;

    fn is_met(better: Better, target: Target, start: f64, best: f64, noise: f64) -> bool {
        let [start, best] = [start, best].map(|value| Measurement { value, noise });
        Metric::example(better, Some(target)).is_met(Standing { start, best })
    }

    #[test]
    fn a_share_counts_from_the_start_whatever_its_sign() {
        assert!(is_met(Better::Lower, Target::Share(70.0), 1.0, 0.3, 0.0));
        assert!(!is_met(Better::Lower, Target::Share(70.0), 1.0, 0.31, 0.0));
        assert!(is_met(Better::Higher, Target::Share(50.0), -8.0, -4.0, 0.0));
        assert!(!is_met(
            Better::Higher,
            Target::Share(50.0),
            -8.0,
            -5.0,
            0.0
        ));
    }

    #[test]
    fn only_a_shortfall_beyond_the_noise_is_clear() {
        let metric = Metric::example(Better::Lower, Some(Target::Share(20.0)));
        let is_missed = |value, noise| {
            let (start, best) = (Measurement::exact(100.0), Measurement { value, noise });
            metric.is_clearly_missed(Standing { start, best })
        };
        assert!(is_missed(81.0, 0.0) && is_missed(90.0, 2.0));
        assert!(!is_missed(80.0, 0.0) && !is_missed(81.0, 2.0));
    }

    #[test]
    fn a_start_within_the_noise_of_the_target_has_not_reached_it() {
        assert!(!is_met(
            Better::Lower,
            Target::Value(100.0),
            98.0,
            98.0,
            5.0
        ));
        assert!(is_met(Better::Lower, Target::Value(100.0), 90.0, 90.0, 5.0));
        assert!(is_met(
            Better::Lower,
            Target::Value(100.0),
            130.0,
            98.0,
            5.0
        ));
    }
}
