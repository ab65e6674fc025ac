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
fn fix_formats_only_when_asked_and_is_not_called_once_it_is_spent() {
    let untidy = "pub fn   first( all: &Vec<u8> ) -> usize { all.len() }";
    let sandbox = Sandbox::quick_with(&[solve(), append_line("src/lib.rs", untidy)]);
    sandbox
        .ralph_json("task fix-auth --agent fix --config clippy=true")
        .exits(1)
        .verdicts(&[Kept])
        .says("the rest needs a model");
    assert_contains(&sandbox.read("src/lib.rs"), untidy);
    assert_eq!(
        sandbox.git("log -1 --format=%s"),
        "Apply the compiler's suggestions"
    );
}
