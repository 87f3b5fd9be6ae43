//! What the crate's unit tests share.

use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::Strategy;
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

/// A task file of two levels, with any mix of ticked and optional tasks.
pub fn task_list() -> impl Strategy<Value = String> {
    let checkbox = || select(vec!["[ ]", "[ ]", "[ ]", "[x]", "[ ]*"]);
    vec((checkbox(), vec(checkbox(), 0..4)), 1..5).prop_map(|tasks| {
        let mut text = String::new();
        for (number, (checkbox, children)) in (1..).zip(tasks) {
            text += &format!("- {checkbox} {number}. Build part {number}\n");
            for (child, checkbox) in (1..).zip(children) {
                text += &format!("  - {checkbox} {number}.{child} Build piece {child}\n");
            }
        }
        text
    })
}
