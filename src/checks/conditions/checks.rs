//! `checks` and `invariants`: each command exits with 0. An attempt that makes an invariant fail is
//! also rolled back, which `model::verdict` decides.

use anyhow::Result;

use super::condition::{Condition, Subject, Tier};
use crate::cargo::Workspace;
use crate::model::layout::manifest_in;
use crate::model::reason::{Kind, Reason};
use crate::model::task::{Check, CommandLine, Task};
use crate::process::{self, End, Output};
use crate::util::error::refuse;
use crate::util::text;

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.commands().next().is_some(),
    describe,
    validate: Some(validate),
    tier: Tier::EveryAttempt(check_all),
};

fn describe(task: &Task) -> Vec<String> {
    let mut lines = Vec::new();
    for check in &task.conditions.checks {
        lines.push(format!("The command {} exits with 0.", shown(task, check)));
    }
    for check in &task.conditions.invariants {
        lines.push(format!(
            "The command {} exits with 0. An attempt that makes it fail is rolled back.",
            shown(task, check)
        ));
    }
    lines
}

/// A program that is given by its path may be missing, since the agent may have to write it.
fn validate(task: &Task, _: &Workspace) -> Result<()> {
    for check in task.conditions.commands() {
        if let CommandLine::Words(words) = &check.command
            && process::is_missing(&words[0])
        {
            return Err(refuse(
                format!("the check `{}` is not installed", words[0]),
                "install it, or write the check as a string to run it in the shell",
            ));
        }
    }
    Ok(())
}

fn shown(task: &Task, Check { folder, command }: &Check) -> String {
    if *folder == task.workspace {
        format!("`{command}`")
    } else {
        format!("`{command}`, run in `{folder}`,")
    }
}

fn check_all(task: &Task, subject: &Subject) -> Result<Vec<Reason>> {
    let mut unmet = Vec::new();
    for check in &task.conditions.invariants {
        unmet.extend(failure(check, Kind::Invariant, subject)?);
    }
    for check in &task.conditions.checks {
        unmet.extend(failure(check, Kind::Check, subject)?);
    }
    Ok(unmet)
}

fn failure(check: &Check, kind: Kind, subject: &Subject) -> Result<Option<Reason>> {
    let shown = text::one_line(&check.command.to_string(), 200);
    subject.progress.step("Checking", &shown);
    let output = subject.run(check)?;
    let ending = match output.end {
        End::Exited(0) => return Ok(None),
        // The verdict knows an invariant by its message, which so must not vary with the code.
        End::Exited(_) if kind == Kind::Invariant => "fails".into(),
        end => subject.phrase(end),
    };
    let mut reason = Reason::new(kind, format!("the {kind} `{shown}` {ending}"))
        .with_path(&manifest_in(&check.folder))
        .with_output(&output.combined());
    reason.obstacle = missing_program(&output)
        .filter(|program| is_beyond_the_agent(program, &check.command))
        .map(|program| format!("`{program}` is not installed; install it, or correct the command"));
    Ok(Some(reason))
}

/// The program that the shell or cargo says it cannot find.
fn missing_program(output: &Output) -> Option<String> {
    const NOT_FOUND: i32 = 127;

    if let Some(rest) = output.stderr.strip_prefix("error: no such command: `") {
        return Some(format!("cargo {}", rest.split('`').next()?));
    }
    let last_line = output.stderr.lines().last()?;
    let (before, _) = last_line.strip_suffix("not found")?.rsplit_once(": ")?;
    let program = before.rsplit(": ").next()?;
    (output.end == End::Exited(NOT_FOUND)).then(|| program.into())
}

/// The agent may have to write a script or the alias `xtask`, or to mend a file that names the program.
fn is_beyond_the_agent(program: &str, command: &CommandLine) -> bool {
    !program.contains('/') && program != "cargo xtask" && command.to_string().contains(program)
}
