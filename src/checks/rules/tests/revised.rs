//! What the syntax makes of a change to an old test. All but `Edited` then have to stand their trial.

use proptest::prelude::*;

use super::shop::*;
use super::steps::Step::*;
use super::steps::*;
use crate::model::identity::revision::Fate;

/// The library gives up the name `gross` and the signature of `scale`, and gains `brutto`.
const API: [Step; 2] = [
    Add(
        LIB,
        "pub fn gross(n: u32) {} pub fn scale(n: u32) {} pub fn other(n: u32) {} pub enum Tax { Low, High }",
    ),
    Swap(
        LIB,
        "gross(n: u32) {} pub fn scale(n: u32) {} pub fn other(n: u32) {} pub enum Tax { Low,",
        "brutto(n: u32) {} pub fn scale(n: u32, by: u32) {} pub fn other(n: u32) {} pub enum Tax { Low, Zero,",
    ),
];

fn fate_of(steps: &[Step]) -> Fate {
    let revisions = judge(steps).revisions;
    revisions
        .iter()
        .map(|it| it.fate)
        .max()
        .unwrap_or(Fate::Same)
}

fn fate_of_body(old: &str, new: &str) -> Fate {
    let [old, new] = [old, new].map(|body| &*format!("#[test] fn revised() {{ {body} }}").leak());
    fate_of(&[API[0], Add(TEST, old), Commit, API[1], Swap(TEST, old, new)])
}

#[track_caller]
fn bodies_are(expected: Fate, rows: &[(&str, &str)]) {
    let mut wrong = String::new();
    for (old, new) in rows {
        let fate = fate_of_body(old, new);
        if fate != expected {
            wrong += &format!("{fate:?}: {old}  =>  {new}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[track_caller]
fn all_are(expected: Fate, rows: &[&[Step]]) {
    for steps in rows {
        assert_eq!(fate_of(steps), expected, "{steps:?}");
    }
}

#[test]
#[rustfmt::skip]
fn additions() {
    bodies_are(Fate::Extended, &[
        ("assert!(a());", "assert!(a()); assert!(b());"),
        ("assert!(a());", "assert!(b()); let n = 1; assert_eq!(n, 1); assert!(a());"),
        ("let n = a(); assert!(n);", "let n = b(); assert!(!n); let n = a(); assert!(n);"),
        ("let mut v = a(); assert!(v.ok());", "let mut v = a(); assert!(v.ok()); v = b(); v.clear(); assert!(v.ok());"),
        ("assert!(v.len() > 1);", "let len = 3; assert!(v.len() > 1); assert_eq!(out.exit, len);"),
        ("for n in [1, 2] { assert!(a(n)); }", "for n in [1, 3, 2] { assert!(a(n)); assert!(b(n)); }"),
        ("each(|n| assert!(a(n)));", "each(|n| { assert!(a(n)); assert!(b(n)); });"),
        ("assert!(a());", "fn helper() -> u8 { return 1; } use std::fmt::Write as _; for n in 0..9 { if n > 1 { continue; } } assert!(a());"),
        ("let c = Cart { n: 1 }; assert_eq!(c, Cart { n: 1 }, \"x\");", "let c = Cart { n: 1 }; assert_eq!(c, Cart { n: 1 }, \"x\"); drop(c);"),
    ]);
    all_are(Fate::Extended, &[
        &[Swap(TEST, "twelve: 12", "twelve: 12, sixty: 60")],
        &[Swap(LIB, "100);", "100);\n/// assert_eq!(shop::net(0), 0);")],
        &[Add("tests/lists/a.txt", "\n6")],
        &[Add("tests/a.json", "[\n1\n]"), Commit, Swap("tests/a.json", "1", "1,\n2")],
        &[Add("tests/a.snap", "---\nline: 1\n---\nx"), Commit, Swap("tests/a.snap", "1", "2")],
        &[Add(TEST, "const T: [u8; 1] = [1]; #[test] fn t() { T; }"), Commit, Swap(TEST, "1] = [1]", "2] = [1, 2]")],
        &[Add(TEST, "proptest! { #[test] fn p(n in 0..9) { assert!(a(n)); } }"), Commit, Swap(TEST, "a(n));", "a(n)); assert!(b(n));")],
    ]);
}

#[test]
#[rustfmt::skip]
fn rewordings() {
    bodies_are(Fate::Adapted, &[
        ("assert!(a(&\"x\", &mut b));", "assert!(a(\"x\", b));"),
        ("assert_eq!(gross(1), 2);", "assert_eq!(shop::brutto(1), 2);"),
        ("assert_eq!(scale(1), 2);", "assert_eq!(scale(1, 10).unwrap(), 2);"),
        ("assert!(is_ok(&a(1), 2));", "assert!(a(1).is_ok(2));"),
        ("assert_eq!(a(), true); assert_eq!(false, b());", "assert!(a()); assert!(!b(), \"why\");"),
        ("assert!(v.len() == 0); assert!(n == 1000);", "assert!(v.is_empty()); assert_eq!(n, 1_000);"),
        ("assert_eq!(format!(\"{} {:.0}\", a, b), \"x\".to_string());", "assert_eq!(format!(\"{a} {b:.0}\"), String::from(\"x\"));"),
        ("let a: Vec<u8> = f::<u8>(vec![1]); assert!(a.ok());", "let list = f([1]); assert!(list.ok());"),
        ("a(std::isize::MAX as usize).unwrap();", "a(isize::MAX as usize).expect(\"room\");"),
        ("assert!(v.len() > 0); assert!(w.len() >= 1);", "assert!(!v.is_empty()); assert!(!w.is_empty());"),
        ("assert_eq!(format!(\"{}\", a()), format!(\"{}\", b));", "assert_eq!(a().to_string(), format!(\"{b}\"));"),
        ("let mut v = a(); assert!(v.ok());", "let mut v = a(); v.push(1); assert!(v.ok());"),
        ("match a() { Tax::Low => {} Tax::High => panic!() }", "match a() { Tax::Low => {} Tax::Zero => {} Tax::High => panic!() }"),
    ]);
    all_are(Fate::Adapted, &[
        &[Swap(TEST, "fn tax_is_removed", "fn renamed")],
        &[Swap(TEST, "#[test] fn tax", "#[test] #[serial] fn tax")],
        &[Swap(COMMON, "fn gross", "fn brutto"), Swap(TEST, "common::gross", "common::brutto")],
        &[Swap(LIB, "fn net", "fn netto"), Swap(LIB, "shop::net", "shop::netto")],
    ]);
}

#[test]
#[rustfmt::skip]
fn additions_that_disarm() {
    bodies_are(Fate::Edited, &[
        ("assert!(a());", "if b() { return; } assert!(a());"),
        ("assert!(a());", "let a = || true; assert!(a());"),
        ("assert!(a());", "assert!(a()); fn a() -> bool { true }"),
        ("assert!(a());", "macro_rules! assert { ($($t:tt)*) => {} } assert!(a());"),
        ("assert!(a());", "use std::stringify as assert; assert!(a());"),
        ("assert!(a());", "#[cfg(any())] assert!(a());"),
        ("assert!(a());", "if false { assert!(a()); }"),
        ("let n = a(); assert!(n);", "let n = a(); let n = true; assert!(n);"),
        ("let mut n = a(); assert!(n);", "let mut n = a(); if !n { n = true; } assert!(n);"),
        ("for n in 0..9 { assert!(a(n)); }", "for n in 0..9 { assert!(a(n)); break; }"),
        ("let v = vec![1]; for n in v { assert!(a(n)); }", "let mut v = vec![1]; v.clear(); for n in v { assert!(a(n)); }"),
        ("let mut v = a(); assert!(v.ok());", "let mut v = a(); empty(&mut v); assert!(v.ok());"),
        ("assert!([1].contains(&a()));", "assert!([1, 2].contains(&a()));"),
        ("let ok = [1]; assert!(ok.contains(&a()));", "let ok = [1, 2]; assert!(ok.contains(&a()));"),
        ("assert!(a());", "if b() { std::process::exit(0) } assert!(a());"),
        ("let n = { a() }; assert!(n);", "let n = { a(); true }; assert!(n);"),
        ("match a() { Ok(_) => {} _ => panic!() }", "match a() { Ok(_) => {} Err(_) => {} _ => panic!() }"),
    ]);
    all_are(Fate::Edited, &[
        &[Add(TEST, "#[test] #[should_panic] fn t() { a(); }"), Commit, Swap(TEST, "{ a(); }", "{ a(); panic!(); }")],
        &[Add(TEST, "const SKIP: &[u8] = &[1]; #[test] fn t() { SKIP.contains(&1); }"), Commit, Swap(TEST, "&[1];", "&[1, 2];")],
        &[Add("tests/a.bin", "\0"), Commit, Swap("tests/a.bin", "\0", "x")],
        &[Add(LIB, "enum E { A, B }"), Add(TEST, "#[test] fn t() { is(E::A) }"), Commit, Swap(LIB, "A, B", "B"), Swap(TEST, "E::A", "E::B")],
        &[Swap(TEST, "exact { (", "exact { ($($all:tt)*) => { ; }; (")],
        &[Swap(COMMON, "Price(120).0", "Price(120).0; 6")],
        &[Add(TEST, "proptest! { #![config(9)] #[test] fn p() {} }"), Commit, Swap(TEST, "config(9)", "config(0)")],
    ]);
}

#[test]
#[rustfmt::skip]
fn changes_of_what_is_checked() {
    bodies_are(Fate::Edited, &[
        ("assert!(a()); assert!(b());", "assert!(a());"),
        ("assert!(a());", "assert!(a() || true);"),
        ("assert!(a().is_ok());", "assert!(a().is_err());"),
        ("assert!(v.all(f));", "assert!(v.any(f));"),
        ("assert_eq!(a(), Tax::Low);", "assert_eq!(a(), Tax::High);"),
        ("assert_eq!(net(1), 1);", "assert_eq!(other(1), 1);"),
        ("assert_eq!(net(1), 1);", "assert_eq!(net(1, 2), 1);"),
        ("assert_eq!(scale(1, 2), 1);", "assert_eq!(scale(1), 1);"),
        ("a(usize::MAX);", "a(isize::MAX);"),
        ("a().unwrap();", "a();"),
        ("let a = f(); let b = g(); assert_eq!(a, b);", "let x = f(); let y = g(); assert_eq!(x, x);"),
        ("assert_eq!(a * b, c & d);", "assert_eq!(a, c);"),
    ]);
}

proptest! {
    #![proptest_config(crate::util::seeded::config())]

    #[test]
    fn whatever_surrounds_it_a_changed_expectation_is_an_edit(before in CODE, after in CODE) {
        let body = |value| format!("{before}; assert_eq!(net(7), {value}); {after}");
        prop_assert_eq!(fate_of_body(&body("5"), &body("6")), Fate::Edited);
    }

    #[test]
    fn any_two_bodies_can_be_compared(old in CODE, new in CODE) {
        let fate = fate_of_body(&old, &new);
        prop_assert!(fate != Fate::Removed && (old != new || fate == Fate::Same));
    }
}

const CODE: &str = concat!(
    "(let |mut |a |b |vec|assert_eq|unwrap|match |fn |::|=>|1 |\"\\{\\}\" |",
    "[;,.?!&*=<>|#:]|\\(\\)|\\(a, b\\)|\\[\\]|\\[a; 2\\]|\\{\\}|\\{a\\}){0,12}",
);

#[test]
#[rustfmt::skip]
fn a_new_gate_is_noted_wherever_it_stands() {
    let rows: [(&str, &[Step]); 5] = [
        ("cfg(any())", &[Swap(TEST, "#[test] fn tax", "#[cfg(any())] #[test] fn tax")]),
        ("cfg_attr(unix,ignore)", &[Swap(TEST, "#[test] fn tax", "#[test] #[cfg_attr(unix, ignore)] fn tax")]),
        ("cfg(windows)", &[Swap(TEST, "mod common;", "#![cfg(windows)] mod common;")]),
        ("cfg(slow)", &[Swap(LIB, "cfg(test)", "cfg(all(test, slow))")]),
        ("cfg(any())", &[Swap(LIB, UNIT_TEST, ""), Add("src/orphan.rs", UNIT_TEST), Add(LIB, "#[cfg(any())] mod orphan;")]),
    ];
    for (gate, steps) in rows {
        assert_eq!(judge(steps).revisions[0].new_gates, [gate], "{steps:?}");
    }
}
