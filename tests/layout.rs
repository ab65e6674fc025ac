//! Holds the sources to the layout in docs/architecture.md: no import upward, and no circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};
use walkdir::WalkDir;

/// A folder of src/ may import only from rows below its own.
const ROWS: [&[&str]; 12] = [
    &["cli"],
    &["ui"],
    &["run"],
    &["journal"],
    &["agent"],
    &["evaluate"],
    &["checks"],
    &["checkout"],
    &["config"],
    &["cargo", "git", "syntax"],
    &["process"],
    &["model"],
];

/// The one folder that may use each of these crates.
const OWNERS: [(&str, &str); 8] = [
    ("git2", "git"),
    ("cargo_metadata", "cargo"),
    ("cargo_config2", "cargo"),
    ("syn", "syntax"),
    ("proc_macro2", "syntax"),
    ("clap", "cli"),
    ("indicatif", "ui"),
    ("askama", "ui"),
];

/// A module's path below the crate's root, such as `["git", "refs"]`.
type Module = Vec<String>;

/// The paths that each file names, made absolute. Those into this crate start with `crate`.
struct Sources(BTreeMap<Module, BTreeSet<Vec<String>>>);

impl Sources {
    fn of_this_crate() -> Sources {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut files = Vec::new();
        for entry in WalkDir::new(&src) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let name = path
                    .strip_prefix(&src)
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .replace('\\', "/");
                files.push((name, std::fs::read_to_string(path).unwrap()));
            }
        }
        Sources::parse(files)
    }

    fn parse(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Sources {
        let mut sources = BTreeMap::new();
        for (name, text) in files {
            let steps = name.as_ref().trim_end_matches(".rs").split('/');
            let module: Module = steps
                .filter(|step| !["mod", "main"].contains(step))
                .map(String::from)
                .collect();
            let file = syn::parse_file(text.as_ref()).unwrap();
            let mut finder = PathFinder {
                module: module.clone(),
                children: children(&file),
                paths: BTreeSet::new(),
            };
            finder.visit_file(&file);
            sources.insert(module, finder.paths);
        }
        Sources(sources)
    }

    /// The other files that this one names.
    fn imports(&self, module: &Module) -> BTreeSet<&Module> {
        let mut files = BTreeSet::new();
        for path in self.0[module].iter().filter(|path| path[0] == "crate") {
            let mut prefixes = (1..=path.len()).rev().map(|length| &path[1..length]);
            let (file, _) = prefixes
                .find_map(|prefix| self.0.get_key_value(prefix))
                .unwrap();
            if file != module {
                files.insert(file);
            }
        }
        files
    }

    fn upward_imports(&self) -> Vec<String> {
        let mut found = Vec::new();
        for module in self.0.keys().filter(|module| !module.is_empty()) {
            for imported in self.imports(module) {
                if imported.first() != module.first() && row(imported) <= row(module) {
                    found.push(format!(
                        "{} imports {}",
                        module.join("::"),
                        imported.join("::")
                    ));
                }
            }
        }
        found
    }

    /// The files that are part of a circle of imports.
    fn files_in_circles(&self) -> Vec<String> {
        let imports: BTreeMap<&Module, _> = self
            .0
            .keys()
            .map(|module| (module, self.imports(module)))
            .collect();
        let mut found = Vec::new();
        for &module in imports.keys() {
            let mut reached = BTreeSet::new();
            let mut to_visit = Vec::from_iter(imports[module].iter().copied());
            while let Some(next) = to_visit.pop() {
                if reached.insert(next) {
                    to_visit.extend(&imports[next]);
                }
            }
            if reached.contains(module) {
                found.push(module.join("::"));
            }
        }
        found
    }

    fn uses_outside_the_owner(&self) -> Vec<String> {
        let mut found = Vec::new();
        for (module, paths) in &self.0 {
            for (name, owner) in OWNERS {
                let is_owner = module.first().is_some_and(|folder| folder == owner);
                if !is_owner && paths.iter().any(|path| path[0] == name) {
                    found.push(format!("{} uses {name}", module.join("::")));
                }
            }
        }
        found
    }
}

/// main.rs lies above all rows, and util/ below them.
fn row(module: &Module) -> usize {
    match module.first().map(String::as_str) {
        None => 0,
        Some("util") => ROWS.len() + 1,
        Some(folder) => {
            let position = ROWS.iter().position(|row| row.contains(&folder));
            1 + position.unwrap_or_else(|| panic!("src/{folder} has no row in the layout"))
        }
    }
}

fn children(file: &syn::File) -> Vec<String> {
    let mut names = Vec::new();
    for item in &file.items {
        if let syn::Item::Mod(child) = item {
            names.push(child.ident.to_string());
        }
    }
    names
}

struct PathFinder {
    module: Module,
    /// The modules that the file declares, which it can name without any prefix.
    children: Vec<String>,
    paths: BTreeSet<Vec<String>>,
}

impl PathFinder {
    fn add(&mut self, path: &[String]) {
        let ups = path.iter().take_while(|step| *step == "super").count();
        let (base, rest) = if path[0] == "self" {
            (self.module.as_slice(), &path[1..])
        } else if ups > 0 || self.children.contains(&path[0]) {
            (&self.module[..self.module.len() - ups], &path[ups..])
        } else {
            self.paths.insert(path.to_vec());
            return;
        };
        self.paths
            .insert([&["crate".to_owned()], base, rest].concat());
    }

    fn add_use(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(step) => self.add_use(&with(&step.ident), &step.tree),
            syn::UseTree::Name(leaf) => self.add(&with(&leaf.ident)),
            syn::UseTree::Rename(leaf) => self.add(&with(&leaf.ident)),
            syn::UseTree::Glob(_) => self.add(prefix),
            syn::UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(prefix, tree);
                }
            }
        }
    }
}

impl Visit<'_> for PathFinder {
    fn visit_item_mod(&mut self, inline: &syn::ItemMod) {
        self.module.push(inline.ident.to_string());
        visit::visit_item_mod(self, inline);
        self.module.pop();
    }

    fn visit_item_use(&mut self, statement: &syn::ItemUse) {
        self.add_use(&[], &statement.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add(&Vec::from_iter(
                path.segments.iter().map(|step| step.ident.to_string()),
            ));
        }
        visit::visit_path(self, path);
    }

    /// `pub(super)` holds a path that imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

const NONE: [String; 0] = [];

#[test]
fn no_folder_imports_from_its_own_row_or_one_above() {
    assert_eq!(Sources::of_this_crate().upward_imports(), NONE);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(Sources::of_this_crate().files_in_circles(), NONE);
}

#[test]
fn each_outside_tool_has_one_owner() {
    assert_eq!(Sources::of_this_crate().uses_outside_the_owner(), NONE);
}

#[test]
fn each_kind_of_breach_is_found() {
    let sources = Sources::parse([
        (
            "git/mod.rs",
            "mod refs; pub use refs::Head; pub struct Repo;",
        ),
        ("git/refs.rs", "pub struct Head(super::Repo);"),
        ("cargo/mod.rs", "use crate::{git::Repo, model::id};"),
        (
            "model/id.rs",
            "fn f() -> git2::Oid { crate::git::refs::head() }",
        ),
    ]);
    assert_eq!(
        sources.upward_imports(),
        ["cargo imports git", "model::id imports git::refs"]
    );
    assert_eq!(sources.files_in_circles(), ["git", "git::refs"]);
    assert_eq!(sources.uses_outside_the_owner(), ["model::id uses git2"]);
}
