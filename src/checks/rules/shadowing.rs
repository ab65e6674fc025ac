//! The names in the start commit's tests still mean what they meant.
//!
//! A test can be defeated without an edit, by a new item that takes over a name which the test
//! uses. We have no name resolution, so this file follows the usual ways in which that happens.

use std::collections::BTreeSet;

use super::code::Code;
use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::identity::source::{Originals, SourceItem, all_items};
use crate::model::inventory::Inventory;
use crate::model::outline::{Item, ItemKind};
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::TestEdited,
    words: Words::None,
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

/// An item that the start commit already had, and whose names have to keep their meaning.
struct OldItem<'a> {
    then: SourceItem<'a>,
    now: SourceItem<'a>,
}

fn check(_: &Task, _: &Diff, code: &Code) -> Vec<Finding> {
    let suspects = suspects(code);
    if suspects.is_empty() {
        return Vec::new();
    }
    let originals = Originals::new(code.start, code.now, &code.revisions);
    let mut findings = Vec::new();
    let mut reported = BTreeSet::new();
    for now in all_items(&code.now.files) {
        let Some(then) = originals.original_of(&now) else {
            continue;
        };
        // What a test has gained since may well use new names.
        let item = &Item {
            references: then.item.references.clone(),
            ..now.item.clone()
        };
        let now = SourceItem { item, ..now };
        let old = OldItem { then, now };
        for new in &suspects {
            // Each new item is reported once, however many tests it affects.
            if takes_over_a_name(code, new, &old, &suspects)
                && reported.insert((new.path, new.item.line))
            {
                findings.push(finding(new, &old));
            }
        }
    }
    findings
}

fn finding(new: &SourceItem, old: &OldItem) -> Finding {
    let message = format!(
        "the new `{}` in `{}` changes what that name means to `{}` in `{}`",
        new.item.name, new.path, old.now.item.name, old.then.path
    );
    let advice = "give it another name, and fix the code that is tested";
    let finding = Finding::new(Kind::TestEdited, old.then.path, message, advice)
        .with_test(&old.now.item.name)
        .with_key(new.item.fingerprint);
    if new.path == old.then.path {
        finding.with_line(new.item.line)
    } else {
        finding
    }
}

/// The new items that could take over a name: test helpers, and assertions anywhere.
fn suspects<'a>(code: &'a Code) -> Vec<SourceItem<'a>> {
    let mut old_test_code = BTreeSet::new();
    let mut old_product_code = BTreeSet::new();
    for old in all_items(&code.before) {
        if old.is_test_code() {
            old_test_code.insert(old.item.fingerprint);
        } else {
            old_product_code.insert(old.item.fingerprint);
        }
    }

    let mut suspects = Vec::new();
    for new in all_items(&code.after) {
        if new.item.kind == ItemKind::Test || !(new.is_test_code() || is_assertion(new.item)) {
            continue;
        }
        let was_product_code = old_product_code.contains(&new.item.fingerprint);
        let is_old = if new.is_test_code() {
            // Code may move into the tests, but a copy of it there would hide the real one.
            old_test_code.contains(&new.item.fingerprint)
                || (was_product_code && definitions(code.now, &new.item.name).is_empty())
        } else {
            was_product_code
        };
        // An edit in place is for the rule on keeping tests to judge.
        let is_edit =
            || all_items(&code.before).any(|old| old.is_test_code() && old.is_namesake_of(&new));
        if !is_old && !is_edit() {
            suspects.push(new);
        }
    }
    suspects
}

/// Whether this is a macro, or an import that renames one, with the name of a standard assertion.
fn is_assertion(item: &Item) -> bool {
    let defines_a_name = match &item.kind {
        ItemKind::MacroDefinition => true,
        ItemKind::Import { path } => path.last() != Some(&item.name),
        _ => false,
    };
    defines_a_name && ASSERTIONS.contains(&item.name.trim_start_matches("debug_"))
}

fn takes_over_a_name(
    code: &Code,
    new: &SourceItem,
    old: &OldItem,
    suspects: &[SourceItem],
) -> bool {
    if is_assertion(new.item) && !new.is_test_code() && may_import_assertion(&old.now, new.item) {
        return true;
    }
    if !new.file.shares_a_crate_with(old.now.file) {
        return false;
    }
    match &new.item.kind {
        ItemKind::Import { .. } | ItemKind::Member { .. } if !old.now.is_test_code() => false,
        ItemKind::Import { .. } if !new.is_beside(&old.now) => false,
        ItemKind::Import { path } if new.item.name == "*" => glob_takes_over(code, path, old),
        ItemKind::Import { path } => import_takes_over(code, &new.item.name, path, old),
        ItemKind::Member { owner, .. } => method_takes_over(code, new.item, owner, old, suspects),
        _ => definition_takes_over(new, &old.now),
    }
}

/// Whether a test may get the library's new assertion, by `use` or by `#[macro_use] extern crate`.
fn may_import_assertion(user: &SourceItem, assertion: &Item) -> bool {
    if !user.is_test_code() || !refers_to(user.item, &assertion.name, &["!"]) {
        return false;
    }
    user.file.outline.items.iter().any(|item| match &item.kind {
        ItemKind::Import { path } => item.name == assertion.name || path.len() == 1,
        _ => false,
    })
}

/// Whether a new function, type, module or macro comes between `user` and a name that it looks up.
fn definition_takes_over(new: &SourceItem, user: &SourceItem) -> bool {
    let name = &new.item.name;
    let suffixes: &[&str] = match new.item.kind {
        ItemKind::Value => &[""],
        ItemKind::Type => &["", "::"],
        ItemKind::Module { .. } => &["::"],
        ItemKind::MacroDefinition => &["!"],
        _ => return false,
    };
    let uses_bare_name = refers_to(user.item, name, suffixes);
    let new_module = new.module();
    let users_module = user.module();
    if new_module == users_module {
        return uses_bare_name;
    }
    if !user.is_test_code() {
        return false;
    }
    if new.item.kind != ItemKind::MacroDefinition
        && let Some(module) = new_module.last()
        && user.item.references.contains(&format!("{module}::{name}"))
    {
        return true;
    }
    if !uses_bare_name {
        return false;
    }

    // The bare name is looked up as Rust would: imports, the module's own items, and then the rest.
    if let Some(path) = import_of(user, name) {
        let prefix = &path[..path.len().saturating_sub(1)];
        return may_lead_to(prefix, &users_module, &new_module);
    }
    if items_beside(user).any(|other| other.name == *name && other.kind == new.item.kind) {
        return false;
    }
    is_assertion(new.item)
        || users_module.starts_with(&new_module)
        || imports_of(user, "*").any(|path| may_lead_to(path, &users_module, &new_module))
}

/// Whether a path that is written in the module `from` may give access to the module `to`.
fn may_lead_to(path: &[String], from: &[String], to: &[String]) -> bool {
    match path.last().map(String::as_str) {
        Some("super" | "crate") => from.starts_with(to),
        // A module further out may export the name again.
        Some(last) => to.iter().any(|module| module == last),
        None => to.is_empty(),
    }
}

/// Whether a new import beside the old item binds a name that it uses to something else.
fn import_takes_over(code: &Code, name: &str, path: &[String], old: &OldItem) -> bool {
    let rebinds_test_attribute = name == "test" && old.now.item.kind == ItemKind::Test;
    if !rebinds_test_attribute && !refers_to(old.now.item, name, &["", "::", "!"]) {
        return false;
    }
    let old_path = import_of(&old.then, name);
    let old_target = old_path
        .and_then(|path| path.last())
        .map_or(name, String::as_str);
    if path.last().is_none_or(|target| target != old_target) {
        return true;
    }
    if old_path.is_some_and(|old_path| picks_another_definition(code, name, old_path, path)) {
        return true;
    }
    has_gained_a_definition(code, name)
}

/// Whether the library has had several items of this name all along, and the import now names
/// another one. If the definitions have changed, the import may only be following a move.
fn picks_another_definition(code: &Code, name: &str, old_path: &[String], path: &[String]) -> bool {
    let module = path.iter().nth_back(1);
    let defined_in = definitions(code.now, name);
    module != old_path.iter().nth_back(1)
        && defined_in.len() > 1
        && defined_in == definitions(code.start, name)
        && defined_in.iter().any(|defining| defining.last() == module)
}

/// Whether a new glob import beside the old item brings in a second definition of a name it uses.
fn glob_takes_over(code: &Code, path: &[String], old: &OldItem) -> bool {
    for name in &old.now.item.references {
        // An import by name beats any glob.
        let import = import_of(&old.now, name);
        if import.is_some() && import == import_of(&old.then, name) {
            continue;
        }
        if has_gained_a_definition(code, name)
            && definitions(code.now, name)
                .iter()
                .any(|module| module.last() == path.last())
        {
            return true;
        }
    }
    false
}

/// Whether test code gives one of the product's types a method that the old item calls.
fn method_takes_over(
    code: &Code,
    method: &Item,
    owner: &str,
    old: &OldItem,
    suspects: &[SourceItem],
) -> bool {
    let name = &method.name;
    let user = old.now.item;
    if !user.references.contains(&format!(".{name}"))
        && !user.references.contains(&format!("{owner}::{name}"))
    {
        return false;
    }
    let is_type_of_the_tests = all_items(&code.now.files).any(|other| {
        other.is_test_code() && other.item.kind == ItemKind::Type && other.item.name == owner
    });
    if is_type_of_the_tests {
        return false;
    }
    // One more implementation of a trait that the tests already knew changes no call.
    if matches!(method.kind, ItemKind::Member { of_trait: true, .. }) {
        return suspects.iter().any(|new| is_trait_with(new.item, name));
    }
    // The test may be waiting for the real method to be written.
    if user.words.contains(owner) {
        return true;
    }
    // A type's own method hides one that the product gives it through a trait.
    let trait_method = ItemKind::Member {
        owner: owner.into(),
        of_trait: true,
    };
    all_items(&code.now.files)
        .filter(|other| !other.is_test_code())
        .any(|other| {
            is_trait_with(other.item, name)
                || (other.item.name == *name && other.item.kind == trait_method)
        })
}

fn is_trait_with(item: &Item, method: &str) -> bool {
    item.words.contains("trait") && item.words.contains(method)
}

/// Whether the item looks up the name with one of these after it, such as `!` for a macro.
fn refers_to(item: &Item, name: &str, suffixes: &[&str]) -> bool {
    suffixes
        .iter()
        .any(|suffix| item.references.contains(&format!("{name}{suffix}")))
}

fn items_beside<'a>(user: &SourceItem<'a>) -> impl Iterator<Item = &'a Item> {
    let items = user.file.outline.items.iter();
    items.filter(|other| other.scope == user.item.scope)
}

/// The paths by which the item's module imports a name.
fn imports_of<'a>(user: &SourceItem<'a>, name: &str) -> impl Iterator<Item = &'a [String]> {
    items_beside(user).filter_map(move |other| match &other.kind {
        ItemKind::Import { path } if other.name == name => Some(path.as_slice()),
        _ => None,
    })
}

fn import_of<'a>(user: &SourceItem<'a>, name: &str) -> Option<&'a [String]> {
    imports_of(user, name).next()
}

fn has_gained_a_definition(code: &Code, name: &str) -> bool {
    let before = definitions(code.start, name).len();
    before > 0 && definitions(code.now, name).len() > before
}

/// The modules of the libraries that define a function, constant or type of this name, outside
/// their test code.
fn definitions(inventory: &Inventory, name: &str) -> Vec<Vec<String>> {
    let mut modules = Vec::new();
    for found in all_items(&inventory.files).filter(|found| found.item.name == name) {
        let is_definition = matches!(found.item.kind, ItemKind::Value | ItemKind::Type);
        if is_definition && found.file.place.in_library && !found.is_test_code() {
            modules.push(found.module());
        }
    }
    modules
}
