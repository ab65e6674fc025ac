//! A live `cargo ralph task` whose agent waits for us, so that a verdict can be timed from the end
//! of the call.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::Deserialize;
use serde_json::Value;

use crate::projects::PROTECTED;
use crate::tools::{append, run};

#[derive(Clone, Copy)]
pub enum Goal {
    /// Every attempt that passes gets all the work that `complete` takes, and the run still goes
    /// on. The task's tests are those that match the filter, or else all.
    FullVerdict(Option<&'static str>),
    /// The task is never done, so results may be carried over between iterations.
    Midway,
}

impl Goal {
    fn keys(self) -> String {
        match self {
            Goal::FullVerdict(Some(filter)) => {
                format!("tests = ['{filter}']\nuntil = 'fixed-point'")
            }
            Goal::FullVerdict(None) => "until = 'fixed-point'".into(),
            Goal::Midway => "checks = ['false']".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Kept,
    RolledBack,
    Unchanged,
}

pub struct Session {
    pub checkout: PathBuf,
    child: Child,
    events: Lines<BufReader<ChildStdout>>,
    /// The agent ends its call once it has read a line from this named pipe.
    pipe: PathBuf,
    /// This end of the pipe is open while an agent waits.
    waiting_call: Option<File>,
}

impl Session {
    /// Returns once the first call is waiting.
    pub fn start(binary: &Path, checkout: &Path, goal: Goal) -> Session {
        let pipe = checkout.with_added_extension("pipe");
        assert!(
            Command::new("mkfifo")
                .arg(&pipe)
                .status()
                .unwrap()
                .success()
        );
        let task = format!(
            r#"
[workspace.metadata.ralph.tasks.bench]
goal = 'Be timed.'
agent = ['sh', '-c', 'read go <"$0"', {pipe:?}]
max-iterations = 100000
max-stalls = 100000
protect = ['{PROTECTED}']
{}
"#,
            goal.keys()
        );
        append(&checkout.join("Cargo.toml"), &task);
        run(checkout, "git commit -qam task");

        let mut child = Command::new(binary)
            .args(["task", "bench", "--quiet", "--message-format=json"])
            .current_dir(checkout)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut session = Session {
            checkout: checkout.into(),
            events: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            pipe,
            waiting_call: None,
        };
        session.next_event("iteration-started");
        session.await_call();
        session
    }

    /// Ends the call. Returns once the attempt is committed or rolled back and the next call waits.
    pub fn iterate(&mut self, expected: Verdict) {
        let mut call = self.waiting_call.take().expect("the run is not over");
        call.write_all(b"go\n").unwrap();
        drop(call);
        let event = self.next_event("iteration-finished");
        let verdict = Verdict::deserialize(&event["verdict"]).unwrap();
        assert_eq!(verdict, expected, "{event}");
        if event["done"] == false {
            self.await_call();
        }
    }

    fn next_event(&mut self, reason: &str) -> Value {
        for line in &mut self.events {
            let event: Value = serde_json::from_str(&line.unwrap()).unwrap();
            if event["reason"] == reason {
                return event;
            }
        }
        panic!("the run ended early");
    }

    /// Opening a named pipe for writing blocks until the agent opens it for reading.
    fn await_call(&mut self) {
        self.waiting_call = Some(File::options().write(true).open(&self.pipe).unwrap());
    }

    /// Only Linux tells this.
    pub fn peak_memory(&self) -> String {
        let path = format!("/proc/{}/status", self.child.id());
        let status = fs::read_to_string(path).unwrap_or_default();
        let Some(size) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) else {
            return "unknown".into();
        };
        let kilobytes: u64 = size.trim().trim_end_matches(" kB").parse().unwrap();
        format!("{} MB", kilobytes / 1024)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
