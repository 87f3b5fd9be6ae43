//! Turns a runner's report into results, adding stable ids, tags and details from the source.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::arguments::text;
use super::job::{SuiteContext, SuiteSelection};
use super::read_text;
use super::reports::libtest::DOC_TEST;
use super::reports::{RunnerCase, RunnerReport};
use super::suite::Suite;
use super::suite::normalised;
use crate::domain::secrets::Redactor;
use crate::domain::suite::{PropertyRuns, SuiteFault, SuiteRun, TestId, TestResult, TestStatus};
use crate::domain::test_source::{self, Language, SourceTest, TestIndex, is_test_file};
use crate::domain::text::one_line;

const MAX_NAME_CHARS: usize = 1_000;

static NUM_RUNS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)numRuns\s*:\s*([0-9][0-9_]*)\s*[,}]").expect("a valid pattern")
});

/// Builds one suite's result from its report, on a blocking thread.
pub struct SuiteRunBuilder {
    run: SuiteRun,
    project: PathBuf,
    dir: PathBuf,
    selection: SuiteSelection,
    redactor: Redactor,
}

impl SuiteRunBuilder {
    pub fn new(context: &SuiteContext, suite: &Suite, selection: SuiteSelection) -> Self {
        Self {
            run: suite.empty_run(),
            project: context.project.into(),
            dir: context.project.join(&suite.dir),
            selection,
            redactor: context.launcher.redactor().clone(),
        }
    }

    pub fn build(self, report: RunnerReport) -> SuiteRun {
        let mut by_file: BTreeMap<Option<PathBuf>, Vec<RunnerCase>> = BTreeMap::new();
        for case in report.cases {
            by_file
                .entry(case.file.as_deref().and_then(|file| self.relative(file)))
                .or_default()
                .push(case);
        }
        let mut faults: Vec<_> = report.faults.into_iter().map(|fault| self.fault(fault)).collect();
        if let SuiteSelection::Files(files) = &self.selection {
            let files: Vec<_> = files.iter().filter_map(|file| self.relative(file)).collect();
            let is_other = |file: &PathBuf| !files.contains(file);
            by_file.retain(|file, _| !file.as_ref().is_some_and(is_other));
            // Another file's error matters only if it may be why a selected file has no results.
            if files.iter().all(|file| by_file.contains_key(&Some(file.clone()))) {
                faults.retain(|fault| {
                    !fault.file.as_ref().is_some_and(|file| is_other(file) && is_test_file(file))
                });
            }
        }
        let tests = by_file
            .into_iter()
            .flat_map(|(file, cases)| self.tests(file, cases, report.counts_proptest));
        SuiteRun {
            tests: tests.collect(),
            faults,
            exit_code_only: report.exit_code_only,
            ..self.run
        }
    }

    fn tests(
        &self,
        file: Option<PathBuf>,
        cases: Vec<RunnerCase>,
        counts_proptest: bool,
    ) -> Vec<TestResult> {
        let path = file.clone().unwrap_or_default();
        let source =
            file.as_ref().map(|file| read_text(&self.project.join(file))).unwrap_or_default();
        let source_tests = test_source::tests_in(&path, &source);
        let index = TestIndex::of(&source_tests);
        let mut seen: HashMap<String, usize> = HashMap::new();
        let result = |case: RunnerCase| {
            let mut name = self.stable_name(&case.name);
            let source_test =
                index.find(&source_tests, &name).filter(|_| !name.ends_with(DOC_TEST));
            let tag = test_source::tag_of(&name, source_test);
            let from_source =
                || runs_in_source(source_test?, &source, Language::of(&path), counts_proptest);
            let property_runs = match &case.status {
                TestStatus::Passed => case.runs.or_else(from_source),
                // A failure ends the search early, so its case count is meaningless.
                _ => case.runs.or_else(from_source).map(|_| PropertyRuns::Unknown),
            };
            loop {
                match *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                    1 => break,
                    count => name = format!("{name} #{count}"),
                }
            }
            let id = TestId::new(&self.run.suite, file.clone(), name);
            TestResult { id, status: self.status(case.status), tag, property_runs }
        };
        cases.into_iter().map(result).collect()
    }

    /// `file` relative to the project root, or `None` if it is outside.
    fn relative(&self, file: &Path) -> Option<PathBuf> {
        normalised(&self.dir.join(file)).strip_prefix(&self.project).ok().map(Path::to_owned)
    }

    /// The test's name without the project's path or the seed that fast-check's `test.prop` adds.
    fn stable_name(&self, name: &str) -> String {
        let name = name.split_once(" (with seed=").map_or(name, |(name, _)| name);
        one_line(&self.redact(name).replace(&text(&self.project), "."), MAX_NAME_CHARS)
    }

    fn fault(&self, fault: SuiteFault) -> SuiteFault {
        let file = fault.file.and_then(|file| self.relative(&file));
        SuiteFault::new(fault.kind, file, self.redact(&fault.message))
    }

    fn status(&self, mut status: TestStatus) -> TestStatus {
        if let TestStatus::Failed(failure) = &mut status {
            let texts = [&mut failure.message, &mut failure.stack].into_iter();
            texts.chain(&mut failure.counterexample).for_each(|text| *text = self.redact(text));
        }
        status
    }

    /// Redacts text from a report file, which did not pass through the launcher's redactor.
    fn redact(&self, text: &str) -> String {
        let project = format!("{}/", self.project.display());
        self.redactor.redact(text).replace(&format!("file://{project}"), "").replace(&project, "")
    }
}

/// The case count of a property test that was not measured, if its source states it unambiguously.
fn runs_in_source(
    test: &SourceTest,
    source: &str,
    language: Language,
    counts_proptest: bool,
) -> Option<PropertyRuns> {
    let code = source.get(test.span.clone())?;
    let signature = code.split_once("fn ").and_then(|(_, rest)| rest.split('{').next());
    if language == Language::Rust && signature.is_some_and(|it| it.contains(" in ")) {
        // The output of a forked case is not captured.
        let is_certain = counts_proptest && !source.contains("fork") && !source.contains("timeout");
        return Some(if is_certain { PropertyRuns::Counted(0) } else { PropertyRuns::Unknown });
    }
    let is_single = || {
        test.body.matches("fc.assert(").count() == 1 && test.body.matches("numRuns").count() == 1
    };
    let literal = || NUM_RUNS.captures(&test.body)?.get(1)?.as_str().replace('_', "").parse().ok();
    let count = is_single().then(literal).flatten();
    test.is_property.then(|| count.map_or(PropertyRuns::Unknown, PropertyRuns::Counted))
}
