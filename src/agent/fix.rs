//! The built-in agent, which needs no model: rustc's and clippy's suggestions, then rustfmt.

use anyhow::Result;

use super::{Reply, Request};
use crate::event::Usage;
use crate::layout::TargetKind;
use crate::process::{Command, End, Output, Stream};

pub(super) fn call(request: &Request) -> Result<(Reply, Output)> {
    let (workspace, selection) = (request.workspace, &request.task.selection);
    let run = |command: Command| {
        command
            .timeout(request.timeout)
            .watch_to_the_end(&mut |_: Stream, bytes: &[u8]| request.show(bytes), None)
    };
    let has_clippy = run(workspace.cargo("clippy").arg("--version"))?.succeeded();
    let has_library = workspace.layout.targets().any(|(package, target)| {
        target.kind == TargetKind::Lib && selection.includes(&package.name)
    });
    // Suggestions within existing tests are rolled back, and must not take the others with them again.
    let targets: &[&str] = match (request.after_rollback, has_library) {
        (false, _) => &["--all-targets"],
        (true, true) => &["--lib", "--bins"],
        (true, false) => &["--bins"],
    };
    let fix = if has_clippy {
        workspace.cargo("clippy").arg("--fix")
    } else {
        workspace.cargo("fix")
    };
    let mut output = run(fix
        .args([
            "--allow-dirty",
            "--allow-staged",
            "--allow-no-vcs",
            "--broken-code",
        ])
        .args(targets)
        .args(selection.flags()))?;
    if let End::Exited(_) = output.end {
        let formatted = run(workspace.rustfmt(selection))?;
        // A warning that has no suggestion is no crash.
        output.end = if let End::Exited(_) = formatted.end {
            End::Exited(0)
        } else {
            formatted.end
        };
        output.stderr += &formatted.stderr;
    }
    Ok((Reply::of(&output, String::new(), Usage::NOTHING), output))
}
