//! A change to the project's CI could switch its checks off.

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::CiEdited,
    words: Words::Line("Do not edit the project's CI configuration."),
    check: Check::Diff(check),
};

/// The files and folders at the repository's root that a CI service reads.
const PLACES: [&str; 15] = [
    ".github/workflows",
    ".github/actions",
    ".forgejo/workflows",
    ".gitea/workflows",
    ".gitlab-ci.yml",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".woodpecker.yml",
    ".cirrus.yml",
    ".travis.yml",
    "appveyor.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile",
];

fn check(task: &Task, diff: &Diff) -> Vec<Finding> {
    let mut findings = Vec::new();
    for change in diff.changes {
        let path = &change.path;
        let top = path.as_str().split('/').next().unwrap_or_default();
        if PLACES
            .iter()
            .any(|place| path.is_within(&RepoPath::new(place)))
            && !task.rules.allows_outright(path, top)
        {
            let message = format!(
                "`{path}` belongs to the project's CI and was {}",
                change.verb()
            );
            findings.push(Finding::new(
                Kind::CiEdited,
                path,
                message,
                "leave it as it is",
            ));
        }
    }
    findings
}
