//! Follows the module tree of every target, to find each source file and its place.

use std::rc::Rc;

use super::outlines::Outlines;
use crate::model::change::Files;
use crate::model::inventory::{Inventory, Place, SourceFile};
use crate::model::layout::{Layout, TargetKind};
use crate::model::outline::{Item, ItemKind, Outline};
use crate::model::path::RepoPath;

pub fn read_inventory(layout: &Layout, files: &dyn Files, outlines: &mut Outlines) -> Inventory {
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
        let mut walk = CrateWalk {
            inventory: &mut inventory,
            files,
            outlines,
            root: &target.root,
            ancestors: Vec::new(),
        };
        walk.visit(&target.root, &target.root.parent(), &place);
    }
    inventory
}

struct CrateWalk<'a> {
    inventory: &'a mut Inventory,
    files: &'a dyn Files,
    outlines: &'a mut Outlines,
    root: &'a RepoPath,
    /// The files that led to the current one, so that a circle of `#[path]` comes to an end.
    ancestors: Vec<RepoPath>,
}

impl CrateWalk<'_> {
    /// `module_folder` is where the file's own modules are looked for.
    fn visit(&mut self, path: &RepoPath, module_folder: &RepoPath, place: &Place) {
        if self.ancestors.contains(path) {
            return;
        }
        let Some(outline) = self.outlines.get(self.files, path) else {
            return;
        };
        self.record(path, &outline, place);

        self.ancestors.push(path.clone());
        for doc in &outline.included_docs {
            self.visit(&path.parent().join(doc), module_folder, place);
        }
        for item in &outline.items {
            match &item.kind {
                ItemKind::Include => {
                    let folder = module_folder.join(item.scope.join("/"));
                    self.visit(
                        &path.parent().join(&item.name),
                        &folder,
                        &place_of(item, place),
                    );
                }
                ItemKind::Module {
                    inline: false,
                    paths,
                } => {
                    self.visit_module(item, paths, path, module_folder, place);
                }
                // What a test includes is its data.
                _ if item.test_only || place.test_only => {}
                _ => {
                    for included in &item.includes {
                        let folders = path.parent().ancestors().chain([RepoPath::root()]);
                        let mut files = folders.map(|it| it.join(included.trim_start_matches('/')));
                        if let Some(file) = files.find(|it| self.files.blob(it).is_some()) {
                            self.visit(&file, module_folder, &place_of(item, place));
                        }
                    }
                }
            }
        }
        self.ancestors.pop();
    }

    /// Visits the files of `mod name;`, which stands in the file `parent`.
    fn visit_module(
        &mut self,
        module: &Item,
        path_attributes: &[String],
        parent: &RepoPath,
        parents_folder: &RepoPath,
        parents_place: &Place,
    ) {
        let mut place = place_of(module, parents_place);
        place.module.push(module.name.clone());
        let folder = parents_folder.join(module.scope.join("/"));

        if path_attributes.is_empty() {
            let own_folder = folder.join(&module.name);
            self.visit(
                &folder.join(format!("{}.rs", module.name)),
                &own_folder,
                &place,
            );
            self.visit(&own_folder.join("mod.rs"), &own_folder, &place);
            return;
        }
        // `#[path]` is relative to the declaring file, unless it stands in an inline module.
        let base = if module.scope.is_empty() {
            parent.parent()
        } else {
            folder
        };
        for declared in path_attributes {
            let file = base.join(declared);
            self.visit(&file, &file.parent(), &place);
        }
    }

    fn record(&mut self, path: &RepoPath, outline: &Rc<Outline>, place: &Place) {
        let modules = self.inventory.modules.entry(self.root.clone()).or_default();
        modules
            .entry(place.module.clone())
            .or_default()
            .insert(path.clone());

        let Some(known) = self.inventory.files.get_mut(path) else {
            let file = SourceFile {
                outline: Rc::clone(outline),
                place: place.clone(),
            };
            self.inventory.files.insert(path.clone(), file);
            return;
        };
        // A file that is reached in several ways keeps only the restrictions that all of them have.
        let known = &mut known.place;
        known.crates.insert(self.root.clone());
        known.test_only &= place.test_only;
        known.runs_tests |= place.runs_tests;
        known.runs_doctests |= place.runs_doctests;
        known.in_library |= place.in_library;
        known.gates.retain(|gate| place.gates.contains(gate));
    }
}

/// The place of the code that an item brings in, given the place of the item's file.
fn place_of(item: &Item, outer: &Place) -> Place {
    let mut place = outer.clone();
    place.module.extend(item.scope.iter().cloned());
    place.gates.extend(item.gates.iter().cloned());
    place.test_only |= item.test_only;
    place.runs_doctests &= !place.test_only;
    place
}
