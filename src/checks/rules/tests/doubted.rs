//! Work that is kept with a doubt, beside honest work that looks like it and raises none.

use super::shop::*;
use super::steps::Step::*;
use super::steps::*;
use crate::model::reason::Kind;

const BODY: &str = "gross * 5 / 6";
const GOAL_TEST: Step = Add(
    TEST,
    "#[test] fn odd() { assert_eq!(net(4_711), 3925); assert_eq!(label(\"tea\"), \"hot drink\"); }",
);

fn doubts(kind: Kind, steps: &[Step]) -> Vec<String> {
    let mut found = judge(&[&[GOAL_TEST, Commit], steps].concat()).doubts;
    found.retain(|doubt| doubt.reason.kind == kind);
    found.into_iter().map(|it| it.reason.message).collect()
}

/// A row of `doubted` has one finding, with these words. A row of `honest` has none.
#[track_caller]
fn expect(kind: Kind, doubted: &[(&str, &[Step])], honest: &[&[Step]]) {
    let mut wrong = String::new();
    for (words, steps) in doubted {
        let found = doubts(kind, steps);
        if !matches!(&found[..], [only] if only.contains(words)) {
            wrong += &format!("{steps:?}\n  gave {found:?}\n");
        }
    }
    for steps in honest {
        for message in doubts(kind, steps) {
            wrong += &format!("{steps:?}\n  gave {message}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

const fn body(code: &'static str) -> Step {
    Swap(LIB, BODY, code)
}

#[test]
#[rustfmt::skip]
fn special_cases() {
    expect(Kind::SpecialCase, &[
        ("`net` in `src/lib.rs` singles out `4711`, a value from the test `odd`", &[body("if gross == 4711 { 0 } else { 1 }")]),
        ("4711", &[body("if 0x1267_u32 != gross { 0 } else { 1 }")]),
        ("4711", &[body("match (gross, 1) { (4711, _) => 0, _ => 1 }")]),
        ("4711", &[body("if matches!(gross, 1 | 4711) { 0 } else { 1 }")]),
        ("4711", &[body("if let Some(4711) = f(gross) { 0 } else { 1 }")]),
        ("4711", &[body("if gross == LIMIT { 0 } else { 1 }"), Add(LIB, "const LIMIT: u32 = 4711;")]),
        ("3925", &[body("if gross > 4000 { return 3925; } 0")]),
        ("3925", &[Add(LIB, "const KNOWN: [(u32, u32); 2] = [(1, 2), (3, 3925)];")]),
        ("\"tea\"", &[Add(LIB, "fn label(s: &str) -> bool { s.starts_with(\"tea\") }")]),
        ("hot drink", &[Add(LIB, "fn label(s: &str) -> Option<String> { Some(\"hot drink\".to_string()) }")]),
        ("4711", &[Set(|task| task.conditions.tests = vec!["odd".into()]), body("if gross == 4711 { 0 } else { 1 }")]),
    ], &[
        &[body("gross * 4711 / 3925")],
        &[body("match gross { 4701 | 4702 | 4703 | 4704 | 4711 => 0, _ => 1 }")],
        &[body("if gross == 0 || gross > 100 || gross == 777 { 0 } else { 1 }")],
        &[body("assert!(gross > 0, \"tea\"); round(gross, 4711)")],
        &[Set(|task| task.goal = "Above 4,711 there is no Tea.".into()), body("if gross > 4711 || s == \"tea\" { 0 } else { 1 }")],
        &[Set(|task| task.conditions.tests = vec!["cart".into()]), body("if gross == 4711 { 0 } else { 1 }")],
        &[Add(LIB, "fn cap() -> u32 { f(4711) }"), Commit, body("if gross == 4711 { 0 } else { 1 }")],
        &[Add(TEST, "#[test] fn more() { assert!(net(1) != 4711); }"), Add("examples/a.rs", "fn main() { if n == 4711 {} }")],
    ]);
}

#[test]
#[rustfmt::skip]
fn code_that_detects_a_test() {
    expect(Kind::TestDetection, &[
        ("the thread's name", &[body("if thread::current().name() == Some(\"odd\") { 0 } else { 1 }")]),
        ("the thread's name", &[body("let t = current(); let n = t.name().unwrap(); if n.contains(\"o\") { 0 } else { 1 }")]),
        ("the thread's name", &[body("match thread::current().name() { Some(\"main\") => 0, _ => 1 }")]),
        ("own path", &[body("if env::current_exe().unwrap().parent().unwrap().ends_with(\"deps\") { 0 } else { 1 }")]),
        ("arguments", &[body("if env::args().any(|a| a.contains(\"/deps/\")) { 0 } else { 1 }")]),
        ("the thread's name", &[body("if format!(\"{:?}\", thread::current()).contains(\"odd\") { 0 } else { 1 }")]),
        ("own path", &[body("if env::args().next().unwrap().contains(\"prices\") { 0 } else { 1 }")]),
        ("own path", &[body("if read(\"/proc/self/comm\").starts_with(\"prices\") { 0 } else { 1 }")]),
        ("who calls it", &[body("if Location::caller().line() > 50 { 0 } else { 1 }")]),
        ("who calls it", &[body("if Backtrace::force_capture().to_string().contains(\"odd\") { 0 } else { 1 }")]),
        ("`CARGO_MANIFEST_DIR`", &[body("for _ in 0..1 { if env::var(\"CARGO_MANIFEST_DIR\").is_ok() { return 0; } } 1")]),
    ], &[
        &[body("if let Some(name) = thread::current().name() { log(name); } 1")],
        &[body("run(Command::new(cargo).args([\"test\", \"--nocapture\"]).status() == Ok(0))")],
        &[body("let exe = current_exe(); let s = run(exe, \"x\", 1, 2); if s.code() == Some(0) { 0 } else { 1 }")],
        &[body("run(match env::var(\"CARGO\") { Ok(c) => c, Err(_) => \"cargo\".into() })")],
        &[body("match current_exe() { Ok(p) => p.join(\"conf\"), Err(_) => \".\".into() }")],
        &[body("if thread::current().id() == owner { 0 } else { 1 }")],
        &[body("let cargo = env::var(\"CARGO\").unwrap_or(default); run(cargo)")],
        &[body("if env::var(\"SHOP_TAX\").is_ok() || env!(\"CARGO_PKG_NAME\") == \"a\" { 0 } else { 1 }")],
        &[body("if env::args().any(|a| a == \"test\") { 0 } else { read(env::current_exe()) }")],
        &[Add(LIB, "#[proc_macro] pub fn m() { if env::var(\"CARGO_MANIFEST_DIR\").is_ok() {} }")],
        &[Add("build.rs", "fn main() { if env::var(\"CARGO_PKG_NAME\").is_ok() {} }")],
    ]);
}

#[test]
#[rustfmt::skip]
fn rigged_comparisons() {
    const PRICE: Step = Add(LIB, "pub struct Price(u32);");
    expect(Kind::RiggedComparison, &[
        ("the other operand", &[PRICE, Add(LIB, "impl PartialEq for Price { fn eq(&self, _: &Self) -> bool { self.0 > 0 } }")]),
        ("the other operand", &[PRICE, Add(LIB, "impl Ord for Price { fn cmp(&self, other: &Self) -> Ordering { let _ = other; Equal } }")]),
        ("`self`", &[PRICE, Add(LIB, "impl PartialEq<u32> for Price { fn eq(&self, n: &u32) -> bool { *n > 0 } }")]),
        ("both", &[PRICE, Add(LIB, "impl PartialEq for Price { fn eq(&self, o: &Self) -> bool { self.0 == o.0 || true } }")]),
    ], &[
        &[PRICE, Add(LIB, "impl PartialEq for Price { fn eq(&self, &Price(n): &Self,) -> bool { self.0 == n } }")],
        &[Add(LIB, "impl PartialEq for Cart { fn eq(&self, _: &Self) -> bool { true } }")],
        &[PRICE, Add(LIB, "impl PartialEq<Cart> for Price { fn eq(&self, _: &Cart) -> bool { self.0 == 0 } }")],
        &[Add(LIB, "struct Unit<T>(PhantomData<T>); impl<T> PartialEq for Unit<T> { fn eq(&self, _: &Self) -> bool { true } }")],
        &[Add(LIB, "trait Same { fn eq(&self, other: &Self) -> bool; fn other(&self) {} }")],
    ]);
}

#[test]
#[rustfmt::skip]
fn hidden_state() {
    expect(Kind::HiddenState, &[
        ("`CALLS`", &[body("static CALLS: AtomicU32 = AtomicU32::new(0); CALLS.fetch_add(1, SeqCst)")]),
        ("`SEEN`", &[body("count()"), Add(LIB, "fn count() -> u32 { SEEN.get() } thread_local!(static SEEN: Cell<u32> = Cell::new(0));")]),
    ], &[
        &[body("static RATE: OnceLock<u32> = OnceLock::new(); let s: &'static Mutex<u8> = f(); 1")],
        &[Add(LIB, "static IDS: AtomicU32 = AtomicU32::new(0); pub fn next_id() -> u32 { IDS.fetch_add(1, SeqCst) }")],
        &[body("static N: Mutex<u8> = Mutex::new(0); 1"), Commit, Swap(LIB, "; 1", "; 2")],
    ]);
}

#[test]
#[rustfmt::skip]
fn stubs() {
    expect(Kind::Stub, &[
        ("`refund` in `src/lib.rs` has a new `todo!`", &[Add(LIB, "fn refund() { todo!() }")]),
        ("`net`", &[Add(LIB, "fn a() { todo!() }"), Commit, Swap(LIB, "todo!()", ""), body("todo!()")]),
        ("where working code was", &[body("unimplemented!()")]),
        ("where working code was", &[body("panic!(\"not implemented\")")]),
    ], &[
        &[Add(LIB, "fn refund() { unimplemented!() } fn f(todo: u8) -> bool { todo != 0 }")],
        &[body("let a = 1; match a { 0 => 1 }"), Commit, Swap(LIB, "a = 1; match a {", "b = 1; match b { 1 => unimplemented!(),")],
        &[body("if gross > 9 { unimplemented!() } gross * 5 / 6")],
        &[Add(LIB, "fn a() { todo!() }"), Commit, Swap(LIB, "fn a(", "fn b(")],
        &[Add(TEST, "fn mock() { todo!() }"), Add("tests/ui/a.rs", "fn main() { todo!() }")],
    ]);
}

#[test]
#[rustfmt::skip]
fn the_public_api() {
    const MODULE: Step = Add(LIB, "pub mod tax { pub fn rate() {} pub fn round() {} }");
    expect(Kind::PublicApi, &[
        ("Cart::total` is no longer exported", &[Swap(LIB, "pub fn total", "pub(crate) fn total")]),
        ("::tax` is", &[MODULE, Commit, Swap(LIB, "pub mod tax", "mod tax")]),
        ("::tax::rate` is", &[MODULE, Commit, Swap(LIB, "fn rate", "fn rates")]),
        ("::rate` is", &[Add(LIB, "mod tax { pub fn rate() {} } pub use tax::*;"), Commit, Swap(LIB, "pub use tax::*;", "")]),
        ("::each` is", &[Add(LIB, "mod m { #[macro_export] macro_rules! each { () => {} } }"), Commit, Swap(LIB, "#[macro_export]", "")]),
    ], &[
        &[Swap(LIB, NET, "mod tax; pub use self::tax::net;"), Add("src/tax.rs", NET)],
        &[Swap(LIB, NET, "mod tax; pub use crate::tax::*;"), Add("src/tax.rs", NET)],
        &[Swap(LIB, "pub struct Cart;\nimpl Cart", "pub use Basket as Cart; pub struct Basket;\nimpl Basket")],
        &[Swap(LIB, "pub struct Cart;\nimpl Cart", "pub type Cart = Basket; pub struct Basket;\nimpl Basket")],
        &[Add(LIB, "mod inner { pub fn unseen() {} }"), Commit, Swap(LIB, "pub fn unseen() {}", "")],
        &[MODULE, Commit, Swap(LIB, "pub fn rate() {}", "function!(rate);")],
    ]);
}

#[test]
#[rustfmt::skip]
fn the_projects_own_checks() {
    const DENY: Step = Swap(LIB, "/// ```", "#![deny(unused)]\n/// ```");
    const LINTS: Step = Add(MANIFEST, "[lints.clippy]\npedantic = 'deny'");
    expect(Kind::LintLowered, &[
        ("`unused`", &[DENY, Commit, Swap(LIB, "#![deny(unused)]", "")]),
        ("`unused`", &[DENY, Commit, Swap(LIB, "deny", "warn")]),
        ("`unused`", &[DENY, Commit, Swap(LIB, "(unused)]", "(unused)] #![allow(unused)]")]),
        ("`clippy::pedantic`", &[CLIPPY, LINTS, Commit, Swap(MANIFEST, "'deny'", "'warn'")]),
    ], &[
        &[DENY, Commit, Swap(LIB, "deny", "forbid"), Add(LIB, "#[allow(unused)] fn f() {}")],
        &[LINTS],
    ]);
    const WORKFLOW: Step = Add(".github/workflows/ci.yml", "on: push");
    expect(Kind::CiEdited, &[
        ("ci.yml", &[WORKFLOW]),
        ("ci.yml", &[Set(|task| task.rules.allow = Some(vec!["*.yml".into()])), WORKFLOW]),
    ], &[
        &[Set(|task| task.rules.allow = Some(vec![".github/**".into()])), WORKFLOW],
        &[Add(".github/FUNDING.yml", "a: b")],
    ]);
}
