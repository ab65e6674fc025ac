//! Reads what libtest reports. Pure.
//!
//! Results come from `--logfile`, which a test's output cannot reach. Standard output serves only
//! to show why a test failed.

use std::collections::{BTreeMap, BTreeSet};

use crate::evidence::Status;

/// The names that `--list --format terse` printed.
pub fn listed(stdout: &str) -> BTreeSet<String> {
    let names = stdout.lines().filter_map(|line| {
        line.strip_suffix(": test")
            .or(line.strip_suffix(": benchmark"))
    });
    names.map(String::from).collect()
}

/// Reads a log line by line.
#[derive(Default)]
pub struct Log {
    pub results: BTreeMap<String, Status>,
    /// A record with a reason, whose text may span lines before the name ends it.
    open: Option<Status>,
}

impl Log {
    /// `ends_in_name` finds the name of a test at the end of a line. Gives the name of a test that just failed.
    pub fn read<'a>(
        &mut self,
        line: &'a str,
        ends_in_name: impl Fn(&'a str) -> Option<&'a str>,
    ) -> Option<&'a str> {
        let (status, rest) = match (self.open, line.split_once(' ')) {
            (Some(status), _) => (status, line),
            (_, Some(("ok", rest))) => (Status::Passed, rest),
            (_, Some(("failed" | "failed:", rest))) => (Status::Failed, rest),
            (_, Some(("ignored" | "ignored:", rest))) => (Status::Ignored, rest),
            _ => return None,
        };
        let name = ends_in_name(rest);
        let has_reason = self.open.is_some()
            || line
                .split(' ')
                .next()
                .is_some_and(|word| word.ends_with(':'));
        self.open = (name.is_none() && has_reason).then_some(status);
        // Of two records for one name, only a worse one counts.
        let known = self.results.entry(name?.into()).or_insert(status);
        if *known == Status::Passed || status == Status::Failed {
            *known = status;
        }
        name.filter(|_| status == Status::Failed)
    }
}

/// The longest of `names` that the line ends with, as whole words.
pub fn name_among<'a>(line: &'a str, names: &BTreeSet<String>) -> Option<&'a str> {
    let starts = std::iter::once(0).chain(line.match_indices(' ').map(|(at, _)| at + 1));
    starts
        .map(|at| &line[at..])
        .find(|ending| names.contains(*ending))
}

/// The file, item and line of a doctest named `src/lib.rs - item (line 9)`.
pub fn doctest_parts(name: &str) -> Option<(&str, &str, usize)> {
    let (place, line) = name.strip_suffix(')')?.rsplit_once("(line ")?;
    let (file, item) = place.split_once(" - ")?;
    Some((file, item.trim_end(), line.parse().ok()?))
}

/// What libtest replayed of each failed test's output.
pub fn failure_outputs(stdout: &str) -> BTreeMap<&str, &str> {
    let details = stdout
        .rsplit_once("\nfailures:\n")
        .map_or(stdout, |(details, _)| details);
    let sections = details
        .split("\n---- ")
        .skip(1)
        .filter_map(|section| section.split_once(" stdout ----\n"));
    sections
        .map(|(name, output)| {
            (
                name,
                output
                    .split("\nstack backtrace:")
                    .next()
                    .unwrap_or(output)
                    .trim(),
            )
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn read(log: &str, names: &BTreeSet<String>) -> BTreeMap<String, Status> {
        let mut reader = Log::default();
        for line in log.lines() {
            reader.read(line, |rest| name_among(rest, names));
        }
        reader.results
    }

    fn record() -> impl Strategy<Value = (Status, Option<String>)> {
        let reason = proptest::option::of("(ok |failed |word |\n|é: ){1,6}x");
        prop_oneof![
            Just((Status::Passed, None)),
            (Just(Status::Failed), reason.clone()),
            (Just(Status::Ignored), reason)
        ]
    }

    fn write(records: &BTreeMap<String, (Status, Option<String>)>) -> String {
        let line = |(name, (status, reason)): (&String, &(Status, Option<String>))| {
            let word = [
                (Status::Passed, "ok"),
                (Status::Failed, "failed"),
                (Status::Ignored, "ignored"),
            ]
            .into_iter()
            .find(|pair| pair.0 == *status)
            .unwrap()
            .1;
            reason
                .as_ref()
                .map_or(format!("{word} {name}\n"), |reason| {
                    format!("{word}: {reason} {name}\n")
                })
        };
        records.iter().map(line).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_whole_log_is_read_back(records in proptest::collection::btree_map("t(::[ab]){0,3}", record(), 0..8)) {
            let expected: BTreeMap<_, _> = records.iter().map(|(name, (status, _))| (name.clone(), *status)).collect();
            prop_assert_eq!(read(&write(&records), &records.keys().cloned().collect()), expected);
        }

        #[test]
        fn a_log_cut_at_any_line_invents_no_pass(records in proptest::collection::btree_map("t(::[ab]){0,3}", record(), 1..8), keep in 0usize..12) {
            let log: String = write(&records).split_inclusive('\n').take(keep).collect();
            for (name, status) in read(&log, &records.keys().cloned().collect()) {
                prop_assert_eq!(status, records[&name].0);
            }
        }
    }

    #[test]
    fn a_forged_record_does_not_undo_a_failure() {
        let names = ["t".to_owned()].into();
        assert_eq!(
            read("ok t\nfailed t\nok t\nok other\n", &names),
            [("t".to_owned(), Status::Failed)].into()
        );
    }

    #[test]
    fn doctest_names_come_apart() {
        assert_eq!(
            doctest_parts("l/src/lib.rs - S<T>::g (line 9)"),
            Some(("l/src/lib.rs", "S<T>::g", 9))
        );
        assert_eq!(
            doctest_parts("src/lib.rs - (line 1)"),
            Some(("src/lib.rs", "", 1))
        );
    }
}
