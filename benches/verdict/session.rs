//! A live `cargo ralph task` whose scripted agent waits for us, so that a verdict can be timed from the end of the call.

use std::fs::File;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::projects::{append, run};

pub struct Session {
    child: Child,
    events: Lines<BufReader<ChildStdout>>,
    gate: PathBuf,
    /// Open while an agent waits.
    waiting: Option<File>,
}

impl Session {
    /// Returns once the first call is waiting.
    pub fn start(project: &Path, conditions: &str) -> Session {
        let gate = project.with_added_extension("gate");
        assert!(
            Command::new("mkfifo")
                .arg(&gate)
                .status()
                .unwrap()
                .success()
        );
        let limits = "max-iterations = 100000\nmax-stalls = 100000\nprotect = ['PROTECTED']";
        let task = format!(
            "\n[workspace.metadata.ralph.tasks.bench]\ngoal = 'Be timed.'\nagent = ['sh', '-c', 'read go <\"$0\"', {gate:?}]\n{limits}\n{conditions}\n"
        );
        append(&project.join("Cargo.toml"), &task);
        assert!(run(project, "git commit -qam task"));
        let mut ralph = Command::new(env!("CARGO_BIN_EXE_cargo-ralph"));
        ralph
            .args(["task", "bench", "--quiet", "--message-format=json"])
            .current_dir(project);
        let mut child = ralph.stdout(Stdio::piped()).spawn().unwrap();
        let events = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut session = Session {
            child,
            events,
            gate,
            waiting: None,
        };
        session.next("iteration-started");
        session.await_call();
        session
    }

    fn next(&mut self, reason: &str) -> serde_json::Value {
        let mut events = self
            .events
            .by_ref()
            .map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap());
        events
            .find(|event| event["reason"] == reason)
            .expect("the run ended early")
    }

    fn await_call(&mut self) -> &mut File {
        self.waiting
            .get_or_insert_with(|| File::options().write(true).open(&self.gate).unwrap())
    }

    /// Ends the call, and returns once the attempt is committed or rolled back and the next call waits.
    pub fn iterate(&mut self, verdict: &str) {
        self.await_call().write_all(b"go\n").unwrap();
        self.waiting = None;
        let event = self.next("iteration-finished");
        assert_eq!(event["verdict"], verdict, "{event}");
        if event["done"] == false {
            self.await_call();
        }
    }

    /// On Linux.
    pub fn peak_memory(&self) -> String {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))
            .unwrap_or_default();
        let kilobytes = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .trim()
                .trim_end_matches(" kB")
                .parse::<u64>()
                .ok()
        });
        kilobytes.map_or("unknown".into(), |size| format!("{} MB", size / 1024))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
