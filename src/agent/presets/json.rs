//! Lenient access to a CLI's events. Their shape may change with any release, so a missing or
//! mistyped field reads as empty.

use serde_json::Value;

use crate::util::text;

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The sum of the counts under these keys, or `None` if none of them is there.
pub fn sum(counts: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter()
        .filter_map(|key| counts[key].as_u64())
        .reduce(u64::saturating_add)
}

/// A tool call in a few words, such as `Bash(cargo test)`.
pub fn tool_call(tool: &Value, input: &Value) -> String {
    const SUBJECT_KEYS: [&str; 6] = ["command", "file_path", "filePath", "pattern", "path", "url"];
    let subject = SUBJECT_KEYS.iter().find_map(|key| input[key].as_str());
    let subject = text::one_line(subject.unwrap_or_default(), 160);
    format!("{}({subject})", string(tool))
}
