//! Finds the features that a dev-dependency turns on in code that users get too, where the change may rest on one.

use serde_json::Value;

use super::code::Code;
use super::diff::Diff;
use super::{product, toml_changes};
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::syntax::SignKind;
use crate::util::toml;

/// Its finding counts if a goal test fails once that dev-dependency turns on no feature.
#[derive(Clone)]
pub struct TestFeatures {
    pub manifest: RepoPath,
    pub dependency: String,
    pub finding: Finding,
}

pub fn find(diff: &Diff, code: &Code) -> Vec<TestFeatures> {
    let branches = product::signs(&code.product.new, SignKind::FeatureBranch);
    let mut found = Vec::new();
    for package in &code.now.layout.packages {
        let manifest = package.manifest();
        let (old, new) = (
            toml_changes::read(diff.before, &manifest),
            toml_changes::read(diff.after, &manifest),
        );
        for (name, dependency) in toml::entries(&new["dev-dependencies"]) {
            let reaches_users = *name == package.name || !new["dependencies"][name].is_null();
            if !reaches_users || dependency["features"].as_array().is_none_or(Vec::is_empty) {
                continue;
            }
            let advice = "make it work with the features that users get";
            let branch = branches.iter().find(|it| {
                code.now
                    .layout
                    .owner(&it.owner.path)
                    .is_some_and(|owner| owner.name == *name)
            });
            let finding = match branch {
                Some(sign) => {
                    let deed = format!(
                        "branches on the feature `{}`, and a dev-dependency turns features on",
                        sign.subject
                    );
                    sign.owner
                        .finding(Kind::TestDetection, sign.line, &deed, advice)
                }
                None if has_gained_features(&old["dev-dependencies"][name], dependency) => {
                    Finding::new(
                        Kind::TestDetection,
                        &manifest,
                        format!("`{manifest}` turns on features of `{name}` for tests alone"),
                        advice,
                    )
                }
                None => continue,
            };
            found.push(TestFeatures {
                manifest: manifest.clone(),
                dependency: name.clone(),
                finding,
            });
        }
    }
    found
}

fn has_gained_features(old: &Value, new: &Value) -> bool {
    let had = |feature| {
        old["features"]
            .as_array()
            .is_some_and(|it| it.contains(feature))
    };
    !new["features"].as_array().into_iter().flatten().all(had)
}
