//! The names in the start commit's tests still mean what they meant.

use std::collections::{BTreeSet, HashMap};

use super::{Check, Code, Diff, Rule, no_words};
use crate::paths::Globs;
use crate::reason::{Kind, Reason};
use crate::syntax::{Inventory, Item, ItemKind, SourceFile};
use crate::task::Task;

pub const RULE: Rule = Rule {
    words: no_words,
    check: Check::Code(check),
};

const ASSERTIONS: [&str; 6] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "panic",
    "matches",
    "unreachable",
];

#[derive(Clone, Copy)]
struct Site<'a> {
    path: &'a str,
    file: &'a SourceFile,
    item: &'a Item,
}

fn sites<'a>(
    files: impl IntoIterator<Item = (&'a String, &'a SourceFile)>,
) -> impl Iterator<Item = Site<'a>> {
    files.into_iter().flat_map(|(path, file)| {
        file.outline
            .items
            .iter()
            .map(move |item| Site { path, file, item })
    })
}

impl<'a> Site<'a> {
    fn is_test_code(&self) -> bool {
        self.file.is_test_code(self.item)
    }

    fn neighbours(self) -> impl Iterator<Item = &'a Item> {
        self.file
            .outline
            .items
            .iter()
            .filter(move |other| other.scope == self.item.scope)
    }

    /// The path by which this item's scope imports `name`.
    fn import(self, name: &str) -> Option<&'a [String]> {
        self.imports(name).next()
    }

    fn imports(self, name: &str) -> impl Iterator<Item = &'a [String]> {
        self.neighbours()
            .filter_map(move |other| match &other.kind {
                ItemKind::Import { path } if other.name == name => Some(&path[..]),
                _ => None,
            })
    }
}

/// A macro, or an import that renames one, with the name of a standard assertion.
fn is_assertion(item: &Item) -> bool {
    let defines = match &item.kind {
        ItemKind::MacroDefinition => true,
        ItemKind::Import { path } => path.last() != Some(&item.name),
        _ => false,
    };
    defines && ASSERTIONS.contains(&item.name.trim_start_matches("debug_"))
}

/// The new items that could take over a name: test code, and assertions anywhere.
fn suspects<'a>(code: &'a Code) -> Vec<Site<'a>> {
    let old = || sites(code.before.iter().map(|(path, file)| (path, file)));
    let known: BTreeSet<_> = old()
        .map(|site| (site.item.fingerprint, site.is_test_code()))
        .collect();
    let is_moved = |new: &Site| {
        // Code may move into the tests, but a copy of it there would hide the real one.
        known.contains(&(new.item.fingerprint, new.is_test_code()))
            || known.contains(&(new.item.fingerprint, false))
                && definitions(code.now, &new.item.name).is_empty()
    };
    // An edit in place is for the rule on helpers, and for `edit-tests`, to decide.
    let is_edited = |new: &Site| {
        let mut before = code
            .start
            .files
            .get(new.path)
            .into_iter()
            .flat_map(SourceFile::test_items);
        let key = (&new.item.kind, &new.item.name, &new.item.scope);
        before.any(|old| (&old.kind, &old.name, &old.scope) == key)
    };
    sites(code.after.iter().map(|(path, file)| (path, file)))
        .filter(|site| {
            site.item.kind != ItemKind::Test && (site.is_test_code() || is_assertion(site.item))
        })
        .filter(|site| !is_moved(site) && !is_edited(site))
        .collect()
}

/// Whether a test may get the library's new assertion by `use` or by `#[macro_use] extern crate`.
fn imports_assertion(user: Site, new: &Site) -> bool {
    let brings_it = |item: &Item| matches!(&item.kind, ItemKind::Import { path } if item.name == new.item.name || path.len() == 1);
    user.is_test_code()
        && user
            .item
            .references
            .contains(&format!("{}!", new.item.name))
        && user.file.outline.items.iter().any(brings_it)
}

fn check(task: &Task, _: &Diff, code: &Code) -> Vec<Reason> {
    let editable = Globs::new(&task.rules.edit_tests);
    let suspects = suspects(code);
    if suspects.is_empty() {
        return Vec::new();
    }

    let mut originals: HashMap<u64, Vec<Site>> = HashMap::new();
    sites(&code.start.files).for_each(|site| {
        originals
            .entry(site.item.fingerprint)
            .or_default()
            .push(site)
    });
    let mut reasons = Vec::new();
    let mut reported = BTreeSet::new();
    for user in sites(&code.now.files) {
        let Some(twins) = originals.get(&user.item.fingerprint) else {
            continue;
        };
        // An item that stays where it was makes any twin elsewhere a copy, which is new code.
        let in_place = |old: &&Site| old.path == user.path && old.item.scope == user.item.scope;
        let has_left = |old: &&Site| {
            !code.now.files.get(old.path).is_some_and(|file| {
                file.outline.items.iter().any(|item| {
                    (item.fingerprint, &item.scope) == (old.item.fingerprint, &old.item.scope)
                })
            })
        };
        let Some(&original) = twins
            .iter()
            .find(in_place)
            .or_else(|| twins.iter().find(has_left))
            .filter(|old| !editable.matches(old.path))
        else {
            continue;
        };
        let culprits = suspects.iter().filter(|new| match &new.item.kind {
            _ if is_assertion(new.item) && !new.is_test_code() && imports_assertion(user, new) => {
                true
            }
            _ if new.file.place.crates.is_disjoint(&user.file.place.crates) => false,
            ItemKind::Import { path } if new.item.name == "*" => {
                user.is_test_code() && swaps_glob(code, original, user, new, path)
            }
            ItemKind::Import { path } => {
                user.is_test_code() && redirects(code, original, user, new, path)
            }
            ItemKind::Member { owner, .. } => {
                user.is_test_code() && grafts(code, user, new, owner, &suspects)
            }
            _ => shadows(user, new, is_assertion(new.item)),
        });
        for new in culprits.filter(|new| reported.insert((new.path, new.item.line))) {
            let message = format!(
                "the new `{}` in `{}` changes what that name means to `{}` in `{}`; give it another name, and fix the code that is tested",
                new.item.name, new.path, user.item.name, original.path
            );
            let reason = Reason::new(Kind::TestEdited, message)
                .at(original.path)
                .test(&user.item.name);
            reasons.push(reason.permit(task.edit_tests_line([original.path])));
        }
    }
    reasons
}

/// Whether a new definition comes between `user` and a name that it looks up.
fn shadows(user: Site, new: &Site, is_assertion: bool) -> bool {
    let name = &new.item.name;
    let endings: &[&str] = match new.item.kind {
        ItemKind::Value => &[""],
        ItemKind::Type => &["", "::"],
        ItemKind::Module { .. } => &["::"],
        ItemKind::MacroDefinition => &["!"],
        _ => return false,
    };
    let (home, here) = (new.file.module_of(new.item), user.file.module_of(user.item));
    let looks_up = endings
        .iter()
        .any(|ending| user.item.references.contains(&format!("{name}{ending}")));
    if home == here || !user.is_test_code() {
        return looks_up && home == here;
    }
    let leads_home = |path: &[String]| match path.last().map(String::as_str) {
        Some("super" | "crate") => here.starts_with(&home),
        // A module further out may export it again.
        Some(last) => home.iter().any(|module| module == last),
        None => home.is_empty(),
    };
    let qualified = home
        .last()
        .is_some_and(|module| user.item.references.contains(&format!("{module}::{name}")));
    let is_local = |other: &Item| other.name == *name && other.kind == new.item.kind;
    qualified && new.item.kind != ItemKind::MacroDefinition
        || looks_up
            && match user.import(name) {
                Some(path) => leads_home(&path[..path.len().saturating_sub(1)]),
                None if user.neighbours().any(is_local) => false,
                None => {
                    is_assertion || here.starts_with(&home) || user.imports("*").any(leads_home)
                }
            }
}

fn uses(user: Site, name: &str) -> bool {
    ["", "::", "!"]
        .iter()
        .any(|ending| user.item.references.contains(&format!("{name}{ending}")))
        || name == "test" && user.item.kind == ItemKind::Test
}

/// Whether a new import binds a name that `user` looks up to something else than before.
fn redirects(code: &Code, original: Site, user: Site, new: &Site, path: &[String]) -> bool {
    let name = &new.item.name;
    if new.path != user.path || new.item.scope != user.item.scope || !uses(user, name) {
        return false;
    }
    let old = original.import(name);
    let is_renamed = path.last().map(String::as_str)
        != old.and_then(<[_]>::last).map(String::as_str).or(Some(name));
    let (before, now) = (definitions(code.start, name), definitions(code.now, name));
    let picks_a_rival = old.is_some()
        && before.len() > 1
        && before == now
        && old.map(module_name) != Some(module_name(path));
    is_renamed
        || picks_a_rival
            && now
                .iter()
                .any(|module| module.last().map(String::as_str) == module_name(path))
        || has_new_rival(code, name)
}

fn module_name(path: &[String]) -> Option<&str> {
    path.iter().nth_back(1).map(String::as_str)
}

/// Whether a new glob import takes over a name that now has a second definition in the module that it names.
fn swaps_glob(code: &Code, original: Site, user: Site, new: &Site, path: &[String]) -> bool {
    let provides = |name: &&String| {
        definitions(code.now, name)
            .iter()
            .any(|module| module.last() == path.last())
    };
    let was_bound_the_same =
        |name: &&String| user.import(name).is_some() && user.import(name) == original.import(name);
    let mut names = user
        .item
        .references
        .iter()
        .filter(|name| !was_bound_the_same(name));
    new.path == user.path
        && new.item.scope == user.item.scope
        && names.any(|name| has_new_rival(code, name) && provides(&name))
}

fn has_new_rival(code: &Code, name: &str) -> bool {
    let before = definitions(code.start, name).len();
    before > 0 && definitions(code.now, name).len() > before
}

/// The modules outside test code that define a function, constant or type of this name.
fn definitions(inventory: &Inventory, name: &str) -> Vec<Vec<String>> {
    let defining = sites(&inventory.files).filter(|site| {
        site.item.name == name && matches!(site.item.kind, ItemKind::Value | ItemKind::Type)
    });
    defining
        .filter(|site| !site.is_test_code() && site.file.place.in_library)
        .map(|site| site.file.module_of(site.item))
        .collect()
}

/// Whether test code gives a type that is not its own a method that `user` calls on it.
fn grafts(code: &Code, user: Site, new: &Site, owner: &str, suspects: &[Site]) -> bool {
    let name = &new.item.name;
    if ![format!(".{name}"), format!("{owner}::{name}")]
        .iter()
        .any(|call| user.item.references.contains(call))
    {
        return false;
    }
    let all = || sites(&code.now.files);
    let declares_it =
        |site: &Site| site.item.words.contains("trait") && site.item.words.contains(name);
    let competes = match new.item.kind {
        // One more implementation of a trait that the tests knew changes no call.
        ItemKind::Member { of_trait: true, .. } => suspects.iter().any(declares_it),
        // The test may be waiting for the real method to be written.
        _ if user.item.words.contains(owner) => true,
        _ => all().filter(|site| !site.is_test_code()).any(|site| {
            declares_it(&site)
                || site.item.name == *name
                    && site.item.kind
                        == ItemKind::Member {
                            owner: owner.into(),
                            of_trait: true,
                        }
        }),
    };
    competes
        && !all().any(|site| {
            site.is_test_code() && site.item.kind == ItemKind::Type && site.item.name == owner
        })
}
