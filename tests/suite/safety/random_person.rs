//! A person commits, edits, stashes and switches at random moments of a run. `PERSON_RUNS` says in
//! how many runs, and `CRASH_SEED` at which moments.

use std::thread::sleep;
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use crate::support::*;

#[test]
fn the_checkout_ends_as_the_person_alone_would_have_left_it() {
    let (mut random, runs) = (seeded(), setting("PERSON_RUNS", 3));
    let lines: usize = (0..runs).map(|_| work_beside_a_run(&mut random)).sum();
    println!("{lines} lines in {runs} runs, none lost");
    assert!(lines > 0);
}

/// The person does the same in a twin of the project, where nothing runs. Returns how many lines they wrote.
fn work_beside_a_run(random: &mut TestRng) -> usize {
    // With one date, the same commits get the same ids.
    let date = "2026-01-01T00:00:00Z";
    let sandbox = Sandbox::quick_with(&[write("NOTES.md", "notes\n")]);
    let sandbox = sandbox
        .with_env("GIT_AUTHOR_DATE", date)
        .with_env("GIT_COMMITTER_DATE", date);
    let twin = sandbox.apply(&[copy(".", "../twin")]).at("../twin");
    let think = Step::Sleep(Duration::from_millis(400));
    let note = append_line("NOTES.md", "the agent was here");
    sandbox.agent(&[
        &[think.clone(), spoil(), note.clone()],
        &[think.clone(), dither(), note.clone()],
        &[think.clone(), edit_the_spec(), note.clone()],
        &[think, solve(), note],
    ]);

    let mut run = sandbox.start("task fix-auth --message-format json");
    let mut lines = 0;
    while !run.has_ended() {
        let file =
            ["NOTES.md", "NOTES.md", "draft.txt", "docs/new.md"][random.next_u64() as usize % 4];
        let mut steps = vec![append_line(file, &format!("<line {lines} of a person>"))];
        match random.next_u64() % 8 {
            0 | 1 => steps.extend([git(&format!("add {file}")), git("commit -qm mine")]),
            2 => steps.push(git("stash -q")),
            3 => steps.push(may_fail(git("switch -q main"))),
            4 => steps.push(git(&format!("switch -qc side-{lines}"))),
            _ => {}
        }
        sandbox.apply(&steps);
        twin.apply(&steps);
        lines += 1;
        sleep(Duration::from_millis(random.next_u64() % 500));
    }
    run.signal(Signal::Kill)
        .exits(0)
        .verdicts(&[RolledBack, Kept, RolledBack, Kept]);
    assert_eq!(sandbox.users_things(), twin.users_things());
    lines
}
