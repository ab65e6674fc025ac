//! Parses what plain `cargo test` prints, with its two streams merged.
//!
//! Tests can print anything among these lines. So they only say which tests to blame, and whether
//! any failed is for the exit status to say. A test that exits with 0 shows by the missing summary.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use super::outcome::{LONGEST_OUTPUT, Outcomes, TestOutcome, WHOLE_PROCESS};
use crate::model::evidence::Status;
use crate::process::End;
use crate::util::text;

const LAST_LINES: usize = 40;

/// What cargo prints before it runs a target's tests.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    /// The executable's file name.
    Binary(String),
    /// The crate's name.
    Doctests(String),
}

impl Heading {
    pub fn of_binary(executable: &Path) -> Heading {
        let name = executable.file_name().unwrap_or_default();
        Heading::Binary(name.to_string_lossy().into_owned())
    }

    pub fn of_doctests(crate_name: &str) -> Heading {
        Heading::Doctests(crate_name.replace('-', "_"))
    }

    /// The last test may have left its line unfinished, so a heading need not begin one.
    fn parse(line: &str) -> Option<Heading> {
        if let Some((_, name)) = line.rsplit_once("   Doc-tests ") {
            return Some(Heading::of_doctests(name));
        }
        let (_, source_and_path) = line.rsplit_once("     Running ")?;
        let (_, path) = source_and_path.strip_suffix(')')?.split_once(" (")?;
        Some(Heading::of_binary(Path::new(path)))
    }
}

/// What one target printed.
pub struct Section {
    pub heading: Heading,
    /// How its process fared.
    pub status: Status,
    /// What libtest wrote after each label. `None` if other output got in between.
    reported: BTreeMap<String, Option<Status>>,
    /// The labels under the last `failures:`.
    listed_failures: BTreeSet<String>,
    is_in_list: bool,
    /// Whether it has printed `running 3 tests`, and `test result:`.
    has_begun: bool,
    has_summary: bool,
    /// What each failed test printed, and whose output is being read.
    outputs: BTreeMap<String, String>,
    printing: Option<String>,
    last_lines: VecDeque<String>,
}

impl Section {
    pub fn new(heading: Heading) -> Section {
        Section {
            heading,
            status: Status::Passed,
            reported: BTreeMap::new(),
            listed_failures: BTreeSet::new(),
            is_in_list: false,
            has_begun: false,
            has_summary: false,
            outputs: BTreeMap::new(),
            printing: None,
            last_lines: VecDeque::new(),
        }
    }

    /// Returns whether the line reports on a test that had no line yet.
    pub fn read(&mut self, line: &str) -> bool {
        if self.last_lines.len() == LAST_LINES {
            self.last_lines.pop_front();
        }
        self.last_lines.push_back(text::clip(line, 400));

        self.has_begun |=
            line.starts_with("running ") && line.trim_end_matches('s').ends_with(" test");
        let mut has_new_test = false;
        for (label, status) in self.tests_named_in(line) {
            has_new_test |= !self.reported.contains_key(label);
            let reported = self.reported.entry(label.into()).or_default();
            if self.printing.is_none() {
                *reported = status;
            }
        }

        if line.contains("error: test failed") || line.contains("error: doctest failed") {
            self.status = Status::Failed;
        } else if line.starts_with("test result: ") {
            self.has_summary = true;
            self.is_in_list = false;
            self.printing = None;
        } else if line == "failures:" {
            self.is_in_list = true;
            self.printing = None;
        } else if let Some(label) = line
            .strip_prefix("---- ")
            .and_then(|rest| rest.strip_suffix(" ----"))
            .map(|rest| rest.trim_end_matches(" stdout"))
        {
            self.is_in_list = false;
            self.printing = Some(label.into());
        } else if let Some(label) = &self.printing {
            let output = self.outputs.entry(label.clone()).or_default();
            if output.len() < LONGEST_OUTPUT {
                *output += &(text::clip(line, LONGEST_OUTPUT) + "\n");
            }
        } else if self.is_in_list {
            self.listed_failures
                .extend(line.strip_prefix("    ").map(String::from));
        }
        has_new_test
    }

    /// Finds each `test LABEL ... RESULT`. libtest writes it in one piece as far as the dots, but a
    /// test's child may write before and after that piece.
    fn tests_named_in<'a>(&self, line: &'a str) -> Vec<(&'a str, Option<Status>)> {
        let pieces: Vec<&str> = line.split(" ... ").collect();
        let mut tests = Vec::new();
        for (before, result) in pieces.iter().zip(&pieces[1..]) {
            let named = match self.heading {
                Heading::Binary(_) => before.rsplit_once("test "),
                // The label has a path, which may itself hold the word.
                Heading::Doctests(_) => before.split_once("test "),
            };
            tests.extend(named.map(|(_, label)| (without_mode(label.trim()), status_of(result))));
        }
        tests
    }

    fn last_lines(&self) -> String {
        Vec::from_iter(self.last_lines.iter().map(String::as_str)).join("\n")
    }

    /// For a harness of the project's own. The whole process counts as a test, named after the target.
    /// If it reports its cases as libtest does, each of those counts too.
    pub fn into_outcomes_of_harness(self, target_name: &str) -> Outcomes {
        let whole = self.whole_outcome();
        let mut outcomes = Outcomes::new();
        if self.has_begun {
            outcomes = self.into_reported_outcomes();
        }
        outcomes.insert(target_name.into(), whole);
        outcomes
    }

    pub fn into_outcomes(mut self) -> Outcomes {
        if self.status == Status::Passed && self.has_begun && !self.has_summary {
            self.status = Status::Exited;
        }
        let whole = self.whole_outcome();
        let mut outcomes = self.into_reported_outcomes();
        if whole.status.is_failure() && !outcomes.values().any(|test| test.status.is_failure()) {
            outcomes.insert(WHOLE_PROCESS.into(), whole);
        }
        outcomes
    }

    fn whole_outcome(&self) -> TestOutcome {
        let mut outcome = TestOutcome::of(self.status);
        if self.status.is_failure() {
            outcome.output = self.last_lines();
        }
        outcome
    }

    /// A test that never began has no outcome.
    fn into_reported_outcomes(self) -> Outcomes {
        let mut outcomes = Outcomes::new();
        for (label, reported) in &self.reported {
            let has_failed =
                self.listed_failures.contains(label) || *reported == Some(Status::Failed);
            let status = match reported {
                _ if has_failed && self.status.is_failure() => Status::Failed,
                Some(Status::Ignored) => Status::Ignored,
                Some(_) => Status::Passed,
                None if self.has_summary => Status::Passed,
                None if self.status == Status::Passed => Status::Exited,
                None => self.status,
            };
            let output = match self.outputs.get(label) {
                _ if !status.is_failure() => String::new(),
                Some(printed) => printed
                    .split("\nstack backtrace:")
                    .next()
                    .unwrap_or(printed)
                    .trim()
                    .into(),
                None => self.last_lines(),
            };
            outcomes.insert(label.clone(), TestOutcome { status, output });
        }
        outcomes
    }
}

fn without_mode(mut label: &str) -> &str {
    for mode in [" - should panic", " - compile fail", " - compile"] {
        label = label.strip_suffix(mode).unwrap_or(label);
    }
    label
}

fn status_of(result: &str) -> Option<Status> {
    match result {
        "ok" => Some(Status::Passed),
        "FAILED" => Some(Status::Failed),
        _ if result == "ignored" || result.starts_with("ignored, ") => Some(Status::Ignored),
        _ => None,
    }
}

/// The output of one `cargo test`, target by target.
#[derive(Default)]
pub struct Transcript(Vec<Section>);

impl Transcript {
    /// Returns whether the line shows that the tests are getting on. A test may run cargo itself, and
    /// `is_ours` tells the headings of that from our own.
    pub fn read(&mut self, line: &str, is_ours: impl Fn(&Heading) -> bool) -> bool {
        if let Some(heading) = Heading::parse(line).filter(is_ours) {
            self.0.push(Section::new(heading));
            return true;
        }
        self.0.last_mut().is_some_and(|section| section.read(line))
    }

    pub fn finish(mut self, end: End) -> Vec<Section> {
        let blames_a_target = self.0.iter().any(|section| section.status.is_failure());
        match (end, self.0.as_mut_slice()) {
            (End::Exited(0), all) => all
                .iter_mut()
                .for_each(|section| section.status = Status::Passed),
            (End::Exited(_), [.., last]) if !blames_a_target => last.status = Status::Failed,
            (End::TimedOut | End::Stopped, [.., last]) => last.status = Status::TimedOut,
            _ => {}
        }
        self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const HEADING: &str = "     Running tests/t.rs (target/debug/deps/t-1)\n";
    const NOISE: &str = "(([a-z]{1,4}|test x \\.\\.\\. |test result: FAILED\\.|failures:|---- x stdout ----)\n?){0,2}";

    fn statuses(output: &str, end: End) -> BTreeMap<String, Status> {
        let mut transcript = Transcript::default();
        for line in output.lines() {
            transcript.read(line, |_| true);
        }
        let outcomes = transcript
            .finish(end)
            .into_iter()
            .flat_map(Section::into_reported_outcomes);
        outcomes
            .map(|(label, outcome)| (label, outcome.status))
            .collect()
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn results_are_read_back_whatever_a_child_prints_among_them(
            tests in proptest::collection::btree_map("t(::[ab]){0,3}", (any::<bool>(), NOISE, NOISE), 1..6)
        ) {
            let mut output = HEADING.to_owned();
            let mut list = String::new();
            for (label, (passes, before, within)) in &tests {
                let word = if *passes { "ok" } else { "FAILED" };
                output += &format!("{before}test {label} ... {within}{word}\n");
                if !passes {
                    list += &format!("    {label}\n");
                }
            }
            output += &format!("\nfailures:\n{list}\ntest result: done\n");
            let read = statuses(&output, End::Exited(i32::from(!list.is_empty())));
            for (label, (passes, ..)) in &tests {
                prop_assert_eq!(read[label] == Status::Passed, *passes);
            }
        }
    }

    #[test]
    fn a_process_that_ends_before_its_summary_has_not_passed() {
        let mut section = Section::new(Heading::Binary("t-1".into()));
        section.read("running 2 tests");
        section.read("test a ... ok");
        let outcomes = section.into_outcomes();
        assert_eq!(outcomes[WHOLE_PROCESS].status, Status::Exited);
    }

    #[test]
    fn a_test_that_ends_or_stalls_its_process_has_not_passed() {
        let output = format!("{HEADING}test a ... ok\ntest b ... ");
        for (end, status) in [
            (End::Exited(0), Status::Exited),
            (End::Exited(101), Status::Failed),
            (End::Stopped, Status::TimedOut),
        ] {
            let expected = [("a".into(), Status::Passed), ("b".into(), status)];
            assert_eq!(statuses(&output, end), expected.into());
        }
    }
}
