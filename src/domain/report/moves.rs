//! Finds a test again by its code, after a person has renamed or moved it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{History, LatestResults, TestState};
use crate::domain::evidence::RenamedTest;
use crate::domain::id::CommitId;
use crate::domain::spec::Spec;
use crate::domain::test_source::{self, SourceTest};

/// Each old file costs a call to git.
const MAX_OLD_FILES: usize = 500;

/// Gives the text of the project's files.
pub trait TestSources {
    fn now(&self, file: &Path) -> Option<String>;
    fn in_commit(&self, commit: &CommitId, file: &Path) -> Option<String>;
}

struct ParsedFile {
    text: String,
    tests: Vec<SourceTest>,
}

impl ParsedFile {
    fn new(file: &Path, text: String) -> Self {
        Self { tests: test_source::tests_in(file, &text), text }
    }

    /// Where no single tests can be made out, the whole file stands for each.
    fn code_of(&self, name: &str) -> Option<&str> {
        match self.tests.is_empty() {
            true => Some(&self.text),
            false => test_source::find(&self.tests, name).map(|test| test.body.as_str()),
        }
    }
}

/// The files of commits, each read once.
struct OldFiles<'a, S> {
    sources: &'a S,
    read: HashMap<(CommitId, PathBuf), Option<ParsedFile>>,
}

impl<S: TestSources> OldFiles<'_, S> {
    fn code_of(&mut self, commit: &CommitId, test: &str) -> Option<&str> {
        let (file, name) = split(test)?;
        let (key, has_room) = ((commit.clone(), file.to_owned()), self.read.len() < MAX_OLD_FILES);
        let read = || {
            let text = has_room.then(|| self.sources.in_commit(commit, file)).flatten()?;
            Some(ParsedFile::new(file, text))
        };
        self.read.entry(key).or_insert_with(read).as_ref()?.code_of(name)
    }
}

impl History {
    /// For each test of a tick that is gone, the test that has its code now and did not then.
    pub fn find_moved(
        &self,
        spec: &Spec,
        results: &LatestResults,
        sources: &impl TestSources,
    ) -> Vec<RenamedTest> {
        let records = super::follow_tasks(spec, &self.records);
        let tests = records.iter().filter(|record| !record.is_undone).flat_map(|record| {
            record.all_tests().map(move |name| (record, name, self.current_name(name, results)))
        });
        let gone = tests.filter(|(.., last)| results.state_of(last) == TestState::Gone);
        let gone: Vec<_> = gone.collect();
        if gone.is_empty() {
            return Vec::new();
        }

        let by_code = tests_by_code(results, sources);
        let (mut old, mut moved) = (OldFiles { sources, read: HashMap::new() }, BTreeSet::new());
        for (record, first, last) in gone {
            let Some(commit) = &record.commit else { continue };
            // A squashed commit has the test under its last name.
            let twins =
                [first, last].into_iter().find_map(|it| by_code.get(old.code_of(commit, it)?));
            let mut twins = twins.cloned().unwrap_or_default();
            twins.retain(|twin| old.code_of(commit, twin).is_none());
            let own_name = |test| split(test).map(|(_, name)| name);
            let namesake = twins.iter().find(|twin| own_name(twin) == own_name(last));
            if let Some(to) = namesake.or(twins.first().filter(|_| twins.len() == 1)) {
                moved.insert(RenamedTest { from: last.to_owned(), to: (*to).to_owned() });
            }
        }
        moved.into_iter().collect()
    }
}

fn tests_by_code<'a>(
    results: &'a LatestResults,
    sources: &impl TestSources,
) -> HashMap<String, Vec<&'a str>> {
    let mut by_code = HashMap::<_, Vec<_>>::new();
    for file in &results.files {
        let Some(parsed) = sources.now(file).map(|text| ParsedFile::new(file, text)) else {
            continue;
        };
        let start = format!("{}::", file.display());
        for test in results.starting_with(&start) {
            if let Some(code) = parsed.code_of(&test[start.len()..]) {
                by_code.entry(code.to_owned()).or_default().push(test);
            }
        }
    }
    by_code
}

fn split(test: &str) -> Option<(&Path, &str)> {
    test.split_once("::").map(|(file, name)| (Path::new(file), name))
}
