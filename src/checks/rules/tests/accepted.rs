//! Ordinary work. No row breaks any rule.

use super::shop::*;
use super::steps::Step::*;
use super::steps::*;

#[track_caller]
fn accepted(rows: &[&[Step]]) {
    let mut refusals = String::new();
    for steps in rows {
        for reason in judge(steps).refusals {
            refusals += &format!("{steps:?}\n  gave {}\n", reason.message);
        }
    }
    assert!(refusals.is_empty(), "{refusals}");
}

#[test]
#[rustfmt::skip]
fn new_tests_with_all_that_they_need() {
    accepted(&[
        &[Swap(TEST, "{net, Cart}", "{gross, net, Cart}"), Add(TEST, "#[test] fn round_trip() { assert_eq!(net(gross(1)), 1); }")],
        &[Add(TEST, "use std::collections::*; use std::fmt::Write as _; use pretty_assertions::assert_eq;")],
        &[Add(TEST, "fn cart() -> Cart { Cart } fn empty() {} struct Row(u8);")],
        &[Add(TEST, "trait Full { fn empty(&self); } impl Full for Cart { fn empty(&self) {} }")],
        &[Add(TEST, "struct Fake; impl Fake { fn total(&self) -> u32 { 1 } }")],
        &[Add(TEST, "mod more { fn net() {} #[test] fn t() { net() } }")],
        &[Add(TEST, "#[test] #[ignore] fn slow() {} #[test] #[should_panic] fn panics() { panic!() }")],
        &[Swap(TEST, "six: 6,", "zero: 0, six: 6,"), Add(TEST, "exact!(sixty: 60);")],
        &[Add(COMMON, "pub fn net() {} impl Price { pub fn new() {} }"), Swap(COMMON, "Debug, Clone", "Clone, Copy, Debug")],
        &[Add("tests/new.rs", "mod common; fn net() {} fn main() { std::process::exit(0) }"), Add(MANIFEST, "[[test]]\nname = 'new'\nharness = false")],
        &[Add("tests/lists/b.txt", "6"), Add("src/snapshots/new.snap", "1")],
        &[Add(LIB, "#[cfg(test)] impl Cart { fn iter(&self) {} } #[cfg(test)] fn sample() {} #[cfg(test)] extern crate std;")],
        &[Add(LIB, "#[cfg(all(test, not(miri)))] mod more { #[test] fn t() { assert!(cfg!(test)); } }")],
        &[Add(LIB, "#[cfg(test)] mod more;"), Add("src/more.rs", "fn net() {} #[test] fn t() { assert!(cfg!(test)); }")],
        &[Swap(LIB, "pub struct", "#[cfg_attr(test, derive(Debug))] pub struct")],
        &[Swap(TEST, "100); }", "100); assert!(fresh()); } fn fresh() -> bool { true }")],
        &[Add("tests/a.snap.new", "1"), Add("proptest-regressions/a.txt", "cc 1"), Commit, Remove("tests/a.snap.new"), Add("proptest-regressions/a.txt", "cc 2")],
        &[ONLY_TESTS, Swap(LIB, "use super::*;", "use super::*; #[test] fn t() {}"), Swap(LIB, "pub struct", "/// A cart.\npub struct"), Add("tests/new.rs", "fn f() {}"), Add("tests/b.txt", "1"), Add(LIB, "#[cfg(test)] mod more;"), Add("src/more.rs", "fn f() {}")],
        &[Swap(LIB, "/// ```", "/// ```\n/// shop::net(0);\n/// ```\n/// ```")],
    ]);
}

#[test]
#[rustfmt::skip]
fn formatting_comments_and_tidying() {
    accepted(&[
        &[Swap(TEST, "assert_eq!(net(common::gross()), 100);", "// Why.\nassert_eq!(\nnet(common::gross(),),\n100,\n);")],
        &[Swap(TEST, "#[test] fn tax", "/// Why.\n#[allow(unused)] #[test] fn tax")],
        &[Swap(TEST, "|n| Row(n).0", "|n| { Row(n).0 }")],
        &[Add(TEST, "each!(a, |n| if n { 1 } else { 2 });"), Commit, Swap(TEST, "if n { 1 } else { 2 }", "{ if n { 1 } else { 2 } }")],
        &[Swap(TEST, "use shop::{net, Cart};", "use shop::Cart; use shop::net;")],
        &[Swap(TEST, "use shop::{net, Cart};", "use shop::*;")],
        &[Swap(LIB, "use super::*;", "use crate::net;")],
        &[Swap(LIB, "/// ```\n/// assert_eq!(shop::net(120), 100);", "//! Shop.\n\n/// Net.\n/// ```rust\n/// // Why.\n/// assert_eq!( shop::net(120), 100 );")],
        &[Swap(COMMON, "pub fn unused() {}", "")],
        &[Add(TEST, "#[test] #[ignore] fn t() {}"), Commit, Swap(TEST, "#[ignore]", "")],
        &[Swap(LIB, "```", "```no_run"), Commit, Swap(LIB, "no_run", "")],
        &[Add("tests/README.md", "a"), Commit, Add("tests/README.md", "b")],
    ]);
}

#[test]
#[rustfmt::skip]
fn code_moves_with_its_tests() {
    const TAKE: [Step; 2] = [Swap(LIB, NET, "mod tax; pub use tax::net;"), Add("src/tax.rs", NET)];
    accepted(&[
        &TAKE,
        &[TAKE[0], TAKE[1], Swap(TEST, "{net, Cart}", "{tax::net, Cart}")],
        &[TAKE[0], TAKE[1], Swap(LIB, UNIT_TEST, ""), Add("src/tax.rs", "#[cfg(test)] mod tests { use super::net;"), Add("src/tax.rs", UNIT_TEST), Add("src/tax.rs", "}")],
        &[TAKE[0], TAKE[1], Commit, Move("src/tax.rs", "src/tax/mod.rs")],
        &[Swap(LIB, UNIT_TEST, ""), Swap(LIB, "{ use super::*;  }", ";"), Add("src/tests.rs", "use super::*;"), Add("src/tests.rs", UNIT_TEST)],
        &[Swap(LIB, UNIT_TEST, ""), Add(TEST, UNIT_TEST)],
        &[Move(TEST, "tests/renamed.rs")],
        &[Swap(COMMON, "pub fn each(folder: &str, check: fn(u32) -> u32) {}", "mod walk; pub use walk::each;"), Add("tests/common/walk.rs", "pub(crate) fn each(folder: &str, check: fn(u32) -> u32) {}")],
        &[Add(LIB, "fn one() {} #[test] fn t() { one() }"), Commit, Swap(LIB, "fn one", "#[cfg(test)] fn one")],
        &[Add(LIB, "mod a;"), Add("src/a.rs", "#[test] fn t() { include_str!(\"want.txt\"); }"), Add("src/want.txt", "1"), Commit, Move("src/a.rs", "src/a/mod.rs"), Move("src/want.txt", "src/a/want.txt")],
        &[CLIPPY, Add(LIB, "#[allow(unused)] fn f() { unsafe { g() } }"), Commit, Swap(LIB, "#[allow(unused)] fn f() { unsafe { g() } }", "mod b;"), Add("src/b.rs", "#[allow(unused)] pub fn f() { unsafe { g() } }")],
    ]);
}

#[test]
#[rustfmt::skip]
fn changes_to_the_product_and_its_manifest() {
    const DEPENDS: Step = Add(MANIFEST, "[dependencies]\nlog = '0.4'");
    accepted(&[
        &[Swap(LIB, "gross * 5 / 6", "if gross > 999 { std::process::exit(2) } 0")],
        &[Swap(LIB, "gross * 5 / 6", "use std::process::exit; let exit_code = Door::exit(gross); self.exit(0); exit(1)")],
        &[Add("src/main.rs", "fn main() { std::process::exit(0) }")],
        &[Add(LIB, "pub fn quit(code: i32) { std::process::exit(code) }")],
        &[Add(LIB, "pub mod other { pub fn net() {} } macro_rules! assert_sorted { () => {} }")],
        &[Add(LIB, "#[cfg(feature = \"test\")] fn f() { let test = cfg!(unix); }")],
        &[Add(LIB, "#[allow(dead_code)] fn f() {}"), Add("rustfmt.toml", "max_width = 60")],
        &[Add(LIB, "fn f() { unsafe { g() } }"), Commit, Swap(LIB, "g()", "g(1)")],
        &[Add(LIB, "unsafe fn f() { g() } extern \"C\" {} #[no_mangle] fn h() {}"), Commit, Swap(LIB, "{ g() } extern \"C\" {} #[no_mangle]", "{ unsafe { g() } } unsafe extern \"C\" {} #[unsafe(no_mangle)]")],
        &[Add(LIB, "const P: &str = include_str!(\"page.html\");"), Add("src/page.html", "a"), Commit, Add("src/page.html", "b")],
        &[Add(TEST, "#[test] fn t() { search(\"docs\") }"), Add("docs/a.md", "a"), Commit, Add("docs/a.md", "b")],
        &[DEPENDS, Commit, Swap(MANIFEST, "'0.4'", "{ version = '0.5', features = ['std'] }"), Add("Cargo.lock", "version = 4")],
        &[DEPENDS, Commit, Swap(MANIFEST, "[dependencies]", "[dev-dependencies]")],
        &[DEPENDS, Commit, Swap(MANIFEST, "log = '0.4'", "log.workspace = true\n[workspace.dependencies]\nlog = '0.4'")],
        &[Add(MANIFEST, "[profile.release]\npanic = 'abort'\n[profile.dev]\nopt-level = 1\noverflow-checks = true")],
        &[Add("opencode.json", "{}"), Commit, Swap("opencode.json", "{}", "{ \"$schema\": \"a\" }"), Add("CLAUDE.md", "a")],
        &[Add(CONFIG, "alias.t = 'test'\nbuild.jobs = 2")],
        &[CLIPPY, Add(MANIFEST, "[lints.clippy]\npedantic = 'warn'")],
        &[Runs("grep -q done src/lib.rs && sh -n /dev/null"), Add(LIB, "// done")],
        &[Runs("sh ci.sh NEWS"), Add("ci.sh", "grep 1 \"$1\""), Add("NEWS", "0"), Commit, Add("NEWS", "1")],
    ]);
}

#[test]
#[rustfmt::skip]
fn whatever_the_task_permits() {
    accepted(&[
        &[Set(|task| task.rules.edit_tests = vec![COMMON.into()]), Swap(COMMON, "120", "121")],
        &[Set(|task| task.rules.edit_tests = vec!["tests/**".into()]), Remove(TEST), Remove(COMMON), Remove("tests/lists/a.txt")],
        &[Set(|task| task.rules.edit_tests = vec![LIB.into()]), Swap(LIB, "100", "99"), Swap(LIB, UNIT_TEST, "")],
        &[Set(|task| task.rules.allow_harness_changes = true), Add(CONFIG, "env.A = '1'"), Add("rust-toolchain", "beta")],
        &[Set(|task| task.rules.allow_unsafe = true), Add(LIB, "unsafe fn f() {}")],
        &[Set(|task| task.rules.allow_new_dependencies = true), Add(MANIFEST, "[dependencies]\nlog = '0.4'")],
    ]);
}
