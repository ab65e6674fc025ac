//! `check`: is the task done?

use anyhow::Result;

use super::{Context, is_here};
use crate::error::Exit;
use crate::event::{Event, Record, TestReport};
use crate::gate::{self, Choice, Ruling};
use crate::progress::Progress;
use crate::view::{Live, annotations};
use crate::{journal, reason};

pub fn run(context: &Context, name: Option<&str>, base: Option<&str>) -> Result<Exit> {
    let live = Live::new(context.terminal, name.unwrap_or_default(), false);
    let Ruling {
        task, assessment, ..
    } = match base {
        Some(revision) => gate::since(
            &context.project()?,
            Choice {
                name,
                package: context.global.package.as_deref(),
            },
            revision,
            &live,
        )?,
        None => rule(context, name, false, &live)?,
    };
    let evidence = &assessment.evidence;
    let reasons = reason::bounded(&[assessment.violations, assessment.remaining].concat());
    if annotations::wanted() && !context.terminal.json {
        reasons
            .iter()
            .for_each(|reason| context.terminal.print(&annotations::error(reason)));
    }
    let done = reasons.is_empty();
    if done && task.conditions.needs_a_call() {
        live.warn("`require-signal`, `until` and `reviewer` need an agent, and were not checked");
    }
    assessment
        .remarks
        .iter()
        .for_each(|remark| live.warn(remark));
    let tests = evidence.tests.iter().map(|(id, result)| TestReport {
        target: id.target.to_string(),
        test: result.label.clone(),
        status: result.status,
    });
    let flaky = evidence.flaky().map(ToString::to_string).collect();
    live.event(&Record::now(
        &task.name,
        Event::CheckFinished {
            done,
            reasons,
            flaky,
            tests: tests.collect(),
        },
    ));
    Ok(if done { Exit::Done } else { Exit::NotDone })
}

pub(super) fn rule(
    context: &Context,
    name: Option<&str>,
    keep_terms: bool,
    progress: &dyn Progress,
) -> Result<Ruling> {
    let project = context.project()?;
    let open = journal::open_runs(&project.repo)?
        .into_iter()
        .rfind(|run| is_here(&project.repo, run));
    gate::working_tree(
        &project,
        Choice {
            name,
            package: context.global.package.as_deref(),
        },
        open.as_ref(),
        keep_terms,
        progress,
    )
}
