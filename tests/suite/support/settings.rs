//! The variables by which a contributor asks a seeded test for more.

use std::env;

use proptest::test_runner::{RngAlgorithm, TestRng};

pub fn setting(name: &str, default: u64) -> u64 {
    match env::var(name) {
        Ok(value) => value.parse().expect("the setting is a number"),
        Err(_) => default,
    }
}

/// Random numbers from the seed `CRASH_SEED`.
pub fn seeded() -> TestRng {
    let seed = setting("CRASH_SEED", 1);
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4))
}
