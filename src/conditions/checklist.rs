//! `checklist`: no open box.

use anyhow::Result;

use super::{Condition, Scene};
use crate::cargo::Workspace;
use crate::change::Files;
use crate::error::refuse;
use crate::reason::{Kind, Reason};
use crate::task::Task;
use crate::{checklist, paths, text};

pub const CONDITION: Condition = Condition {
    words: |task| {
        task.conditions
            .checklist
            .iter()
            .map(|path| format!("`{path}` has no open box. Take the first open item, do it, tick its box, and stop."))
            .collect()
    },
    verify,
    unmet,
};

fn verify(task: &Task, workspace: &Workspace) -> Result<()> {
    let path = task.conditions.checklist.as_deref().unwrap_or_default();
    let markdown = std::fs::read(workspace.path(path))
        .ok()
        .filter(|_| !paths::is_outside(path))
        .map(|bytes| text::decode(&bytes));
    match markdown {
        None => Err(refuse(
            format!("the checklist `{path}` is no file in the repository"),
            "create it; its path is relative to the manifest",
        )),
        Some(markdown) if checklist::entries(&markdown).is_empty() && markdown.contains("[") => {
            Err(refuse(
                format!("the checklist `{path}` has no box"),
                "write each item as `- [ ] what to do`, with those spaces",
            ))
        }
        Some(_) => Ok(()),
    }
}

fn unmet(task: &Task, scene: &Scene) -> Result<Vec<Reason>> {
    let path = task.conditions.checklist.as_deref().unwrap_or_default();
    let Some(markdown) = scene.repo.files(scene.tree)?.text(path) else {
        return Ok(vec![
            Reason::new(
                Kind::Checklist,
                format!("the checklist `{path}` is not in git; it must not be ignored"),
            )
            .at(path),
        ]);
    };
    let open: Vec<_> = checklist::entries(&markdown)
        .into_iter()
        .filter(|entry| !entry.ticked && entry.text != checklist::COMPLETE)
        .collect();
    let reason = |next: &checklist::Entry| {
        let message = format!(
            "`{path}` has {}; the next is: {}",
            text::count(open.len(), "open item"),
            next.text
        );
        Reason::new(Kind::Checklist, message)
            .at_line(path, next.line)
            .weight(open.len())
    };
    Ok(open.first().map(reason).into_iter().collect())
}
