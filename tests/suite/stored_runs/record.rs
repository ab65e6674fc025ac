//! Makes a set of stored runs with the binary that is being tested. tests/fixtures/README.md says
//! when to use this.

use std::path::{self, Path};
use std::time::Duration;
use std::{env, thread};

use super::{finish_the_work, ignored_file, install_claude, reply};
use crate::support::*;

/// Together the two tasks have every key but `holdout`, which is stored as an absolute path.
const MANIFEST: &str = r#"[package]
name = "auth"
version = "0.1.0"
edition = "2021"

[features]
default = []
extra = []

[workspace]

[package.metadata.ralph]
agent = "claude"
model = "haiku"
agent-args = ["--extra"]
protect = ["SPEC.md", ".env"]

[package.metadata.ralph.tasks.plan]
goal = "Write PLAN.md."
tests = ["live_session"]
checks = ["test -s PLAN.md"]
all-features = true

[package.metadata.ralph.tasks.fix-auth]
goal-file = "GOAL.md"
tests = ["expired_session"]
test-targets = ["sessions"]
clippy = true
fmt = true
doc = true
checks = ["test ! -e FORBIDDEN", ["test", "-s", "SPEC.md"]]
max-file-lines = 100
checklist = "TODO.md"
require-signal = true
until = "fixed-point"
reviewer = "claude:sonnet"
reproduce = true
allow = ["src", "tests", "TODO.md", "Cargo.toml"]
reference = ["PLAN.md"]
edit-tests = ["tests/common"]
allow-new-dependencies = true
allow-unsafe = true
allow-harness-changes = true
max-changed-lines = 200
max-new-files = 5
escalate = ["claude:opus"]
needs = ["plan"]
packages = ["auth"]
features = ["extra"]
no-default-features = true
skip = ["online"]
test-jobs = 2
copy = [".env"]
max-iterations = 8
max-time = "5m"
max-tokens = 100000
max-cost = 20.0
max-stalls = 1
max-wait = "1h"
agent-timeout = "4m"
build-timeout = "20m"
test-timeout = "2m"
"#;

#[test]
#[ignore = "needs RECORD_RUNS, the folder to write to"]
fn record_runs() {
    let Some(folder) = env::var_os("RECORD_RUNS") else {
        return;
    };
    let folder = path::absolute(folder).unwrap();
    assert!(!folder.exists(), "stored runs are never overwritten");

    let sandbox = stopped_run(&[finish_the_work(), hang()]);
    store(&sandbox, &folder.join("stopped"));
    sandbox
        .apply(&[git("stash -qu")])
        .commit_on_run(&[append_line("SPEC.md", "A person wrote this.")]);
    sandbox.git("stash pop -q --index");
    cut_short(&sandbox, Signal::Interrupt);
    store(&sandbox, &folder.join("interrupted"));
    sandbox.task().exits(0).verdicts(&[Kept, Unchanged]);
    store(&sandbox, &folder.join("complete"));

    let lift_the_protection = replace("Cargo.toml", r#""SPEC.md", ".env""#, "");
    let sandbox = stopped_run(&[lift_the_protection, edit_the_spec(), hang()]);
    cut_short(&sandbox, Signal::Kill);
    // The killed run's guard needs a moment to end the agent.
    thread::sleep(Duration::from_secs(5));
    store(&sandbox, &folder.join("killed"));
}

/// Runs the stage `plan` and two iterations of `fix-auth`. The third is to play `third_attempt`.
fn stopped_run(third_attempt: &[Step]) -> Sandbox {
    let sandbox = Sandbox::auth_with(&[
        write("Cargo.toml", MANIFEST),
        write("GOAL.md", "Expired sessions must be refused.\n"),
        write("TODO.md", "- [ ] lint\n- [ ] expiry\n"),
        append_line(".gitignore", "/.env"),
    ])
    .without_scripted_agent();
    sandbox.apply(&[
        write("NEWS", "Staged.\n"),
        git("add NEWS"),
        append_line("SPEC.md", "Not staged."),
        write("todo.txt", "Untracked.\n"),
        ignored_file(),
    ]);
    let clear_the_lint = replace(
        "src/lib.rs",
        "return self.opened_at + LIFETIME;",
        "self.opened_at + LIFETIME",
    );
    install_claude(
        &sandbox,
        &[
            &[write("PLAN.md", "Compare with <.\n"), reply("Planned.")],
            &[
                spoil(),
                write_notes("Leave canonical alone."),
                reply("Tried something."),
            ],
            &[
                clear_the_lint,
                replace("TODO.md", "[ ]", "[x]"),
                reply("The lint is gone."),
            ],
            third_attempt,
            &[reply("EXIT_SIGNAL: true")],
        ],
    );
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .exits(1)
        .verdicts(&[Kept, RolledBack, Kept]);
    sandbox.ralph("hint 'Mind the boundary.'").exits(0);
    sandbox
}

fn cut_short(sandbox: &Sandbox, signal: Signal) {
    sandbox
        .start("task fix-auth")
        .wait_for("ready")
        .signal(signal);
}

fn store(sandbox: &Sandbox, folder: &Path) {
    let bundle = folder.join("repository.bundle");
    sandbox.apply(&[
        copy(".git/ralph", folder.join("ralph")),
        git(&format!("bundle create -q '{}' --all", bundle.display())),
    ]);
    // A second index picks up the untracked files and leaves the run's own index alone.
    sandbox
        .with_env("GIT_INDEX_FILE", sandbox.outside("index"))
        .apply(&[
            git("read-tree HEAD"),
            git("add -A"),
            save_output("git diff --cached", folder.join("uncommitted.patch")),
        ]);
}
