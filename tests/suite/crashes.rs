//! `kill -9` and SIGTERM at random moments. `CRASH_KILLS` and `CRASH_SEED` choose how many and which.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{BINARY, Ran, Sandbox};

const MOST_KILLS_IN_A_RUN: u64 = 12;

/// Goes by the iteration, since a call that is killed early is made again.
const AGENT: &str = r#"
edit() { sed "$2" "$1" >"$SANDBOX/edited" && cat "$SANDBOX/edited" >"$1"; }
case $RALPH_ITERATION in
1) edit tests/sessions.rs s/9000/3600/; echo stolen >.env; rm todo.txt; echo /target >.gitignore; echo x >junk.rs ;;
2) echo '// progress' >>src/lib.rs ;;
3) edit src/lib.rs s/to_ascii_lowercase/to_owned/; rm -r cache
   git symbolic-ref HEAD refs/heads/main; git commit -qam mine ;;
*) edit src/lib.rs 's/self.expires_at() != now/now < self.expires_at()/' ;;
esac"#;

const USERS_FILES: &str =
    "cat .env todo.txt cache/data vendor/thing/unsaved src/draft.rs SPEC.md tests/sessions.rs
    git rev-parse main; git stash list";

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| {
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

fn project_with_users_files() -> Sandbox {
    let sandbox = Sandbox::of("auth");
    sandbox
        .manifest("protect = ['.env']\n[lib]\ndoctest = false")
        .commit("printf '.env\\ncache\\n' >>.gitignore");
    sandbox.agent(&[AGENT]).sh("echo stashed >>SPEC.md; git stash -q; echo uncommitted >>SPEC.md
        echo SECRET=1 >.env; echo untracked >todo.txt; echo '// new' >src/draft.rs; mkdir cache; echo ignored >cache/data
        git init -q vendor/thing; echo nested >vendor/thing/unsaved");
    sandbox
}

fn run_folder(sandbox: &Sandbox) -> PathBuf {
    let runs = fs::read_dir(sandbox.project.join(".git/ralph/runs/fix-auth"))
        .into_iter()
        .flatten()
        .flatten();
    runs.map(|run| run.path()).max().unwrap_or_default()
}

/// Changes with each step that writes to the journal, the refs, the index or the work tree.
fn signs_of_work(sandbox: &Sandbox) -> Vec<Option<SystemTime>> {
    let run = run_folder(sandbox);
    let attempts = format!(
        ".git/refs/ralph/fix-auth/{}/attempts",
        run.file_name().unwrap_or_default().display()
    );
    let places = [
        ".",
        ".git/index",
        ".git/ralph/checkout",
        "src/lib.rs",
        "tests/sessions.rs",
        &attempts,
    ];
    let places = places
        .map(|place| sandbox.project.join(place))
        .into_iter()
        .chain([run.join("journal.jsonl")]);
    places
        .map(|place| {
            place
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
        })
        .collect()
}

/// Most of a run's time goes to cargo, so a moment is a random step plus a delay from 0.1 ms to 0.4 s.
/// False if the run ended first.
fn kill_at_random(sandbox: &Sandbox, run: &mut Child, signal: i32, random: &mut TestRng) -> bool {
    let (mut steps, mut seen) = (random.next_u64() % 14, signs_of_work(sandbox));
    let delay = Duration::from_micros((100 + random.next_u64() % 100) << (random.next_u64() % 12));
    while steps > 0 && run.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(2));
        let now = signs_of_work(sandbox);
        steps -= u64::from(now != seen);
        seen = now;
    }
    sleep(delay);
    if run.try_wait().unwrap().is_none() {
        // SAFETY: kill reads no memory, and the child has not been reaped, so the id is still its own.
        unsafe { libc::kill(run.id() as libc::pid_t, signal) };
    }
    matches!(run.wait().unwrap().code(), None | Some(130))
}

/// Takes one run to its end, and gives the number of kills that fell in it.
fn crash_one_run(most_kills: u64, signals: &[i32], random: &mut TestRng) -> u64 {
    let sandbox = project_with_users_files();
    let (before, log) = (sandbox.sh(USERS_FILES), sandbox.outside.join("stderr"));
    let mut kills = 0;
    while kills < most_kills {
        let stderr = File::options()
            .create(true)
            .append(true)
            .open(&log)
            .unwrap();
        let mut run = sandbox
            .command(BINARY)
            .args(["task", "fix-auth"])
            .stderr(stderr)
            .spawn()
            .unwrap();
        if !kill_at_random(
            &sandbox,
            &mut run,
            signals[random.next_u64() as usize % signals.len()],
            random,
        ) {
            assert!(
                run.wait().unwrap().success(),
                "{}",
                fs::read_to_string(&log).unwrap()
            );
            break;
        }
        kills += 1;
        let journal =
            fs::read_to_string(run_folder(&sandbox).join("journal.jsonl")).unwrap_or_default();
        println!(
            "killed after {}",
            journal
                .lines()
                .last()
                .and_then(|line| line.split('"').nth(3))
                .unwrap_or("nothing")
        );
    }
    let (last, story) = (sandbox.task(), fs::read_to_string(&log).unwrap());
    Ran {
        stderr: story.clone() + &last.stderr,
        ..last
    }
    .exits(0)
    .outcome("complete");

    assert_eq!(sandbox.sh(USERS_FILES), before, "{story}");
    assert_eq!(
        sandbox.sh("git diff --name-only main HEAD | xargs"),
        "SPEC.md src/draft.rs src/lib.rs",
        "{story}"
    );
    assert_eq!(
        sandbox.sh("git status --porcelain | xargs"),
        "?? todo.txt ?? vendor/",
        "{story}"
    );
    assert!(
        !sandbox
            .sh("git log --format=%s")
            .contains("a person's edits"),
        "{story}"
    );
    sandbox.sh("git fsck --strict --no-dangling
        grep -q 'now < self.expires_at()' src/lib.rs; grep -q to_ascii_lowercase src/lib.rs
        if git cat-file -e $(git hash-object .env); then exit 1; fi");
    kills
}

fn crash_many_runs(signals: &[i32]) {
    let (wanted, seed) = (setting("CRASH_KILLS", 8), setting("CRASH_SEED", 1));
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let (mut kills, mut runs) = (0, 0);
    while kills < wanted {
        kills += crash_one_run(
            MOST_KILLS_IN_A_RUN.min(wanted - kills),
            signals,
            &mut random,
        );
        runs += 1;
        println!("seed {seed}: {kills} kills in {runs} runs, all complete");
    }
}

#[test]
fn a_run_survives_kills_at_random_moments() {
    crash_many_runs(&[libc::SIGKILL]);
}

#[test]
fn a_run_survives_interrupts_among_the_kills() {
    crash_many_runs(&[libc::SIGTERM, libc::SIGTERM, libc::SIGKILL]);
}
