//! `fmt`: no formatting diff.

use anyhow::Result;

use super::{Condition, Scene, said_if, verify_component};
use crate::reason::{Kind, Reason};
use crate::task::Task;
use crate::{paths, text};

pub const CONDITION: Condition = Condition {
    words: |task| said_if(task.conditions.fmt, "`cargo fmt` would change nothing."),
    verify: |_, workspace| verify_component(workspace, "fmt", "rustfmt"),
    unmet,
};

fn unmet(task: &Task, scene: &Scene) -> Result<Vec<Reason>> {
    scene.progress.step("Checking", "cargo fmt");
    let fmt = scene
        .workspace
        .rustfmt(&task.selection)
        .args(["--", "--check", "--files-with-diff"]);
    let output = fmt.timeout(scene.timeout).run()?;
    if output.succeeded() {
        return Ok(Vec::new());
    }
    let files: std::collections::BTreeSet<_> = output
        .stdout
        .lines()
        .map(|file| paths::relative(&scene.workspace.root, file.as_ref()))
        .collect();
    let reason = match files.first() {
        Some(first) => Reason::new(
            Kind::Fmt,
            format!("`cargo fmt` would change {}", text::listing(&files)),
        )
        .at(first),
        None => Reason::new(Kind::Fmt, "`cargo fmt` fails")
            .at("Cargo.toml")
            .output(&output.stderr),
    };
    Ok(vec![reason.weight(files.len())])
}
