//! Adds a table to a manifest and leaves every other byte as it is.
//!
//! Printing a parsed document would normalise line ends and drop a BOM, so only the new text is
//! rendered. It is spliced in, and the result is parsed again to prove that nothing else changed.

use anyhow::Result;
use toml_edit::{Document, Item, Key, Table, Value};

pub use super::parent::Parent;
use super::read::item_at;
use super::terms::Terms;
use crate::util::error::refuse;
use crate::util::toml::to_json;

/// A new key and its value.
pub type Setting<'a> = (&'a str, serde_json::Value);

/// Where a manifest's tasks go: under `package`, unless there is none, or unless only `workspace`
/// has a `metadata.ralph` so far.
pub fn parent_table(toml: &str) -> Parent {
    let manifest = to_json(toml);
    let terms = Terms::of_parsed(&manifest);
    let only_workspace_has_tasks =
        terms.has_table(Parent::Workspace) && !terms.has_table(Parent::Package);
    if manifest["package"].is_null() || only_workspace_has_tasks {
        Parent::Workspace
    } else {
        Parent::Package
    }
}

/// Returns the manifest with a new table, whose header has the keys in `path`.
pub fn add_table(toml: &str, path: &[&str], settings: &[Setting]) -> Result<String> {
    let mut table = Table::new();
    for (key, setting) in settings {
        table[*key] = Item::Value(to_toml(setting)?);
    }

    if let Some(expected) = expected_data(toml, path, &table) {
        let appended = append(toml, path, &table);
        if to_json(&appended) == expected {
            return Ok(appended);
        }
        if let Some(inserted) = insert_inline(toml, path, table)
            && to_json(&inserted) == expected
        {
            return Ok(inserted);
        }
    }
    Err(refuse(
        format!(
            "`[{}]` cannot be added to the manifest as it is written",
            dotted(path)
        ),
        "add the table by hand",
    ))
}

/// What the edited manifest has to parse to. Returns `None` if a key on the way holds no table.
fn expected_data(toml: &str, path: &[&str], table: &Table) -> Option<serde_json::Value> {
    let mut data = to_json(toml);
    let mut slot = &mut data;
    for key in path {
        if !slot.is_object() && !slot.is_null() {
            return None;
        }
        slot = &mut slot[*key];
    }
    *slot = to_json(&table.to_string());
    Some(data)
}

fn append(toml: &str, path: &[&str], table: &Table) -> String {
    let line_end = if toml.contains("\r\n") { "\r\n" } else { "\n" };
    let mut addition = format!("\n[{}]\n{table}", dotted(path));
    // A file without a last line end stays one, so that removing the table can restore it.
    if !toml.ends_with('\n') {
        addition = format!("\n{}", addition.trim_end());
    }
    format!("{toml}{}", addition.replace('\n', line_end))
}

/// No later header can add to an inline table. So if the path leads through any, the new table
/// goes in after the opening brace of the innermost one.
fn insert_inline(toml: &str, path: &[&str], table: Table) -> Option<String> {
    let document = Document::parse(toml).ok()?;
    for depth in (1..path.len()).rev() {
        let (outer_keys, inner_keys) = path.split_at(depth);
        let Some(holder) = item_at(&document, outer_keys).and_then(Item::as_inline_table) else {
            continue;
        };
        // A dotted key within an inline table has no braces of its own.
        if holder.is_dotted() {
            continue;
        }
        let (before, after) = toml.split_at(holder.span()?.start + 1);
        let separator = if holder.is_empty() { " " } else { "," };
        let mut inline = table.into_inline_table();
        inline.fmt();
        return Some(format!(
            "{before} {} = {inline}{separator}{after}",
            dotted(inner_keys)
        ));
    }
    None
}

fn to_toml(value: &serde_json::Value) -> Result<Value> {
    use serde_json::Value as Json;
    Ok(match value {
        Json::String(text) => single_line(text),
        Json::Array(items) => items.iter().map(to_toml).collect::<Result<_>>()?,
        Json::Object(keys) => {
            let pairs = keys.iter().map(|(key, value)| Ok((key, to_toml(value)?)));
            pairs.collect::<Result<_>>()?
        }
        other => other.to_string().parse()?,
    })
}

/// Line ends within a multi-line string would have to match the file's, which would change the
/// value. So they are escaped, which JSON and TOML do in the same way.
fn single_line(text: &str) -> Value {
    if text.contains('\n')
        && let Ok(escaped) = serde_json::Value::from(text).to_string().parse()
    {
        return escaped;
    }
    text.into()
}

fn dotted(path: &[&str]) -> String {
    let keys: Vec<String> = path.iter().map(|key| Key::new(*key).to_string()).collect();
    keys.join(".")
}

/// The manifest with no feature asked of this dev-dependency.
pub fn without_test_features(manifest: &str, dependency: &str) -> String {
    let mut document = manifest
        .parse::<toml_edit::DocumentMut>()
        .unwrap_or_default();
    if let Some(table) = document["dev-dependencies"][dependency].as_table_like_mut() {
        table.remove("features");
    }
    document.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const MANIFESTS: [&str; 5] = [
        "[package]\nname = \"a\"",
        "\u{feff}# Mine.\r\n[package]\r\nname = \"a\"\r\n",
        "[package]\nname = \"a\"\nmetadata.ralph.agent = \"fix\"\nmetadata.ralph.tasks.old.goal = \"g\"\n",
        "[package]\nname = \"a\"\nmetadata = { ralph = { tasks = { old = { goal = \"g\" } } } }\n",
        "[package]\nname = \"a\"\n[package.metadata]\nralph = {}\n",
    ];

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn a_goal_arrives_whole_and_removing_it_gives_the_file_back(
            which in 0..MANIFESTS.len(),
            goal in "[a-zé\"'\\\\\n\t#{}]{0,20}",
        ) {
            let toml = MANIFESTS[which];
            let path = ["package", "metadata", "ralph", "tasks", "new"];
            let edited = add_table(toml, &path, &[("goal", goal.clone().into())]).unwrap();

            let tasks = &to_json(&edited)["package"]["metadata"]["ralph"]["tasks"];
            prop_assert_eq!(&tasks["new"]["goal"], &goal);
            let shared = toml.bytes().zip(edited.bytes()).take_while(|(a, b)| a == b).count();
            prop_assert!(edited.ends_with(&toml[shared..]));
            prop_assert_eq!(super::super::removal::remove_table(&edited, &path).unwrap(), toml);
            if toml.contains('\r') {
                prop_assert_eq!(edited.matches('\n').count(), edited.matches("\r\n").count());
            }
        }
    }
}
