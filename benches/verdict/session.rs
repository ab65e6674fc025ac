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
    /// The task is never done, so each attempt gets only the quick verdict.
    Midway,
    /// The same, with `sandbox = false`.
    MidwayUnconfined,
    /// The tests that match this filter are the goal. Nothing is proved until a call has ended,
    /// and the run goes on after that.
    Proof(&'static str),
}

impl Goal {
    fn keys(self) -> String {
        match self {
            Goal::Midway => "checks = ['false']".into(),
            Goal::MidwayUnconfined => Goal::Midway.keys() + "\nsandbox = false",
            Goal::Proof(filter) => format!("tests = ['{filter}']\nrequire-signal = true"),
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

/// The cache folder for the runs of this project.
pub fn cache_of(project: &Path) -> PathBuf {
    project.with_added_extension("cache")
}

pub struct Session {
    /// Where the agent works.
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
    pub fn start(binary: &Path, project: &Path, goal: Goal) -> Session {
        let pipe = project.with_added_extension("pipe");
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
agent = ['sh', '-c', 'pwd >"$0.checkout"; read go <"$0"', {pipe:?}]
max-iterations = 100000
max-stalls = 100000
protect = ['{PROTECTED}']
{}
"#,
            goal.keys()
        );
        append(&project.join("Cargo.toml"), &task);
        run(project, "git commit -qam task");
        Session::resume(binary, project)
    }

    /// Runs the task that `start` declared, and returns once a call is waiting.
    pub fn resume(binary: &Path, project: &Path) -> Session {
        let mut child = Command::new(binary)
            .args(["task", "bench", "--quiet", "--message-format=json"])
            .current_dir(project)
            .env("XDG_CACHE_HOME", cache_of(project))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut session = Session {
            checkout: PathBuf::new(),
            events: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            pipe: project.with_added_extension("pipe"),
            waiting_call: None,
        };
        session.next_event("iteration-started");
        session.await_call();
        let checkout = fs::read_to_string(session.pipe.with_added_extension("checkout"));
        session.checkout = checkout.unwrap().trim_end().into();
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
