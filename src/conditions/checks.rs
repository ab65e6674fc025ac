//! `checks`: each command exits 0.

use anyhow::Result;

use super::{Condition, Scene};
use crate::process::{End, SHELL};
use crate::reason::{Kind, Reason};
use crate::task::{CommandLine, Task};
use crate::{paths, text};

pub const CONDITION: Condition = Condition {
    words,
    verify,
    unmet,
};

fn words(task: &Task) -> Vec<String> {
    let place = |folder: &str| {
        if folder == task.workspace {
            String::new()
        } else {
            format!(", run in `{folder}`,")
        }
    };
    task.conditions
        .checks
        .iter()
        .map(|check| {
            format!(
                "The command `{}`{} exits with 0.",
                check.command,
                place(&check.folder)
            )
        })
        .collect()
}

/// A program given by its path may be for the agent to write.
fn verify(task: &Task, _: &crate::cargo::Workspace) -> Result<()> {
    let programs = task.conditions.checks.iter().filter_map(|check| {
        if let CommandLine::Words(words) = &check.command {
            words.first()
        } else {
            None
        }
    });
    match programs
        .into_iter()
        .find(|program| !program.contains(['/', '\\']) && which::which(program).is_err())
    {
        Some(program) => Err(crate::error::refuse(
            format!("the check `{program}` is not installed"),
            "install it, or write the check as a string to run it in the shell",
        )),
        None => Ok(()),
    }
}

fn unmet(task: &Task, scene: &Scene) -> Result<Vec<Reason>> {
    let mut reasons = Vec::new();
    for check in &task.conditions.checks {
        let shown = text::one_line(&check.command.to_string(), 200);
        scene.progress.step("Checking", &shown);
        let words = match &check.command {
            CommandLine::Shell(script) => vec![SHELL[0].into(), SHELL[1].into(), script.clone()],
            CommandLine::Words(words) => words.clone(),
        };
        let command = scene
            .workspace
            .launcher
            .command(&words[0], &scene.workspace.path(&check.folder));
        let output = command.args(&words[1..]).timeout(scene.timeout).run()?;
        let fate = match output.end {
            End::Exited(0) => continue,
            End::Exited(code) => format!("exits with {code}"),
            _ => format!(
                "did not end within {} (`build-timeout`)",
                text::duration(scene.timeout)
            ),
        };
        let reason = Reason::new(Kind::Check, format!("the check `{shown}` {fate}"));
        reasons.push(
            reason
                .at(&paths::join(&check.folder, "Cargo.toml"))
                .output(&output.combined()),
        );
    }
    Ok(reasons)
}
