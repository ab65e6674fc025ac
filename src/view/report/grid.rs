//! The tests that changed state. A row stores only its changes, so the grid grows with them and not with its area.

use std::collections::BTreeMap;

use crate::event::Iteration;
use crate::evidence::Status;
use crate::verdict::Verdict;

pub struct Row<'a> {
    pub test: &'a str,
    /// The test's state at the checkpoint. Column 0 is the start.
    pub stretches: Vec<Stretch>,
    /// Its state in attempts that were rolled back.
    pub undone: Vec<Stretch>,
}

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

    pub fn words(&self) -> &'static str {
        self.status.map_or("is absent", Status::words)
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
                undone: Vec::new(),
            });
            if iteration.verdict == Verdict::RolledBack {
                row.undone.push(Stretch {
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
