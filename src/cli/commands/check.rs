//! `cargo ralph check`

use anyhow::Result;

use crate::checks::conditions;
use crate::cli::context::Context;
use crate::model::progress::Progress;
use crate::model::reason;
use crate::run::gate::{Author, Gate, Ruling};
use crate::ui::{Live, annotations};
use crate::util::error::Exit;

pub fn run(context: &Context, name: Option<&str>, base: Option<&str>) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal());
    let live = Live::new(terminal, name.unwrap_or_default());
    let gate = Gate {
        repo: &repo,
        workspace: &context.workspace(&repo)?,
        name,
        package: context.package_name(),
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
    }
    if reasons.is_empty() && conditions::need_a_call(&task) {
        live.warn("`require-signal`, `until` and `reviewer` need an agent, and were not checked");
    }
    for remark in &evaluation.remarks {
        live.warn(remark);
    }
    live.check_finished(&task.name, &evaluation);
    Ok(if reasons.is_empty() {
        Exit::Done
    } else {
        Exit::NotDone
    })
}
