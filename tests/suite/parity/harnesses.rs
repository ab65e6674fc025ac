//! Targets with `harness = false`.

use crate::support::*;

/// It speaks libtest's command line, and pads its names, as libtest-mimic does.
const CASES: &str = r#"
fn main() {
    let cases: [(&str, fn() -> bool); 4] = [
        ("known bug", || false),
        ("online", || std::fs::write(concat!(env!("SANDBOX"), "/online"), "").is_ok()),
        ("expiry", || !auth::Session::open("a@b", 0).admits(9000)),
        ("lasts", || auth::Session::open("a@b", 0).admits(77)),
    ];
    let args: Vec<String> = std::env::args().collect();
    let chosen = cases.iter().filter(|(name, _)| !args.iter().any(|arg| arg == name));
    if args.iter().any(|arg| arg == "--list") {
        return chosen.for_each(|(name, _)| println!("{name}: test"));
    }
    println!("\nrunning {} tests", chosen.clone().count());
    for (name, passes) in chosen {
        println!("test {name:9} ... {}", if passes() { "ok" } else { "FAILED" });
    }
    println!("\ntest result: FAILED.");
    std::process::exit(101);
}"#;

#[test]
fn the_cases_of_a_harness_are_tracked_named_and_skipped_one_by_one() {
    let sandbox = Sandbox::quick_with(&[
        replace("Cargo.toml", "\"expired_session\"", "\"expiry\""),
        manifest("skip = ['online']\n[[test]]\nname = 'cases'\nharness = false"),
        write("tests/cases.rs", CASES),
    ]);
    let spoil_a_case = replace("src/lib.rs", FIX, &format!("{FIX} && now != 77"));
    sandbox.agent(&[&[solve(), spoil_a_case], &[solve()]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .says("`lasts`")
        .never_says("in place");
    assert!(!sandbox.has("../online"));
}
