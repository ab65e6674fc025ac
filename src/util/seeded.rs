//! The settings that all property tests share.

use proptest::test_runner::{Config, RngSeed};

/// The seed is fixed, so that every run tries the same cases.
pub fn config() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..Config::default()
    }
}
