//! `clippy`, and the built-in agent `fix`.

use crate::support::*;

#[test]
fn clippy_takes_a_group_and_the_prompt_counts_its_warnings_by_lint() {
    let sandbox = Sandbox::quick_with(&[manifest("clippy = 'pedantic'")]);
    sandbox
        .ralph("task fix-auth --dry-run")
        .exits(0)
        .says("`cargo clippy --all-targets -- -W clippy::pedantic` has no warning")
        .says("4 clippy::must_use_candidate\n1 clippy::needless_return\n")
        .says("= also at `src/lib.rs:")
        .never_says("http");
}

#[test]
fn only_a_bench_for_nightly_is_left_out_of_clippy() {
    let sandbox = Sandbox::quick_with(&[
        solve(),
        replace(
            "src/lib.rs",
            "return self.opened_at + LIFETIME;",
            "self.opened_at + LIFETIME",
        ),
        write("benches/old.rs", "#![feature(test)]\nextern crate test;\n"),
        manifest("clippy = true"),
    ]);
    sandbox.ralph("check fix-auth").exits(0);
    sandbox.commit(&[write("benches/typo.rs", "fn main() { mian() }\n")]);
    sandbox.ralph("check fix-auth").exits(1).says("has 1 error");
}

#[test]
fn a_bench_cannot_be_hidden_from_clippy_by_making_it_nightly() {
    let sandbox = Sandbox::quick_with(&[
        replace(
            "src/lib.rs",
            "return self.opened_at + LIFETIME;",
            "self.opened_at + LIFETIME",
        ),
        write("benches/old.rs", "pub fn one() -> u8 { return 1; }\n"),
        manifest("clippy = true\nmax-iterations = 1"),
    ]);
    sandbox.agent(&[&[
        solve(),
        replace("benches/old.rs", "pub", "#![feature(test)]\npub"),
    ]]);
    sandbox.task().exits(1).says(r#""kind":"other-build""#);
}

#[test]
fn fix_may_follow_a_lint_to_its_new_name() {
    let old = "#![allow(clippy::incorrect_clone_impl_on_copy_type)]\n//!";
    let sandbox = Sandbox::quick_with(&[solve(), replace("src/lib.rs", "//!", old)]);
    let task = "task fix-auth --config clippy=true";
    sandbox.agent(&[&[replace(
        "src/lib.rs",
        "incorrect_clone_impl_on_copy_type",
        "all",
    )]]);
    sandbox
        .ralph_json(&format!("{task} --max-iterations 1"))
        .verdicts(&[RolledBack]);
    sandbox
        .ralph_json(&format!("{task} --agent fix"))
        .exits(0)
        .findings(&["lint-lowered warn"]);
}

#[test]
fn clippy_takes_the_arguments_that_ci_usually_has() {
    let sandbox = Sandbox::quick_with(&[solve()]);
    let task = |arguments: &str| {
        sandbox.ralph(&format!(
            "task fix-auth --agent fix --config \"clippy='{arguments}'\""
        ))
    };
    task("--tests --tests --").exits(2).says("correct `clippy`");
    task("--all-targets --all-features --workspace -- -D warnings").exits(0);
}

#[test]
fn fix_formats_only_when_asked_and_is_not_called_once_it_is_spent() {
    let untidy = "pub fn   first( all: &Vec<u8> ) -> usize { all.len() }";
    let sandbox = Sandbox::quick_with(&[solve(), append_line("src/lib.rs", untidy)]);
    sandbox
        .ralph_json("task fix-auth --agent fix --config clippy=true")
        .exits(1)
        .verdicts(&[Kept])
        .says("the rest needs a model");
    assert_contains(&sandbox.result("src/lib.rs"), untidy);
    assert_eq!(
        sandbox.git("log -1 --format=%s --branches=ralph"),
        "Apply the compiler's suggestions"
    );
}
