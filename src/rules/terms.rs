//! The agent cannot edit its own terms.

use super::{Check, Diff, Rule};
use crate::paths;
use crate::reason::{Kind, Reason};
use crate::task::Task;

pub const RULE: Rule = Rule {
    words,
    check: Check::Diff(check),
};

fn words(_: &Task) -> Vec<String> {
    vec!["Do not edit `metadata.ralph` in any Cargo.toml.".into()]
}

fn check(_: &Task, diff: &Diff) -> Vec<Reason> {
    let manifests = diff.toml(|path| paths::file_name(path) == "Cargo.toml");
    let edited = manifests.iter().filter(|(path, before, after)| {
        // A manifest that no longer parses is reported by the build, with cargo's own message.
        let is_broken = after.is_null() && diff.after.id(path).is_some();
        !is_broken
            && ["package", "workspace"].iter().any(|parent| {
                before[parent]["metadata"]["ralph"] != after[parent]["metadata"]["ralph"]
            })
    });
    let reason = |path: &str| {
        Reason::new(
            Kind::Terms,
            format!("`metadata.ralph` in `{path}` was edited; only a person may change the task"),
        )
        .at(path)
    };
    edited.map(|(path, ..)| reason(path)).collect()
}
