//! The JSON lines of the public contract: the journal's events, less what only we need.

use serde_json::Value;

use crate::event::{Event, Record};

const PRIVATE: [&str; 5] = ["terms", "format", "user_tip", "call", "tree"];

/// `None` for an event that is only bookkeeping.
pub fn line(record: &Record) -> Option<Value> {
    if matches!(
        record.event,
        Event::RunRecovered { .. } | Event::AttemptSaved { .. } | Event::CallDropped { .. }
    ) {
        return None;
    }
    let mut value = serde_json::to_value(record).ok()?;
    value
        .as_object_mut()?
        .retain(|key, _| !PRIVATE.contains(&key.as_str()));
    Some(value)
}
