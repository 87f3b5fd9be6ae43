//! Reads the JUnit XML of runners whose tests are methods: Maven's, Gradle's and PHPUnit's.

use std::io::BufRead;
use std::path::PathBuf;

use super::junit::{self, JunitCase};
use super::{FindClass, RunnerCase, RunnerReport, TestClass};
use crate::domain::suite::{FaultKind, TestStatus};

/// The names under which a failure of a whole class is reported as a test.
const CLASS_FAILURES: [&str; 4] = ["", "classMethod", "executionError", "initializationError"];

/// PHPUnit 9 reports a test that it finds risky as an error, although the test passed.
const RISKS: [&str; 5] = [
    r"\CoveredCodeNotExecutedException",
    r"\MissingCoversAnnotationException",
    r"\OutputError",
    r"\RiskyTestError",
    r"\UnintentionallyCoveredCodeError",
];

pub fn read(xml: &mut dyn BufRead, find_class: FindClass) -> Result<RunnerReport, String> {
    let mut report = RunnerReport::default();
    junit::read(xml, |case| {
        let class = TestClass::new(&case.class);
        // A test's own `file` is that of the method, which a class may have inherited.
        let file = find_class(class.outermost, None).or(case.file.as_ref().map(PathBuf::from));
        let is_whole_class = case.class.is_empty()
            || case.name == case.class
            || CLASS_FAILURES.contains(&case.name.as_str());
        match status(&case) {
            TestStatus::Failed(_) if is_whole_class => {
                let message = format!("{}\n{}", case.class, case.failure_text());
                report.fault(FaultKind::Runtime, file, &message);
            }
            status => {
                let method = Some(case.name.as_str()).filter(|name| *name != case.class);
                let name = class.name_of(method.unwrap_or_default(), file.is_some());
                report.cases.push(RunnerCase::new(file, name, status));
            }
        }
    })?;
    Ok(report)
}

fn status(case: &JunitCase) -> TestStatus {
    let is_risky =
        case.kind.starts_with(r"PHPUnit\") && RISKS.iter().any(|it| case.kind.ends_with(it));
    match case.status() {
        TestStatus::Failed(_) if is_risky => TestStatus::Passed,
        // A warning may have ended the test before its assertions.
        TestStatus::Passed if case.has_warning => TestStatus::Skipped,
        status => status,
    }
}
