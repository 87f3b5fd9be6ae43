//! The latest result of every test in a checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::EvidenceRecord;
use crate::domain::evidence::{Evidence, name_of};
use crate::domain::suite::{FaultKind, Runner, SuiteRun, TestStatus, TestTag};
use crate::domain::test_source::is_test_file;

/// How a test ended. Of its generated cases, the greatest counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestState {
    Gone,
    Skipped,
    Passed,
    /// It has no result, because its file or its suite failed.
    NotRun,
    Failed,
}

impl TestState {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::NotRun | Self::Failed)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct KnownTest {
    state: TestState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tag: Option<Box<TestTag>>,
}

/// The results of one run of every suite, by the names that evidence gives the tests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LatestResults {
    /// `None` if no run is on record.
    pub tested_at: Option<Timestamp>,
    tests: BTreeMap<String, KnownTest>,
    /// The suites that give only an exit code, by command.
    commands: BTreeMap<String, TestState>,
    /// The tests' files.
    pub files: BTreeSet<PathBuf>,
    /// The test files that did not load.
    broken_files: BTreeSet<PathBuf>,
    /// The commands of the suites that failed in a way that may have kept any test from running.
    broken_suites: BTreeSet<String>,
}

impl LatestResults {
    pub fn of(runs: &[SuiteRun], tested_at: Timestamp) -> Self {
        let mut results = Self { tested_at: Some(tested_at), ..Self::default() };
        for run in runs {
            for test in &run.tests {
                let state = match test.status {
                    TestStatus::Passed => TestState::Passed,
                    TestStatus::Failed(_) => TestState::Failed,
                    TestStatus::Skipped => TestState::Skipped,
                };
                results.add(name_of(&test.id), state, &test.tag);
                results.files.extend(test.id.file.clone());
            }
            if run.exit_code_only {
                let state =
                    if run.faults.is_empty() { TestState::Passed } else { TestState::Failed };
                results.commands.insert(run.command.clone(), state);
            }
            for fault in run.faults.iter().filter(|fault| fault.kind != FaultKind::ExitCode) {
                // In Go, one file that does not build stops its whole package.
                let is_confined = !run.tests.is_empty() && run.runner != Runner::Go;
                match fault.file.clone().filter(|file| is_test_file(file) && is_confined) {
                    Some(file) => results.broken_files.insert(file),
                    None => results.broken_suites.insert(run.command.clone()),
                };
            }
        }
        results
    }

    fn add(&mut self, name: String, state: TestState, tag: &TestTag) {
        let known = self.tests.entry(name).or_insert(KnownTest { state, tag: None });
        known.state = known.state.max(state);
        match &mut known.tag {
            _ if *tag == TestTag::default() || (tag.asserts_nothing && !state.is_failure()) => {}
            Some(known) => {
                let new = tag.requirements.iter().filter(|it| !known.requirements.contains(it));
                known.requirements.extend(new.cloned().collect::<Vec<_>>());
            }
            None => known.tag = Some(tag.clone().into()),
        }
    }

    /// Adds test files that were left out because they do not build.
    pub fn with_broken_files(mut self, files: Vec<PathBuf>) -> Self {
        self.broken_files.extend(files);
        self
    }

    pub fn has_broken_suite(&self) -> bool {
        !self.broken_suites.is_empty()
    }

    /// Whether the run reported this test, or this command.
    pub fn has(&self, name: &str) -> bool {
        self.tests.contains_key(name) || self.commands.contains_key(name)
    }

    pub fn state_of(&self, name: &str) -> TestState {
        let is_in_broken_file = || {
            let file = name.split("::").next().unwrap_or(name);
            self.has_broken_suite() || self.broken_files.contains(Path::new(file))
        };
        match self.tests.get(name).map(|it| it.state).or(self.commands.get(name).copied()) {
            Some(state) => state,
            None if is_in_broken_file() => TestState::NotRun,
            None => TestState::Gone,
        }
    }

    pub fn tag_of(&self, name: &str) -> Option<&TestTag> {
        self.tests.get(name)?.tag.as_deref()
    }

    pub fn tagged(&self) -> impl Iterator<Item = (&str, &TestTag)> {
        self.tests.iter().filter_map(|(name, it)| Some((name.as_str(), it.tag.as_deref()?)))
    }

    pub fn starting_with<'a>(&'a self, start: &str) -> impl Iterator<Item = &'a str> {
        let names = self.tests.range(start.to_owned()..).map(|(name, _)| name.as_str());
        names.take_while(move |name| name.starts_with(start))
    }

    /// Every test, test file and suite that failed.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        let tests = self.tests.iter().filter(|(_, it)| it.state.is_failure()).map(|(name, _)| name);
        let files = self.broken_files.iter().map(|file| file.display().to_string());
        let suites: BTreeSet<_> = self.failed_commands().chain(&self.broken_suites).collect();
        tests.chain(suites).cloned().chain(files)
    }

    /// Those of the suites with only an exit code that failed.
    pub fn failed_commands(&self) -> impl Iterator<Item = &String> {
        self.commands.iter().filter(|(_, state)| state.is_failure()).map(|(command, _)| command)
    }

    /// Forgets the tests of the files that have been deleted since.
    pub fn retain_files(&mut self, exists: impl Fn(&Path) -> bool) {
        let gone: Vec<_> = self.files.extract_if(.., |file| !exists(file)).collect();
        for file in gone {
            let start = format!("{}::", file.display());
            let names: Vec<_> = self.starting_with(&start).map(str::to_owned).collect();
            names.iter().for_each(|name| drop(self.tests.remove(name)));
        }
    }

    /// Takes in the results of work that has not landed. It can break a test, but proves nothing.
    pub fn add_failures_of(&mut self, attempt: &Self) {
        for (name, known) in &mut self.tests {
            let state = attempt.state_of(name);
            known.state = if state.is_failure() { state } else { known.state };
        }
        self.tested_at = attempt.tested_at.or(self.tested_at);
    }

    /// Takes in that the tests of a tick passed, if that was after these results.
    pub fn add_later_tick(&mut self, record: &EvidenceRecord) {
        if record.evidence == Evidence::Red || self.tested_at >= Some(record.started) {
            return;
        }
        for test in &record.tests {
            self.tests.remove(&test.test);
            self.add(test.test.clone(), TestState::Passed, &test.tag());
        }
    }
}
