//! Compares each test's result with the baseline.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::baseline::{Baseline, BaselineStatus, is_in};
use super::edits::{ParsedTest, TestEdits};
use crate::domain::suite::{SuiteRun, TestId, TestResult, TestStatus};
use crate::domain::test_source::{Language, family_of, is_test_file};

/// A test that ran, with its status in the baseline, which is `None` for a new test.
#[derive(Debug)]
pub struct ComparedTest<'r> {
    pub result: &'r TestResult,
    pub baseline_status: Option<BaselineStatus>,
    /// Its previous id, if it was renamed or moved.
    pub renamed_from: Option<TestId>,
}

impl ComparedTest<'_> {
    pub fn passes(&self) -> bool {
        self.result.status == TestStatus::Passed
    }

    pub fn old_id(&self) -> &TestId {
        self.renamed_from.as_ref().unwrap_or(&self.result.id)
    }
}

#[derive(Debug)]
pub struct Comparison<'r> {
    pub entries: Vec<ComparedTest<'r>>,
    /// Tests that ran before, and are now skipped, deselected or gone.
    pub lost: Vec<(TestId, BaselineStatus)>,
}

impl<'r> Comparison<'r> {
    /// Matches `runs` with `baseline`. The tests in the `excluded` files were not run, and do not
    /// count as lost.
    pub fn new(
        baseline: &Baseline,
        runs: &'r [SuiteRun],
        edits: &TestEdits,
        excluded: &[PathBuf],
    ) -> Self {
        let results = || runs.iter().flat_map(|run| &run.tests);
        let ran = || results().filter(|test| test.status != TestStatus::Skipped);
        let mut entries: Vec<_> = ran()
            .map(|result| ComparedTest {
                result,
                baseline_status: baseline.baseline_status(&result.id),
                renamed_from: None,
            })
            .collect();
        let reported: HashSet<_> = results().map(|test| &test.id).collect();
        let present: HashSet<_> = ran().map(|test| &test.id).collect();
        // By file, since a rename of every file would else compare each test with all others.
        let (mut files, mut unmatched) = (HashMap::new(), Vec::<Vec<_>>::new());
        for entry in entries.iter_mut().filter(|entry| entry.baseline_status.is_none()) {
            let id = &entry.result.id;
            let at = *files.entry(id.file.as_deref()).or_insert(unmatched.len());
            unmatched.resize_with(files.len(), Vec::new);
            unmatched[at].push((edits.locate_new(id), entry));
        }

        let added: HashSet<_> = edits.added().map(|it| std::ptr::from_ref(it).addr()).collect();
        let is_added = |source: Option<&ParsedTest>| {
            source.is_some_and(|it| added.contains(&std::ptr::from_ref(it).addr()))
        };
        let (mut lost, mut is_any_revealed) = (Vec::new(), false);
        for (id, baseline_status) in baseline.tests() {
            if present.contains(&id) || is_in(&id.file, excluded) {
                continue;
            }
            let versions = edits.old_and_new_of(&id);
            // Some runners report a file that does not load as one failed test. Once it loads,
            // its real tests take that one's place.
            if !baseline_status.is_passing() && versions.is_none() && !reported.contains(&id) {
                let in_file = files.get(&id.file.as_deref()).map(|&at| &mut unmatched[at]);
                let revealed = in_file
                    .into_iter()
                    .flat_map(|tests| tests.extract_if(.., |(source, _)| !is_added(*source)));
                let found = revealed
                    .map(|(_, entry)| entry.baseline_status = Some(baseline_status))
                    .count()
                    > 0;
                // If the runner names no files, the first such placeholder has already claimed the
                // tests of all of them.
                is_any_revealed |= found && id.file.is_none();
                if found || (id.file.is_none() && is_any_revealed) {
                    continue;
                }
            }
            let is_unedited = id.file.as_ref().is_some_and(|file| !edits.touches(file));
            let replaces = |(source, entry): &(Option<&ParsedTest>, &mut ComparedTest)| {
                let new = &entry.result.id;
                match versions {
                    _ if new.file == id.file && new.name == id.name => true,
                    Some((_, new_version)) => {
                        new_version.zip(*source).is_some_and(|(a, b)| std::ptr::eq(a, b))
                    }
                    // The source is unchanged, so the new names must be generated ones.
                    None if is_unedited => new.file == id.file && !names_its_file(new),
                    None if documented_item(&id).is_some() => {
                        new.file == id.file && documented_item(new).is_some()
                    }
                    None => new.file == id.file && family_of(&new.name) == family_of(&id.name),
                }
            };
            let new_file = versions.and_then(|(_, new)| new).map(|new| new.path);
            let places = [id.file.as_deref(), new_file, None];
            let mut places = places.iter().filter_map(|file| files.get(file).copied());
            let replacement =
                places.find_map(|at| Some((at, unmatched[at].iter().position(replaces)?)));
            let moved = || {
                let item = documented_item(&id)?;
                let documents_it =
                    |new: &TestId| new.suite == id.suite && documented_item(new) == Some(item);
                unmatched.iter().enumerate().find_map(|(at, tests)| {
                    Some((at, tests.iter().position(|(_, it)| documents_it(&it.result.id))?))
                })
            };
            let replacement = moved().or(replacement);
            match replacement.filter(|_| !reported.contains(&id)) {
                Some((at, index)) => {
                    let (_, entry) = unmatched[at].remove(index);
                    (entry.baseline_status, entry.renamed_from) = (Some(baseline_status), Some(id));
                }
                None => lost.push((id, baseline_status)),
            }
        }
        for (source, entry) in unmatched.into_iter().flatten() {
            if !is_added(source) {
                entry.baseline_status = status_of_unreported(baseline, &entry.result.id);
            }
        }
        Self { entries, lost }
    }

    pub fn passing(&self) -> impl Iterator<Item = (&'r TestResult, Option<BaselineStatus>)> {
        self.entries.iter().filter(|it| it.passes()).map(|it| (it.result, it.baseline_status))
    }

    /// The failing tests whose baseline status satisfies `accepts`.
    pub fn failing(&self, accepts: impl Fn(Option<BaselineStatus>) -> bool) -> Vec<&'r TestResult> {
        let failing = self.entries.iter().filter(|it| !it.passes() && accepts(it.baseline_status));
        failing.map(|it| it.result).collect()
    }

    /// The tests that passed, and now fail.
    pub fn broken(&self) -> Vec<&'r TestResult> {
        self.failing(|baseline_status| baseline_status.is_some_and(BaselineStatus::is_passing))
    }

    /// The tests that failed, and now pass.
    pub fn fixed(&self) -> Vec<&'r TestResult> {
        let fixed = self.passing().filter(|(_, before)| before.is_some_and(|it| !it.is_passing()));
        fixed.map(|(test, _)| test).collect()
    }
}

/// What a doc test documents, without the module's path: `add` for `sums::add (doc) #2` and for
/// `calc.sums.add`, and nothing for the module itself. `None` for any other test.
pub fn documented_item(id: &TestId) -> Option<&str> {
    let file = id.file.as_deref().filter(|file| !is_test_file(file))?;
    let path = match Language::of(file) {
        Language::Rust => id.name.split_once("(doc)")?.0.trim_end(),
        Language::Python if !(id.name.starts_with("test") || id.name.contains([':', '['])) => {
            &id.name
        }
        _ => return None,
    };
    let item = path.rsplit([':', '.']).next()?;
    let module = match file.file_stem()? {
        stem if stem == "mod" || stem == "__init__" => file.parent()?.file_name(),
        stem => Some(stem),
    };
    // A function may have the name of its module.
    let is_module = module.is_some_and(|it| it == item)
        && path.rsplit([':', '.']).filter(|it| *it == item).count() == 1;
    Some(if is_module { "" } else { item })
}

/// `node --test` reports a file that ran no test as one passing test.
pub fn names_its_file(id: &TestId) -> bool {
    id.file
        .as_ref()
        .and_then(|file| file.file_name()?.to_str())
        .is_some_and(|it| id.name.ends_with(it))
}

/// The baseline status of a test that had no result, because its file or its whole suite failed.
fn status_of_unreported(baseline: &Baseline, id: &TestId) -> Option<BaselineStatus> {
    if is_in(&id.file, &baseline.unbuilt) || (id.file.is_none() && baseline.has_unbuilt_tests()) {
        return Some(BaselineStatus::Red);
    }
    let faults = &baseline.suites.get(&id.suite)?.known_faults;
    faults
        .iter()
        .any(|(_, file)| file.is_none() || *file == id.file)
        .then_some(BaselineStatus::KnownFailure)
}
