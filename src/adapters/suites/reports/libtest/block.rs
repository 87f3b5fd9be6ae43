//! The lines from libtest's `running 3 tests` to its `test result:`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crate::adapters::suites::reports::{Case, ENDED_DURING_TEST, Excerpt, failure};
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
pub struct Said {
    text: Excerpt,
    passed_cases: u64,
}

impl Said {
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
enum Mark {
    /// Other output came between the test's name and its result.
    #[default]
    Unseen,
    Ok,
    Failed,
    Ignored,
}

/// The part of the block that is being read.
enum Part {
    Progress,
    /// After `successes:` or `failures:`, where names are listed.
    List(Mark),
    Output(String),
}

pub struct Block {
    expected: usize,
    tests: BTreeMap<String, (Mark, Said)>,
    part: Part,
    /// The number of failures in the closing line.
    failures: Option<usize>,
}

impl Block {
    pub fn announced_by(line: &str) -> Option<Self> {
        let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
        let expected = count.parse().ok().filter(|_| matches!(noun, "test" | "tests"))?;
        Some(Self { expected, tests: BTreeMap::new(), part: Part::Progress, failures: None })
    }

    /// Breaks at the closing line.
    pub fn line(&mut self, line: &str) -> ControlFlow<()> {
        // A closing line that does not add up was printed by a test.
        if let Some((failed, total)) = totals(line)
            && total == self.expected
            && self.tests.len() >= total
            && !matches!(self.part, Part::Output(_))
        {
            self.failures = Some(failed);
            return ControlFlow::Break(());
        }
        let header = line.strip_prefix("---- ").and_then(|it| it.strip_suffix(" stdout ----"));
        match (line, header, &self.part) {
            ("successes:", ..) => self.part = Part::List(Mark::Ok),
            ("failures:", ..) => self.part = Part::List(Mark::Failed),
            (_, Some(name), _) if self.tests.contains_key(name) => {
                self.part = Part::Output(name.into())
            }
            (_, _, Part::Output(name)) => {
                if let Some((_, said)) = self.tests.get_mut(name) {
                    said.line(line);
                }
            }
            (_, _, Part::List(listed)) if self.tests.len() >= self.expected => {
                if let Some((mark, _)) = self.tests.get_mut(line.trim_start()) {
                    *mark = *listed;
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
        let mark = match result {
            "ok" => Mark::Ok,
            _ if result.starts_with("FAILED") => Mark::Failed,
            _ if result.starts_with("ignored") => Mark::Ignored,
            _ => Mark::Unseen,
        };
        if self.tests.len() < self.expected.saturating_add(MAX_STRAY_RESULTS) {
            self.tests.entry(name.into()).or_default().0 = mark;
        }
    }

    pub fn cases(self) -> Vec<Case> {
        let known_failures = self.tests.values().filter(|(mark, _)| *mark == Mark::Failed).count();
        let rest_passed = self.failures.is_some_and(|failures| failures <= known_failures);
        let case = |(name, (mark, said)): (String, (Mark, Said))| {
            let status = match mark {
                Mark::Ok => TestStatus::Passed,
                Mark::Unseen if rest_passed => TestStatus::Passed,
                Mark::Unseen => failure(ENDED_DURING_TEST, ""),
                Mark::Failed => said.failure(),
                Mark::Ignored => TestStatus::Skipped,
            };
            Case { runs: said.runs(), ..Case::new(None, name, status) }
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
