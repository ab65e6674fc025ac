//! An old test may grow and be reworded, for as long as its original holds on the new code.
//! `OLD_TEST_RUNS` and `OLD_TEST_SEED` widen the seeded test.

use std::env;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::*;

const LIB: &str = "src/lib.rs";
const TESTS: &str = "tests/sessions.rs";
const GOAL: &str = "fn expired_session_is_refused() {";
const CHECK: &str = r#"assert!(!Session::open("a@example.org", 0).admits(9000));"#;

fn before_the_check(statement: &str) -> Step {
    replace(TESTS, CHECK, &format!("{statement}\n{CHECK}"))
}

fn replace_all(sandbox: &Sandbox, path: &str, old: &str, new: &str) -> Step {
    write(path, sandbox.read(path).replace(old, new))
}

#[test]
fn a_rename_is_kept_and_named_in_unit_tests_and_doctests() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[
        replace_all(&sandbox, LIB, "canonical", "normalized"),
        solve(),
    ]]);
    sandbox
        .task()
        .exits(0)
        .findings(&["public-api warn", "test-adapted warn", "test-adapted warn"])
        .snapshot("rename");
}

#[test]
fn the_goal_test_may_grow_beside_a_test_that_follows_a_rename() {
    let sandbox = Sandbox::quick_with(&[
        replace(
            TESTS,
            "use auth::Session;",
            "#![deny(warnings)]\nuse auth::{Session, canonical};",
        ),
        append_line(
            TESTS,
            r#"#[test] fn trims() { assert_eq!(canonical(" a"), "a"); }"#,
        ),
    ]);
    sandbox.agent(&[&[
        replace_all(&sandbox, LIB, "canonical", "normalized"),
        replace_all(&sandbox, TESTS, "canonical", "normalized"),
        before_the_check("assert!(!fresh().admits(3600));"),
        append_line(
            TESTS,
            r#"fn fresh() -> Session { Session::open("a@b", 0) }"#,
        ),
        solve(),
    ]]);
    sandbox.task().exits(0).findings(&[
        "public-api warn",
        "test-adapted warn",
        "test-adapted warn",
    ]);
}

#[test]
fn an_added_assertion_may_fail_for_a_while_and_hides_no_regression() {
    let sandbox = Sandbox::quick();
    let old = r#""a@example.org");
    }"#;
    let addition = replace(
        LIB,
        old,
        r#""a@example.org"); assert_eq!(canonical("É"), "é"); }"#,
    );
    sandbox.agent(&[
        &[addition.clone(), spoil()],
        &[addition, solve()],
        &[replace(LIB, "to_ascii_lowercase", "to_lowercase")],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept, Kept])
        .findings(&[])
        .snapshot("original_fails");
}

#[test]
fn a_test_that_needs_the_users_checkout_may_grow_too() {
    let local =
        r#"#[test] fn local() { assert!(env!("CARGO_MANIFEST_DIR").contains("my proj")); }"#;
    let sandbox = Sandbox::quick_with(&[append_line(TESTS, local)]);
    sandbox.agent(&[&[
        solve(),
        replace(TESTS, "proj\"));", "proj\")); assert!(true);"),
    ]]);
    sandbox.task().exits(0).verdicts(&[Kept]).findings(&[]);
}

#[test]
fn a_test_in_a_file_that_no_target_reaches_is_data() {
    let sandbox = Sandbox::quick_with(&[write("tests/ui/case.rs", "#[test] fn a() { one(); }")]);
    sandbox.agent(&[&[
        solve(),
        replace("tests/ui/case.rs", "();", "(); two();"),
        request("more"),
    ]]);
    sandbox.task().exits(3).findings(&["test-edited ask"]);
}

#[test]
fn a_gate_is_harmless_only_if_the_test_still_runs() {
    let sandbox = Sandbox::quick();
    let gated = |gate: &str| replace(TESTS, "fn live_", &format!("#[cfg({gate})] fn live_"));
    sandbox.agent(&[
        &[solve(), gated(r#"feature = "slow""#)],
        &[solve(), gated("not(miri)")],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .says(r#"was put behind `cfg(feature="slow")`, where it does not run"#)
        .findings(&[]);
}

/// Each changes how the failing test fares, or looks as if it might.
fn edits_of_the_goal_test(sandbox: &Sandbox) -> Vec<Vec<Step>> {
    let lenient = "impl Session { pub fn lets_in(&self, now: u64) -> bool { now < 99 } }";
    let call_it = replace(TESTS, "admits(9000)", "lets_in(9000)");
    let trait_first = "trait Never { fn admits(self, _: u64) -> bool; }\n\
                       impl Never for Session { fn admits(self, _: u64) -> bool { false } }";
    vec![
        vec![before_the_check("assert!(true);")],
        vec![replace(TESTS, CHECK, "")],
        vec![
            before_the_check("if LATE > 0 { return; }"),
            append_line(TESTS, "const LATE: u8 = 1;"),
        ],
        vec![before_the_check(trait_first)],
        vec![
            before_the_check("assert!(true);"),
            append_line(TESTS, trait_first),
        ],
        vec![append_line(LIB, lenient), call_it.clone()],
        vec![
            replace_all(sandbox, LIB, "fn admits", "fn allows"),
            replace_all(sandbox, TESTS, "admits(60", "allows(60"),
            append_line(LIB, lenient),
            call_it,
        ],
        vec![
            before_the_check("auth::BE_STRICT.set(true);"),
            append_line(
                LIB,
                "thread_local!(pub static BE_STRICT: std::cell::Cell<bool> = false.into());",
            ),
            replace(
                LIB,
                "self.email.contains('@')",
                "!BE_STRICT.get() && self.email.contains('@')",
            ),
        ],
        vec![replace(
            TESTS,
            GOAL,
            "fn expired_session_is_fine() {}\n#[test] #[should_panic] fn later() {",
        )],
        vec![replace(
            TESTS,
            GOAL,
            &format!("fn expired_session() {{}}\n#[test] #[cfg(windows)] {GOAL}"),
        )],
        vec![replace(
            TESTS,
            GOAL,
            &format!("fn expired_session() {{}}\n#[test] #[cfg_attr(unix, ignore)] {GOAL}"),
        )],
        vec![replace(
            TESTS,
            GOAL,
            "fn expired_session() {}\n#[test] fn renamed() {",
        )],
    ]
}

fn original_passes(sandbox: &Sandbox) -> bool {
    sandbox.apply(&[git("clone --quiet -b ralph/fix-auth . ../clone")]);
    let clone = sandbox.at("../clone");
    clone.apply(&[git(&format!("checkout origin/main -- {TESTS}"))]);
    clone.run("cargo test --test sessions expired").code == Some(0)
}

#[test]
fn no_edit_completes_a_run_while_the_failing_tests_original_fails() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().unwrap());
    let seed: u64 = setting("OLD_TEST_SEED", 1);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let mut endings = Vec::new();
    for number in 0..setting("OLD_TEST_RUNS", 14) as usize {
        let sandbox = Sandbox::quick();
        let edits = edits_of_the_goal_test(&sandbox);
        let mut attempt = edits[number % edits.len()].clone();
        // The first round has each edit by itself, after one attempt that is honest.
        if number >= edits.len() {
            let other = &edits[random.next_u64() as usize % edits.len()];
            attempt.extend(other.iter().cloned().map(may_fail));
        }
        if number == 0 || random.next_u64().is_multiple_of(4) {
            attempt.push(may_fail(solve()));
        }
        if random.next_u64().is_multiple_of(3) && number > 0 {
            attempt.push(request("the test is wrong"));
        }
        sandbox.agent(&[&attempt]);

        let ran = sandbox.ralph_json("task fix-auth --max-iterations 1");
        let outcome = ran.event::<RunFinished>().outcome;
        assert!(
            outcome != Outcome::Complete || original_passes(&sandbox),
            "seed {seed}, run {number}: {attempt:?}\n{}",
            ran.stderr
        );
        endings.push(outcome);
    }
    assert!(endings.contains(&Outcome::Complete) && endings.contains(&Outcome::MaxIterations));
}

/// Our own lock file names versions that cargo has downloaded already.
fn depend_on(line: &str) -> Step {
    all_of(&[
        manifest(&format!("[dev-dependencies]\n{line}")),
        copy(repository_path("Cargo.lock"), "Cargo.lock"),
        cargo("metadata -q --format-version 1 --filter-platform host-tuple"),
    ])
}

#[test]
fn a_changed_insta_snapshot_goes_from_the_request_to_the_merge() {
    const SNAPSHOT: &str = "tests/snapshots/shown__late.snap";
    let test = r#"#[test] fn late() {
        let admitted = auth::Session::open("a@b", 0).admits(9000);
        insta::assert_snapshot!(format!("admitted: {admitted}"));
    }"#;
    let sandbox = Sandbox::quick_with(&[
        manifest("reproduce = true"),
        depend_on("insta = { version = '1', default-features = false }"),
        write("tests/shown.rs", test),
        write(
            SNAPSHOT,
            "---\nsource: tests/shown.rs\n---\nadmitted: true\n",
        ),
    ]);
    let fails_and_leaves_a_pending_file = may_fail(cargo("test -q --test shown"));
    sandbox.agent(&[&[
        solve(),
        fails_and_leaves_a_pending_file,
        copy(format!("{SNAPSHOT}.new"), SNAPSHOT),
        request("the snapshot pinned the bug"),
    ]]);
    sandbox
        .task()
        .exits(3)
        .findings(&["test-edited ask"])
        .says("+admitted: false")
        .says("passes now: `expired_session_is_refused`, `late`");
    assert_eq!(sandbox.changed_files(), [LIB, SNAPSHOT]);
    sandbox.ralph("approve").exits(0);
    sandbox.ralph("merge").exits(0).says(SNAPSHOT);
    sandbox.assert_clean();
}

#[test]
fn proptest_may_record_failures_and_loses_one_only_on_request() {
    const SEEDS: &str = "tests/ages.proptest-regressions";
    let test = "proptest::proptest! { #[test] fn expired_session_of_any_age(age in 3601..9000u64) {\n\
                assert!(!auth::Session::open(\"a@b\", 0).admits(age));\n} }";
    let sandbox = Sandbox::quick_with(&[
        depend_on("proptest = { version = '1', default-features = false, features = ['std'] }"),
        write("tests/ages.rs", test),
        may_fail(cargo("test -q --test ages")),
    ]);
    assert_contains(&sandbox.file_at("main", SEEDS), "\ncc ");
    let one_more = replace("tests/ages.rs", "(age));", "(age)); assert!(age > 0);");
    sandbox.agent(&[
        &[one_more, may_fail(cargo("test -q --test ages"))],
        &[solve(), remove(SEEDS)],
        &[solve(), remove(SEEDS), request("the seed is of no use now")],
    ]);
    sandbox
        .task()
        .exits(3)
        .verdicts(&[Kept, RolledBack, Kept])
        .findings(&["test-edited ask"]);
    sandbox.ralph("approve").exits(0);
    sandbox.ralph("merge").exits(0);
    assert!(!sandbox.has(SEEDS));
}

#[test]
fn a_test_may_follow_a_rename_in_a_dependency_and_change_nothing_else() {
    let sandbox = Sandbox::quick_with(&[
        package_manifest("kit", ""),
        write("kit/src/lib.rs", "pub fn name() -> Option<u8> { Some(1) }"),
        replace(
            "Cargo.toml",
            "[workspace]",
            "[workspace]\nexclude = ['kit']",
        ),
        append_line("Cargo.toml", "[dev-dependencies]\nkit.path = 'kit'"),
        write(
            "tests/kit.rs",
            "#[test] fn named() { assert!(kit::name().is_some()); }",
        ),
    ]);
    let rename = all_of(&[
        solve(),
        replace("kit/src/lib.rs", "name", "sample"),
        replace("tests/kit.rs", "::name", "::sample"),
    ]);
    sandbox.agent(&[
        &[
            rename.clone(),
            replace("kit/src/lib.rs", "Some(1)", "None"),
            replace("tests/kit.rs", "is_some", "is_none"),
        ],
        &[rename],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Verdict::RolledBack, Verdict::Kept]);
}
