//! `max-file-lines`: no Rust source file is longer.

use anyhow::Result;

use super::{Condition, Scene};
use crate::change::Mode;
use crate::paths;
use crate::reason::{Kind, Reason};
use crate::task::Task;

pub const CONDITION: Condition = Condition {
    words: |task| {
        task.conditions
            .max_file_lines
            .iter()
            .map(|limit| format!("No Rust source file has more than {limit} lines."))
            .collect()
    },
    verify: |_, _| Ok(()),
    unmet,
};

fn unmet(task: &Task, scene: &Scene) -> Result<Vec<Reason>> {
    let limit = task.conditions.max_file_lines.unwrap_or(usize::MAX);
    let mut reasons = Vec::new();
    for (path, entry) in scene.repo.entries(scene.tree)? {
        let owner = scene.workspace.layout.owner(&path);
        let is_selected = owner.map_or(
            task.selection.packages.is_empty() && paths::is_within(&path, &task.workspace),
            |package| task.selection.includes(&package.name),
        );
        if !path.ends_with(".rs") || entry.mode == Mode::Submodule || !is_selected {
            continue;
        }
        let lines = scene
            .repo
            .bytes(&entry.id)?
            .split_inclusive(|byte| *byte == b'\n')
            .count();
        if lines > limit {
            reasons.push(
                Reason::new(
                    Kind::FileLines,
                    format!("`{path}` has {lines} lines, over the limit of {limit}"),
                )
                .at(&path)
                .weight(lines - limit),
            );
        }
    }
    Ok(reasons)
}
