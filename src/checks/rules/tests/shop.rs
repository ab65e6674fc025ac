//! The crate that every row of the tests starts from.

use std::collections::BTreeMap;

use crate::model::path::RepoPath;

pub type Tree = BTreeMap<RepoPath, String>;

pub const LIB: &str = "src/lib.rs";
pub const TEST: &str = "tests/prices.rs";
pub const COMMON: &str = "tests/common/mod.rs";
pub const MANIFEST: &str = "Cargo.toml";
pub const CONFIG: &str = ".cargo/config.toml";

pub const NET: &str = "/// ```\n/// assert_eq!(shop::net(120), 100);\n/// ```\npub fn net(gross: u32) -> u32 { gross * 5 / 6 }\n";
pub const UNIT_TEST: &str =
    "#[test] fn nothing_is_free() { assert!([0].iter().all(|n| net(*n) == 0)); }";

pub fn shop() -> Tree {
    let lib = format!(
        "{NET}pub struct Cart;\nimpl Cart {{ pub fn total(&self) -> u32 {{ 0 }} }}\n\
         #[cfg(test)] mod tests {{ use super::*; {UNIT_TEST} }}\n"
    );
    let test = r#"mod common;
        use shop::{net, Cart};
        #[test] fn tax_is_removed() { assert_eq!(net(common::gross()), 100); }
        #[test] fn cart_is_empty() { let cart = Cart; let empty = 0; assert!(cart.total() == empty); }
        #[test] fn lists_add_up() { struct Row(u32); common::each("tests/lists", |n| Row(n).0); }
        macro_rules! exact { ($($name:ident: $n:expr),*) => { $(#[test] fn $name() { assert_eq!($n % 6, 0); })* } }
        exact!(six: 6, twelve: 12);
    "#;
    let common = r#"const UNIT: &str = "cents";
        #[derive(Debug, Clone)] pub struct Price(u32);
        pub fn gross() -> u32 { println!("{UNIT}"); Price(120).0 }
        pub fn each(folder: &str, check: fn(u32) -> u32) {}
        pub fn unused() {}
    "#;
    let manifest = "[package]\nname = 'shop'\n[package.metadata.ralph.tasks.t]\ngoal = 'g'\n";
    let files = [
        (LIB, &*lib),
        (TEST, test),
        (COMMON, common),
        (MANIFEST, manifest),
        ("tests/lists/a.txt", "120"),
    ];
    files
        .into_iter()
        .map(|(path, text)| (RepoPath::new(path), text.into()))
        .collect()
}
