//! Gives the rules the diff from the baseline to a tree.

use anyhow::Result;

use super::baseline::Baseline;
use crate::checks::rules::{self, CodeReport, Diff};
use crate::git::Repo;
use crate::model::change::Files;
use crate::model::finding::Finding;
use crate::model::id::TreeId;
use crate::model::inventory::Inventory;
use crate::syntax::Outlines;

/// The rules that need only the diff, and so no call of cargo.
pub fn check_diff(baseline: &Baseline, repo: &Repo, tree: &TreeId) -> Result<Vec<Finding>> {
    with_diff(baseline, repo, tree, |diff| {
        rules::check_diff(baseline.task(), diff)
    })
}

/// The rules that need the tree's syntax and layout.
pub fn check_code(
    baseline: &Baseline,
    repo: &Repo,
    tree: &TreeId,
    now: &Inventory,
    outlines: &mut Outlines,
) -> Result<CodeReport> {
    with_diff(baseline, repo, tree, |diff| {
        rules::check_code(baseline.task(), diff, baseline.inventory(), now, outlines)
    })
}

fn with_diff<T>(
    baseline: &Baseline,
    repo: &Repo,
    tree: &TreeId,
    check: impl FnOnce(&Diff) -> T,
) -> Result<T> {
    let diff = repo.diff(baseline.tree(), tree);
    let limits = &baseline.task().rules;
    let mut stats = None;
    if limits.max_changed_lines.is_some() || limits.max_new_files.is_some() {
        stats = Some(diff.stats()?);
    }
    let committed = baseline
        .start
        .committed
        .as_ref()
        .map(|it| repo.files(it))
        .transpose()?;
    Ok(check(&Diff {
        committed: committed.as_ref().map(|files| files as &dyn Files),
        run_by_git: repo.places_of_commands(),
        changes: &diff.changes()?,
        stats: stats.as_deref(),
        before: &repo.files(baseline.tree())?,
        after: &repo.files(tree)?,
    }))
}
