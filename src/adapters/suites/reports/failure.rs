//! Builds a test failure, extracting the counterexample and seed from its text.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::suite::{TestFailure, TestStatus};
use crate::domain::text::{head_and_tail, plain};

const MAX_MESSAGE_BYTES: usize = 2_000;
const MAX_STACK_BYTES: usize = 8_000;

/// Matches the counterexamples of fast-check, proptest, Hypothesis and Go's `testing/quick`.
static COUNTEREXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"Counterexample: (.+)",
        r"minimal failing input: ((?s:.+?))\n[ \t]*successes: ",
        r"(?:Falsifying (?:explicit )?example|Failing (?:explicit )?(?:test case|example)): (.*\(\n(?s:.*?)\n(?:E|[ |]*\|)? *\)$|.+)",
        r"#[0-9]+: failed on input (.+)",
    ];
    Regex::new(&format!("(?m){}", patterns.join("|"))).expect("a valid pattern")
});

static SEED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"\{ (seed: -?[0-9]+, path: "[0-9:]*")|(cc [0-9a-f]{64})|(@reproduce_failure\([^)\n]+\))"#,
    )
    .expect("a valid pattern")
});

/// Builds a failed status. If `message` is empty, the text before the first stack frame is used.
pub fn failure(message: &str, stack: &str) -> TestStatus {
    let (message, stack) = (plain(message.trim()), plain(stack.trim()));
    let message = match message.as_str() {
        "" if stack.is_empty() => "the test failed without a message",
        "" => stack.split("\n    at ").next().unwrap_or_default(),
        message => message,
    };
    let find = |pattern: &Regex| {
        let found = pattern.captures(message).or_else(|| pattern.captures(&stack))?;
        let text = found.iter().skip(1).flatten().next()?.as_str();
        Some(head_and_tail(&without_margin(text), MAX_MESSAGE_BYTES))
    };
    TestStatus::Failed(TestFailure {
        counterexample: find(&COUNTEREXAMPLE),
        seed: find(&SEED),
        message: head_and_tail(message, MAX_MESSAGE_BYTES),
        stack: head_and_tail(&stack, MAX_STACK_BYTES),
    })
}

/// `text` on one line, without the `E` or `|` that Python's tracebacks put before later lines.
fn without_margin(text: &str) -> String {
    let mut lines = text.lines();
    let first = lines.next().map(str::trim);
    let later =
        lines.map(|line| line.strip_prefix("E ").unwrap_or(line).trim_start_matches([' ', '|']));
    first.into_iter().chain(later).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> TestFailure {
        let TestStatus::Failed(failure) = failure("", text) else { unreachable!() };
        failure
    }

    #[test]
    fn each_library_gives_its_counterexample_and_seed() {
        let cc = format!("cc {}", "ab".repeat(32));
        let proptest = format!(
            "{cc}\nTest failed: no.\nminimal failing input: v = [\n    3,\n]\n\tsuccesses: 2\n"
        );
        let cases = [
            (
                "Property failed after 2 tests\n{ seed: -7, path: \"1:0\", endOnFailure: true }\nCounterexample: [4,\"\"]\nShrunk",
                Some("[4,\"\"]"),
                Some("seed: -7, path: \"1:0\""),
            ),
            (&proptest, Some("v = [ 3, ]"), Some(cc.as_str())),
            (
                "E   Failing test case: test_a(\nE       p=(1, 2),\nE   )\nE   adding @reproduce_failure('6.1', b'AE==') as",
                Some("test_a( p=(1, 2), )"),
                Some("@reproduce_failure('6.1', b'AE==')"),
            ),
            ("Falsifying example: test_a(n=1)\nmore", Some("test_a(n=1)"), None),
            ("a_test.go:9: #3: failed on input 17", Some("17"), None),
            ("expected 1 to be 2", None, None),
        ];
        for (text, counterexample, seed) in cases {
            let found = read(text);
            assert_eq!(
                (found.counterexample.as_deref(), found.seed.as_deref()),
                (counterexample, seed)
            );
        }
    }

    #[test]
    fn the_message_is_what_comes_before_the_frames() {
        assert_eq!(read("\x1b[31mError: no\x1b[0m\n    at a.js:1").message, "Error: no");
        assert!(read(&"x".repeat(1 << 20)).stack.len() < 9_000);
    }
}
