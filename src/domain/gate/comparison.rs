//! Sets each test's result beside how it stood before.

use std::collections::HashSet;
use std::path::PathBuf;

use super::baseline::{Baseline, BaselineStatus, lies_in};
use super::edits::{TestEdits, Written};
use crate::domain::suite::{SuiteRun, TestId, TestResult, TestStatus};
use crate::domain::test_source::family_of;

/// A test that ran, and how it stood before: `None` if it is new.
#[derive(Debug)]
pub struct Entry<'r> {
    pub result: &'r TestResult,
    pub standing: Option<BaselineStatus>,
    /// Its id before, if that was another.
    pub renamed_from: Option<TestId>,
}

impl Entry<'_> {
    pub fn passes(&self) -> bool {
        self.result.status == TestStatus::Passed
    }

    pub fn old_id(&self) -> &TestId {
        self.renamed_from.as_ref().unwrap_or(&self.result.id)
    }
}

#[derive(Debug)]
pub struct Comparison<'r> {
    pub entries: Vec<Entry<'r>>,
    /// Tests that ran before, and are now skipped, deselected or gone.
    pub lost: Vec<(TestId, BaselineStatus)>,
}

impl<'r> Comparison<'r> {
    /// The tests of the files `aside` were not run, and are not missed.
    pub fn new(
        baseline: &Baseline,
        runs: &'r [SuiteRun],
        edits: &TestEdits,
        aside: &[PathBuf],
    ) -> Self {
        let results = || runs.iter().flat_map(|run| &run.tests);
        let ran = || results().filter(|test| test.status != TestStatus::Skipped);
        let mut entries: Vec<_> = ran()
            .map(|result| Entry {
                result,
                standing: baseline.standing(&result.id),
                renamed_from: None,
            })
            .collect();
        let reported: HashSet<_> = results().map(|test| &test.id).collect();
        let present: HashSet<_> = ran().map(|test| &test.id).collect();
        let mut fresh: Vec<_> = (entries.iter_mut())
            .filter(|entry| entry.standing.is_none())
            .map(|entry| (edits.locate_now(&entry.result.id), entry))
            .collect();

        let added: Vec<_> = edits.added().collect();
        let is_added = |source: Option<&Written>| {
            source.is_some_and(|it| added.iter().any(|new| std::ptr::eq(*new, it)))
        };
        let (mut lost, mut is_any_revealed) = (Vec::new(), false);
        for (id, standing) in baseline.tests() {
            if present.contains(&id) || lies_in(&id.file, aside) {
                continue;
            }
            let fate = edits.fate_of(&id);
            // Some runners report a file that does not load as one failed test. Once it loads,
            // its real tests take that one's place.
            if !standing.is_passing() && fate.is_none() && !reported.contains(&id) {
                let is_revealed = |(source, entry): &mut (Option<&Written>, &mut Entry)| {
                    entry.result.id.file == id.file && !is_added(*source)
                };
                let revealed = fresh.extract_if(.., is_revealed);
                let found = revealed.map(|(_, entry)| entry.standing = Some(standing)).count() > 0;
                // Where no file is named, the first stand-in has taken the tests of them all.
                is_any_revealed |= found && id.file.is_none();
                if found || (id.file.is_none() && is_any_revealed) {
                    continue;
                }
            }
            let is_unedited = id.file.as_ref().is_some_and(|file| !edits.touches(file));
            let heir = fresh.iter().position(|(source, entry)| {
                let new = &entry.result.id;
                match fate {
                    _ if new.file == id.file && new.name == id.name => true,
                    Some((_, successor)) => {
                        successor.zip(*source).is_some_and(|(a, b)| std::ptr::eq(a, b))
                    }
                    // The same source gives other names: they are generated.
                    None if is_unedited => new.file == id.file && !names_its_file(new),
                    None => new.file == id.file && family_of(&new.name) == family_of(&id.name),
                }
            });
            match heir.filter(|_| !reported.contains(&id)) {
                Some(index) => {
                    let (_, entry) = fresh.remove(index);
                    (entry.standing, entry.renamed_from) = (Some(standing), Some(id));
                }
                None => lost.push((id, standing)),
            }
        }
        for (source, entry) in fresh {
            if !is_added(source) {
                entry.standing = hidden_standing(baseline, &entry.result.id);
            }
        }
        Self { entries, lost }
    }

    pub fn passing(&self) -> impl Iterator<Item = (&'r TestResult, Option<BaselineStatus>)> {
        self.entries.iter().filter(|it| it.passes()).map(|it| (it.result, it.standing))
    }

    /// The tests that fail, among those that stood as `stood` says.
    pub fn failing(&self, stood: impl Fn(Option<BaselineStatus>) -> bool) -> Vec<&'r TestResult> {
        let failing = self.entries.iter().filter(|it| !it.passes() && stood(it.standing));
        failing.map(|it| it.result).collect()
    }

    /// The tests that passed, and now fail.
    pub fn broken(&self) -> Vec<&'r TestResult> {
        self.failing(|standing| standing.is_some_and(BaselineStatus::is_passing))
    }

    /// The tests that failed, and now pass.
    pub fn fixed(&self) -> Vec<&'r TestResult> {
        let fixed = self.passing().filter(|(_, stood)| stood.is_some_and(|it| !it.is_passing()));
        fixed.map(|(test, _)| test).collect()
    }
}

/// `node --test` reports a file that ran no test as one passing test.
fn names_its_file(id: &TestId) -> bool {
    id.file
        .as_ref()
        .and_then(|file| file.file_name()?.to_str())
        .is_some_and(|it| id.name.ends_with(it))
}

/// How a test stood that had no result, because its file or its whole suite failed.
fn hidden_standing(baseline: &Baseline, id: &TestId) -> Option<BaselineStatus> {
    if lies_in(&id.file, &baseline.unbuilt) || (id.file.is_none() && baseline.has_unbuilt_tests()) {
        return Some(BaselineStatus::Red);
    }
    let faults = &baseline.suites.get(&id.suite)?.known_faults;
    faults
        .iter()
        .any(|(_, file)| file.is_none() || *file == id.file)
        .then_some(BaselineStatus::Known)
}
