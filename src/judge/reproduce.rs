//! `reproduce`: the run added a test that fails on the start commit's code and passes now.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Judge;
use crate::change::{Change, Files, Id};
use crate::evidence::{Evidence, Owner, Status, TargetState, TestId, TestResult};
use crate::git::Repo;
use crate::layout::{Role, TargetId, TargetKind};
use crate::reason::{Kind, Reason};
use crate::syntax::{Inventory, SourceFile};
use crate::{paths, text};

/// New doctests are tried as the documentation of empty modules with this name.
const DOCTEST_HOLDER: &str = "reproduced_";

type Added<'a> = [(&'a TestId, &'a TestResult)];

/// What became of a new test on the start commit's code, the best proof first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Fails,
    DoesNotCompile,
    Untried,
    Passes,
}

impl Judge<'_> {
    pub(super) fn reproduce(
        &mut self,
        now: &Inventory,
        evidence: &Evidence,
        remarks: &mut Vec<String>,
    ) -> Result<Option<Reason>> {
        let is_added =
            |result: &TestResult| result.owner == Owner::Run && result.status == Status::Passed;
        let added: Vec<_> = evidence
            .tests
            .iter()
            .filter(|(_, result)| is_added(result))
            .collect();
        let unmet =
            |message: &str, test: &str| Ok(Some(Reason::new(Kind::Reproduce, message).test(test)));
        if added.is_empty() {
            return unmet(
                "no new test reproduces the bug yet; add one that fails without your fix",
                "(to be written)",
            );
        }
        let mut fates = self.try_on_old_code(now, &evidence.tree, &added)?;
        fates.sort();
        let proofs: Vec<_> = fates
            .iter()
            .filter(|(fate, _)| *fate <= Fate::DoesNotCompile)
            .collect();

        // A test that fails in any fresh checkout, with the fix or without, says nothing of the bug.
        if let Some((_, first)) = proofs.first() {
            let wants = |target: &TargetId| proofs.iter().any(|(_, id)| id.target == *target);
            let fixed =
                self.test_in_scratch(&evidence.tree, |_| Ok(evidence.tree.clone()), &wants)?;
            let passes = |id: &TestId| {
                fixed
                    .tests
                    .get(id)
                    .is_some_and(|result| result.status == Status::Passed)
            };
            let Some((fate, id)) = proofs.iter().find(|(_, id)| passes(id)) else {
                let message = format!(
                    "`{}` does not pass in a fresh checkout even with your fix; make it independent of this folder",
                    first.name
                );
                return unmet(&message, &first.name);
            };
            let finding = match fate {
                Fate::Fails => "reproduces the bug: it fails on the start commit's code",
                _ => {
                    "only fails to compile on the start commit's code, which shows new API and not the bug itself"
                }
            };
            remarks.push(format!("`{}` {finding}", id.name));
            return Ok(None);
        }
        let (fate, first) = fates[0];
        let message = match fate {
            Fate::Untried => {
                format!(
                    "`{}` cannot be carried over to the start commit's code; move it to tests/",
                    first.name
                )
            }
            _ => format!(
                "no new test fails on the start commit's code ({}), so none proves anything; add one that fails without your fix",
                text::listing(added.iter().map(|(id, _)| &id.name))
            ),
        };
        unmet(&message, &first.name)
    }

    fn try_on_old_code<'t>(
        &mut self,
        now: &Inventory,
        tree: &Id,
        added: &Added<'t>,
    ) -> Result<Vec<(Fate, &'t TestId)>> {
        let (start, start_tree) = (self.base.inventory.clone(), self.base.tree.clone());
        let graft = Graft {
            start: &start,
            start_tree: &start_tree,
            now,
            now_tree: tree,
            added,
        };
        let wants = |target: &TargetId| added.iter().any(|(id, _)| id.target == *target);
        let fates = |there: Evidence| -> Vec<_> {
            added
                .iter()
                .enumerate()
                .map(|(number, (id, _))| (fate(&there, number, id), *id))
                .collect()
        };
        let mut found = fates(self.test_in_scratch(tree, |repo| graft.tree(repo, true), &wants)?);
        // The fix itself may be a manifest or a data file.
        let changes = self.rig.repo().changes(&start_tree, tree)?;
        if found.iter().all(|(fate, _)| *fate > Fate::DoesNotCompile)
            && changes.iter().any(|change| graft.may_support_tests(change))
        {
            let bare = fates(self.test_in_scratch(tree, |repo| graft.tree(repo, false), &wants)?);
            // Without its manifest a test may well not compile, so here only a failure counts.
            found.extend(bare.into_iter().filter(|(fate, _)| *fate == Fate::Fails));
        }
        Ok(found)
    }
}

/// `number` is the test's place among the added ones.
fn fate(there: &Evidence, number: usize, id: &TestId) -> Fate {
    let holder = format!("{DOCTEST_HOLDER}{number}");
    let result = match id.target.role {
        Role::Doctests => there
            .tests
            .iter()
            .find(|(other, _)| other.name.ends_with(&holder))
            .map(|(_, found)| found),
        _ => there.tests.get(id),
    };
    match result {
        Some(result) if result.output.contains("Couldn't compile the test") => Fate::DoesNotCompile,
        Some(result) if result.status.is_failure() => Fate::Fails,
        Some(_) => Fate::Passes,
        None if there.targets.get(&id.target) == Some(&TargetState::Broken) => Fate::DoesNotCompile,
        None => Fate::Untried,
    }
}

/// Puts today's tests on the start commit's code.
struct Graft<'a> {
    start: &'a Inventory,
    start_tree: &'a Id,
    now: &'a Inventory,
    now_tree: &'a Id,
    added: &'a Added<'a>,
}

impl Graft<'_> {
    fn tree(&self, repo: &Repo, with_support: bool) -> Result<Id> {
        let (old_files, new_files) = (repo.files(self.start_tree)?, repo.files(self.now_tree)?);
        let (mut whole, mut sources, mut additions) = (Vec::new(), BTreeMap::new(), Vec::new());
        for change in repo.changes(self.start_tree, self.now_tree)? {
            let path = change.path.clone();
            let new_tests =
                |new: &SourceFile| tests_in(new, &new_files.text(&path).unwrap_or_default());
            match (self.start.files.get(&path), self.now.files.get(&path)) {
                (_, Some(new)) if new.place.test_only => whole.push(change),
                (Some(old), None) if old.place.test_only => whole.push(change),
                (Some(old), Some(new)) => {
                    let source = without_tests(old, old_files.text(&path).unwrap_or_default())
                        + &new_tests(new);
                    sources.insert(path, source);
                }
                // A new manifest may name a new crate, which must then be there.
                (None, Some(new))
                    if !new
                        .place
                        .crates
                        .iter()
                        .any(|root| self.start.files.contains_key(root)) =>
                {
                    whole.push(change)
                }
                (None, Some(new)) => {
                    if let Some((parent, name)) = self.new_module_with_tests(&path, new) {
                        additions.push((parent, format!("\n#[cfg(test)]\nmod {name};\n")));
                        sources.insert(path.clone(), new_tests(new));
                    }
                }
                (None, None)
                    if is_in_tests(&path) || with_support && self.may_support_tests(&change) =>
                {
                    whole.push(change)
                }
                _ => {}
            }
        }
        for (path, addition) in additions.into_iter().chain(self.doctest_holders()) {
            *sources
                .entry(path.clone())
                .or_insert_with(|| old_files.text(path).unwrap_or_default()) += &addition;
        }
        let mut edits: Vec<_> = whole
            .into_iter()
            .map(|change| (change.path, change.after))
            .collect();
        for (path, source) in sources {
            edits.push((path, Some(repo.store_file(source.as_bytes())?)));
        }
        repo.overlay(self.start_tree, edits)
    }

    /// New data may belong to the new tests, and a changed manifest may declare them.
    fn may_support_tests(&self, change: &Change) -> bool {
        let is_manifest = paths::file_name(&change.path).starts_with("Cargo.");
        let is_new_data = change.before.is_none() && !self.now.files.contains_key(&change.path);
        (is_manifest || is_new_data) && !is_in_tests(&change.path)
    }

    /// For a module that the start did not have and that holds an added test: its parent's file, and its name.
    fn new_module_with_tests<'f>(
        &self,
        path: &str,
        file: &'f SourceFile,
    ) -> Option<(&String, &'f String)> {
        let module = &file.place.module;
        let (name, above) = module.split_last()?;
        let in_same_crate =
            |other: &SourceFile| !other.place.crates.is_disjoint(&file.place.crates);
        let holds_module = |old: &SourceFile| {
            old.place.module == *module
                || old
                    .outline
                    .items
                    .iter()
                    .any(|item| old.module_of(item).starts_with(module))
        };
        let is_new = !self
            .start
            .files
            .values()
            .any(|old| in_same_crate(old) && holds_module(old));
        let has_usual_path = [format!("/{name}.rs"), format!("/{name}/mod.rs")]
            .iter()
            .any(|end| path.ends_with(end));
        let prefix = format!("{}::", module.join("::"));
        let has_tests = self
            .added
            .iter()
            .any(|(id, _)| id.name.starts_with(&prefix));
        let is_parent = |(path, other): &(&String, &SourceFile)| {
            path.ends_with(".rs") && in_same_crate(other) && other.place.module == above
        };
        let (parent, _) = self.now.files.iter().find(is_parent)?;
        (is_new && has_usual_path && has_tests).then_some((parent, name))
    }

    /// Each added doctest as an item to append to its library's root file.
    fn doctest_holders(&self) -> impl Iterator<Item = (&String, String)> {
        let doctests = self
            .added
            .iter()
            .enumerate()
            .filter(|(_, (id, _))| id.target.role == Role::Doctests);
        doctests.filter_map(|(number, (id, result))| {
            let file = self.now.files.get(result.file.as_ref()?)?;
            let doctest = file
                .doctests()
                .find(|doctest| Some(doctest.line) == result.line)?;
            let library = self
                .start
                .layout
                .target(&id.target)
                .filter(|target| target.kind == TargetKind::Lib)?;
            Some((
                &library.root,
                format!(
                    "\n#[doc = {:?}]\npub mod {DOCTEST_HOLDER}{number} {{}}\n",
                    doctest.block
                ),
            ))
        })
    }
}

fn is_in_tests(path: &str) -> bool {
    path.split('/').any(|part| part == "tests")
}

fn tests_in(file: &SourceFile, source: &str) -> String {
    let items = file
        .outline
        .test_ranges
        .iter()
        .filter_map(|range| source.get(range.clone()));
    items.flat_map(|item| ["\n", item]).collect()
}

fn without_tests(file: &SourceFile, mut source: String) -> String {
    for range in file
        .outline
        .test_ranges
        .iter()
        .rev()
        .filter(|range| !range.is_empty())
    {
        source.replace_range(range.clone(), "");
    }
    source
}
