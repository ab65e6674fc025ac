//! `reproduce`, with each place that a test can stand in.

use crate::support::{Ran, Sandbox};

const EXPOSES_THE_BUG: &str = r#"assert!(!Session::open("a@b", 0).admits(5000));"#;
const PROVES_NOTHING: &str = r#"assert!(Session::open("a@b", 0).admits(5));"#;

/// The bug is there and no test shows it.
fn reported_bug(keys: &str) -> Sandbox {
    let sandbox = Sandbox::of("auth");
    sandbox.commit("git rm -qr tests");
    sandbox.manifest(&format!(
        "[package.metadata.ralph.tasks.bug]\ngoal = 'Fix it.'\nreproduce = true\n{keys}"
    ));
    sandbox
}

fn run(sandbox: &Sandbox, steps: &[&str]) -> Ran {
    sandbox.agent(steps).ralph(&format!(
        "task bug --max-iterations {} --message-format json",
        steps.len()
    ))
}

fn integration_test(body: &str) -> String {
    format!("mkdir -p tests; echo 'use auth::*; #[test] fn late() {{ {body} }}' >tests/bug.rs")
}

#[test]
fn a_test_counts_wherever_it_stands_but_only_if_it_fails_on_the_old_code() {
    let places = [
        "mkdir tests; echo 'use auth::*; #[test] fn late() { BODY }' >tests/bug.rs",
        "replace src/lib.rs 'use super::*;' 'use super::*; #[test] fn late() { BODY }'",
        "replace src/lib.rs '    pub fn admits' $'/// ```\\n/// use auth::*;\\n/// BODY\\n/// ```\\npub fn admits'",
        "echo 'mod time;' >>src/lib.rs; mkdir src/time; echo 'mod expiry;' >src/time/mod.rs
         echo '#[cfg(test)] mod tests { use crate::*; #[test] fn late() { BODY } }' >src/time/expiry.rs",
    ];
    for place in places {
        let sandbox = reported_bug("");
        let first = format!("solve; {}", place.replace("BODY", PROVES_NOTHING));
        let second = format!(
            "replace $(grep -rlF 'admits(5)' src tests) '{PROVES_NOTHING}' '{EXPOSES_THE_BUG}'"
        );
        run(&sandbox, &[&first, &second])
            .exits(0)
            .verdicts(&["kept", "kept"])
            .says("reproduces the bug");
        assert!(
            sandbox.prompt(2).contains("none proves anything"),
            "{place}"
        );
    }
}

#[test]
fn a_test_that_only_fails_to_compile_is_called_that() {
    let step = format!(
        "echo 'pub fn grace() -> u64 {{ 0 }}' >>src/lib.rs; {}",
        integration_test("assert_eq!(grace(), 0);")
    );
    run(&reported_bug(""), &[&step])
        .exits(0)
        .says("only fails to compile");
}

#[test]
fn a_filter_may_name_the_test_to_be_written_and_the_test_must_pass_in_the_end() {
    let sandbox = reported_bug("tests = ['late']");
    run(
        &sandbox,
        &["dither", &integration_test(EXPOSES_THE_BUG), "solve"],
    )
    .exits(0)
    .verdicts(&["kept"; 3]);
}

#[test]
fn a_test_that_fails_in_every_other_checkout_proves_nothing() {
    let step = integration_test(r#"assert!(env!("CARGO_MANIFEST_DIR").ends_with("projé"));"#);
    run(&reported_bug(""), &[&step])
        .exits(1)
        .says("even with your fix");
}

#[test]
fn a_new_crate_does_not_pass_for_a_compile_failure() {
    let step =
        "mkdir -p more/src; replace Cargo.toml '[workspace]' $'[workspace]\\nmembers = [\"more\"]'
        printf '[package]\\nname = \"more\"\\nedition = \"2021\"\\n' >more/Cargo.toml
        echo '#[test] fn sums() { assert_eq!(1 + 1, 2); }' >more/src/lib.rs";
    run(&reported_bug(""), &[step])
        .exits(1)
        .verdicts(&["kept"])
        .says("none proves anything");
}

#[test]
fn the_fix_may_be_a_data_file() {
    let step = format!(
        "echo 1 >limits.txt; {}",
        integration_test(r#"std::fs::read("limits.txt").unwrap();"#)
    );
    run(&reported_bug(""), &[&step])
        .exits(0)
        .says("reproduces the bug");
}
