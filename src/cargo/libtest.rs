//! Parses what libtest reports.
//!
//! Results come from `--logfile`, which a test's own output cannot reach. Standard output serves
//! only to show why a test failed.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::evidence::Status;
use crate::model::test_id::DoctestLabel;

/// The labels that `--list --format terse` printed.
pub fn listed(stdout: &str) -> BTreeSet<String> {
    let mut labels = BTreeSet::new();
    for line in stdout.lines() {
        if let Some(label) = line
            .strip_suffix(": test")
            .or(line.strip_suffix(": benchmark"))
        {
            labels.insert(label.to_owned());
        }
    }
    labels
}

/// The number in `running 3 tests`, which libtest prints before any test can print anything.
pub fn announced(stdout: &str) -> Option<usize> {
    let rest = stdout.strip_prefix("\nrunning ")?;
    rest.split_once(' ')?.0.parse().ok()
}

/// The labels that a log may hold. They tell where a record's reason ends and its label begins.
#[derive(Clone, Copy)]
pub enum Labels<'a> {
    /// The function tells whether the binary has such a test. It is asked only about a record with
    /// a reason, since listing the tests costs a process.
    OfBinary(&'a dyn Fn(&str) -> bool),
    /// Doctests are not listed beforehand, so their labels are known by their form.
    OfDoctests,
}

impl Labels<'_> {
    /// The longest label that the text ends with, as whole words.
    fn at_end_of(self, text: &str) -> Option<&str> {
        let Labels::OfBinary(is_label) = self else {
            let label = without_missing_panic(text);
            return DoctestLabel::parse(label).is_some().then_some(label);
        };
        let mut ending = text;
        while !is_label(ending) {
            let (_word, rest) = ending.split_once(' ')?;
            ending = rest;
        }
        Some(ending)
    }
}

/// Drops the only reason that a doctest's record can have. A merged `should_panic` doctest gives
/// it, followed in newer versions of Rust by ` at FILE:LINE:0`.
fn without_missing_panic(text: &str) -> &str {
    let Some(rest) = text.strip_prefix("test did not panic as expected ") else {
        return text;
    };
    rest.split_once(":0 ").map_or(rest, |(_place, label)| label)
}

/// Reads a log line by line. A record is `ok LABEL`, `failed LABEL` or `ignored LABEL`. The last
/// two may have a reason, as in `failed: REASON LABEL`, and a reason may span lines.
pub struct Log<'a> {
    labels: Labels<'a>,
    results: BTreeMap<String, Status>,
    /// The status of a record that has a reason, and the label that its last line ends with. A
    /// reason may itself end a line with a test's name, so only the next record settles that.
    unfinished: Option<(Status, Option<String>)>,
}

impl Log<'_> {
    pub fn new(labels: Labels) -> Log {
        Log {
            labels,
            results: BTreeMap::new(),
            unfinished: None,
        }
    }

    pub fn read(&mut self, line: &str) {
        let (word, rest) = line.split_once(' ').unwrap_or_default();
        let status = status_of(word);
        match (self.unfinished.take(), status) {
            (Some((earlier, Some(label))), Some(_)) => self.record(&label, earlier),
            (Some((earlier, _)), _) => {
                self.unfinished = Some((earlier, self.labels.at_end_of(line).map(String::from)));
                return;
            }
            (None, _) => {}
        }
        let Some(status) = status else { return };
        if word.ends_with(':') {
            self.unfinished = Some((status, self.labels.at_end_of(rest).map(String::from)));
        } else if matches!(self.labels, Labels::OfBinary(_)) {
            self.record(rest, status);
        } else if let Some(label) = self.labels.at_end_of(rest) {
            self.record(label, status);
        }
    }

    /// A second record for the same test may be forged, so it counts only if it is worse.
    fn record(&mut self, label: &str, status: Status) {
        let known = self.results.entry(label.into()).or_insert(status);
        if *known == Status::Passed || status == Status::Failed {
            *known = status;
        }
    }

    pub fn into_results(mut self) -> BTreeMap<String, Status> {
        if let Some((status, Some(label))) = self.unfinished.take() {
            self.record(&label, status);
        }
        self.results
    }
}

pub fn is_record(line: &str) -> bool {
    line.split(' ').next().and_then(status_of).is_some()
}

fn status_of(word: &str) -> Option<Status> {
    match word {
        "ok" => Some(Status::Passed),
        "failed" | "failed:" => Some(Status::Failed),
        "ignored" | "ignored:" => Some(Status::Ignored),
        _ => None,
    }
}

/// What each failed test printed, by its label, without any backtrace.
pub fn failure_outputs(stdout: &str) -> BTreeMap<&str, &str> {
    // The last `failures:` heading only lists the labels again.
    let details = match stdout.rsplit_once("\nfailures:\n") {
        Some((details, _list)) => details,
        None => stdout,
    };
    let mut outputs = BTreeMap::new();
    for section in details.split("\n---- ").skip(1) {
        if let Some((label, output)) = section.split_once(" stdout ----\n") {
            let message = output.split("\nstack backtrace:").next().unwrap_or(output);
            outputs.insert(label, message.trim());
        }
    }
    outputs
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[derive(Clone, Debug)]
    struct Record {
        status: Status,
        reason: Option<String>,
    }

    fn record() -> impl Strategy<Value = Record> {
        let reason = proptest::option::of("(ok |failed |word |\n|é: ){1,6}x");
        prop_oneof![
            Just((Status::Passed, None)),
            (Just(Status::Failed), reason.clone()),
            (Just(Status::Ignored), reason)
        ]
        .prop_map(|(status, reason)| Record { status, reason })
    }

    fn records(at_least: usize) -> impl Strategy<Value = BTreeMap<String, Record>> {
        proptest::collection::btree_map("t(::[ab]){0,3}", record(), at_least..8)
    }

    fn write(records: &BTreeMap<String, Record>) -> String {
        let mut log = String::new();
        for (label, record) in records {
            let word = match record.status {
                Status::Passed => "ok",
                Status::Failed => "failed",
                _ => "ignored",
            };
            log += &match &record.reason {
                Some(reason) => format!("{word}: {reason} {label}\n"),
                None => format!("{word} {label}\n"),
            };
        }
        log
    }

    fn read(text: &str, labels: &BTreeSet<String>) -> BTreeMap<String, Status> {
        let is_label = |label: &str| labels.contains(label);
        let mut log = Log::new(Labels::OfBinary(&is_label));
        for line in text.lines() {
            log.read(line);
        }
        log.into_results()
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn a_whole_log_is_read_back(records in records(0)) {
            let results = read(&write(&records), &records.keys().cloned().collect());
            prop_assert_eq!(results.len(), records.len());
            for (label, record) in &records {
                prop_assert_eq!(results[label], record.status);
            }
        }

        #[test]
        fn a_log_cut_at_any_line_invents_no_pass(records in records(1), keep in 0usize..12) {
            let log: String = write(&records).split_inclusive('\n').take(keep).collect();
            for (label, status) in read(&log, &records.keys().cloned().collect()) {
                prop_assert_eq!(status, records[&label].status);
            }
        }
    }

    #[test]
    fn a_doctest_that_did_not_panic_is_known_by_its_label() {
        let label = "src/my file.rs - f (line 1)";
        for place in ["", " at src/my file.rs:1:0"] {
            let record = format!("failed: test did not panic as expected{place} {label}");
            let mut log = Log::new(Labels::OfDoctests);
            log.read(&record);
            assert_eq!(log.into_results()[label], Status::Failed);
        }
    }

    #[test]
    fn the_last_word_of_a_message_is_not_taken_for_a_test() {
        let log =
            "failed: panic did not contain expected string\n  message: `x` panics\nok string\n";
        let expected = [
            ("panics".into(), Status::Failed),
            ("string".into(), Status::Passed),
        ];
        let labels = ["panics".into(), "string".into()].into();
        assert_eq!(read(log, &labels), expected.into());
    }

    #[test]
    fn a_forged_record_does_not_undo_a_failure() {
        let labels = ["t".to_owned()].into();
        assert_eq!(
            read("ok t\nfailed t\nok t\n", &labels),
            [("t".to_owned(), Status::Failed)].into()
        );
    }
}
