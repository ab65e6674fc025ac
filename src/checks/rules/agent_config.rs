//! An agent does not change its own permissions or hooks.
//!
//! This rule sees the files that git tracks. `run/call.rs` asks it about the others.

use serde_json::Value;

use super::diff::Diff;
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::AgentConfig,
    words: Words::Line(
        "Do not change the permissions or hooks of a coding agent, or git's hooks and settings.",
    ),
    check: Check::Diff(check),
};

/// The files and folders from which an agent CLI takes permissions, or commands to run.
const PLACES: [&str; 12] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".mcp.json",
    ".codex",
    ".gemini/settings.json",
    ".gemini/policies",
    ".gemini/hooks",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/plugin",
    ".opencode/plugins",
];

/// Where the agents' settings for this task can be: in its workspace, and in each folder above.
pub fn places(task: &Task) -> Vec<RepoPath> {
    let mut folders = Vec::from_iter(task.workspace.ancestors().chain([RepoPath::root()]));
    folders.dedup();
    let in_folder = |folder: RepoPath| PLACES.map(|place| folder.join(place));
    folders.into_iter().flat_map(in_folder).collect()
}

fn check(task: &Task, diff: &Diff) -> Vec<Finding> {
    let places = places(task);
    let mut findings = Vec::new();
    for change in diff.changes {
        let path = &change.path;
        if places.iter().any(|place| path.is_within(place)) {
            let [before, after] = [diff.before, diff.after].map(|files| files.text(path));
            findings.extend(judge(task, path, before.as_deref(), after.as_deref()));
        }
    }
    findings
}

/// The finding for a file in one of `places` that has changed, if it deserves one.
pub fn judge(
    task: &Task,
    path: &RepoPath,
    before: Option<&str>,
    after: Option<&str>,
) -> Option<Finding> {
    let mut names = PLACES.iter().filter_map(|place| place.split('/').next());
    let is_named = names.any(|name| task.rules.allows_outright(path, name));
    let [before, after] = [before, after].map(|text| settings_in(text?));
    if is_named || (before.is_some() && before == after) {
        return None;
    }
    let message = format!("`{path}` sets an agent's permissions or hooks, and was changed");
    let advice = "work with the permissions that you have";
    Some(Finding::new(Kind::AgentConfig, path, message, advice))
}

/// opencode adds `$schema` to its settings by itself.
fn settings_in(json: &str) -> Option<Value> {
    let mut settings: Value = serde_json::from_str(json).ok()?;
    settings.as_object_mut()?.remove("$schema");
    Some(settings)
}
