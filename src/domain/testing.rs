//! What the crate's unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// The configuration of every property test: seeded, so that a failure repeats.
pub fn seeded() -> Config {
    Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(0x5bec),
        failure_persistence: None,
        ..Config::default()
    }
}
