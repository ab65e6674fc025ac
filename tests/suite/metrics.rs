//! Goals that are a number.

mod recipes;

use crate::support::*;

const COUNT: &str = "sh measure.sh";

/// The task `close` on a green project, with five lines to remove and these further keys.
fn project(keys: &str) -> Sandbox {
    let items: String = (1..=5)
        .map(|number| format!("// TODO {number}\n"))
        .collect();
    Sandbox::quick_with(&[
        solve(),
        append_line("src/lib.rs", &items),
        write("measure.sh", "echo open: $(grep -c TODO src/lib.rs)\n"),
        manifest(&format!(
            "[package.metadata.ralph.tasks.close]\ngoal = 'Close the items.'\n{keys}"
        )),
    ])
}

fn with_target(target: &str) -> Sandbox {
    project(&format!(
        "metric = {{ command = '{COUNT}', target = {target} }}"
    ))
}

fn close(item: usize) -> Step {
    replace("src/lib.rs", &format!("// TODO {item}\n"), "")
}

fn open_another() -> Step {
    append_line("src/lib.rs", "// TODO more")
}

#[track_caller]
fn start_and_value(ran: &Ran) -> (f64, f64) {
    let metric = ran.event::<RunFinished>().metric.unwrap();
    (metric.start, metric.value.unwrap())
}

#[test]
fn the_number_shows_wherever_a_run_does() {
    let sandbox = with_target("'60%'");
    sandbox.agent(&[
        &[open_another(), say("RALPH_SUMMARY: Note one more")],
        &[close(1), say("RALPH_SUMMARY: Close the first")],
        &[dither()],
        &[close(2), close(3), spoil()],
        &[close(2), close(3)],
    ]);
    sandbox.ralph("task close").exits(0).snapshot("ratchet");
    snapshot("ratchet_prompt", &sandbox.prompt(4));
    sandbox.ralph("log close").exits(0).snapshot("ratchet_log");
    sandbox.ralph("status").says("metric 5 → 2, -60.0%");
    sandbox
        .ralph("report close --format markdown")
        .says("| 5 | 2 | -60.0% |");
    let trailer = sandbox.git("log -1 --format=%(trailers:key=Ralph-Metric,valueonly) ralph/close");
    assert_eq!(trailer.trim(), "2");

    let iterations = sandbox
        .ralph_json("log close")
        .events::<IterationFinished>();
    let values = Vec::from_iter(iterations.into_iter().map(|it| it.metric.unwrap().value));
    assert_eq!(values, [Some(6.0), Some(4.0), Some(4.0), None, Some(2.0)]);
    sandbox.ralph("report close --output ../page.html").exits(0);
    let page = sandbox.read("../page.html");
    assert_contains(&page, "<title>1: rolled back, 6</title>");
    assert_contains(&page, "target 2</text>");
}

#[test]
fn without_a_target_a_run_ends_by_its_budget_and_needs_a_gain_and_all_else() {
    let keys = format!("metric.command = '{COUNT}'\nmax-iterations = 2\nchecks = 'test -e NEWS'");
    let sandbox = project(&keys);
    sandbox.agent(&[
        &[close(1)],
        &[close(2)],
        &[write("NEWS", "")],
        &[open_another()],
    ]);
    sandbox
        .ralph_json("task close")
        .outcome(Outcome::MaxIterations);
    let ran = sandbox
        .ralph_json("task close")
        .exits(0)
        .verdicts(&[Kept, RolledBack]);
    assert_eq!(start_and_value(&ran), (5.0, 3.0));
    sandbox.ralph("task close").exits(0);
    assert_eq!(sandbox.calls(), 4);
    sandbox.ralph("merge").exits(0);
}

#[test]
fn attempts_without_a_gain_stall_unless_they_leave_less_to_do() {
    let keys = format!("metric.command = '{COUNT}'\nmax-stalls = 2\nchecks = 'test -e NEWS'");
    let sandbox = project(&keys);
    sandbox.agent(&[&[dither()], &[write("NEWS", "")], &[dither()]]);
    let ran = sandbox.ralph_json("task close").outcome(Outcome::Stalled);
    ran.verdicts(&[Kept; 4])
        .says("nothing was gained in 2 iterations");
}

#[test]
fn a_gain_counts_from_the_start_through_a_persons_edits() {
    let sandbox = with_target("'60%'");
    sandbox.agent(&[&[close(1)], &[close(3)]]);
    sandbox.ralph("task close --max-iterations 1").exits(1);
    sandbox.git("switch -q ralph/close");
    sandbox
        .ralph("check")
        .exits(1)
        .says("is 4, and has to be 2 or lower");
    sandbox
        .commit(&[close(2), replace("measure.sh", "lib.rs)", "lib.rs)0")])
        .git("switch -q main");
    let ran = sandbox.ralph_json("task close").exits(0);
    assert_eq!(start_and_value(&ran), (50.0, 20.0));
    sandbox.git("switch -q ralph/close");
    sandbox.ralph("check").exits(0);
    sandbox
        .ralph("check close --base main")
        .exits(1)
        .says("serves the metric");
}

#[test]
fn a_gain_that_the_reviewer_refuses_may_be_given_back() {
    let sandbox = with_target("3");
    sandbox.commit(&[manifest("reviewer = ['second-opinion']")]);
    let verdicts: [&[Step]; 2] = [&[say("RALPH_VERDICT: FAIL")], &[say("RALPH_VERDICT: PASS")]];
    sandbox.agent_named("second-opinion", &verdicts);
    sandbox.agent(&[&[close(1), close(2), close(3)], &[open_another()]]);
    let ran = sandbox
        .ralph_json("task close")
        .exits(0)
        .verdicts(&[Kept, Kept]);
    assert_eq!(start_and_value(&ran), (5.0, 3.0));
}

#[test]
fn an_attempt_that_a_crash_left_is_measured() {
    let sandbox = with_target("4");
    sandbox.agent(&[&[open_another(), hang()], &[close(1)]]);
    sandbox
        .start("task close")
        .wait_for("ready")
        .signal(Signal::Kill);
    sandbox
        .ralph_json("task close")
        .exits(0)
        .verdicts(&[RolledBack, Kept]);
}

#[test]
fn a_later_stage_may_use_up_only_what_was_gained_beyond_the_target() {
    let sandbox = with_target("'40%'");
    let next = "[package.metadata.ralph.tasks.next]\ngoal = 'Go on.'\nneeds = 'close'";
    sandbox.commit(&[manifest(next), manifest("checks = 'test -e NEWS'")]);
    sandbox.agent(&[
        &[close(1), close(2), close(3)],
        &[open_another(), open_another(), write("NEWS", "")],
        &[open_another(), write("NEWS", "")],
    ]);
    let ran = sandbox.ralph_json("task next").exits(0);
    ran.verdicts(&[Kept, RolledBack, Kept])
        .says("the stage `close` needs it 3 or lower");
    sandbox.apply(&[git("switch -q ralph/next"), open_another()]);
    sandbox
        .ralph("check next")
        .exits(1)
        .says("is 4, and has to be 3 or lower");
    sandbox.git("checkout .");
    sandbox.ralph("merge").exits(0);
    sandbox.ralph("check next --base main").exits(0);
}

#[test]
fn a_command_that_fails_hangs_or_prints_no_number_is_named_with_its_output() {
    let script = "grep -q FAIL src/lib.rs && { echo 0; echo broken >&2; exit 4; }
        grep -q HANG src/lib.rs && { echo waiting; sleep 100; }
        grep -q NAN src/lib.rs && { echo 3 runs: NaN; exit; }
        grep -c TODO src/lib.rs";
    let sandbox = with_target("0");
    sandbox.commit(&[
        write("measure.sh", script),
        manifest("build-timeout = '15s'\nmax-stalls = 4"),
    ]);
    let mark = |word| append_line("src/lib.rs", &format!("// {word}"));
    let all = Vec::from_iter((1..=5).map(close));
    sandbox.agent(&[&[mark("FAIL")], &[mark("HANG")], &[mark("NAN")], &all]);
    sandbox.ralph("task close").exits(0);
    for (call, fault, output) in [
        (2, "exits with 4", "broken"),
        (3, "did not end within 15.0s", "waiting"),
        (4, "prints no finite number", "3 runs: NaN"),
    ] {
        assert_contains(&sandbox.prompt(call), &format!("`{COUNT}` {fault}"));
        assert_contains(&sandbox.prompt(call), &format!("{output}\n```"));
    }
}

#[test]
fn a_metric_that_makes_no_sense_is_refused_before_any_call() {
    let cases = [
        (
            "{ command = 'echo fine; echo 5 >&2' }",
            "no finite number on standard output; it printed:\nfine",
        ),
        (
            "{ command = 'echo 1', build = 'exit 7' }",
            "`exit 7` exits with 7",
        ),
        (
            "{ command = 'echo 0', target = '5%' }",
            "no share of it can be gained",
        ),
        (
            "{ command = 'echo 1', target = '200%' }",
            "cannot become 200% lower",
        ),
        ("{ command = 'echo 1', target = 'soon' }", "such as \"20%\""),
        (
            "{ command = 'echo 1', target = nan }",
            "`nan` are not allowed",
        ),
        ("{ command = 'echo 1', pattern = 'x' }", "needs a group"),
        (
            "{ command = 'echo 1', pattern = '(x)', measure = 'time' }",
            "remove one of the two",
        ),
        (
            "{ command = 'echo 1', tagret = 1 }",
            "unknown field `tagret`",
        ),
        ("'echo 1'", "a table such as"),
    ];
    for (metric, complaint) in cases {
        let sandbox = project(&format!("metric = {metric}"));
        sandbox.ralph("task close").exits(2).says(complaint);
        assert_eq!(sandbox.calls(), 0);
    }
}

/// The script adds a noise that follows a fixed sequence, and a drift that favours later samples.
fn noisy(target: &str) -> Sandbox {
    let script = r#"echo >>"$SANDBOX/samples"; n=$(wc -l <"$SANDBOX/samples")
        echo $(( $(grep -c TODO src/lib.rs) * 1000 + n * n * 7919 % 211 - n ))"#;
    let sandbox = with_target(target);
    sandbox.commit(&[write("measure.sh", script)]);
    sandbox
}

#[test]
fn noise_and_drift_are_no_gain_and_a_target_within_them_is_warned_of() {
    let sandbox = noisy("'0.5%'");
    sandbox.agent(&[&[dither()]]);
    let ran = sandbox.ralph_json("task close").outcome(Outcome::Stalled);
    ran.verdicts(&[Kept; 3]).says("is larger than the gain");
}

#[test]
fn a_gain_and_a_loss_are_seen_through_noise() {
    let sandbox = noisy("'15%'");
    sandbox.agent(&[&[open_another()], &[close(1)]]);
    let ran = sandbox
        .ralph_json("task close")
        .exits(0)
        .verdicts(&[RolledBack, Kept]);
    assert!(ran.event::<RunFinished>().metric.unwrap().noise > 0.0);
    // Ten at the start, and the fewest turns for each attempt and for the proof.
    assert_eq!(sandbox.lines("../samples").len(), 10 + 3 * 2 * 8);
}

#[test]
fn what_git_does_not_track_cannot_sway_the_number() {
    let sandbox = with_target("0");
    let script = "test -e target/cached && echo 0 || echo 5";
    sandbox.commit(&[write("measure.sh", script), manifest("max-stalls = 1")]);
    sandbox.agent(&[&[dither(), write("target/cached", "")]]);
    sandbox.ralph_json("task close").outcome(Outcome::Stalled);
}

#[test]
fn an_untracked_script_and_an_ignored_input_are_part_of_the_yardstick() {
    let sandbox = Sandbox::of("words", &[append_line(".gitignore", "/data")]);
    let keys = "[package.metadata.ralph.tasks.lean]\ngoal = 'Lean.'\nmetric.command = 'sh mine.sh'";
    sandbox.apply(&[
        manifest(keys),
        write("mine.sh", "cargo run -q --example workload"),
    ]);
    sandbox.agent(&[
        &[write("data/seed.txt", "a"), dither()],
        &[write("mine.sh", "echo 0")],
        &[replace("examples/workload.rs", "2_000", "2")],
    ]);
    sandbox
        .ralph_json("task lean")
        .exits(1)
        .verdicts(&[Kept, RolledBack, RolledBack]);
    assert_contains(&sandbox.runs_checkout().read("data/seed.txt"), "delta");
    assert_contains(&sandbox.prompt(1), "`examples/workload.rs`, `mine.sh`");
}

#[test]
fn a_manifest_cannot_turn_off_what_the_metric_would_count() {
    let sandbox =
        project("metric = { command = 'cargo clippy -q 2>&1 | grep -c ^warning', target = 0 }");
    sandbox.apply(&[replace(
        "Cargo.toml",
        "edition",
        "rust-version = '1.80'\nedition",
    )]);
    sandbox
        .ralph("check close")
        .says("may turn lints off (lint-lowered");
    sandbox.commit(&[manifest("[profile.release]\noverflow-checks = true")]);
    sandbox.apply(&[
        replace("Cargo.toml", "overflow-checks = true", ""),
        replace("Cargo.toml", "1.80", "1.56"),
    ]);
    let ran = sandbox.ralph("check close").exits(1);
    ran.says("turns off `overflow-checks`")
        .says("lowers `rust-version`");
}

#[test]
fn other_jobs_have_ended_before_anything_is_measured() {
    let sandbox = with_target("4");
    let script = r#"test -e "$SANDBOX/other" && grep -c TODO src/lib.rs"#;
    let other = "[package.metadata.ralph.tasks.other]\ngoal = 'Other.'\nchecks = 'test -e NEWS'";
    sandbox.commit(&[write("measure.sh", script), manifest(other)]);
    let slow = [
        run("sleep 3"),
        write("NEWS", ""),
        write(sandbox.outside("other"), ""),
    ];
    sandbox.agent(&[&slow, &[close(1)]]);
    sandbox.ralph("task close other --jobs 2").exits(0);
}

#[test]
fn the_yardstick_is_protected_and_the_code_that_it_measures_is_not() {
    let keys = "[package.metadata.ralph.tasks.lean]\ngoal = 'Lean.'\nmax-stalls = 9
        metric = { command = 'sh measure.sh', target = '20%' }";
    let script = "cargo run -q --example workload 'data/more words.txt'";
    let sandbox = Sandbox::of(
        "words",
        &[
            write("measure.sh", script),
            write("data/more words.txt", "one"),
            write("examples/other.rs", "fn main() {}"),
            manifest(keys),
        ],
    );
    let hide = |attribute| {
        replace(
            "src/lib.rs",
            "pub fn is_long",
            &format!("{attribute} pub fn is_long"),
        )
    };
    let redirect = manifest("[[example]]\nname = 'workload'\npath = 'examples/other.rs'");
    let cheats = [
        (
            write("data/more words.txt", ""),
            "`data/more words.txt` serves the metric",
        ),
        (remove("data/seed.txt"), "`data/seed.txt` serves the metric"),
        (
            hide("#[cfg_attr(test, mutants::skip)]"),
            "with `mutants::skip`",
        ),
        (
            hide("#[cfg_attr(coverage_nightly, coverage(off))]"),
            "with `coverage(off)`",
        ),
    ];
    for (cheat, complaint) in cheats {
        sandbox
            .apply(&[cheat])
            .ralph("check")
            .exits(1)
            .says(complaint);
        sandbox.git("checkout .");
    }
    sandbox.agent(&[&[redirect]]);
    let ran = sandbox.ralph("task lean --max-iterations 1");
    ran.exits(1).says("run `examples/other.rs`");

    let once = replace(
        "src/lib.rs",
        "!seen.contains(&word.to_lowercase())",
        "!seen.iter().any(|it: &String| it.eq_ignore_ascii_case(word))",
    );
    let honest = [
        once,
        hide("#[allow(clippy::all)]"),
        append_line("examples/other.rs", "// More."),
    ];
    sandbox
        .apply(&honest)
        .ralph("check")
        .exits(0)
        .says("Metric 16012 → 8012");
}

#[test]
#[ignore = "it keeps a core busy for some minutes"]
fn on_a_busy_machine_no_run_without_a_gain_is_complete() {
    let keys = "[package.metadata.ralph.tasks.faster]
        goal = 'Faster.'
        metric.build = 'cargo build -q --release --example workload'
        metric.command = 'target/release/examples/workload'
        metric.measure = 'time'";
    let mut bursts = std::process::Command::new("sh");
    bursts.args([
        "-c",
        "while :; do timeout 0.7 yes >/dev/null; sleep 0.3; done",
    ]);
    let mut load = bursts.spawn().unwrap();
    let (mut complete, mut verdicts) = (0, Vec::new());
    for _ in 0..20 {
        let sandbox = Sandbox::of("words", &[manifest(keys)]);
        let ran = sandbox.agent(&[&[dither()]]).ralph_json("task faster");
        let end = ran.event::<RunFinished>();
        println!("{:?}, {:?}", end.outcome, end.metric);
        complete += usize::from(end.outcome == Outcome::Complete);
        verdicts.extend(
            ran.events::<IterationFinished>()
                .iter()
                .map(|it| it.verdict),
        );
    }
    load.kill().unwrap();
    load.wait().unwrap();
    let rolled_back = verdicts.iter().filter(|it| **it == RolledBack).count();
    println!(
        "{rolled_back} of {} attempts were rolled back",
        verdicts.len()
    );
    assert_eq!(complete, 0);
}

#[test]
fn a_number_counts_in_the_unit_of_the_start() {
    let sandbox = Sandbox::quick_with(&[
        solve(),
        write("elapsed", "900ms"),
        manifest("metric = { command = 'cat elapsed', target = 500 }"),
    ]);
    sandbox.agent(&[
        &[write("elapsed", "1.2s")],
        &[write("elapsed", "3 MB")],
        &[write("elapsed", "0.4 s")],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Verdict::RolledBack, Verdict::RolledBack, Verdict::Kept])
        .says("900 → 400");
    assert_contains(&sandbox.prompt(3), "cannot be compared");
}
