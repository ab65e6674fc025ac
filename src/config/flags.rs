//! Keys that are given on the command line, each as `--config KEY=VALUE` in TOML.

use anyhow::Result;
use serde_json::{Map, Value};

use crate::util::error::refuse;
use crate::util::{text, toml};

/// These say who works and for how long, and not what the task is.
const OF_AN_INVOCATION: [&str; 13] = [
    "on-finish",
    "agent",
    "model",
    "agent-args",
    "escalate",
    "max-iterations",
    "max-time",
    "max-tokens",
    "max-cost",
    "max-stalls",
    "max-wait",
    "agent-timeout",
    "test-jobs",
];

/// The flags as one table. Of two values for one key, the later wins.
pub fn merge<'a>(flags: impl IntoIterator<Item = &'a String>) -> Result<Map<String, Value>> {
    let mut merged = Value::Object(Map::new());
    for flag in flags {
        let keys = toml::to_json(flag);
        if keys.as_object().is_none_or(Map::is_empty) {
            return Err(refuse(
                format!(
                    "`--config {}` is no KEY=VALUE in TOML",
                    text::one_line(flag, 200)
                ),
                "a string needs quotes of its own, as in --config 'max-time=\"2h\"'",
            ));
        }
        overlay(&mut merged, keys);
    }
    Ok(merged.as_object().cloned().unwrap_or_default())
}

fn overlay(old: &mut Value, new: Value) {
    match new {
        Value::Object(keys) if old.is_object() => {
            for (key, value) in keys {
                overlay(&mut old[&key], value);
            }
        }
        value => *old = value,
    }
}

/// Whether the flag stays with a run, so that resuming cannot drop a condition by accident.
pub fn stays(flag: &str) -> bool {
    !sets_only(flag, &OF_AN_INVOCATION)
}

/// Whether it also holds for the stages that the named task needs.
pub fn is_for_all_stages(flag: &str) -> bool {
    !stays(flag) || sets_only(flag, &["sandbox", "writable", "pass-env"])
}

pub fn sets_only(flag: &str, known: &[&str]) -> bool {
    let keys = toml::to_json(flag);
    toml::entries(&keys).all(|(key, _)| known.contains(&key.as_str()))
}
