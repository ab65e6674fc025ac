//! Holds the pages under docs/ to what the binary says about itself.

use std::collections::BTreeSet;
use std::{env, fs};

use serde_json::Value;

use crate::command_line::command_names;
use crate::support::*;

/// The schema lists its keys by name. This is the order and the grouping for a reader.
const GROUPS: &[(&str, &str)] = &[
    (
        "Goal and conditions",
        "goal goal-file tests test-targets clippy fmt doc checks invariants max-file-lines checklist
        require-signal until reviewer holdout reproduce metric",
    ),
    (
        "Rules",
        "protect allow reference rules edit-tests allow-new-dependencies allow-unsafe
        allow-harness-changes max-changed-lines max-new-files",
    ),
    (
        "Agents and builds",
        "agent model agent-args escalate needs on-finish packages features all-features no-default-features
        profile matrix skip slow test-runner test-jobs setup reset teardown copy sandbox writable pass-env",
    ),
    (
        "Budgets and timeouts",
        "max-iterations max-time max-tokens max-cost max-stalls max-wait agent-timeout
        build-timeout test-timeout",
    ),
];

const BEGIN: &str = "<!-- Generated from `cargo ralph schema`. To write it anew: \
    UPDATE_DOCS=1 cargo test --test suite manual -->\n";
const END: &str = "<!-- End of the generated part. -->\n";

#[test]
fn every_command_is_in_the_manual() {
    let page = fs::read_to_string(repository_path("docs/commands.md")).unwrap();
    for name in command_names(&Sandbox::empty()) {
        assert_contains(&page, &format!("| `{name}"));
    }
}

#[test]
fn the_reference_has_exactly_the_keys_of_the_schema() {
    let schema = Sandbox::empty().ralph("schema").exits(0).stdout;
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let properties = schema["$defs"]["Task"]["properties"].as_object().unwrap();
    let in_schema: BTreeSet<_> = properties.keys().map(String::as_str).collect();
    let in_groups = GROUPS.iter().flat_map(|(_, keys)| keys.split_whitespace());
    assert_eq!(
        in_groups.collect::<BTreeSet<_>>(),
        in_schema,
        "GROUPS must name every key"
    );

    let path = repository_path("docs/manifest.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(BEGIN).unwrap();
    let (found, after) = rest.split_once(END).unwrap();
    let tables = tables_of_keys(&schema);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, [before, BEGIN, &tables, END, after].concat()).unwrap();
    } else {
        assert!(
            found == tables,
            "docs/manifest.md is stale: run this test with UPDATE_DOCS=1"
        );
    }
}

fn tables_of_keys(schema: &Value) -> String {
    let mut text = String::new();
    for (title, keys) in GROUPS {
        text += &format!("\n### {title}\n\n| key | value | meaning |\n|---|---|---|\n");
        for key in keys.split_whitespace() {
            let property = &schema["$defs"]["Task"]["properties"][key];
            let meaning = property["description"].as_str().unwrap().replace('\n', " ");
            text += &format!("| `{key}` | {} | {meaning} |\n", kind_of_value(property));
        }
    }
    text + "\n"
}

/// The word for a key's type, as the page's section "Values" explains it.
fn kind_of_value(property: &Value) -> &'static str {
    // Every key is optional, so its own type comes first and `null` second.
    if let Some(reference) = property["anyOf"][0]["$ref"].as_str() {
        return match reference.trim_start_matches("#/$defs/") {
            "List" => "list",
            "GlobList" => "globs",
            "Commands" => "commands",
            "AgentName" => "agent",
            "AgentList" => "agents",
            "Reviewer" => "agent or `false`",
            "Length" => "time",
            "Levels" => "levels",
            "Metric" => "[table](metrics.md)",
            "ClippyArgs" => "boolean or list",
            "Dollars" => "number",
            other => panic!("the manual has no word for the type {other}"),
        };
    }
    match property["type"][0].as_str() {
        Some("string") => "string",
        Some("boolean") => "boolean",
        Some("integer") => "integer",
        _ => panic!("the manual has no word for the type of {property}"),
    }
}
