//! TOML files as plain data, for code that only looks values up.

use serde_json::Value;

/// Returns null if the text is not valid TOML. Indexing null gives null again, so callers can
/// look up nested keys without checking each step.
pub fn to_json(toml: &str) -> Value {
    toml_edit::de::from_str(toml).unwrap_or_default()
}

/// The keys and values of a table. Any other value has none.
pub fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}
