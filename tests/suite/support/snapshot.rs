//! Snapshots of what users read. Those of tests/suite/NAME.rs are in tests/suite/snapshots/NAME/.
//!
//! After an intended change, run the tests with `INSTA_UPDATE=always` and read the diff.

use std::panic::Location;
use std::path::Path;
use std::sync::LazyLock;

use insta::Settings;
use regex::Regex;

use super::Ran;

/// Patterns for what differs between two runs or two machines, each with its replacement.
const FILTERS: &[(&str, &str)] = &[
    (r#"(/[^/\s"'`]+)*/ralph-test-\w{6}"#, "[sandbox]"),
    (r"ralph-demo-\w{6}", "[demo]"),
    (r"home/(.cache|Library/Caches)/cargo-ralph/[^/]+", "[cache]"),
    (
        r#""(time|seconds|judge_seconds)":[\d.e-]+"#,
        r#""$1":"[time]""#,
    ),
    (r"\b(\d+\.\ds|\d+m \d\ds|\d+h \d\dm)\b", "[time]"),
    // The width of a table's column `time` depends on the times.
    (r"(\[time\]|  time)  +", "$1  "),
    (r"\d{8}-\d{6}-[0-9a-f]{4}", "[run]"),
    (r"Cached \d+ MB", "Cached [size]"),
    (
        r"index [0-9a-f]{7,}\.\.[0-9a-f]{7,}",
        "index [blob]..[blob]",
    ),
    (r"\b([0-9a-f]{40}|[0-9a-f]{8})\b", "[commit]"),
    // The rest are the words of other programs, which change with their versions.
    (r"[A-Z][a-z ]+ \(os error \d+\)", "[the system's words]"),
    (
        r"(cannot read the workspace:).*(\n *(-->|\d* \|).*)*",
        "$1 [cargo's words]",
    ),
    (
        r"(cargo refuses the task's `features`:).*",
        "$1 [cargo's words]",
    ),
    (
        r"(?m)^ {6}error\[E.*\n(^ {6,}.*\n)*",
        "      [rustc's words]\n",
    ),
    (r"(does not build:).*", "$1 [rustc's words]"),
    (r"(cannot open this repository:).*", "$1 [libgit2's words]"),
    (r#""output":"([^"\\]|\\.)*""#, r#""output":"[output]""#),
    (
        r"(?s)```text\n\s*thread '.*?\n```",
        "```text\n[a test's output]\n```",
    ),
    (
        r"(?m)^( +)thread '.* panicked at .*\n(^ {4,}.*\n)*",
        "$1[a test's output]\n",
    ),
];

/// The patterns are compiled only once, because that is slow in a debug build.
static FILTERED: LazyLock<Settings> = LazyLock::new(|| {
    let mut settings = Settings::new();
    settings.set_filters(FILTERS.to_vec());
    settings
});

/// The text as a snapshot would have it.
pub fn filtered(text: &str) -> String {
    let mut text = text.to_owned();
    for (pattern, replacement) in FILTERS {
        let pattern = Regex::new(pattern).unwrap();
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    text
}

/// Compares the text with the stored snapshot of this name.
#[track_caller]
pub fn snapshot(name: &str, text: &str) {
    compare(name, text, FILTERED.clone());
}

/// Does the same with no filter, for output that depends on nothing but a fixture.
#[track_caller]
pub fn exact_snapshot(name: &str, text: &str) {
    compare(name, text, Settings::new());
}

#[track_caller]
fn compare(name: &str, text: &str, mut settings: Settings) {
    let caller = Path::new(Location::caller().file()).file_stem().unwrap();
    settings.set_snapshot_path(Path::new("../snapshots").join(caller));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// Several commands that share a snapshot, such as the cases of a table.
#[derive(Default)]
pub struct Transcript(String);

impl Transcript {
    /// Says what the next command is about, where its arguments do not show it.
    pub fn note(&mut self, text: &str) {
        for line in text.lines() {
            self.0 += &format!("# {line}\n");
        }
    }

    /// Adds a command with its standard error, standard output and exit code. JSON lines are left
    /// out, because most tests ask for them only to read the verdicts.
    pub fn add(&mut self, ran: &Ran) {
        if ran.line.contains("--message-format json") {
            self.add_with_stdout(ran, "");
        } else {
            self.add_with_stdout(ran, &ran.stdout);
        }
    }

    /// Adds a command with its JSON lines.
    pub fn add_json(&mut self, ran: &Ran) {
        self.add_with_stdout(ran, &ran.stdout);
    }

    fn add_with_stdout(&mut self, ran: &Ran, stdout: &str) {
        self.0 += &format!("$ {}\n{}", ran.line, ran.stderr);
        if !stdout.is_empty() {
            self.0 += &format!("[stdout]\n{stdout}");
        }
        match ran.code {
            Some(code) => self.0 += &format!("[exit {code}]\n\n"),
            None => self.0 += "[killed]\n\n",
        }
    }

    #[track_caller]
    pub fn snapshot(self, name: &str) {
        snapshot(name, &self.0);
    }

    #[track_caller]
    pub fn exact_snapshot(self, name: &str) {
        exact_snapshot(name, &self.0);
    }
}

impl Ran {
    /// Snapshots a transcript of this one command.
    #[track_caller]
    pub fn snapshot(self, name: &str) -> Ran {
        let mut transcript = Transcript::default();
        transcript.add(&self);
        transcript.snapshot(name);
        self
    }

    #[track_caller]
    pub fn snapshot_json(self, name: &str) -> Ran {
        let mut transcript = Transcript::default();
        transcript.add_json(&self);
        transcript.snapshot(name);
        self
    }

    pub fn add_to(self, transcript: &mut Transcript) -> Ran {
        transcript.add(&self);
        self
    }
}
