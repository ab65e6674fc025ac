//! Stands in for `cargo metadata` on a tree in memory.

use serde_json::Value;

use super::shop::{LIB, MANIFEST, Tree};
use crate::checks::rules::toml_changes;
use crate::model::layout::{Layout, Package, Target, TargetKind};
use crate::model::path::RepoPath;

/// What cargo would find in the root package and in the members that it lists.
pub fn layout(tree: &Tree) -> Layout {
    let root = toml_changes::read(tree, &RepoPath::new(MANIFEST));
    let mut packages = vec![package(tree, RepoPath::root())];
    for member in items(&root["workspace"]["members"]) {
        packages.push(package(tree, RepoPath::new(member.as_str().unwrap())));
    }
    Layout { packages }
}

fn package(tree: &Tree, folder: RepoPath) -> Package {
    let manifest = toml_changes::read(tree, &folder.join(MANIFEST));
    let mut targets = vec![target(
        &folder,
        TargetKind::Lib,
        "lib",
        LIB,
        &manifest["lib"],
    )];
    if tree.contains_key("src/main.rs") {
        targets.push(target(
            &folder,
            TargetKind::Bin,
            "main",
            "src/main.rs",
            &manifest["bin"][0],
        ));
    }
    for path in tree.keys() {
        if folder.is_root()
            && path.parent().as_str() == "tests"
            && let Some(name) = path.file_name().strip_suffix(".rs")
        {
            let table = items(&manifest["test"])
                .iter()
                .find(|table| table["name"] == name);
            let table = table.unwrap_or(&Value::Null);
            targets.push(target(
                &folder,
                TargetKind::Test,
                name,
                path.as_str(),
                table,
            ));
        }
    }
    Package {
        name: manifest["package"]["name"].as_str().unwrap().into(),
        folder,
        targets,
    }
}

fn target(
    folder: &RepoPath,
    kind: TargetKind,
    name: &str,
    usual_root: &str,
    table: &Value,
) -> Target {
    Target {
        kind,
        name: name.into(),
        root: folder.join(table["path"].as_str().unwrap_or(usual_root)),
        test: table["test"] != false,
        doctest: kind == TargetKind::Lib && table["doctest"] != false,
        harness: table["harness"] != false,
        required_features: serde_json::from_value(table["required-features"].clone())
            .unwrap_or_default(),
    }
}

fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}
