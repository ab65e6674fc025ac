//! `protect`, `reference` and `allow`.

use super::{Check, Diff, Rule};
use crate::change::Change;
use crate::paths::{self, Globs};
use crate::reason::{Kind, Reason};
use crate::task::Task;
use crate::text::listing;

pub const RULE: Rule = Rule {
    words,
    check: Check::Diff(check),
};

/// Everything that the task's own keys protect.
pub fn protected(task: &Task) -> Globs {
    let goal_file = goal_file(task).map(|path| format!("/{}", paths::escape_glob(path)));
    Globs::new(
        task.rules
            .protect
            .iter()
            .chain(&task.rules.reference)
            .chain(&goal_file),
    )
}

fn goal_file(task: &Task) -> Option<&String> {
    task.goal_file
        .as_ref()
        .filter(|_| task.goal_file != task.conditions.checklist)
}

fn words(task: &Task) -> Vec<String> {
    let shown = |globs: &mut dyn Iterator<Item = &String>| {
        listing(globs.map(|glob| glob.trim_start_matches('/')))
    };
    let protect = shown(&mut task.rules.protect.iter().chain(goal_file(task)));
    let mut lines = Vec::new();
    if !protect.is_empty() {
        lines.push(format!(
            "Do not add, change or remove anything matching {protect}."
        ));
    }
    if !task.rules.reference.is_empty() {
        lines.push(format!(
            "Read {} and follow it as your reference. Do not change it.",
            shown(&mut task.rules.reference.iter())
        ));
    }
    match task.rules.allow.as_deref() {
        Some([]) => lines.push("Touch no file.".into()),
        Some(allow) => lines.push(format!(
            "Touch only paths matching {}.",
            shown(&mut allow.iter())
        )),
        None => {}
    }
    lines
}

fn check(task: &Task, diff: &Diff) -> Vec<Reason> {
    out_of_bounds(task, diff.changes)
}

pub fn out_of_bounds(task: &Task, changes: &[Change]) -> Vec<Reason> {
    let (protected, allowed) = (protected(task), task.rules.allow.as_ref().map(Globs::new));
    let always_allowed = |path: &String| {
        paths::file_name(path) == "Cargo.lock" || task.conditions.checklist.as_ref() == Some(path)
    };
    let broken = changes.iter().filter_map(|change| {
        let (path, verb) = (&change.path, change.verb());
        let reason = if protected.matches(path) {
            Reason::new(
                Kind::Protect,
                format!("`{path}` is protected and was {verb}; leave it as it is"),
            )
        } else if allowed
            .as_ref()
            .is_some_and(|allowed| !allowed.matches(path))
            && !always_allowed(path)
        {
            Reason::new(
                Kind::Allow,
                format!(
                    "`{path}` was {verb}, outside the paths that `allow` lists; work within them"
                ),
            )
        } else {
            return None;
        };
        Some(reason.at(path))
    });
    broken.collect()
}
