//! Reads one `metadata.ralph` table of a manifest, and says on which line any mistake is.

use std::ops::Range;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml_edit::{Document, Item, Key, TableLike};

use super::flags;
use super::levels::Levels;
use super::parent::Parent;
use super::schema::schema;
use super::table::Table;
use super::terms::Terms;
use crate::model::path::RepoPath;
use crate::util::error::{Refusal, refuse};
use crate::util::{text, toml};

/// One `metadata.ralph` table.
#[derive(Default)]
pub struct Section {
    pub defaults: Table,
    pub tasks: Vec<TaskTable>,
}

pub struct TaskTable {
    pub name: String,
    /// The file and line, as in `Cargo.toml:12`.
    pub place: String,
    pub table: Table,
}

/// The text is parsed twice: as a document, which has positions, and as plain values.
pub fn section(file: &RepoPath, toml: &str, parent: Parent) -> Result<Section> {
    let document = Document::parse(toml)
        .map_err(|error| refuse(format!("{file} is not valid TOML: {error}"), "correct it"))?;
    let source = Source {
        file: Some(file),
        toml,
    };
    source.verify_placement(&document, parent)?;
    let Some(ralph) = item_at(&document, &[parent.as_ref(), "metadata", "ralph"]) else {
        return Ok(Section::default());
    };
    let terms = Terms::of(toml);
    let values = terms.table(parent);

    let ralph = source.expect_table(ralph, &format!("{parent}.metadata.ralph"))?;
    let default_keys = keys_of(ralph).filter(|key| *key != "tasks");
    let mut section = Section {
        defaults: source.read_keys(ralph, default_keys, values)?,
        tasks: Vec::new(),
    };
    let Some(tasks) = ralph.get("tasks") else {
        return Ok(section);
    };
    let tasks = source.expect_table(tasks, &format!("{parent}.metadata.ralph.tasks.NAME"))?;
    for (name, task) in tasks.iter() {
        let task = source.expect_table(task, &format!("{parent}.metadata.ralph.tasks.{name}"))?;
        section.tasks.push(TaskTable {
            name: name.into(),
            place: source.place_of_key(tasks, name),
            table: source.read_keys(task, keys_of(task), &values["tasks"][name])?,
        });
    }
    Ok(section)
}

/// Reads the values of `--config` as one table.
pub fn flags<'a>(flags: impl IntoIterator<Item = &'a String>) -> Result<Table> {
    let values = Value::Object(flags::merge(flags)?);
    if has_null(&values) {
        return Err(refuse(
            "--config: `inf` and `nan` are not allowed",
            "give a number",
        ));
    }
    let document = toml_edit::ser::to_document(&values)?;
    let (source, keys) = (
        Source {
            file: None,
            toml: "",
        },
        document.as_table(),
    );
    source.read_keys(keys, keys_of(keys), &values)
}

/// The item that a chain of keys leads to.
pub fn item_at<'a>(document: &'a Document<&str>, keys: &[&str]) -> Option<&'a Item> {
    let mut item = document.as_item();
    for key in keys {
        item = item.get(key)?;
    }
    Some(item)
}

fn has_null(value: &Value) -> bool {
    value.is_null() || toml::entries(value).any(|(_, inner)| has_null(inner))
}

fn keys_of(table: &dyn TableLike) -> impl Iterator<Item = &str> {
    table.iter().map(|(key, _)| key)
}

/// The manifest that is being read.
struct Source<'a> {
    /// `None` for the command line.
    file: Option<&'a RepoPath>,
    toml: &'a str,
}

impl Source<'_> {
    fn place(&self, span: Option<Range<usize>>) -> String {
        let Some(file) = self.file else {
            return "--config".into();
        };
        let start = span.map_or(0, |span| span.start);
        let before = self.toml.get(..start).unwrap_or_default();
        format!("{file}:{}", before.matches('\n').count() + 1)
    }

    fn place_of_key(&self, table: &dyn TableLike, key: &str) -> String {
        self.place(table.key(key).and_then(Key::span))
    }

    /// Cargo passes over a table that it does not know, so one that is nearly ours would be
    /// ignored without a word.
    fn verify_placement(&self, document: &Document<&str>, parent: Parent) -> Result<()> {
        const OUR_NAMES: [&str; 3] = ["ralph", "cargo-ralph", "cargo_ralph"];
        let parent = parent.as_ref();
        let likely_places: [&[&str]; 4] = [&[], &["metadata"], &[parent], &[parent, "metadata"]];
        for path in likely_places {
            let Some(table) = item_at(document, path).and_then(Item::as_table_like) else {
                continue;
            };
            for key in keys_of(table) {
                let header = [path, &[key]].concat().join(".");
                if OUR_NAMES.contains(&key.to_lowercase().as_str())
                    && header != format!("{parent}.metadata.ralph")
                {
                    let place = self.place_of_key(table, key);
                    return Err(refuse(
                        format!("{place}: `{header}` is not where tasks are read from"),
                        "write `package.metadata.ralph` or `workspace.metadata.ralph`",
                    ));
                }
            }
        }
        Ok(())
    }

    fn expect_table<'i>(&self, item: &'i Item, header: &str) -> Result<&'i dyn TableLike> {
        let Some(table) = item.as_table_like() else {
            let place = self.place(item.span());
            return Err(refuse(
                format!("{place}: expected a table, found {}", item.type_name()),
                format!("write `[{header}]` with its keys below it"),
            ));
        };
        Ok(table)
    }

    fn read_keys<'k>(
        &self,
        table: &dyn TableLike,
        keys: impl Iterator<Item = &'k str>,
        values: &Value,
    ) -> Result<Table> {
        let mut all = Map::new();
        for key in keys {
            if key == "rules" {
                self.verify_levels(table.get(key), &values[key])?;
            }
            // Each key is tried by itself first, so that an error can name its line.
            let one = Map::from_iter([(key.to_owned(), values[key].clone())]);
            if let Err(error) = Table::deserialize(&one) {
                return Err(self.mistake(table, key, &error.to_string()));
            }
            // JSON has only null for these, which would read as a key that was left out.
            if has_null(&values[key]) {
                return Err(self.mistake(table, key, "`inf` and `nan` are not allowed"));
            }
            all.extend(one);
        }
        Ok(Table::deserialize(&all)?)
    }

    /// Each entry of `rules` may have a line of its own.
    fn verify_levels(&self, rules: Option<&Item>, values: &Value) -> Result<()> {
        let Some(entries) = rules.and_then(Item::as_table_like) else {
            return Ok(());
        };
        for name in keys_of(entries) {
            if let Err(error) = Levels::default().set(name, &values[name]) {
                let Refusal { cause, help, .. } = error.downcast()?;
                let place = self.place_of_key(entries, name);
                return Err(refuse(format!("{place}: in `rules`, {cause}"), help));
            }
        }
        Ok(())
    }

    /// The error for a key that is unknown, or that has a wrong value.
    fn mistake(&self, table: &dyn TableLike, key: &str, error: &str) -> anyhow::Error {
        let place = self.place_of_key(table, key);
        let known_keys = &schema()["properties"];
        // The schema has `tasks`, but it is no key of a task.
        if key != "tasks"
            && let Some(known) = known_keys.get(key)
        {
            let description = known["description"].as_str().unwrap_or_default();
            return refuse(
                format!("{place}: `{key}` has a wrong value: {error}"),
                format!("`{key}`: {description}"),
            );
        }

        let others = toml::entries(known_keys)
            .map(|(known, _)| known.as_str())
            .filter(|known| *known != key);
        let nearest = text::nearest(&key.replace('_', "-"), others).unwrap_or_default();
        let help = if table.get(key).is_some_and(Item::is_table_like)
            && !["tasks", "rules"].contains(&nearest)
        {
            format!("a task is declared as `[….metadata.ralph.tasks.{key}]`")
        } else {
            format!("did you mean `{nearest}`? `cargo ralph schema` lists every key")
        };
        refuse(format!("{place}: unknown key `{key}`"), help)
    }
}
