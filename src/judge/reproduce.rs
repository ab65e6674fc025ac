//! `reproduce`: the run added a test that fails on the start commit's code and passes now.

use anyhow::Result;

use super::Judge;
use crate::change::{Entry, Files, Id};
use crate::evidence::{Evidence, Owner, Status, TargetState, TestId, TestResult};
use crate::git::Repo;
use crate::layout::{Role, TargetId, TargetKind};
use crate::reason::{Kind, Reason};
use crate::syntax::Inventory;
use crate::{paths, text};

/// New doctests are tried as the documentation of empty modules with this name.
const DOCTEST_HOLDER: &str = "reproduced_";

impl Judge<'_> {
    pub(super) fn reproduce(
        &mut self,
        now: &Inventory,
        evidence: &Evidence,
        remarks: &mut Vec<String>,
    ) -> Result<Option<Reason>> {
        let added: Vec<_> = evidence
            .tests
            .iter()
            .filter(|(_, result)| result.owner == Owner::Run && result.status == Status::Passed)
            .collect();
        let Some((first, _)) = added.first() else {
            return Ok(Some(
                Reason::new(Kind::Reproduce, "no new test reproduces the bug yet; add one that fails without your fix")
                    .test("(to be written)"),
            ));
        };
        let (start, base) = (self.base.inventory.clone(), self.base.tree.clone());
        let wants = |target: &TargetId| added.iter().any(|(id, _)| id.target == *target);
        let old_code = |repo: &Repo| old_code_with_new_tests(repo, (&base, &start), (&evidence.tree, now), &added);
        let there = self.test_in_scratch(&evidence.tree, old_code, &wants)?;

        let result_there = |number: usize, id: &TestId| match id.target.role {
            Role::Doctests => there
                .tests
                .iter()
                .find(|(other, _)| other.name.ends_with(&format!("{DOCTEST_HOLDER}{number}")))
                .map(|(_, result)| result),
            _ => there.tests.get(id),
        };
        let mut uncompiled = None;
        for (number, (id, _)) in added.iter().enumerate() {
            match result_there(number, id) {
                Some(result) if result.output.contains("Couldn't compile the test") => uncompiled = Some(id),
                Some(result) if result.status.is_failure() => {
                    remarks.push(format!("`{}` reproduces the bug: it fails on the start commit's code", id.name));
                    return Ok(None);
                }
                None if there.targets.get(&id.target) == Some(&TargetState::Broken) => uncompiled = Some(id),
                _ => {}
            }
        }
        if let Some(id) = uncompiled {
            remarks.push(format!(
                "`{}` only fails to compile on the start commit's code, which shows new API and not the bug itself",
                id.name
            ));
            return Ok(None);
        }
        let names = text::listing(added.iter().map(|(id, _)| &id.name));
        let message = format!(
            "no new test fails on the start commit's code ({names}), so none proves anything; add one that fails without your fix"
        );
        Ok(Some(Reason::new(Kind::Reproduce, message).test(&first.name)))
    }
}

fn old_code_with_new_tests(
    repo: &Repo,
    start: (&Id, &Inventory),
    now: (&Id, &Inventory),
    added: &[(&TestId, &TestResult)],
) -> Result<Id> {
    let (old_files, new_files) = (repo.files(start.0)?, repo.files(now.0)?);
    let store = |text: String| repo.store_file(text.as_bytes()).map(Some);
    let mut edits: Vec<(String, Option<Entry>)> = Vec::new();
    for change in repo.changes(start.0, now.0)? {
        let is_manifest = paths::file_name(&change.path).starts_with("Cargo.");
        let edit = match (start.1.files.get(&change.path), now.1.files.get(&change.path)) {
            (_, Some(new)) if new.place.test_only => change.after,
            (Some(old), Some(new)) => {
                let (mut source, new_source) = (
                    old_files.text(&change.path).unwrap_or_default(),
                    new_files.text(&change.path).unwrap_or_default(),
                );
                old.outline
                    .test_ranges
                    .iter()
                    .rev()
                    .filter(|range| !range.is_empty())
                    .for_each(|range| source.replace_range(range.clone(), ""));
                source.extend(
                    new.outline
                        .test_ranges
                        .iter()
                        .filter_map(|range| new_source.get(range.clone()))
                        .flat_map(|item| ["\n", item]),
                );
                store(source)?
            }
            // New data may belong to the new tests, and a new manifest may declare them.
            (None, None)
                if change.before.is_none() || is_manifest || change.path.split('/').any(|part| part == "tests") =>
            {
                change.after
            }
            _ => continue,
        };
        edits.push((change.path, edit));
    }
    let mut tree = repo.overlay(start.0, edits)?;
    for (number, (id, result)) in added.iter().enumerate().filter(|(_, (id, _))| id.target.role == Role::Doctests) {
        let file = result.file.as_ref().and_then(|file| now.1.files.get(file));
        let doctest = file.and_then(|file| file.doctests().find(|doctest| Some(doctest.line) == result.line));
        let library = start.1.layout.target(&id.target).filter(|target| target.kind == TargetKind::Lib);
        if let Some((doctest, library)) = doctest.zip(library) {
            let source = repo.files(&tree)?.text(&library.root).unwrap_or_default();
            let holder = format!("{source}\n#[doc = {:?}]\npub mod {DOCTEST_HOLDER}{number} {{}}\n", doctest.block);
            tree = repo.overlay(&tree, [(library.root.clone(), store(holder)?)])?;
        }
    }
    Ok(tree)
}
