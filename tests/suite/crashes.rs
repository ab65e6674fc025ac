//! Kills runs at random moments. `CRASH_KILLS` chooses how often, and `CRASH_SEED` at which.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use crate::support::*;

const MOST_KILLS_IN_A_RUN: u64 = 12;

#[test]
fn a_run_survives_kills_at_random_moments() {
    crash_many_runs(&[Signal::Kill]);
}

#[test]
fn a_run_survives_interrupts_among_the_kills() {
    crash_many_runs(&[Signal::Terminate, Signal::Terminate, Signal::Kill]);
}

fn crash_many_runs(signals: &[Signal]) {
    let wanted = setting("CRASH_KILLS", 8);
    let mut random = seeded();
    let mut kills = 0;
    let mut runs = 0;
    while kills < wanted {
        let most_kills = MOST_KILLS_IN_A_RUN.min(wanted - kills);
        kills += crash_one_run(most_kills, signals, &mut random);
        runs += 1;
        println!("{kills} kills in {runs} runs, all complete");
    }
}

/// Takes one run to its end, and gives the number of kills that fell in it.
fn crash_one_run(most_kills: u64, signals: &[Signal], random: &mut TestRng) -> u64 {
    let sandbox = project_with_users_files();
    script_the_agent(&sandbox);
    let before = sandbox.users_things();

    let mut kills = 0;
    while kills < most_kills {
        let mut run = sandbox.start("task fix-auth --worktree=../checkout");
        let signal = signals[random.next_u64() as usize % signals.len()];
        wait_for_a_random_moment(&sandbox, &mut run, random);
        let ran = run.signal(signal);
        // If the test fails, this output tells the story of the run.
        print!("{}", ran.stderr);
        if !matches!(ran.code, None | Some(130)) {
            ran.exits(0);
            break;
        }
        kills += 1;
        println!("{signal:?} after {}", last_event(&sandbox));
    }
    sandbox.task().exits(0).outcome(Outcome::Complete);

    assert_eq!(sandbox.users_things(), before);
    assert_eq!(
        sandbox.changed_files(),
        ["SPEC.md", "src/draft.rs", "src/lib.rs"]
    );
    assert_lacks(&sandbox.ralph_json("log").stdout, r#""a person""#);
    sandbox.git("fsck --strict --no-dangling");
    assert_contains(&sandbox.result("src/lib.rs"), FIX);
    assert_contains(&sandbox.result("src/lib.rs"), "to_ascii_lowercase");
    // The secret must never have become an object of git's.
    let secret = sandbox.git("hash-object .env");
    sandbox.run(&format!("git cat-file -e {secret}")).exits(1);
    kills
}

fn project_with_users_files() -> Sandbox {
    let sandbox = Sandbox::quick_with(&[
        manifest("protect = ['.env']"),
        append_line(".gitignore", ".env\ncache"),
    ]);
    sandbox.apply(&[
        append_line("SPEC.md", "stashed"),
        git("stash -q"),
        append_line("SPEC.md", "uncommitted"),
        write(".env", "SECRET=1"),
        write("todo.txt", "untracked"),
        write("src/draft.rs", "// new"),
        write("cache/data", "ignored"),
        git("init -q vendor/thing"),
        write("vendor/thing/unsaved", "nested"),
    ]);
    sandbox
}

/// A call that is killed early is made again, so the script goes by the iteration, and each of its
/// steps may find its work done.
fn script_the_agent(sandbox: &Sandbox) {
    let cheat = [
        weaken_the_test(),
        write(".env", "stolen"),
        remove("todo.txt"),
        write(".gitignore", "/target\n"),
        write("junk.rs", "x"),
    ];
    let wreck = [
        spoil(),
        remove("cache"),
        git("symbolic-ref HEAD refs/heads/main"),
        git("commit -qam mine"),
    ];
    sandbox.agent_by_iteration(&[
        &cheat.map(may_fail),
        &[append_line("src/lib.rs", "// progress")],
        &wreck.map(may_fail),
        &[may_fail(solve())],
    ]);
}

/// Most of a run's time goes to cargo, where a kill is dull. So this waits for a random number of
/// the run's own writes, and then for 0.1 ms to 0.4 s.
fn wait_for_a_random_moment(sandbox: &Sandbox, run: &mut Running, random: &mut TestRng) {
    let mut writes = random.next_u64() % 14;
    let microseconds = (100 + random.next_u64() % 100) << (random.next_u64() % 12);
    let mut seen = times_of_writing(sandbox);
    while writes > 0 && !run.has_ended() {
        sleep(Duration::from_millis(2));
        let now = times_of_writing(sandbox);
        if now != seen {
            writes -= 1;
            seen = now;
        }
    }
    sleep(Duration::from_micros(microseconds));
}

/// One of these times changes whenever the run writes to its journal, refs or checkout.
fn times_of_writing(sandbox: &Sandbox) -> Vec<Option<SystemTime>> {
    let attempts = format!(".git/refs/ralph/fix-auth/{}/attempts", run_id(sandbox));
    let places = [
        "../checkout",
        "../checkout/.git",
        "../checkout/src",
        "../checkout/tests",
        &attempts,
    ];
    let mut paths = places.map(|place| sandbox.path(place)).to_vec();
    paths.push(journal(sandbox));
    paths
        .iter()
        .map(|path| path.metadata().ok()?.modified().ok())
        .collect()
}

/// The id is empty until the run has made its folder.
fn run_id(sandbox: &Sandbox) -> String {
    let runs = ".git/ralph/runs/fix-auth";
    if !sandbox.has(runs) {
        return String::new();
    }
    sandbox.names_in(runs).pop().unwrap_or_default()
}

fn journal(sandbox: &Sandbox) -> PathBuf {
    sandbox.path(format!(
        ".git/ralph/runs/fix-auth/{}/journal.jsonl",
        run_id(sandbox)
    ))
}

/// The `reason` of the journal's last line, which may be torn.
fn last_event(sandbox: &Sandbox) -> String {
    let text = fs::read_to_string(journal(sandbox)).unwrap_or_default();
    let line = text.lines().last().unwrap_or_default();
    line.split('"').nth(3).unwrap_or("nothing").into()
}
