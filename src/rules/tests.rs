//! Runs all rules on edits to a small crate that exists only in memory.

mod accepted;
mod refused;

use std::collections::{BTreeMap, BTreeSet};

use super::{Code, Diff, check_code, check_diff, toml};
use crate::change::{Change, Entry, FileStat, Files, Mode};
use crate::layout::{Layout, Package, Target, TargetKind};
use crate::paths;
use crate::reason::Reason;
use crate::syntax::{Inventory, Outlines};
use crate::task::{Check, CommandLine, Task};

const LIB: &str = "src/lib.rs";
const TEST: &str = "tests/prices.rs";
const COMMON: &str = "tests/common/mod.rs";
const MANIFEST: &str = "Cargo.toml";
const CONFIG: &str = ".cargo/config.toml";

const NET: &str = "/// ```\n/// assert_eq!(shop::net(120), 100);\n/// ```\npub fn net(gross: u32) -> u32 { gross * 5 / 6 }\n";
const UNIT_TEST: &str =
    "#[test] fn nothing_is_free() { assert!([0].iter().all(|n| net(*n) == 0)); }";

fn shop() -> Tree {
    let lib = format!(
        "{NET}pub struct Cart;\nimpl Cart {{ pub fn total(&self) -> u32 {{ 0 }} }}\n\
         #[cfg(test)] mod tests {{ use super::*; {UNIT_TEST} }}\n"
    );
    let test = r#"mod common;
        use shop::{net, Cart};
        #[test] fn tax_is_removed() { assert_eq!(net(common::gross()), 100); }
        #[test] fn cart_is_empty() { let cart = Cart; let empty = 0; assert!(cart.total() == empty); }
        #[test] fn lists_add_up() { struct Row(u32); common::each("tests/lists", |n| Row(n).0); }
        macro_rules! exact { ($($name:ident: $n:expr),*) => { $(#[test] fn $name() { assert_eq!($n % 6, 0); })* } }
        exact!(six: 6, twelve: 12);
    "#;
    let common = r#"const UNIT: &str = "cents";
        #[derive(Debug, Clone)] pub struct Price(u32);
        pub fn gross() -> u32 { println!("{UNIT}"); Price(120).0 }
        pub fn each(folder: &str, check: fn(u32) -> u32) {}
        pub fn unused() {}
    "#;
    let manifest = "[package]\nname = 'shop'\n[package.metadata.ralph.tasks.t]\ngoal = 'g'\n";
    let files = [
        (LIB, &*lib),
        (TEST, test),
        (COMMON, common),
        (MANIFEST, manifest),
        ("tests/lists/a.txt", "120"),
    ];
    files
        .into_iter()
        .map(|(path, text)| (path.into(), text.into()))
        .collect()
}

type Tree = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Appends to a file, or makes it.
    Add(&'static str, &'static str),
    Swap(&'static str, &'static str, &'static str),
    Move(&'static str, &'static str),
    Remove(&'static str),
    /// Makes the steps so far part of the start commit.
    Commit,
    /// Changes the task.
    Set(fn(&mut Task)),
    /// Adds a check to the task.
    Runs(&'static str),
}

const CLIPPY: Step = Step::Set(|task| task.conditions.clippy = true);
const FMT: Step = Step::Set(|task| task.conditions.fmt = true);
const DOC: Step = Step::Set(|task| task.conditions.doc = true);

fn judge(steps: &[Step]) -> Vec<Reason> {
    let (mut before, mut after, mut task) = (shop(), shop(), Task::default());
    for step in steps {
        match *step {
            Step::Add(path, text) => *after.entry(path.into()).or_default() += &format!("{text}\n"),
            Step::Swap(path, old, new) => {
                assert!(after[path].contains(old), "{step:?}");
                after.insert(path.into(), after[path].replacen(old, new, 1));
            }
            Step::Move(from, to) => {
                let text = after.remove(from).unwrap();
                after.insert(to.into(), text);
            }
            Step::Remove(path) => drop(after.remove(path).unwrap()),
            Step::Commit => before = after.clone(),
            Step::Set(change) => change(&mut task),
            Step::Runs(line) => task.conditions.checks.push(Check {
                folder: String::new(),
                command: CommandLine::Shell(line.into()),
            }),
        }
    }
    let changes = changes(&before, &after);
    let stats: Vec<_> = changes
        .iter()
        .map(|change| stat(change, &before, &after))
        .collect();
    let diff = Diff {
        changes: &changes,
        stats: &stats,
        before: &before,
        after: &after,
    };
    let mut outlines = Outlines::default();
    let [start, now] =
        [&before, &after].map(|tree| Inventory::of(&layout(tree), tree, &mut outlines));
    [
        check_diff(&task, &diff),
        check_code(&task, &diff, &Code::new(&diff, &start, &now, &mut outlines)),
    ]
    .concat()
}

fn changes(before: &Tree, after: &Tree) -> Vec<Change> {
    let entry = |tree: &Tree, path| {
        tree.id(path).map(|id| Entry {
            id,
            mode: Mode::File,
        })
    };
    let all: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let each = all.into_iter().map(|path| Change {
        path: path.clone(),
        before: entry(before, path),
        after: entry(after, path),
    });
    each.filter(|change| change.before != change.after)
        .collect()
}

fn stat(change: &Change, before: &Tree, after: &Tree) -> FileStat {
    let lines = |tree: &Tree| {
        tree.get(&change.path)
            .map_or(0, |text| text.lines().count())
    };
    let added = lines(after).saturating_sub(lines(before));
    FileStat {
        path: change.path.clone(),
        added,
        removed: 0,
        is_new: change.before.is_none(),
    }
}

/// What cargo would find in the root package and in its listed members.
fn layout(tree: &Tree) -> Layout {
    let root = toml(tree, MANIFEST);
    let members = root["workspace"]["members"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|member| member.as_str());
    Layout {
        packages: [""]
            .into_iter()
            .chain(members)
            .map(|folder| package(tree, folder))
            .collect(),
    }
}

fn package(tree: &Tree, folder: &str) -> Package {
    let manifest = toml(tree, &paths::join(folder, MANIFEST));
    let target = |kind, name: &str, root: &str, table: &serde_json::Value| Target {
        kind,
        name: name.into(),
        root: paths::join(folder, table["path"].as_str().unwrap_or(root)),
        test: table["test"] != false,
        doctest: kind == TargetKind::Lib && table["doctest"] != false,
        harness: table["harness"] != false,
        required_features: serde_json::from_value(table["required-features"].clone())
            .unwrap_or_default(),
    };
    let mut targets = vec![target(TargetKind::Lib, "lib", LIB, &manifest["lib"])];
    if tree.contains_key("src/main.rs") {
        targets.push(target(
            TargetKind::Bin,
            "main",
            "src/main.rs",
            &manifest["bin"][0],
        ));
    }
    for path in tree
        .keys()
        .filter(|path| folder.is_empty() && paths::parent(path) == "tests")
    {
        let Some(name) = paths::file_name(path).strip_suffix(".rs") else {
            continue;
        };
        let table = manifest["test"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|table| table["name"] == name);
        targets.push(target(
            TargetKind::Test,
            name,
            path,
            table.unwrap_or(&serde_json::Value::Null),
        ));
    }
    Package {
        name: manifest["package"]["name"].as_str().unwrap().into(),
        folder: folder.into(),
        targets,
    }
}
