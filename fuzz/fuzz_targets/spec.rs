//! Finds, reads, ticks, restores and corrects arbitrary specs in every format.
#![no_main]

use spec_orchestrator::{check_specs, silence_expected_panics};

libfuzzer_sys::fuzz_target!(init: silence_expected_panics(), |bytes: &[u8]| {
    check_specs(&String::from_utf8_lossy(bytes));
});
