//! The lines from libtest's `running 3 tests` to its `test result:`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crate::adapters::suites::reports::{ENDED_DURING_TEST, OutputExcerpt, RunnerCase, failure};
use crate::domain::suite::{PropertyRuns, TestStatus};

const CASE_PASSED: &str = "proptest: Test case passed";

/// A test's child process may print lines that look like results.
const MAX_STRAY_RESULTS: usize = 1_000;

/// Whether proptest printed `line` only because we asked it to be verbose.
pub fn is_proptest_trace(line: &str) -> bool {
    let traces =
        ["Next test input", "Test case ", "Test input hit", "Starting shrinking", "Cannot "];
    line.strip_prefix("proptest: ").is_some_and(|rest| traces.iter().any(|it| rest.starts_with(it)))
}

/// What one test printed.
#[derive(Debug, Default)]
pub struct LibtestOutput {
    text: OutputExcerpt,
    passed_cases: u64,
}

impl LibtestOutput {
    pub fn line(&mut self, line: &str) {
        if line.ends_with(CASE_PASSED) {
            self.passed_cases += 1;
        } else if !is_proptest_trace(line) {
            self.text.push_line(line);
        }
    }

    pub fn runs(&self) -> Option<PropertyRuns> {
        (self.passed_cases > 0).then_some(PropertyRuns::Counted(self.passed_cases))
    }

    /// The message is that of the last panic: proptest prints one for each step as it shrinks.
    pub fn failure(&self) -> TestStatus {
        let text = self.text.text();
        let panic = text.rsplit_once(" panicked at ").map(|(_, panic)| panic).unwrap_or_default();
        let is_over = |line: &&str| {
            line.is_empty()
                || ["note: run with", "stack backtrace:"].iter().any(|it| line.starts_with(it))
        };
        let message: Vec<_> = panic.lines().skip(1).take_while(|line| !is_over(line)).collect();
        failure(&message.join("\n"), &text)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum LibtestStatus {
    /// Other output came between the test's name and its result.
    #[default]
    Unseen,
    Ok,
    Failed,
    Ignored,
}

/// The part of the block that is being read.
enum LibtestSection {
    Progress,
    /// After `successes:` or `failures:`, where names are listed.
    List(LibtestStatus),
    Output(String),
}

pub struct LibtestBlock {
    expected: usize,
    tests: BTreeMap<String, (LibtestStatus, LibtestOutput)>,
    section: LibtestSection,
    /// The number of failures in the closing line.
    failures: Option<usize>,
}

impl LibtestBlock {
    pub fn from_header(line: &str) -> Option<Self> {
        let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
        let expected = count.parse().ok().filter(|_| matches!(noun, "test" | "tests"))?;
        Some(Self {
            expected,
            tests: BTreeMap::new(),
            section: LibtestSection::Progress,
            failures: None,
        })
    }

    /// Breaks at the closing line.
    pub fn line(&mut self, line: &str) -> ControlFlow<()> {
        // A summary line whose totals do not match was printed by a test.
        if let Some((failed, total)) = totals(line)
            && total == self.expected
            && self.tests.len() >= total
            && !matches!(self.section, LibtestSection::Output(_))
        {
            self.failures = Some(failed);
            return ControlFlow::Break(());
        }
        let header = line.strip_prefix("---- ").and_then(|it| it.strip_suffix(" stdout ----"));
        match (line, header, &self.section) {
            ("successes:", ..) => self.section = LibtestSection::List(LibtestStatus::Ok),
            ("failures:", ..) => self.section = LibtestSection::List(LibtestStatus::Failed),
            (_, Some(name), _) if self.tests.contains_key(name) => {
                self.section = LibtestSection::Output(name.into())
            }
            (_, _, LibtestSection::Output(name)) => {
                if let Some((_, output)) = self.tests.get_mut(name) {
                    output.line(line);
                }
            }
            (_, _, LibtestSection::List(listed)) if self.tests.len() >= self.expected => {
                if let Some((reported, _)) = self.tests.get_mut(line.trim_start()) {
                    *reported = *listed;
                }
            }
            _ => self.progress(line),
        }
        ControlFlow::Continue(())
    }

    fn progress(&mut self, line: &str) {
        let Some((before, result)) = line.split_once(" ... ") else { return };
        let name = before.strip_prefix("test ").or_else(|| Some(before.rsplit_once("test ")?.1));
        let Some(name) = name else { return };
        let kinds = [" - should panic", " - compile fail", " - compile"];
        let name = kinds.iter().find_map(|kind| name.strip_suffix(kind)).unwrap_or(name);
        let reported = match result {
            "ok" => LibtestStatus::Ok,
            _ if result.starts_with("FAILED") => LibtestStatus::Failed,
            _ if result.starts_with("ignored") => LibtestStatus::Ignored,
            _ => LibtestStatus::Unseen,
        };
        if self.tests.len() < self.expected.saturating_add(MAX_STRAY_RESULTS) {
            self.tests.entry(name.into()).or_default().0 = reported;
        }
    }

    pub fn cases(self) -> Vec<RunnerCase> {
        let known_failures =
            self.tests.values().filter(|(reported, _)| *reported == LibtestStatus::Failed).count();
        let rest_passed = self.failures.is_some_and(|failures| failures <= known_failures);
        let case = |(name, (reported, output)): (String, (LibtestStatus, LibtestOutput))| {
            let status = match reported {
                LibtestStatus::Ok => TestStatus::Passed,
                LibtestStatus::Unseen if rest_passed => TestStatus::Passed,
                LibtestStatus::Unseen => failure(ENDED_DURING_TEST, ""),
                LibtestStatus::Failed => output.failure(),
                LibtestStatus::Ignored => TestStatus::Skipped,
            };
            RunnerCase { runs: output.runs(), ..RunnerCase::new(None, name, status) }
        };
        self.tests.into_iter().map(case).collect()
    }
}

/// The failed tests and all tests in `test result: ok. 1 passed; 0 failed; 2 ignored; ...`.
fn totals(line: &str) -> Option<(usize, usize)> {
    let (_, counts) = line.strip_prefix("test result: ")?.split_once(". ")?;
    let mut counts = counts.split("; ").map(|part| part.split(' ').next()?.parse::<usize>().ok());
    let (passed, failed, ignored) = (counts.next()??, counts.next()??, counts.next()??);
    Some((failed, passed.checked_add(failed)?.checked_add(ignored)?))
}
