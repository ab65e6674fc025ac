//! `cargo ralph check`

use anyhow::Result;

use crate::checks::conditions;
use crate::cli::context::Context;
use crate::config;
use crate::model::finding::count_open;
use crate::model::progress::Progress;
use crate::model::reason;
use crate::run::gate::{Author, Gate, Ruling};
use crate::ui::{Live, Tone, annotations};
use crate::util::error::Exit;

pub fn run(
    context: &Context,
    name: Option<&str>,
    base: Option<&str>,
    allow: &[String],
) -> Result<Exit> {
    let allowed: Result<Vec<_>> = allow
        .iter()
        .map(|kind| config::kind_to_allow(kind))
        .collect();
    let allowed = allowed?;
    let (repo, terminal) = (context.repo()?, context.terminal());
    let live = Live::new(terminal, name.unwrap_or_default());
    let gate = Gate {
        repo: &repo,
        workspace: &context.workspace(&repo)?,
        name,
        package: context.package_name(),
        allowed: &allowed,
        progress: &live,
    };
    let Ruling {
        task, evaluation, ..
    } = match base {
        Some(revision) => gate.judge_since(revision)?,
        None => gate.judge_working_tree(Author::Person)?,
    };

    let reasons = reason::abridged(&evaluation.reasons());
    if annotations::are_wanted() && !terminal.is_json() {
        for reason in &reasons {
            terminal.print(&annotations::error(reason));
        }
        for finding in evaluation.findings.iter().filter(|it| !it.is_refused()) {
            let annotate = if finding.is_open() {
                annotations::error
            } else {
                annotations::warning
            };
            terminal.print(&annotate(&finding.reason));
        }
    }
    if reasons.is_empty() && conditions::need_a_call(&task) {
        live.warn("`require-signal`, `until` and `reviewer` need an agent, and were not checked");
    }
    for remark in &evaluation.remarks {
        live.warn(remark);
    }
    live.check_finished(&task.name, &evaluation);
    if base.is_some()
        && let Some(refused) = evaluation.findings.iter().find(|it| it.is_refused())
    {
        let note = format!(
            "the rules are those of the merge base; `--allow {}` lets this kind through",
            refused.reason.kind
        );
        terminal.status(Tone::Plain, "Note", &note);
    }
    Ok(if !reasons.is_empty() {
        Exit::NotDone
    } else if count_open(&evaluation.findings) > 0 {
        Exit::NeedsPerson
    } else {
        Exit::Done
    })
}
