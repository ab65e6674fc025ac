//! The built-in agent, which needs no model. It applies rustc's and clippy's suggestions, and then
//! runs rustfmt.

use anyhow::Result;

use super::request::Request;
use crate::model::layout::TargetKind;
use crate::process::{End, Output, Role};

/// Returns the output of both steps, as if one process had made it.
pub fn run(request: &Request) -> Result<Output> {
    let workspace = request.workspace;
    let selection = &request.task.selection;

    let clippy = workspace.cargo(Role::Build, "clippy");
    let has_clippy = request
        .run_showing_output(clippy.clone().arg("--version"))?
        .succeeded();
    let fix = if has_clippy {
        clippy.arg("--fix")
    } else {
        workspace.cargo(Role::Build, "fix")
    };
    let fix = fix
        .args([
            "--allow-dirty",
            "--allow-staged",
            "--allow-no-vcs",
            "--broken-code",
        ])
        .args(target_flags(request))
        .args(selection.flags());
    let mut output = request.run_showing_output(fix)?;
    if !matches!(output.end, End::Exited(_)) {
        return Ok(output);
    }

    let formatted = request.run_showing_output(workspace.rustfmt(selection))?;
    output.stderr += &formatted.stderr;
    // Either tool fails on code that it cannot mend, which is no failure of the agent.
    output.end = match formatted.end {
        End::Exited(_) => End::Exited(0),
        cut_short => cut_short,
    };
    Ok(output)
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
