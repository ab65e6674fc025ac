//! Reads the `metadata.ralph` tables of one manifest, and says where any mistake is.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml_edit::{Document, Item, TableLike};

use super::table::{self, Table};
use crate::error::refuse;
use crate::text;

/// One `metadata.ralph` table.
#[derive(Default)]
pub(super) struct Section {
    pub defaults: Table,
    /// Each with its name and where it stands.
    pub tasks: Vec<(String, String, Table)>,
}

/// Any TOML file as plain data, or null if it does not parse.
pub fn to_json(toml: &str) -> Value {
    toml_edit::de::from_str(toml).unwrap_or_default()
}

/// `parent` is `package` or `workspace`.
pub(super) fn section(file: &str, toml: &str, parent: &str) -> Result<Section> {
    let document = Document::parse(toml)
        .map_err(|error| refuse(format!("{file} is not valid TOML: {error}"), "correct it"))?;
    let reader = Reader { file, toml };
    reader.verify_placement(&document, parent)?;
    let Some(ralph) = [parent, "metadata", "ralph"]
        .iter()
        .try_fold(document.as_item(), |item, key| item.get(key))
    else {
        return Ok(Section::default());
    };
    let values = &to_json(toml)[parent]["metadata"]["ralph"];
    let ralph = reader.table_like(ralph, &format!("{parent}.metadata.ralph"))?;
    let mut section = Section {
        defaults: reader.table(ralph, values, &["tasks"])?,
        tasks: Vec::new(),
    };
    if let Some(tasks) = ralph.get("tasks") {
        let tasks = reader.table_like(tasks, &format!("{parent}.metadata.ralph.tasks.NAME"))?;
        for (name, task) in tasks.iter() {
            let task = reader.table_like(task, &format!("{parent}.metadata.ralph.tasks.{name}"))?;
            section.tasks.push((
                name.into(),
                reader.place(tasks, name),
                reader.table(task, &values["tasks"][name], &[])?,
            ));
        }
    }
    Ok(section)
}

struct Reader<'a> {
    file: &'a str,
    toml: &'a str,
}

impl Reader<'_> {
    fn line(&self, span: Option<std::ops::Range<usize>>) -> String {
        let before = span
            .and_then(|span| self.toml.get(..span.start))
            .unwrap_or_default();
        format!("{}:{}", self.file, before.matches('\n').count() + 1)
    }

    fn place(&self, table: &dyn TableLike, key: &str) -> String {
        self.line(table.key(key).and_then(toml_edit::Key::span))
    }

    /// Cargo passes over a table that it does not know, so one that is nearly ours would be ignored in silence.
    fn verify_placement(&self, document: &Document<&str>, parent: &str) -> Result<()> {
        for holder in [&[][..], &["metadata"], &[parent], &[parent, "metadata"]] {
            let item = holder
                .iter()
                .try_fold(document.as_item(), |item, key| item.get(key));
            let Some(table) = item.and_then(Item::as_table_like) else {
                continue;
            };
            for (key, _) in table.iter() {
                let header = [holder, &[key]].concat().join(".");
                let resembles =
                    ["ralph", "cargo-ralph", "cargo_ralph"].contains(&key.to_lowercase().as_str());
                if resembles && header != format!("{parent}.metadata.ralph") {
                    return Err(refuse(
                        format!(
                            "{}: `{header}` is not where tasks are read from",
                            self.place(table, key)
                        ),
                        "write `package.metadata.ralph` or `workspace.metadata.ralph`",
                    ));
                }
            }
        }
        Ok(())
    }

    fn table_like<'i>(&self, item: &'i Item, header: &str) -> Result<&'i dyn TableLike> {
        item.as_table_like().ok_or_else(|| {
            let cause = format!(
                "{}: expected a table, found {}",
                self.line(item.span()),
                item.type_name()
            );
            refuse(cause, format!("write `[{header}]` with its keys below it"))
        })
    }

    fn table(&self, table: &dyn TableLike, values: &Value, skipped: &[&str]) -> Result<Table> {
        let mut all = Map::new();
        for (key, _) in table.iter().filter(|(key, _)| !skipped.contains(key)) {
            // Key by key, so that an error has a line.
            let one = Map::from_iter([(key.to_owned(), values[key].clone())]);
            Table::deserialize(&one)
                .map_err(|error| self.mistake(table, key, &error.to_string()))?;
            // JSON has null for these, which would read as a key left out.
            if values[key].is_null() {
                return Err(self.mistake(table, key, "`inf` and `nan` are not allowed"));
            }
            all.extend(one);
        }
        Ok(Table::deserialize(&all)?)
    }

    fn mistake(&self, table: &dyn TableLike, key: &str, error: &str) -> anyhow::Error {
        let (place, keys) = (self.place(table, key), table::keys());
        if key != "tasks" && keys.iter().any(|known| known == key) {
            let about = &table::schema()["properties"][key]["description"];
            return refuse(
                format!("{place}: `{key}` has a wrong value: {error}"),
                format!("`{key}`: {}", about.as_str().unwrap_or_default()),
            );
        }
        let others = keys
            .iter()
            .map(String::as_str)
            .filter(|known| *known != key);
        let nearest = text::nearest(&key.replace('_', "-"), others).unwrap_or_default();
        let help = match table.get(key).is_some_and(Item::is_table_like) && nearest != "tasks" {
            true => format!("a task is declared as `[….metadata.ralph.tasks.{key}]`"),
            false => format!("did you mean `{nearest}`? `cargo ralph schema` lists every key"),
        };
        refuse(format!("{place}: unknown key `{key}`"), help)
    }
}
