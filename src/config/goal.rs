//! Finds a task's goal, in `goal` or in `goal-file`.

use std::path::Path;

use anyhow::Result;

use super::layers::Layers;
use crate::model::path::RepoPath;
use crate::util::error::refuse;
use crate::util::text;

const LONGEST_GOAL: usize = 64 * 1024;

pub struct Goal {
    pub text: String,
    pub file: Option<RepoPath>,
}

/// The strongest layer that has either key decides. The task's `name` and its `place` in the
/// manifest are for messages.
pub fn read(layers: &Layers, root: &Path, name: &str, place: &str) -> Result<Goal> {
    let mut text = String::new();
    let mut file = None;
    for layer in layers.weakest_first().rev() {
        match (&layer.table.goal, &layer.table.goal_file) {
            (None, None) => continue,
            (Some(_), Some(_)) => {
                return Err(refuse(
                    format!("{place}: `{name}` has both `goal` and `goal-file`"),
                    "keep one",
                ));
            }
            (Some(goal), None) => text = goal.replace("\r\n", "\n"),
            (None, Some(path)) => {
                let path = layer.locate(root, path);
                text = read_file(&path, root, name, place)?;
                file = Some(path);
            }
        }
        break;
    }

    if text.trim().is_empty() {
        return Err(refuse(
            format!("{place}: the task `{name}` has no goal"),
            "say what to achieve, in `goal = \"…\"` or a `goal-file`",
        ));
    }
    if text.len() > LONGEST_GOAL {
        return Err(too_long(name, place));
    }
    Ok(Goal {
        text: text.trim().into(),
        file,
    })
}

fn read_file(path: &RepoPath, root: &Path, name: &str, place: &str) -> Result<String> {
    let on_disk = path.under(root);
    if on_disk
        .metadata()
        .is_ok_and(|metadata| metadata.len() > LONGEST_GOAL as u64)
    {
        return Err(too_long(name, place));
    }
    let bytes = std::fs::read(on_disk).map_err(|error| {
        refuse(
            format!("{place}: the `goal-file` `{path}` cannot be read: {error}"),
            "its path is relative to the manifest",
        )
    })?;
    let goal = text::decode(&bytes);
    let lost_characters =
        goal.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&bytes).is_err();
    // UTF-16 without a BOM shows as NUL characters.
    if lost_characters || goal.contains('\0') {
        return Err(refuse(
            format!("{place}: the `goal-file` `{path}` is in an encoding that cannot be told"),
            "save it as UTF-8",
        ));
    }
    Ok(goal)
}

fn too_long(name: &str, place: &str) -> anyhow::Error {
    refuse(
        format!("{place}: the goal of `{name}` is over 64 KiB"),
        "move the details to files, and list them under `reference`",
    )
}
