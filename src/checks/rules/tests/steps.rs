//! The steps that a row of the tests is made of, and what the rules say to them.

use std::collections::BTreeSet;

use super::layout::layout;
use super::shop::{Tree, shop};
use crate::checks::rules::{Diff, check_code, check_diff};
use crate::model::change::{Change, Entry, FileStat, Files};
use crate::model::finding::{Finding, Grants};
use crate::model::identity::revision::Revision;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::rules::Level;
use crate::model::task::{Check, CommandLine, Task};
use crate::syntax::{Outlines, read_inventory};

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Appends to a file, or makes it.
    Add(&'static str, &'static str),
    Swap(&'static str, &'static str, &'static str),
    Move(&'static str, &'static str),
    Remove(&'static str),
    /// Makes the steps so far part of the start commit.
    Commit,
    /// Changes the task.
    Set(fn(&mut Task)),
    /// Adds a check to the task.
    Runs(&'static str),
}

pub const CLIPPY: Step = Step::Set(|task| task.conditions.clippy = true);
pub const ONLY_TESTS: Step =
    Step::Set(|task| task.rules.levels = [(Kind::CodeEdited, Level::Forbid)].into());
pub const FMT: Step = Step::Set(|task| task.conditions.fmt = true);
pub const DOC: Step = Step::Set(|task| task.conditions.doc = true);

pub struct Judged {
    pub refusals: Vec<Reason>,
    /// The findings with which the attempt is kept.
    pub doubts: Vec<Finding>,
    pub revisions: Vec<Revision>,
}

pub fn judge(steps: &[Step]) -> Judged {
    let mut before = shop();
    let mut after = shop();
    let mut task = Task::default();
    for step in steps {
        match *step {
            Step::Add(path, text) => {
                *after.entry(RepoPath::new(path)).or_default() += &format!("{text}\n");
            }
            Step::Swap(path, old, new) => {
                assert!(after[path].contains(old), "{step:?}");
                after.insert(RepoPath::new(path), after[path].replacen(old, new, 1));
            }
            Step::Move(from, to) => {
                let text = after.remove(from).unwrap();
                after.insert(RepoPath::new(to), text);
            }
            Step::Remove(path) => {
                after.remove(path).unwrap();
            }
            Step::Commit => before = after.clone(),
            Step::Set(change) => change(&mut task),
            Step::Runs(line) => task.conditions.checks.push(Check {
                folder: RepoPath::root(),
                command: CommandLine::Shell(line.into()),
            }),
        }
    }
    check_all(&task, &before, &after)
}

fn check_all(task: &Task, before: &Tree, after: &Tree) -> Judged {
    let changes = changes(before, after);
    let stats: Vec<FileStat> = changes
        .iter()
        .map(|change| stat(change, before, after))
        .collect();
    let diff = Diff {
        run_by_git: &[],
        committed: None,
        changes: &changes,
        stats: &stats,
        before,
        after,
    };
    let mut outlines = Outlines::default();
    let start = read_inventory(&layout(before), before, &mut outlines);
    let now = read_inventory(&layout(after), after, &mut outlines);

    let mut findings = check_diff(task, &diff);
    let report = check_code(task, &diff, &start, &now, &mut outlines);
    findings.extend(report.findings);
    let weighed = Grants::default().weigh(task, findings).into_iter();
    let (findings, doubts): (Vec<_>, _) = weighed.partition(Finding::is_refused);
    Judged {
        refusals: findings
            .iter()
            .map(|finding| finding.refusal(task))
            .collect(),
        revisions: report.revisions,
        doubts,
    }
}

fn changes(before: &Tree, after: &Tree) -> Vec<Change> {
    let paths: BTreeSet<&RepoPath> = before.keys().chain(after.keys()).collect();
    let mut changes = Vec::new();
    for path in paths {
        if before.get(path) != after.get(path) {
            changes.push(Change {
                path: path.clone(),
                before: before.blob(path).map(Entry::File),
                after: after.blob(path).map(Entry::File),
            });
        }
    }
    changes
}

/// Only the growth of a file counts, which is all that the rows need.
fn stat(change: &Change, before: &Tree, after: &Tree) -> FileStat {
    let path = &change.path;
    FileStat {
        path: path.clone(),
        added: line_count(after, path).saturating_sub(line_count(before, path)),
        removed: 0,
        is_new: change.is_addition(),
    }
}

fn line_count(tree: &Tree, path: &RepoPath) -> usize {
    tree.get(path).map_or(0, |text| text.lines().count())
}
