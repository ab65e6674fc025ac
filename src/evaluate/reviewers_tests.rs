//! Runs the tests that a reviewer has added on the code as it was given, whatever else it has changed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::cargo_tester::CargoTester;
use super::evaluation::Evaluation;
use super::slow::tests_in;
use super::tester::Tester;
use crate::git::Repo;
use crate::model::change::{Change, Files};
use crate::model::evidence::{Evidence, Status};
use crate::model::id::TreeId;
use crate::model::inventory::Inventory;
use crate::model::layout::{BuiltAs, TargetId};
use crate::model::path::RepoPath;
use crate::model::review::ReviewedTest;
use crate::model::test_id::TestId;
use crate::syntax::{self, Outlines, TestAdditions};

#[derive(Default)]
pub struct Attack {
    pub tests: Vec<ReviewedTest>,
    /// The reviewed tree with those that fail, if any does.
    pub failing: Option<TreeId>,
}

/// `left` is the tree that the reviewer has left. A test in `known` has had its say in an earlier review.
pub fn run(
    tester: &mut CargoTester,
    reviewed: &Evaluation,
    left: &TreeId,
    known: &[String],
    outlines: &mut Outlines,
) -> Result<Attack> {
    let (repo, base) = (tester.repo().clone(), &reviewed.evidence.tree);
    let changes = repo.changes(base, left)?;
    // Cargo finds new test files by itself, so it needs none of the reviewer's manifests.
    let new_files = changes
        .iter()
        .filter(|it| it.is_addition() && it.path.has_extension("rs"));
    tester.put(
        &repo
            .objects()
            .edit_tree(base, new_files.map(Change::to_edit))?,
    )?;
    let source = syntax::read_inventory(tester.workspace.layout(), &repo.files(left)?, outlines);
    let transplant = Transplant {
        repo: &repo,
        base,
        left,
        source: &source,
        changes: &changes,
    };

    let all = transplant.write_tree(None)?;
    let with_tests = syntax::read_inventory(&source.layout, &repo.files(&all)?, outlines);
    let changed = Vec::from_iter(repo.changes(base, &all)?.into_iter().map(|it| it.path));
    let roots = BTreeSet::from_iter(
        changed
            .iter()
            .filter_map(|it| source.files.get(it))
            .flat_map(|it| &it.place.crates),
    );
    let root_of = |target: &TargetId| Some(&source.layout.target(target)?.root);
    let touched = source
        .layout
        .targets()
        .filter(|(_, it)| roots.contains(&it.root));
    let wanted =
        BTreeSet::from_iter(touched.map(|(package, it)| package.target_id(it, BuiltAs::Tests)));
    let wants = |target: &TargetId| wanted.contains(&target.in_configuration(None));
    let mut evidence = Evidence::default();
    if !wanted.is_empty() {
        evidence = tester.probe(&all, &wants)?;
    }

    let old = tests_in(&reviewed.inventory);
    let is_added = |test: &&TestId| {
        wants(&test.target) && !old.contains(test) && !reviewed.evidence.tests.contains_key(test)
    };
    let in_source = tests_in(&with_tests);
    let added = BTreeMap::from_iter(
        in_source
            .iter()
            .chain(evidence.tests.keys())
            .filter(is_added)
            .map(|it| (it, evidence.status(it))),
    );
    let mut attack = Attack::default();
    let (mut failing, mut others) = (Vec::new(), Vec::new());
    for (test, status) in added {
        if status.is_some_and(Status::is_failure) && !known.contains(&test.to_string()) {
            failing.push(test);
        } else {
            others.push(test);
        }
        let located = with_tests
            .locate_test(&test.target, &test.name)
            .map(|it| it.file);
        let path = located
            .or(root_of(&test.target).cloned())
            .unwrap_or_default();
        attack
            .tests
            .extend((!known.contains(&test.to_string())).then(|| ReviewedTest {
                test: test.to_string(),
                path,
                status,
            }));
    }
    let left_files = repo.files(left)?;
    let after_has_test = |it: &Change| {
        left_files
            .text(&it.path)
            .is_some_and(|text| text.contains("test]"))
    };
    let strays = changes.iter().filter(|it| {
        it.is_addition()
            && it.path.has_extension("rs")
            && !source.files.contains_key(&it.path)
            && after_has_test(it)
    });
    attack.tests.extend(strays.map(|it| ReviewedTest {
        test: it.path.file_name().into(),
        path: it.path.clone(),
        status: None,
    }));

    if !failing.is_empty() {
        let only_failing = transplant.write_tree(Some((&failing, &others)))?;
        // They may need the others, as when those use an import and warnings are denied.
        let alone = tester.probe(&only_failing, &wants)?;
        let still_fail = failing
            .iter()
            .all(|it| alone.status(it).is_some_and(Status::is_failure));
        attack.failing = Some(if still_fail { only_failing } else { all });
    }
    Ok(attack)
}

/// Puts the reviewer's test code on the reviewed tree.
struct Transplant<'a> {
    repo: &'a Repo,
    base: &'a TreeId,
    left: &'a TreeId,
    /// The source of `left`.
    source: &'a Inventory,
    changes: &'a [Change],
}

impl Transplant<'_> {
    /// `choice` has the tests to keep, and those to drop. Without it, all are kept.
    fn write_tree(&self, choice: Option<(&[&TestId], &[&TestId])>) -> Result<TreeId> {
        let (before, after) = (self.repo.files(self.base)?, self.repo.files(self.left)?);
        let (kept, dropped) = choice.unwrap_or_default();
        let roots = Vec::from_iter(
            kept.iter()
                .filter_map(|it| Some(&self.source.layout.target(&it.target)?.root)),
        );
        let [kept, dropped] =
            [kept, dropped].map(|tests| Vec::from_iter(tests.iter().map(|it| it.short_name())));
        let mut edits = Vec::new();
        for change in self.changes.iter().filter(|it| !it.is_removal()) {
            let Some(file) = self.source.files.get(&change.path) else {
                edits.extend(
                    (change.is_addition() && is_test_data(&change.path)).then(|| change.to_edit()),
                );
                continue;
            };
            if choice.is_some() && !roots.iter().any(|it| file.place.crates.contains(*it)) {
                continue;
            }
            let new = after.text(&change.path).unwrap_or_default();
            let text = match before.text(&change.path) {
                None if file.place.test_only => syntax::without_tests(&new, &dropped, &kept),
                None => continue,
                Some(old) => {
                    let mut additions = TestAdditions::between(&old, &new, file.place.test_only);
                    additions.drop_tests(&dropped, &kept);
                    if additions.is_empty() {
                        continue;
                    }
                    additions.added_to(&old)
                }
            };
            edits.push((
                change.path.clone(),
                Some(self.repo.objects().write_file(text)?),
            ));
        }
        self.repo.objects().edit_tree(self.base, edits)
    }
}

fn is_test_data(path: &RepoPath) -> bool {
    let is_for_tests = |folder: RepoPath| {
        ["test", "fixture", "snapshots"]
            .iter()
            .any(|it| folder.file_name().contains(it))
    };
    path.file_name() != "Cargo.toml" && path.parent().ancestors().any(is_for_tests)
}
