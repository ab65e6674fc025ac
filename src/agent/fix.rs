//! The built-in agent, which needs no model. It applies rustc's and clippy's suggestions, and runs
//! rustfmt if the task asks for that.

use anyhow::Result;

use super::request::Request;
use crate::model::layout::TargetKind;
use crate::model::linters::Linters;
use crate::process::{Command, End, Output, Role};

/// Returns the output of its steps, as if one process had made it and had summed them up.
pub fn run(request: &Request) -> Result<Output> {
    let wanted = Linters::of(request.task);
    // A check such as `make lint` may run any tool.
    let has_checks = request.task.conditions.commands().next().is_some();
    let formats = wanted.fmt || (has_checks && !wanted.any());
    let mut steps = Vec::new();
    if wanted.clippy || has_checks || !formats {
        steps.push((
            apply_suggestions(request)?,
            "Apply the compiler's suggestions",
        ));
    }
    if formats {
        let what = if steps.is_empty() {
            "Run rustfmt"
        } else {
            ", and run rustfmt"
        };
        steps.push((request.workspace.rustfmt(&request.task.selection), what));
    }

    let mut all = Output {
        end: End::Exited(0),
        stdout: "RALPH_SUMMARY: ".into(),
        stderr: String::new(),
    };
    for (command, what) in steps {
        let output = request.run_showing_output(command)?;
        all.stdout += what;
        all.stderr += &output.stderr;
        // Either tool fails on code that it cannot mend, which is no failure of the agent.
        if !matches!(output.end, End::Exited(_)) {
            all.end = output.end;
            break;
        }
    }
    Ok(all)
}

fn apply_suggestions(request: &Request) -> Result<Command> {
    let (workspace, task) = (request.workspace, request.task);
    let clippy = workspace.cargo(Role::Build, "clippy");
    let has_clippy = request
        .run_showing_output(clippy.clone().arg("--version"))?
        .succeeded();
    let fix = if has_clippy {
        clippy.arg("--fix")
    } else {
        workspace.cargo(Role::Build, "fix")
    };
    Ok(fix
        .args([
            "--allow-dirty",
            "--allow-staged",
            "--allow-no-vcs",
            "--broken-code",
            "--keep-going",
        ])
        .args(target_flags(request))
        .args(task.selection.flags())
        .args(&task.conditions.clippy_args))
}

/// A suggestion within an existing test gets the whole attempt rolled back. So after a rollback,
/// the tests are left alone.
fn target_flags(request: &Request) -> &'static [&'static str] {
    if !request.has_had_rollback {
        &["--all-targets"]
    } else if request
        .workspace
        .selects_any(TargetKind::Lib, &request.task.selection)
    {
        &["--lib", "--bins"]
    } else {
        &["--bins"]
    }
}
