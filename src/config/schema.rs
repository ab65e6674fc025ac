//! The JSON Schema of the manifest's keys.

use serde_json::{Value, json};

use super::table::Table;

/// The schema of `[package.metadata.ralph]` and `[workspace.metadata.ralph]`. Those take every key
/// of a task, as a default, and also `tasks`.
pub fn schema() -> Value {
    let mut schema = schemars::schema_for!(Table).to_value();
    schema["$defs"]["Task"] = json!({
        "type": "object",
        "properties": schema["properties"],
        "additionalProperties": false,
    });
    schema["title"] = "metadata.ralph".into();
    schema["properties"]["tasks"] = json!({
        "description": "The tasks, by name.",
        "type": "object",
        "additionalProperties": { "$ref": "#/$defs/Task" },
    });
    schema
}
