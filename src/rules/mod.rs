//! The rules for the diff from the start commit. Each is a pure function from changes to violations.

mod checklist;
mod dependencies;
mod fixtures;
mod forgery;
mod harness;
mod lints;
mod paths;
mod scope;
mod scripts;
mod shadowing;
mod terms;
#[cfg(test)]
mod tests;
mod tests_kept;
mod unsafe_code;

use std::collections::BTreeSet;

use serde_json::Value;

pub use self::paths::{out_of_bounds, protected};
use crate::change::{Change, FileStat, Files};
use crate::reason::Reason;
use crate::syntax::{Inventory, Mark, MarkKind, Outlines, SourceFile};
use crate::task::Task;

const ALL: [Rule; 13] = [
    paths::RULE,
    scripts::RULE,
    terms::RULE,
    scope::RULE,
    checklist::RULE,
    tests_kept::RULE,
    fixtures::RULE,
    shadowing::RULE,
    harness::RULE,
    forgery::RULE,
    lints::RULE,
    dependencies::RULE,
    unsafe_code::RULE,
];

struct Rule {
    /// What the prompt says of it.
    words: fn(&Task) -> Vec<String>,
    check: Check,
}

enum Check {
    Diff(fn(&Task, &Diff) -> Vec<Reason>),
    /// Needs the workspace's layout and syntax, which cost more.
    Code(fn(&Task, &Diff, &Code) -> Vec<Reason>),
}

pub fn words(task: &Task) -> Vec<String> {
    ALL.iter().flat_map(|rule| (rule.words)(task)).collect()
}

pub fn check_diff(task: &Task, diff: &Diff) -> Vec<Reason> {
    ALL.iter()
        .flat_map(|rule| {
            if let Check::Diff(check) = rule.check {
                check(task, diff)
            } else {
                Vec::new()
            }
        })
        .collect()
}

pub fn check_code(task: &Task, diff: &Diff, code: &Code) -> Vec<Reason> {
    ALL.iter()
        .flat_map(|rule| {
            if let Check::Code(check) = rule.check {
                check(task, diff, code)
            } else {
                Vec::new()
            }
        })
        .collect()
}

pub struct Diff<'a> {
    pub changes: &'a [Change],
    /// Needed only if the task limits the size.
    pub stats: &'a [FileStat],
    pub before: &'a dyn Files,
    pub after: &'a dyn Files,
}

impl Diff<'_> {
    /// Each changed TOML file that `wanted` picks, before and after. A missing or broken one is null.
    fn toml(&self, wanted: impl Fn(&str) -> bool) -> Vec<(&str, Value, Value)> {
        let changed = self
            .changes
            .iter()
            .map(|change| change.path.as_str())
            .filter(|path| wanted(path));
        changed
            .map(|path| (path, toml(self.before, path), toml(self.after, path)))
            .collect()
    }

    /// The changed manifests of the workspace, and not those of fixtures.
    fn manifests(&self, task: &Task, code: &Code) -> Vec<(&str, Value, Value)> {
        let packages = code
            .start
            .layout
            .packages
            .iter()
            .chain(&code.now.layout.packages);
        let known: BTreeSet<_> = packages
            .map(|package| package.manifest())
            .chain([crate::paths::join(&task.workspace, "Cargo.toml")])
            .collect();
        self.toml(|path| known.contains(path))
    }

    fn cargo_configs(&self, task: &Task) -> Vec<(&str, Value, Value)> {
        self.toml(|path| {
            let folder = path
                .strip_suffix(".cargo/config.toml")
                .or(path.strip_suffix(".cargo/config"));
            folder.is_some_and(|folder| {
                crate::paths::is_within(&task.workspace, folder.trim_end_matches('/'))
            })
        })
    }
}

fn toml(files: &dyn Files, path: &str) -> Value {
    files
        .text(path)
        .map(|text| crate::manifest::to_json(&text))
        .unwrap_or_default()
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

pub struct Code<'a> {
    pub start: &'a Inventory,
    pub now: &'a Inventory,
    /// The source files whose content or place in the module tree changed, as they were and as they are.
    before: Vec<(String, SourceFile)>,
    after: Vec<(String, SourceFile)>,
}

impl<'a> Code<'a> {
    pub fn new(
        diff: &Diff,
        start: &'a Inventory,
        now: &'a Inventory,
        outlines: &mut Outlines,
    ) -> Code<'a> {
        let place = |inventory: &'a Inventory, path: &str| {
            inventory.files.get(path).map(|file| &file.place)
        };
        let moved = start
            .files
            .keys()
            .chain(now.files.keys())
            .filter(|path| place(start, path) != place(now, path));
        let affected: BTreeSet<_> = diff
            .changes
            .iter()
            .map(|change| &change.path)
            .chain(moved)
            .collect();
        let mut side = |inventory: &Inventory, files: &dyn Files| {
            let mut source = |path: &String| match inventory.files.get(path) {
                None if path.ends_with(".rs") => {
                    outlines.get(files, path).map(SourceFile::unreached)
                }
                known => known.cloned(),
            };
            affected
                .iter()
                .filter_map(|path| Some(((*path).clone(), source(path)?)))
                .collect()
        };
        Code {
            before: side(start, diff.before),
            after: side(now, diff.after),
            start,
            now,
        }
    }

    fn added_marks(&self, kind: MarkKind) -> Vec<(&str, &SourceFile, &Mark)> {
        unmatched_marks(&self.after, &self.before, kind)
    }

    fn removed_marks(&self, kind: MarkKind) -> Vec<(&str, &SourceFile, &Mark)> {
        unmatched_marks(&self.before, &self.after, kind)
    }
}

/// A mark has a match if the other side has it on the same code, or else in an item of the same name.
fn unmatched_marks<'a>(
    ours: &'a [(String, SourceFile)],
    theirs: &'a [(String, SourceFile)],
    kind: MarkKind,
) -> Vec<(&'a str, &'a SourceFile, &'a Mark)> {
    let marks = |files: &'a [(String, SourceFile)]| -> Vec<_> {
        let all = files.iter().flat_map(|(path, file)| {
            file.outline
                .findings
                .marks
                .iter()
                .map(move |mark| (path.as_str(), file, mark))
        });
        all.filter(|(.., mark)| mark.kind == kind).collect()
    };
    let (mut left, mut spare) = (marks(ours), marks(theirs));
    let ways: [fn(&Mark, &Mark) -> bool; 3] = [
        |a, b| a.item == b.item && a.body == b.body,
        |a, b| a.body == b.body && a.body != 0,
        |a, b| a.item == b.item,
    ];
    for same in ways {
        left.retain(|(.., mark)| {
            let twin = spare
                .iter()
                .position(|(.., other)| mark.detail == other.detail && same(mark, other));
            twin.map(|at| spare.swap_remove(at)).is_none()
        });
    }
    left
}

fn no_words(_: &Task) -> Vec<String> {
    Vec::new()
}
