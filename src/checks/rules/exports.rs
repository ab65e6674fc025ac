//! The paths under which a library offers its items and their methods, read from its outlines.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::identity::source::{SourceItem, all_items};
use crate::model::inventory::Inventory;
use crate::model::outline::{Fingerprint, ItemKind};
use crate::model::path::RepoPath;

type Path = Vec<String>;

#[derive(Default)]
pub struct Exports<'a> {
    /// The items outside tests, by the module that holds them.
    modules: BTreeMap<Path, Vec<SourceItem<'a>>>,
    /// The public methods and constants of each type, by its name.
    members: BTreeMap<&'a str, Vec<SourceItem<'a>>>,
    exported: BTreeMap<Path, SourceItem<'a>>,
    /// The public modules with a glob import that we cannot follow, which may export anything.
    open_modules: BTreeSet<Path>,
    /// Each module that has been exported, with the path that it got.
    visited: BTreeSet<(Path, Path)>,
    /// The words in macros, which may define an item of that name.
    in_macros: BTreeSet<&'a str>,
}

impl<'a> Exports<'a> {
    /// `root` is the library's root file.
    pub fn of(inventory: &'a Inventory, root: &RepoPath) -> Exports<'a> {
        let mut exports = Exports::default();
        for found in all_items(&inventory.files) {
            if !found.file.place.crates.contains(root) || found.is_test_code() {
                continue;
            }
            let item = found.item;
            let mut module = found.module();
            match &item.kind {
                ItemKind::Member { owner, .. } => {
                    if item.is_public {
                        exports.members.entry(owner).or_default().push(found);
                    }
                    continue;
                }
                ItemKind::MacroCall | ItemKind::MacroDefinition => {
                    exports.in_macros.extend(
                        item.words
                            .iter()
                            .map(String::as_str)
                            .filter(|word| item.kind == ItemKind::MacroCall || *word != item.name),
                    );
                    // `#[macro_export]` puts a macro in the root, wherever it is defined.
                    module.clear();
                }
                _ => {}
            }
            exports.modules.entry(module).or_default().push(found);
        }
        exports.export_module(&[], &[], &mut Vec::new());
        exports
    }

    /// What `now` lacks. Of a module or type that is gone, the contents are not listed.
    pub fn lost_in(&self, now: &Exports) -> Vec<(String, SourceItem<'a>)> {
        let mut lost = Vec::new();
        for (path, item) in &self.exported {
            let Some((name, parent)) = path.split_last() else {
                continue;
            };
            let has_parent = parent.is_empty() || now.exported.contains_key(parent);
            let may_be_unseen = now.open_modules.contains(parent)
                || (now.in_macros.contains(name.as_str())
                    && !self.in_macros.contains(name.as_str()));
            // The methods of an alias, or of another crate's type, are out of our sight.
            let has_new_owner = matches!(item.item.kind, ItemKind::Member { .. })
                && !now.has_members_under(parent)
                && now.fingerprint_at(parent) != self.fingerprint_at(parent);
            if has_parent && !has_new_owner && !may_be_unseen && !now.exported.contains_key(path) {
                lost.push((path.join("::"), *item));
            }
        }
        lost
    }

    fn has_members_under(&self, parent: &[String]) -> bool {
        let mut from_parent = self.exported.range(parent.to_vec()..).skip(1);
        from_parent
            .next()
            .is_some_and(|(path, _)| path.starts_with(parent))
    }

    fn fingerprint_at(&self, path: &[String]) -> Option<Fingerprint> {
        Some(self.exported.get(path)?.item.fingerprint)
    }

    /// Exports the public items of `module` under `public_path`. `entered` holds the modules that
    /// led here, so that a circle of imports ends.
    fn export_module(
        &mut self,
        module: &[String],
        public_path: &[String],
        entered: &mut Vec<Path>,
    ) {
        let is_new = self.visited.insert((module.into(), public_path.into()));
        if !is_new || entered.iter().any(|other| other == module) {
            return;
        }
        entered.push(module.into());
        for found in self.modules.get(module).cloned().unwrap_or_default() {
            let item = found.item;
            if !item.is_public || item.name == "_" {
                continue;
            }
            let own_path = std::slice::from_ref(&item.name);
            let definition = match &item.kind {
                ItemKind::Import { path } => path.as_slice(),
                _ => own_path,
            };
            let inner_module = self.resolve_module(module, definition);
            let mut path = public_path.to_vec();
            if item.name != "*" {
                path.push(item.name.clone());
                self.exported.insert(path.clone(), found);
                self.export_members(definition.last().unwrap_or(&item.name), &path);
            }
            if let Some(inner) = inner_module {
                self.export_module(&inner, &path, entered);
            } else if item.name == "*" {
                self.open_modules.insert(path);
            }
        }
        entered.pop();
    }

    fn export_members(&mut self, type_name: &str, public_path: &[String]) {
        for member in self.members.get(type_name).into_iter().flatten() {
            let path = [public_path, std::slice::from_ref(&member.item.name)].concat();
            self.exported.insert(path, *member);
        }
    }

    /// The module of this crate that a path means, where it is written in `from`.
    fn resolve_module(&self, from: &[String], path: &[String]) -> Option<Path> {
        let mut module = from.to_vec();
        for step in path {
            match step.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                _ => module.push(step.clone()),
            }
        }
        self.modules.contains_key(&module).then_some(module)
    }
}
