//! Builds a tree that has the start commit's code with today's tests, for `reproduce`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::condition::Candidate;
use crate::model::change::{Change, Files};
use crate::model::id::TreeId;
use crate::model::inventory::{Inventory, SourceFile};
use crate::model::layout::TargetKind;
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;

/// Changed manifests and new data files *support* the new tests, unless they are the fix itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Support {
    Included,
    LeftOut,
}

/// A new doctest is carried over as the documentation of an empty module with this name.
/// `position` is its place among the added tests.
pub fn doctest_holder(position: usize) -> String {
    format!("reproduced_{position}")
}

pub struct Graft<'a> {
    candidate: &'a Candidate<'a>,
    start: &'a Inventory,
    now: &'a Inventory,
    added_tests: &'a [&'a TestId],
    changes: Vec<Change>,
}

impl<'a> Graft<'a> {
    pub fn new(candidate: &'a Candidate, added_tests: &'a [&'a TestId]) -> Result<Graft<'a>> {
        Ok(Graft {
            candidate,
            start: candidate.start_inventory,
            now: candidate.inventory,
            added_tests,
            changes: candidate
                .repo
                .changes(candidate.start_tree, &candidate.evidence.tree)?,
        })
    }

    pub fn has_support(&self) -> bool {
        self.changes.iter().any(|change| self.is_support(change))
    }

    pub fn write_tree(&self, support: Support) -> Result<TreeId> {
        let repo = self.candidate.repo;
        let old_files = repo.files(self.candidate.start_tree)?;
        let new_files = repo.files(&self.candidate.evidence.tree)?;
        let old_text = |path: &RepoPath| old_files.text(path).unwrap_or_default();
        let new_text = |path: &RepoPath| new_files.text(path).unwrap_or_default();

        let mut edits = Vec::new();
        let mut sources: BTreeMap<&RepoPath, String> = BTreeMap::new();
        let mut appendices = Vec::new();
        for change in &self.changes {
            let path = &change.path;
            if self.is_taken_whole(change, support) {
                edits.push(change.to_edit());
                continue;
            }
            let Some(new) = self.now.files.get(path) else {
                continue;
            };
            if let Some(old) = self.start.files.get(path) {
                sources.insert(
                    path,
                    without_tests(old, old_text(path)) + &only_tests(new, &new_text(path)),
                );
            } else if let Some((parent, name)) = self.new_module_with_tests(path, new) {
                sources.insert(path, only_tests(new, &new_text(path)));
                appendices.push((parent, format!("\n#[cfg(test)]\nmod {name};\n")));
            }
        }
        for (position, test) in self.added_tests.iter().enumerate() {
            appendices.extend(self.doctest_as_item(position, test));
        }
        for (path, appendix) in appendices {
            sources
                .entry(path)
                .or_insert_with(|| old_text(path))
                .push_str(&appendix);
        }
        for (path, source) in sources {
            edits.push((path.clone(), Some(repo.objects().write_file(source)?)));
        }
        repo.objects().edit_tree(self.candidate.start_tree, edits)
    }

    /// Whether the changed file holds no part of the fix, so that today's version can be used.
    fn is_taken_whole(&self, change: &Change, support: Support) -> bool {
        match (
            self.start.files.get(&change.path),
            self.now.files.get(&change.path),
        ) {
            (Some(_), Some(new)) => new.place.test_only,
            (Some(old), None) => old.place.test_only,
            (None, Some(new)) => {
                // A changed manifest may name a new crate, which then has to be there.
                let is_in_old_crate = new
                    .place
                    .crates
                    .iter()
                    .any(|root| self.start.files.contains_key(root));
                new.place.test_only || !is_in_old_crate
            }
            (None, None) => {
                let mut revisions = self.candidate.revisions.iter();
                change.path.is_in_tests_folder()
                    || revisions.any(|revision| revision.old.path == change.path)
                    || (support == Support::Included && self.is_support(change))
            }
        }
    }

    fn is_support(&self, change: &Change) -> bool {
        let is_manifest = change.path.file_name().starts_with("Cargo.");
        let is_new_data = change.is_addition() && !self.now.files.contains_key(&change.path);
        (is_manifest || is_new_data) && !change.path.is_in_tests_folder()
    }

    /// If the file is a module that the start did not have and that holds an added test, returns
    /// the file that has to declare it, and its name.
    fn new_module_with_tests(
        &self,
        path: &RepoPath,
        file: &'a SourceFile,
    ) -> Option<(&'a RepoPath, &'a str)> {
        let module = &file.place.module;
        let (name, parent_module) = module.split_last()?;

        let existed = self
            .start
            .files
            .values()
            .any(|old| old.shares_a_crate_with(file) && holds_module(old, module));
        let has_usual_path = path.as_str().ends_with(&format!("/{name}.rs"))
            || path.as_str().ends_with(&format!("/{name}/mod.rs"));
        let prefix = format!("{}::", module.join("::"));
        let has_added_test = self
            .added_tests
            .iter()
            .any(|test| test.name.starts_with(&prefix));
        if existed || !has_usual_path || !has_added_test {
            return None;
        }
        let (parent, _) = self.now.files.iter().find(|(path, other)| {
            path.has_extension("rs")
                && other.shares_a_crate_with(file)
                && other.place.module == parent_module
        })?;
        Some((parent, name))
    }

    /// If the test is a doctest, returns its library's root file and an item to append to it.
    fn doctest_as_item(&self, position: usize, test: &TestId) -> Option<(&'a RepoPath, String)> {
        let library = self.start.layout.target(&test.target)?;
        if !test.target.is_doctests() || library.kind != TargetKind::Lib {
            return None;
        }
        let result = &self.candidate.evidence.tests[test];
        let doctest = self
            .now
            .files
            .get(result.file.as_ref()?)?
            .doctest_at(result.line?)?;
        let item = format!(
            "\n#[doc = {:?}]\npub mod {} {{}}\n",
            doctest.block,
            doctest_holder(position)
        );
        Some((&library.root, item))
    }
}

/// Whether the file is this module, or has it inline.
fn holds_module(file: &SourceFile, module: &[String]) -> bool {
    file.place.module == module
        || file
            .outline
            .items
            .iter()
            .any(|item| file.module_of(item).starts_with(module))
}

fn only_tests(file: &SourceFile, source: &str) -> String {
    let items = file
        .outline
        .test_ranges
        .iter()
        .filter_map(|range| source.get(range.clone()));
    items.flat_map(|item| ["\n", item]).collect()
}

fn without_tests(file: &SourceFile, mut source: String) -> String {
    // We cut from the end, so that the earlier ranges stay right.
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
