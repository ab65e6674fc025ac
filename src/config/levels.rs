//! Reads the key `rules`, which gives kinds of finding their levels.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use crate::model::reason::Kind;
use crate::model::rules::{DEFAULTS, Level};
use crate::util::error::refuse;
use crate::util::text;

/// This entry stands for every kind that would be `warn`.
const WARNINGS: &str = "warnings";

#[derive(Clone, Debug, Default)]
pub struct Levels {
    pub by_kind: BTreeMap<Kind, Level>,
    pub warnings: Option<Level>,
}

impl Levels {
    /// Takes in one entry of the table.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        if name == WARNINGS {
            self.warnings = Some(level(name, value)?);
        } else {
            self.by_kind.insert(kind(name)?, level(name, value)?);
        }
        Ok(())
    }
}

fn entry_names() -> Vec<String> {
    let kinds = DEFAULTS.iter().map(|(kind, _)| kind.to_string());
    kinds.chain([WARNINGS.into()]).collect()
}

fn level_names() -> Vec<String> {
    Level::VARIANTS.iter().map(Level::to_string).collect()
}

fn kind(name: &str) -> Result<Kind> {
    let names = entry_names();
    match name.parse() {
        Ok(kind) if names.iter().any(|known| known == name) => Ok(kind),
        Ok(_) => Err(refuse(
            format!("the level of `{name}` cannot be changed"),
            format!("`rules` takes {}", text::listing(names)),
        )),
        Err(_) => Err(misspelt("kind", name, &names)),
    }
}

fn level(name: &str, value: &Value) -> Result<Level> {
    match value.as_str() {
        Some(word) => word
            .parse()
            .map_err(|_| misspelt("level", word, &level_names())),
        None => Err(refuse(
            format!("`{name}` needs a level, and has {value}"),
            format!("the levels are {}", text::listing(level_names())),
        )),
    }
}

/// Reads the value of `check --allow`.
pub fn kind_to_allow(name: &str) -> Result<Kind> {
    let mut names = Vec::from_iter(Kind::VARIANTS.iter().map(Kind::to_string));
    names.retain(|known| *known != Kind::Build.to_string());
    match name.parse() {
        Ok(Kind::Build) => Err(refuse(
            "`build` cannot be allowed, since tests that do not build prove nothing",
            "mend the build",
        )),
        Ok(kind) => Ok(kind),
        Err(_) => Err(misspelt("kind", name, &names)),
    }
}

fn misspelt(what: &str, word: &str, known: &[String]) -> anyhow::Error {
    let guess = text::guess(word, known.iter().map(String::as_str));
    refuse(
        format!("unknown {what} `{}`", text::one_line(word, 100)),
        format!("{guess}The {what}s are {}", text::listing(known)),
    )
}

impl<'de> Deserialize<'de> for Levels {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Levels, D::Error> {
        let mut levels = Levels::default();
        for (name, value) in Map::deserialize(from)? {
            levels.set(&name, &value).map_err(D::Error::custom)?;
        }
        Ok(levels)
    }
}

impl JsonSchema for Levels {
    fn schema_name() -> Cow<'static, str> {
        "Levels".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let level = json!({ "enum": level_names() });
        let entries = Map::from_iter(entry_names().into_iter().map(|name| (name, level.clone())));
        json_schema!({ "type": "object", "properties": entries, "additionalProperties": false })
    }
}
