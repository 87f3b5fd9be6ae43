//! Reads Bun's JUnit XML, which has one suite for each file and each `describe` block.

use std::io::BufRead;
use std::path::PathBuf;

use super::{NAME_SEPARATOR, RunnerCase, RunnerReport, junit};
use crate::domain::suite::FaultKind;

pub fn read(xml: impl BufRead) -> Result<RunnerReport, String> {
    let mut report = RunnerReport::default();
    junit::read(xml, |case| {
        let file = case.file.as_ref().or(case.suites.first()).map(PathBuf::from);
        let titles = case.suites.iter().skip(1).chain([&case.name]);
        let name = titles.map(String::as_str).collect::<Vec<_>>().join(NAME_SEPARATOR);
        let kind = match case.name.as_str() {
            "(unhandled error)" if case.failed() => FaultKind::Build,
            "(unnamed)" if case.failed() => FaultKind::Runtime,
            _ => return report.cases.push(RunnerCase::new(file, name, case.status())),
        };
        report.fault(kind, file, &case.failure_text());
    })?;
    Ok(report)
}
