//! One line of the journal.

use serde::{Deserialize, Serialize};

use super::convert::Stored;
use super::event::Event;
use crate::model::event::Record;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Line {
    #[serde(flatten)]
    event: Event,
    task: String,
    /// Milliseconds since the Unix epoch.
    time: u64,
    format: u32,
}

/// The one field that every format has.
#[derive(Deserialize)]
struct AnyLine {
    format: u64,
}

/// The fields by which a run is found, from its first or its last line.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Gist {
    pub reason: String,
    pub time: u64,
    pub branch: Option<String>,
    pub terms: Option<GistOfTerms>,
}

#[derive(Deserialize)]
pub struct GistOfTerms {
    pub pipeline: String,
}

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    NewerFormat,
    Damaged,
}

pub fn encode(record: &Record) -> serde_json::Result<String> {
    serde_json::to_string(&Line {
        event: Event::store(&record.event),
        task: record.task.clone(),
        time: record.time,
        format: FORMAT,
    })
}

pub fn decode(text: &str) -> Result<Record, Unreadable> {
    if let Ok(line) = serde_json::from_str::<Line>(text)
        && line.format <= FORMAT
    {
        return Ok(Record {
            event: line.event.load(),
            task: line.task,
            time: line.time,
        });
    }
    match serde_json::from_str::<AnyLine>(text) {
        Ok(line) if line.format > FORMAT.into() => Err(Unreadable::NewerFormat),
        _ => Err(Unreadable::Damaged),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use serde_json::Value;

    use super::*;

    const FORMAT_1: &str = include_str!("../../../tests/fixtures/journal-format-1.jsonl");

    /// A field that was added later is written too, with its default.
    fn has_all_of(written: &Value, read: &Value) -> bool {
        match (written, read) {
            (_, Value::Object(fields)) => {
                fields.iter().all(|(key, it)| has_all_of(&written[key], it))
            }
            (Value::Array(ours), Value::Array(items)) => {
                ours.len() == items.len() && ours.iter().zip(items).all(|(a, b)| has_all_of(a, b))
            }
            _ => written == read,
        }
    }

    #[test]
    fn every_line_of_format_1_is_written_back_with_all_that_was_read() {
        for line in FORMAT_1.lines() {
            let written = encode(&decode(line).unwrap()).unwrap();
            let parse = |text| serde_json::from_str::<Value>(text).unwrap();
            // Only a run in the user's own checkout had a use for these fields.
            let mut expected = parse(line);
            expected.as_object_mut().unwrap().remove("user_tip");
            expected
                .get_mut("terms")
                .and_then(|it| it.as_object_mut()?.remove("worktree"));
            assert!(has_all_of(&parse(&written), &expected), "{written}");
        }
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn a_damaged_line_is_refused_or_can_be_written_back(
            line in select(Vec::from_iter(FORMAT_1.lines())),
            place: Index,
            length in 0..12usize,
            rubbish in r#"(null|-1|1e99|[0-9]{1,24}|""|\[\]|\{\}|[",:é])?"#,
        ) {
            let start = line.floor_char_boundary(place.index(line.len()));
            let end = line.floor_char_boundary(start + length);
            if let Ok(record) = decode(&format!("{}{rubbish}{}", &line[..start], &line[end..])) {
                prop_assert!(decode(&encode(&record).unwrap()).is_ok());
            }
        }
    }

    #[test]
    fn a_newer_format_is_told_from_damage() {
        let newer = r#"{"reason":"yet-unknown","format":2}"#;
        assert_eq!(decode(newer).err(), Some(Unreadable::NewerFormat));
        assert_eq!(
            decode(&newer.replace('2', "1")).err(),
            Some(Unreadable::Damaged)
        );
        assert_eq!(decode("{").err(), Some(Unreadable::Damaged));
    }
}
