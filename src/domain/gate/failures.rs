//! Builds the failure messages that the next attempt is given.

use crate::domain::checks::CheckFinding;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::settings::CheckSeverity;
use crate::domain::suite::{FaultKind, SuiteFault, SuiteRun, TestResult, TestStatus};
use crate::domain::text::{counted, head_and_tail, listed, one_line};

const MAX_FURTHER_FAILURES: usize = 10;
const MAX_FIRST_STACK_BYTES: usize = 5_000;

pub fn of_gate(message: &str) -> Failure {
    Failure::new(FailureSource::Gate, message, "")
}

/// The first of `tests` in full, and the others by name and message. `None` if none failed.
pub fn of_tests(tests: &[&TestResult]) -> Option<Failure> {
    let mut failed = tests.iter().filter_map(|test| match &test.status {
        TestStatus::Failed(failure) => Some((test, failure)),
        _ => None,
    });
    let (test, first) = failed.next()?;
    let mut stack = head_and_tail(&first.stack, MAX_FIRST_STACK_BYTES);
    if tests.len() > 1 {
        stack += &format!("\n\n{} failed in all. Among the others:", counted(tests.len(), "test"));
    }
    for (test, failure) in failed.take(MAX_FURTHER_FAILURES) {
        stack += &format!("\n{}: {}", test.id, one_line(&failure.message, 200));
    }
    let message = format!("{} failed: {}", test.id, first.message.trim());
    Some(Failure {
        failed_test: Some(test.id.to_string()),
        counterexample: first.counterexample.as_deref().map(|text| head_and_tail(text, 2_000)),
        seed: first.seed.clone(),
        tag: test.tag.clone(),
        ..Failure::new(FailureSource::Test, &message, &stack)
    })
}

/// The first of `faults`, with the output of them all.
pub fn of_faults(faults: &[(&SuiteRun, &SuiteFault)]) -> Option<Failure> {
    let (run, fault) = faults.first()?;
    let (source, what) = match fault.kind {
        FaultKind::Build => (FailureSource::Build, "does not build"),
        FaultKind::Timeout => (FailureSource::Suite, "ended in a timeout"),
        FaultKind::Incomplete => (FailureSource::Suite, "did not report on all its tests"),
        FaultKind::Prepare => (FailureSource::Build, "cannot be prepared"),
        FaultKind::MissingRunner | FaultKind::MissingFile => {
            (FailureSource::Build, "cannot be started")
        }
        FaultKind::Runtime => (FailureSource::Suite, "failed outside any test"),
        FaultKind::ExitCode => (FailureSource::Test, "failed"),
    };
    let place =
        fault.file.as_ref().map(|file| format!(" ({})", file.display())).unwrap_or_default();
    let cause = one_line(&fault.message, 400);
    let message = format!("The suite `{}` {what}{place}: {cause}", run.command);
    let outputs: Vec<_> = faults.iter().map(|(_, fault)| fault.message.trim_end()).collect();
    Some(Failure::new(source, &message, &outputs.join("\n\n")))
}

/// A failure that says `what` is wrong, lists the `tests`, and ends with the `remedy`.
pub fn of_tampering(what: &str, tests: &[String], remedy: &str) -> Failure {
    let message = format!("{what}: {}. {remedy}", listed(tests, MAX_FURTHER_FAILURES));
    let failed_test = tests.first().cloned();
    Failure { failed_test, ..Failure::new(FailureSource::Test, &message, "") }
}

/// The failure for the static checks' errors; `None` if there are only warnings.
pub fn failure_of_findings(findings: &[CheckFinding]) -> Option<Failure> {
    let errors = findings.iter().filter(|finding| finding.severity == CheckSeverity::Error);
    let lines: Vec<_> = errors.map(ToString::to_string).collect();
    Some(Failure::new(FailureSource::Check, lines.first()?, &lines.join("\n")))
}
