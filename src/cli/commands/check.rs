//! `cargo ralph check`

use anyhow::Result;

use crate::checks::conditions;
use crate::cli::args::CheckArgs;
use crate::cli::context::Context;
use crate::config;
use crate::evaluate::Evaluation;
use crate::model::finding::count_open;
use crate::model::progress::Progress;
use crate::model::reason::{self, Reason};
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::run::gate::{Author, Gate, Ruling};
use crate::run::{in_call, lookup};
use crate::ui::{Live, Tone, annotations};
use crate::util::error::{Exit, refuse};

pub fn run(context: &Context, args: &CheckArgs) -> Result<Exit> {
    let (name, base, allow) = (args.name.as_deref(), args.base.as_deref(), &args.allow);
    let mut flags = args.config.flags.clone();
    flags.extend(args.no_sandbox.then(|| "sandbox=false".into()));
    let allowed = allow.iter().map(|kind| config::kind_to_allow(kind));
    let allowed = allowed.collect::<Result<Vec<_>>>()?;
    let (repo, terminal) = (context.repo()?, context.terminal);
    let live = Live::new(terminal, name.unwrap_or_default());
    let visit = context.visit();
    let run = visit
        .as_ref()
        .map(|it| lookup::on_branch(&repo, it.branch()));
    let calling_run = run.transpose()?.flatten().map(|run| run.state);
    let Ruling {
        task, evaluation, ..
    } = match visit.zip(calling_run.as_ref()) {
        Some((visit, state)) => {
            let has_own_terms = base.is_some() || !allow.is_empty() || !flags.is_empty();
            if has_own_terms || name.is_some_and(|name| !state.answers_to(name)) {
                return Err(refuse(
                    format!(
                        "this is the checkout of a run of `{}`, and is judged by that run's terms",
                        state.name()
                    ),
                    "run `cargo ralph check` with no arguments",
                ));
            }
            in_call::judge(visit, state, &live)?
        }
        None => {
            let gate = Gate {
                repo: &repo,
                workspace: &context.workspace(&repo)?,
                name,
                package: context.package,
                allowed: &allowed,
                config: &flags,
                progress: &live,
            };
            match base {
                Some(revision) => gate.judge_since(revision)?,
                None => gate.judge_working_tree(Author::Person, &repo.head_tree()?)?,
            }
        }
    };

    let reasons = reason::abridged(&evaluation.reasons());
    if !terminal.is_json() {
        for line in annotations::of(&reasons, &evaluation.findings) {
            terminal.print(&line);
        }
    }
    if reasons.is_empty() && calling_run.is_none() && conditions::need_a_call(&task) {
        live.warn("`require-signal`, `until` and `reviewer` need an agent, and were not checked");
    }
    for remark in &evaluation.remarks {
        live.warn(remark);
    }
    live.check_finished(&task.name, &evaluation);
    if let Some(state) = &calling_run {
        terminal.status(
            Tone::Plain,
            "Verdict",
            &verdict_in_words(state.task(), &evaluation),
        );
    }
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

/// For the agent that asks during its call.
fn verdict_in_words(task: &Task, evaluation: &Evaluation) -> String {
    let level = |reason: &Reason| task.rules.level(reason.kind, reason.path.as_ref());
    let conditions = &task.conditions;
    let verdict = match evaluation.violations.iter().map(level).max() {
        Some(Level::Forbid) => "would be ROLLED BACK",
        Some(_) => "would be ROLLED BACK, unless you ask for the exception with `RALPH_REQUEST:`",
        None if !evaluation.remaining.is_empty() => "would be kept, and the above is left to do",
        None if count_open(&evaluation.findings) > 0 => {
            "would be kept, but a person would have to approve the above"
        }
        None if conditions.holdout.is_some() || conditions.reviewer.is_some() => {
            "would be kept, and go on to a reviewer or to tests that you cannot see"
        }
        None => "would be kept, and passes all that can be checked",
    };
    format!("as it stands, your work {verdict}")
}
