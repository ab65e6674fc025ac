//! Takes samples of one tree.
//!
//! Each tree gets a fresh checkout. So nothing that an agent left can sway the number, what the
//! command writes goes away, and all trees are measured at paths of the same length.

use std::time::Instant;

use anyhow::Result;
use regex::Regex;

use crate::checks::conditions::Subject;
use crate::checks::rules::ends_in_grep;
use crate::evaluate::cargo_tester::CargoTester;
use crate::evaluate::parent::Parent;
use crate::model::id::TreeId;
use crate::model::layout::manifest_in;
use crate::model::metric::{Measure, Metric, last_number};
use crate::model::reason::{Kind, Reason};
use crate::model::task::Check;
use crate::process::{End, Output};
use crate::util::text;

/// The error for a command that fails, hangs or prints no number.
#[derive(Debug, thiserror::Error)]
#[error("{}", reason.message)]
pub struct NoNumber {
    pub tree: TreeId,
    pub reason: Reason,
}

pub struct Rig<'a> {
    parent: &'a Parent<'a>,
    metric: &'a Metric,
    tree: &'a TreeId,
    /// It is set up for the first sample, since a reference may never need one.
    fresh: Option<CargoTester<'a>>,
    /// What the command printed last.
    pub output: String,
}

impl<'a> Rig<'a> {
    pub fn new(parent: &'a Parent<'a>, metric: &'a Metric, tree: &'a TreeId) -> Rig<'a> {
        Rig {
            parent,
            metric,
            tree,
            fresh: None,
            output: String::new(),
        }
    }

    /// Once the tree has given a number, one failure is put down to bad luck.
    pub fn sample(&mut self) -> Result<f64> {
        let has_worked = self.fresh.is_some();
        match self.sample_once() {
            Err(error) if has_worked && error.is::<NoNumber>() => self.sample_once(),
            result => result,
        }
    }

    fn sample_once(&mut self) -> Result<f64> {
        let mut fresh = match self.fresh.take() {
            Some(fresh) => fresh,
            None => self.set_up()?,
        };
        let subject = fresh.subject()?;
        let began = Instant::now();
        let output = self.run(&self.metric.command, &subject)?;
        let seconds = began.elapsed().as_secs_f64();
        self.fresh = Some(fresh);
        self.output = output.combined();
        match self.metric.measure {
            Measure::Output => self.number_in(&output),
            Measure::Time => Ok(seconds),
        }
    }

    fn set_up(&self) -> Result<CargoTester<'a>> {
        let command = self.metric.command.command.to_string();
        self.parent.tester.progress.step("Measuring", &command);
        let mut fresh = self.parent.tester.fresh(self.tree)?;
        if let Some(build) = &self.metric.build {
            self.run(build, &fresh.subject()?)?;
        }
        // The first run fills caches, and may well compile.
        if self.metric.measure == Measure::Time {
            self.run(&self.metric.command, &fresh.subject()?)?;
        }
        Ok(fresh)
    }

    fn run(&self, check: &Check, subject: &Subject) -> Result<Output> {
        let output = subject.run(check)?;
        let fault = match output.end {
            End::Exited(0) => return Ok(output),
            // `grep -c` exits with 1 when it counts 0, which is the very number that is wanted.
            End::Exited(1)
                if output.stdout.trim() == "0"
                    && ends_in_grep(check, &subject.repo.files(subject.tree)?) =>
            {
                return Ok(output);
            }
            end => subject.phrase(end),
        };
        Err(self.no_number(check, &fault, &output))
    }

    /// Without a pattern, standard error is left out, since cargo prints numbers of its own there.
    fn number_in(&self, output: &Output) -> Result<f64> {
        let (number, fault) = match &self.metric.pattern {
            Some(pattern) => (
                last_number(
                    &text::printable(&output.combined()),
                    Some(&Regex::new(pattern)?),
                ),
                format!("prints no finite number that matches `{pattern}`"),
            ),
            None => (
                last_number(&text::printable(&output.stdout), None),
                "prints no finite number on standard output".into(),
            ),
        };
        let (number, unit) =
            number.ok_or_else(|| self.no_number(&self.metric.command, &fault, output))?;
        let mut units = self.parent.baseline.units.borrow_mut();
        let first = units
            .entry(self.metric.command.command.to_string())
            .or_insert(unit.clone());
        unit.convert(number, first).ok_or_else(|| {
            let fault = format!(
                "prints `{number}{}`, which cannot be compared with the start's unit `{}`",
                unit.text, first.text
            );
            self.no_number(&self.metric.command, &fault, output)
        })
    }

    fn no_number(&self, check: &Check, fault: &str, output: &Output) -> anyhow::Error {
        let command = text::one_line(&check.command.to_string(), 200);
        let reason = Reason::new(Kind::Metric, format!("the metric's `{command}` {fault}"))
            .with_path(&manifest_in(&check.folder))
            .with_output(&output.combined());
        let tree = self.tree.clone();
        NoNumber { tree, reason }.into()
    }
}
