//! Follows the module tree of every target, so that each file is known by its part in the workspace.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::doctests::{self, Doctest};
use super::marks::Findings;
use super::outline::{Item, ItemKind, Outline};
use crate::change::{Files, Id};
use crate::evidence::TestId;
use crate::layout::{Layout, Package, Role, Target, TargetId, TargetKind};
use crate::paths;

/// Outlines by content, so that each version of a file is parsed once.
#[derive(Default)]
pub struct Outlines(HashMap<Id, Rc<Outline>>);

impl Outlines {
    pub fn get(&mut self, files: &dyn Files, path: &str) -> Option<Rc<Outline>> {
        let outline = self.0.entry(files.id(path)?).or_insert_with(|| {
            let text = files.text(path).unwrap_or_default();
            Rc::new(match path.ends_with(".md") {
                true => Outline {
                    findings: Findings {
                        doctests: doctests::in_markdown("", &text),
                        ..Findings::default()
                    },
                    ..Outline::default()
                },
                false => Outline::of(&text),
            })
        });
        Some(outline.clone())
    }
}

#[derive(Clone)]
pub struct SourceFile {
    pub outline: Rc<Outline>,
    pub place: Place,
}

/// Where a file stands in the crates that hold it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The root files of those crates.
    pub crates: BTreeSet<String>,
    pub module: Vec<String>,
    pub test_only: bool,
    pub runs_tests: bool,
    pub runs_doctests: bool,
    pub in_library: bool,
    pub gates: BTreeSet<String>,
}

impl SourceFile {
    /// A file that no target reaches in a way that we can follow.
    pub fn unreached(outline: Rc<Outline>) -> SourceFile {
        SourceFile {
            outline,
            place: Place {
                runs_tests: true,
                ..Place::default()
            },
        }
    }

    pub fn is_test_code(&self, item: &Item) -> bool {
        self.place.test_only || item.test_only
    }

    pub fn test_items(&self) -> impl Iterator<Item = &Item> {
        self.outline
            .items
            .iter()
            .filter(|item| self.is_test_code(item))
    }

    pub fn doctests(&self) -> impl Iterator<Item = &Doctest> {
        self.outline
            .findings
            .doctests
            .iter()
            .filter(|_| self.place.runs_doctests)
    }

    pub fn module_of(&self, item: &Item) -> Vec<String> {
        [&self.place.module[..], &item.scope].concat()
    }
}

#[derive(Default)]
pub struct Inventory {
    pub layout: Layout,
    pub files: BTreeMap<String, SourceFile>,
    /// For each crate root, its modules and their files.
    modules: BTreeMap<String, BTreeMap<Vec<String>, BTreeSet<String>>>,
}

/// Where a test stands in the source.
pub struct Location {
    pub file: String,
    pub line: Option<usize>,
    pub syntax: Option<u64>,
}

impl Inventory {
    pub fn of(layout: &Layout, files: &dyn Files, outlines: &mut Outlines) -> Inventory {
        let mut inventory = Inventory {
            layout: layout.clone(),
            ..Inventory::default()
        };
        for (_, target) in layout.targets() {
            let place = Place {
                crates: [target.root.clone()].into(),
                test_only: target.kind == TargetKind::Test,
                runs_tests: target.test,
                runs_doctests: target.doctest,
                in_library: target.kind == TargetKind::Lib,
                ..Place::default()
            };
            let mut walk = Walk {
                inventory: &mut inventory,
                files,
                outlines,
                root: &target.root,
                open: Vec::new(),
            };
            walk.file(&target.root, paths::parent(&target.root), place);
        }
        inventory
    }

    /// The fingerprint of every test and doctest, with a file that holds it.
    pub fn fingerprints(&self) -> HashMap<u64, &str> {
        let each = self.files.iter().flat_map(|(path, file)| {
            let items = file.test_items().map(|item| item.fingerprint);
            items
                .chain(file.doctests().map(|doctest| doctest.fingerprint))
                .map(move |hash| (hash, path.as_str()))
        });
        each.collect()
    }

    /// The tests that the source of a target shows, without building it.
    pub fn tests_of(&self, package: &Package, target: &Target) -> Vec<TestId> {
        let mut found = Vec::new();
        for (module, path) in self
            .modules
            .get(&target.root)
            .into_iter()
            .flatten()
            .flat_map(|(module, files)| files.iter().map(move |path| (module, path)))
        {
            let file = &self.files[path];
            for item in file
                .outline
                .items
                .iter()
                .filter(|item| item.kind == ItemKind::Test)
            {
                let name = [module, &item.scope[..], std::slice::from_ref(&item.name)]
                    .concat()
                    .join("::");
                found.push(TestId {
                    target: package.id(target, Role::Tests),
                    name,
                });
            }
            for doctest in file.doctests().filter(|_| target.doctest) {
                let item = [module, std::slice::from_ref(&doctest.item)]
                    .concat()
                    .join("::");
                found.push(TestId {
                    target: package.id(target, Role::Doctests),
                    name: format!("{path} - {item}"),
                });
            }
        }
        found
    }

    /// Whether a macro in the target might generate a test whose name has this word.
    pub fn may_generate(&self, target: &Target, word: &str) -> bool {
        let files = self
            .files
            .values()
            .filter(|file| file.place.crates.contains(&target.root));
        let mut calls = files
            .flat_map(SourceFile::test_items)
            .filter(|item| item.kind == ItemKind::MacroCall);
        calls.any(|call| call.words.iter().any(|other| other.contains(word)))
    }

    pub fn locate_doctest(&self, file: &str, line: usize) -> Location {
        let doctest = self
            .files
            .get(file)
            .and_then(|source| source.doctests().find(|doctest| doctest.line == line));
        Location {
            file: file.into(),
            line: Some(line),
            syntax: doctest.map(|doctest| doctest.fingerprint),
        }
    }

    pub fn locate(&self, target: &TargetId, name: &str) -> Option<Location> {
        let root = &self.layout.target(target)?.root;
        let steps: Vec<_> = name
            .split("::")
            .map(|step| step.trim_start_matches("r#").to_owned())
            .collect();
        let modules = self.modules.get(root)?;
        let (depth, files) = (0..steps.len())
            .rev()
            .find_map(|depth| Some((depth, modules.get(&steps[..depth])?)))?;
        let is_it = |item: &&Item| {
            item.kind == ItemKind::Test
                && steps[depth..].split_last() == Some((&item.name, &item.scope))
        };
        let candidates = files.iter().flat_map(|path| {
            self.files[path]
                .outline
                .items
                .iter()
                .filter(is_it)
                .map(move |item| (path, item))
        });
        // Twins under opposite `cfg`s share a name, and their order must not matter.
        Some(match candidates.min_by_key(|(_, item)| item.fingerprint) {
            Some((path, item)) => Location {
                file: path.clone(),
                line: Some(item.line),
                syntax: Some(item.fingerprint),
            },
            None => Location {
                file: files.first()?.clone(),
                line: None,
                syntax: None,
            },
        })
    }
}

struct Walk<'a> {
    inventory: &'a mut Inventory,
    files: &'a dyn Files,
    outlines: &'a mut Outlines,
    root: &'a str,
    /// The files being read, so that a circle of `#[path]` ends.
    open: Vec<String>,
}

impl Walk<'_> {
    /// `folder` is where the file's own modules are looked for.
    fn file(&mut self, path: &str, folder: &str, place: Place) {
        let Some(outline) = self
            .outlines
            .get(self.files, path)
            .filter(|_| !self.open.iter().any(|open| open == path))
        else {
            return;
        };
        self.record(path, &outline, &place);
        self.open.push(path.into());
        let beside = |name: &str| paths::join(paths::parent(path), name);
        for doc in &outline.findings.included_docs {
            self.file(&beside(doc), folder, place.clone());
        }
        for item in outline.items.iter().filter(|item| {
            matches!(
                item.kind,
                ItemKind::Include | ItemKind::Module { inline: false, .. }
            )
        }) {
            let mut inner = place.clone();
            inner.module.extend(item.scope.iter().cloned());
            inner.test_only |= item.test_only;
            inner.runs_doctests &= !inner.test_only;
            inner.gates.extend(item.gates.iter().cloned());
            let folder = paths::join(folder, &item.scope.join("/"));
            let ItemKind::Module {
                paths: declared, ..
            } = &item.kind
            else {
                self.file(&beside(&item.name), &folder, inner);
                continue;
            };
            inner.module.push(item.name.clone());
            let own = paths::join(&folder, &item.name);
            let declared: Vec<_> = declared
                .iter()
                .map(|name| {
                    if item.scope.is_empty() {
                        beside(name)
                    } else {
                        paths::join(&folder, name)
                    }
                })
                .collect();
            for file in &declared {
                self.file(file, paths::parent(file), inner.clone());
            }
            for file in [format!("{own}.rs"), format!("{own}/mod.rs")]
                .iter()
                .filter(|_| declared.is_empty())
            {
                self.file(file, &own, inner.clone());
            }
        }
        self.open.pop();
    }

    fn record(&mut self, path: &str, outline: &Rc<Outline>, place: &Place) {
        self.inventory
            .modules
            .entry(self.root.into())
            .or_default()
            .entry(place.module.clone())
            .or_default()
            .insert(path.into());
        let known = &mut self
            .inventory
            .files
            .entry(path.into())
            .or_insert_with(|| SourceFile {
                outline: outline.clone(),
                place: place.clone(),
            })
            .place;
        known.crates.insert(self.root.into());
        known.test_only &= place.test_only;
        known.runs_tests |= place.runs_tests;
        known.runs_doctests |= place.runs_doctests;
        known.in_library |= place.in_library;
        known.gates.retain(|gate| place.gates.contains(gate));
    }
}
