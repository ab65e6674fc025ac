//! The mistakes in a task that no single key shows.

use anyhow::Result;

use crate::model::layout::Layout;
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::text;

pub fn verify_name(name: &str) -> Result<()> {
    let has_only_allowed = name
        .chars()
        .all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    if name.is_empty() || name.len() > 100 || name.starts_with('-') || !has_only_allowed {
        return Err(refuse(
            format!("`{}` cannot be a task's name", text::one_line(name, 110)),
            "it names a branch too: use up to 100 letters, digits, `-` and `_`",
        ));
    }
    Ok(())
}

/// `place` says where the task is declared.
pub fn verify_task(task: &Task, layout: &Layout, place: &str) -> Result<()> {
    for name in &task.selection.packages {
        if layout.package(name).is_none() {
            return Err(refuse(
                format!("{place}: `{name}` is no package of this workspace"),
                format!("its packages are {}", text::listing(layout.package_names())),
            ));
        }
    }
    for filter in task.conditions.tests.iter().chain(&task.selection.skip) {
        if filter.trim().is_empty() {
            return Err(refuse(
                format!("{place}: an empty filter in `tests` or `skip` would match every test"),
                "remove it",
            ));
        }
    }
    Ok(())
}
