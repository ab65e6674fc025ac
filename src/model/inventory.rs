//! Every source file of a workspace, with its place in the module trees. `syntax/` builds it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::layout::{BuiltAs, Layout, Package, Target, TargetId};
use super::outline::{Doctest, Fingerprint, Item, ItemKind, Outline};
use super::path::RepoPath;
use super::test_id::TestId;

/// The files of each module of one crate. A module has several where `cfg` chooses among them.
pub type Modules = BTreeMap<Vec<String>, BTreeSet<RepoPath>>;

#[derive(Default)]
pub struct Inventory {
    pub layout: Layout,
    pub files: BTreeMap<RepoPath, SourceFile>,
    /// The modules of each crate, by its root file.
    pub modules: BTreeMap<RepoPath, Modules>,
}

#[derive(Clone)]
pub struct SourceFile {
    pub outline: Rc<Outline>,
    pub place: Place,
}

/// Where a file stands in the crates that include it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The root files of those crates.
    pub crates: BTreeSet<RepoPath>,
    pub module: Vec<String>,
    pub test_only: bool,
    pub runs_tests: bool,
    pub runs_doctests: bool,
    pub in_library: bool,
    /// The `cfg` conditions on the way from the crate's root to this file.
    pub gates: BTreeSet<String>,
}

impl SourceFile {
    pub fn is_test_code(&self, item: &Item) -> bool {
        self.place.test_only || item.test_only
    }

    /// The tests, and the helpers and imports that exist only for them.
    pub fn test_items(&self) -> impl Iterator<Item = &Item> {
        self.outline
            .items
            .iter()
            .filter(|item| self.is_test_code(item))
    }

    /// The doctests that cargo runs.
    pub fn doctests(&self) -> impl Iterator<Item = &Doctest> {
        self.outline
            .doctests
            .iter()
            .filter(|_| self.place.runs_doctests)
    }

    pub fn doctest_at(&self, line: usize) -> Option<&Doctest> {
        self.doctests().find(|doctest| doctest.line == line)
    }

    /// The path from the crate's root to the module that holds the item.
    pub fn module_of(&self, item: &Item) -> Vec<String> {
        [self.place.module.as_slice(), &item.scope].concat()
    }

    pub fn shares_a_crate_with(&self, other: &SourceFile) -> bool {
        !self.place.crates.is_disjoint(&other.place.crates)
    }
}

/// Where a test stands in the source. Of a generated test, only the file is known.
pub struct TestLocation {
    pub file: RepoPath,
    pub line: Option<usize>,
    pub fingerprint: Option<Fingerprint>,
}

impl Inventory {
    /// The tests that appear in a target's source, for when the target cannot be built.
    pub fn tests_of(&self, package: &Package, target: &Target) -> Vec<TestId> {
        let Some(modules) = self.modules.get(&target.root) else {
            return Vec::new();
        };
        let mut tests = Vec::new();
        for (module, paths) in modules {
            for path in paths {
                let file = &self.files[path];
                for item in file
                    .outline
                    .items
                    .iter()
                    .filter(|item| item.kind == ItemKind::Test)
                {
                    let name = [
                        module.as_slice(),
                        &item.scope,
                        std::slice::from_ref(&item.name),
                    ];
                    tests.push(TestId {
                        target: package.target_id(target, BuiltAs::Tests),
                        name: name.concat().join("::"),
                    });
                }
                if !target.doctest {
                    continue;
                }
                for doctest in file.doctests() {
                    let item = [module.as_slice(), std::slice::from_ref(&doctest.item)];
                    tests.push(TestId {
                        target: package.target_id(target, BuiltAs::Doctests),
                        name: format!("{path} - {}", item.concat().join("::")),
                    });
                }
            }
        }
        tests
    }

    /// Whether a macro in the target might generate a test whose name contains `word`.
    pub fn may_generate_test(&self, target: &Target, word: &str) -> bool {
        self.files
            .values()
            .filter(|file| file.place.crates.contains(&target.root))
            .flat_map(SourceFile::test_items)
            .filter(|item| item.kind == ItemKind::MacroCall)
            .any(|call| call.words.iter().any(|other| other.contains(word)))
    }

    pub fn locate_doctest(&self, path: &RepoPath, line: usize) -> TestLocation {
        let doctest = self.files.get(path).and_then(|file| file.doctest_at(line));
        TestLocation {
            file: path.clone(),
            line: Some(line),
            fingerprint: doctest.map(|doctest| doctest.fingerprint),
        }
    }

    /// Finds the test that libtest calls `name`, such as `parser::tests::empty`.
    pub fn locate_test(&self, target: &TargetId, name: &str) -> Option<TestLocation> {
        let modules = self.modules.get(&self.layout.target(target)?.root)?;
        let steps: Vec<String> = name
            .split("::")
            .map(|step| step.trim_start_matches("r#").to_owned())
            .collect();
        // The first steps lead to a file, and the rest to an item within it.
        let depth = (0..steps.len()).rfind(|&depth| modules.contains_key(&steps[..depth]))?;
        let paths = &modules[&steps[..depth]];
        let (item_name, scope) = steps[depth..].split_last()?;

        let mut candidates = Vec::new();
        for path in paths {
            for item in &self.files[path].outline.items {
                if item.kind == ItemKind::Test && item.name == *item_name && item.scope == scope {
                    candidates.push((path, item));
                }
            }
        }
        // Two tests under opposite `cfg`s can share a name. We pick one whatever their order.
        match candidates
            .into_iter()
            .min_by_key(|(_, item)| item.fingerprint)
        {
            Some((path, item)) => Some(TestLocation {
                file: path.clone(),
                line: Some(item.line),
                fingerprint: Some(item.fingerprint),
            }),
            None => Some(TestLocation {
                file: paths.first()?.clone(),
                line: None,
                fingerprint: None,
            }),
        }
    }
}
