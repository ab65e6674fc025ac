//! `reproduce`, with each place that a test can stand in.

use crate::support::*;

const EXPOSES_THE_BUG: &str = r#"assert!(!Session::open("a@b", 0).admits(5000));"#;
const PROVES_NOTHING: &str = r#"assert!(Session::open("a@b", 0).admits(5));"#;

/// The bug is there and no test shows it. The task `bug` gets these further keys.
fn reported_bug(keys: &str) -> Sandbox {
    Sandbox::auth_with(&[
        remove("tests"),
        manifest("[package.metadata.ralph.tasks.bug]\ngoal = 'Fix it.'\nreproduce = true"),
        manifest(keys),
    ])
}

/// Runs the task `bug` for as many iterations as the agent has calls.
fn run_bug(sandbox: &Sandbox, calls: &[&[Step]]) -> Ran {
    sandbox.agent(calls);
    sandbox.ralph_json(&format!("task bug --max-iterations {}", calls.len()))
}

fn integration_test(body: &str) -> Step {
    write(
        "tests/bug.rs",
        format!("use auth::*; #[test] fn late() {{ {body} }}"),
    )
}

#[test]
fn a_test_counts_wherever_it_stands_but_only_if_it_fails_on_the_old_code() {
    let test = format!("#[test] fn late() {{ {PROVES_NOTHING} }}");
    let doctest =
        format!("/// ```\n/// use auth::*;\n/// {PROVES_NOTHING}\n/// ```\npub fn admits");
    let in_a_new_module = all_of(&[
        append_line("src/lib.rs", "mod time;"),
        write("src/time/mod.rs", "mod expiry;"),
        write(
            "src/time/expiry.rs",
            format!("#[cfg(test)] mod tests {{ use crate::*; {test} }}"),
        ),
    ]);
    let places = [
        ("tests/bug.rs", integration_test(PROVES_NOTHING)),
        (
            "src/lib.rs",
            replace(
                "src/lib.rs",
                "use super::*;",
                &format!("use super::*; {test}"),
            ),
        ),
        (
            "src/lib.rs",
            replace("src/lib.rs", "    pub fn admits", &doctest),
        ),
        ("src/time/expiry.rs", in_a_new_module),
    ];
    let mut transcript = Transcript::default();
    for (file, add_a_weak_test) in places {
        let sandbox = reported_bug("");
        let sharpen_it = replace(file, PROVES_NOTHING, EXPOSES_THE_BUG);
        run_bug(&sandbox, &[&[solve(), add_a_weak_test], &[sharpen_it]])
            .exits(0)
            .verdicts(&[Kept, Kept])
            .says("code and passes now")
            .add_to(&mut transcript);
        assert_contains(&sandbox.prompt(2), "none proves anything");
    }
    transcript.snapshot("places");
}

#[test]
fn a_test_that_only_fails_to_compile_is_called_that() {
    let steps = [
        append_line("src/lib.rs", "pub fn grace() -> u64 { 0 }"),
        integration_test("assert_eq!(grace(), 0);"),
    ];
    run_bug(&reported_bug(""), &[&steps])
        .exits(0)
        .says("shows new API only")
        .snapshot("new_api");
}

#[test]
fn a_filter_may_name_the_test_to_be_written_and_the_test_must_pass_in_the_end() {
    let sandbox = reported_bug("tests = ['late']");
    run_bug(
        &sandbox,
        &[
            &[dither()],
            &[integration_test(EXPOSES_THE_BUG)],
            &[solve()],
        ],
    )
    .exits(0)
    .verdicts(&[Kept, Kept, Kept])
    .snapshot("filter_names_the_test");
}

#[test]
fn a_test_that_fails_in_every_other_checkout_proves_nothing() {
    let test = integration_test(r#"assert!(env!("CARGO_MANIFEST_DIR").contains("/0/"));"#);
    run_bug(&reported_bug(""), &[&[test]])
        .exits(1)
        .says("in a fresh checkout, test")
        .snapshot("fails_elsewhere");
}

#[test]
fn a_new_crate_does_not_pass_for_a_compile_failure() {
    let steps = [
        list_members(&["more"]),
        package_manifest("more", ""),
        write(
            "more/src/lib.rs",
            "#[test] fn sums() { assert_eq!(1 + 1, 2); }",
        ),
    ];
    run_bug(&reported_bug(""), &[&steps])
        .exits(1)
        .verdicts(&[Kept])
        .says("none proves anything");
}

#[test]
fn the_fix_may_be_a_data_file() {
    let steps = [
        write("limits.txt", "1"),
        integration_test(r#"std::fs::read("limits.txt").unwrap();"#),
    ];
    run_bug(&reported_bug(""), &[&steps])
        .exits(0)
        .says("code and passes now");
}

#[test]
fn a_test_of_new_api_counts_only_if_it_or_a_helper_asserts_something() {
    let sandbox = Sandbox::quick_with(&[solve(), manifest("reproduce = true")]);
    let test = "fn check(_: u8) {}\n#[test] fn limit() { check(auth::limit()); assert!(true); }";
    sandbox.agent(&[
        &[
            append_line("src/lib.rs", "pub fn limit() -> u8 { 1 }"),
            write("tests/limit.rs", test),
        ],
        &[replace(
            "tests/limit.rs",
            "(_: u8) {}",
            "(it: u8) { assert_eq!(it, 1); }",
        )],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Verdict::Kept, Verdict::Kept]);
    assert_contains(&sandbox.prompt(2), "asserts nothing");
}
