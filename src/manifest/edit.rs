//! Adds keys to a manifest and leaves every other byte as it is.
//!
//! Printing a parsed document would normalise line ends and drop a BOM, so only the new text is
//! rendered. It is spliced in, and the result is parsed again to prove that nothing else changed.

use anyhow::Result;
use toml_edit::{Document, InlineTable, Item, Key, Table, Value};

use super::read::to_json;
use crate::error::refuse;

/// The value of one new key.
pub enum Setting<'a> {
    Text(&'a str),
    List(&'a [String]),
    Flag(bool),
}

/// Where a manifest's tasks go: `package` or `workspace`, whichever has some already.
pub fn parent_table(toml: &str) -> &'static str {
    let manifest = to_json(toml);
    let has_ralph = |parent: &str| !manifest[parent]["metadata"]["ralph"].is_null();
    if manifest["package"].is_null() || has_ralph("workspace") && !has_ralph("package") {
        "workspace"
    } else {
        "package"
    }
}

/// The manifest with a new table at `path`.
pub fn add_table(toml: &str, path: &[&str], settings: &[(&str, Setting)]) -> Result<String> {
    let mut table = Table::new();
    for (key, setting) in settings {
        table[*key] = Item::Value(match setting {
            Setting::Text(text) => single_line(text),
            Setting::List(items) => items.iter().map(|item| single_line(item)).collect(),
            Setting::Flag(flag) => (*flag).into(),
        });
    }
    let line_end = if toml.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if toml.ends_with('\n') { "\n" } else { "\n\n" };
    let appended = format!(
        "{toml}{}",
        format!("{gap}[{}]\n{table}", dotted(path)).replace('\n', line_end)
    );

    let mut expected = to_json(toml);
    let slot = path.iter().try_fold(&mut expected, |value, key| {
        (value.is_object() || value.is_null()).then(|| &mut value[*key])
    });
    let fits = slot
        .map(|slot| *slot = to_json(&table.to_string()))
        .is_some();
    let candidates = [
        Some(appended),
        inside_inline_table(toml, path, table.into_inline_table()),
    ];
    candidates
        .into_iter()
        .flatten()
        .find(|edited| fits && to_json(edited) == expected)
        .ok_or_else(|| {
            refuse(
                format!(
                    "`[{}]` cannot be added to the manifest as it is written",
                    dotted(path)
                ),
                "add the table by hand",
            )
        })
}

/// An inline table is closed to later headers, so the new one goes in after its opening brace.
fn inside_inline_table(toml: &str, path: &[&str], mut new: InlineTable) -> Option<String> {
    let document = Document::parse(toml).ok()?;
    let (depth, holder) = (1..path.len()).rev().find_map(|depth| {
        let holder = path[..depth]
            .iter()
            .try_fold(document.as_item(), |item, key| item.get(key))?;
        Some((
            depth,
            holder
                .as_inline_table()
                .filter(|table| !table.is_dotted())?,
        ))
    })?;
    let (before, after) = toml.split_at(holder.span()?.start + 1);
    new.fmt();
    Some(format!(
        "{before} {} = {new}{}{after}",
        dotted(&path[depth..]),
        if holder.is_empty() { " " } else { "," }
    ))
}

/// Line ends inside a multi-line string would have to match the file's, and would change the value.
fn single_line(text: &str) -> Value {
    let escaped = text
        .contains('\n')
        .then(|| serde_json::Value::from(text).to_string().parse().ok());
    escaped.flatten().unwrap_or_else(|| text.into())
}

fn dotted(path: &[&str]) -> String {
    path.iter()
        .map(|key| Key::new(*key).to_string())
        .collect::<Vec<_>>()
        .join(".")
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
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_goal_arrives_whole_and_nothing_else_moves(which in 0..MANIFESTS.len(), goal in "[a-zé\"'\\\\\n\t#{}]{0,20}") {
            let toml = MANIFESTS[which];
            let edited = add_table(toml, &["package", "metadata", "ralph", "tasks", "new"], &[("goal", Setting::Text(&goal))]).unwrap();
            prop_assert_eq!(&to_json(&edited)["package"]["metadata"]["ralph"]["tasks"]["new"]["goal"], &goal);
            let shared = toml.bytes().zip(edited.bytes()).take_while(|(a, b)| a == b).count();
            prop_assert!(edited.ends_with(&toml[shared..]));
            prop_assert!(!toml.contains('\r') || edited.matches('\n').count() == edited.matches("\r\n").count());
        }
    }
}
