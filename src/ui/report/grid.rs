//! A row for each test that changed its status, and a column for the start and for each iteration.
//!
//! A row stores only its changes, so the page grows with those and not with the grid's area.

use std::collections::BTreeMap;

use crate::model::evidence::Status;
use crate::model::iteration::Iteration;

pub struct Row<'a> {
    pub test: &'a str,
    /// The test's status at the checkpoint, from the first column to the last.
    pub stretches: Vec<Stretch>,
    /// Its status in attempts that were rolled back, one column each.
    pub rolled_back: Vec<Stretch>,
}

/// Adjacent columns with the same status.
pub struct Stretch {
    pub first: usize,
    pub columns: usize,
    status: Option<Status>,
}

impl Stretch {
    pub fn class(&self) -> &'static str {
        match self.status {
            Some(Status::Passed) => "passes",
            Some(status) if status.is_failure() => "fails",
            _ => "absent",
        }
    }

    pub fn phrase(&self) -> &'static str {
        self.status.map_or("is absent", Status::phrase)
    }
}

pub fn rows(iterations: &[Iteration]) -> Vec<Row<'_>> {
    let end = iterations.len() + 1;
    let to_the_end = |first, status| Stretch {
        first,
        columns: end - first,
        status,
    };
    let mut rows = BTreeMap::new();
    for (column, iteration) in (1..).zip(iterations) {
        for change in &iteration.changed_tests {
            let row = rows.entry(&change.test).or_insert_with(|| Row {
                test: &change.test,
                stretches: vec![to_the_end(0, change.before)],
                rolled_back: Vec::new(),
            });
            if iteration.was_rolled_back() {
                row.rolled_back.push(Stretch {
                    first: column,
                    columns: 1,
                    status: change.after,
                });
            } else if let Some(last) = row.stretches.last_mut() {
                last.columns = column - last.first;
                row.stretches.push(to_the_end(column, change.after));
            }
        }
    }
    rows.into_values().collect()
}
