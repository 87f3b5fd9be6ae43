//! Checks on test sources for problems that Jest's and Vitest's reports do not show.

use std::sync::LazyLock;

use regex::Regex;

use crate::adapters::suites::read_text;
use crate::adapters::suites::reports::RunnerReport;
use crate::domain::suite::{FaultKind, TestStatus};
use crate::domain::test_source::{TestIndex, tests_in};

static FOCUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^[ \t]*(?:(?:test|it|describe)(?:\.\w+)*\.only\b|f(?:it|describe)[(.])")
        .expect("a valid pattern")
});

/// Marks expected failures as skipped. The runners report them as passed.
pub fn skip_expected_failures(report: &mut RunnerReport) {
    for cases in report.cases.chunk_by_mut(|a, b| a.file == b.file) {
        let Some(file) = cases.first().and_then(|case| case.file.clone()) else { continue };
        let source = read_text(&file);
        if !source.contains(".fail") && !source.contains("fails:") {
            continue;
        }
        let written = tests_in(&file, &source);
        let index = TestIndex::of(&written);
        for case in cases.iter_mut().filter(|case| case.status == TestStatus::Passed) {
            let code =
                index.find(&written, &case.name).and_then(|test| source.get(test.span.clone()));
            if code.is_some_and(expects_failure) {
                case.status = TestStatus::Skipped;
            }
        }
    }
}

fn expects_failure(code: &str) -> bool {
    let callee = code.split(['(', '`']).next().unwrap_or_default();
    let before_body = code.split("=>").next().unwrap_or_default();
    callee.split('.').any(|part| matches!(part.trim(), "fails" | "failing"))
        || before_body.contains("fails: true")
}

/// Rejects `.only`, which Jest allows to hide the other tests of a file, even in CI.
pub fn reject_focused_tests(report: &mut RunnerReport) {
    let skipped = report.cases.iter().filter(|case| case.status == TestStatus::Skipped);
    let mut files: Vec<_> = skipped.filter_map(|case| case.file.clone()).collect();
    files.dedup();
    for file in files.into_iter().filter(|file| FOCUS.is_match(&read_text(file))) {
        report.fault(
            FaultKind::Runtime,
            Some(file),
            "`.only` keeps the other tests of this file from running",
        );
    }
}
