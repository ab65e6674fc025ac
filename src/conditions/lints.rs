//! `clippy` and `doc`: no warning.

use anyhow::Result;

use super::{Condition, Scene, said_if, verify_component};
use crate::reason::{Kind, Reason};
use crate::task::Task;
use crate::text;

pub const CLIPPY: Condition = Condition {
    words: |task| {
        said_if(
            task.conditions.clippy,
            "`cargo clippy --all-targets` has no warning.",
        )
    },
    verify: |_, workspace| verify_component(workspace, "clippy", "clippy"),
    unmet: |task, scene| warnings(task, scene, Kind::Clippy, "clippy", "--all-targets"),
};

pub const DOC: Condition = Condition {
    words: |task| said_if(task.conditions.doc, "`cargo doc --no-deps` has no warning."),
    verify: |_, _| Ok(()),
    unmet: |task, scene| warnings(task, scene, Kind::Doc, "doc", "--no-deps"),
};

fn warnings(
    task: &Task,
    scene: &Scene,
    kind: Kind,
    subcommand: &str,
    flag: &str,
) -> Result<Vec<Reason>> {
    scene
        .progress
        .step("Checking", &format!("cargo {subcommand}"));
    let build = scene
        .workspace
        .lint(subcommand, &[flag], &task.selection, scene.timeout)?;
    let found = [build.errors, build.warnings].concat();
    let Some(first) = found.first() else {
        return Ok(Vec::new());
    };
    let output: Vec<_> = found
        .iter()
        .map(|diagnostic| diagnostic.rendered.trim_end())
        .collect();
    let reason = Reason::new(
        kind,
        format!(
            "`cargo {subcommand}` has {}: {}",
            text::count(found.len(), "warning"),
            first.summary
        ),
    );
    let reason = reason
        .at(first.file.as_deref().unwrap_or("Cargo.toml"))
        .output(&output.join("\n\n"))
        .weight(found.len());
    Ok(vec![Reason {
        line: first.line,
        ..reason
    }])
}
