//! All that is on record about a spec's ticks and their tests.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::matching::{match_tasks, renumbered};
use super::{EvidenceRecord, LatestResults};
use crate::domain::evidence::RenamedTest;
use crate::domain::id::JobId;
use crate::domain::spec::{Spec, Task, TaskStatus};

/// Ends a chain of renames that leads in a circle.
const MAX_RENAMES: usize = 32;

/// The records of one spec, from the state folder or from commits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct History {
    /// Oldest first.
    pub records: Vec<EvidenceRecord>,
    /// The tests that other specs' tasks added. Their tags are about those specs.
    pub other_specs_tests: BTreeSet<String>,
    /// The new name of each test that was renamed or moved.
    renamed: BTreeMap<String, String>,
}

/// What `verify` has found in git.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommittedHistory {
    pub read_at: Timestamp,
    pub history: History,
}

impl History {
    pub fn new(records: Vec<EvidenceRecord>, of_other_specs: &[EvidenceRecord]) -> Self {
        let mut history = Self::default();
        let mut all: Vec<_> = records.iter().chain(of_other_specs).collect();
        all.sort_by_key(|record| record.job.as_ref().and_then(JobId::order));
        history.add_renamed(all.into_iter().flat_map(|it| it.renamed_tests.iter().cloned()));
        let others = of_other_specs.iter().flat_map(EvidenceRecord::test_names);
        Self { other_specs_tests: others.map(str::to_owned).collect(), records, ..history }
    }

    pub fn add_renamed(&mut self, tests: impl IntoIterator<Item = RenamedTest>) {
        self.renamed.extend(tests.into_iter().map(|it| (it.from, it.to)));
    }

    /// Adds what commits say. A stored record says more than its commit does; but one whose commit
    /// was not found is from another branch, and counts only for a task that has no other.
    pub fn merged_with(mut self, CommittedHistory { read_at, history }: CommittedHistory) -> Self {
        let by_job: HashMap<_, _> = history.records.iter().map(|it| (&it.job, it)).collect();
        let mut ranked = Vec::new();
        for mut record in self.records {
            // Version 1 stored no job.
            let by_commit = || history.records.iter().find(|it| it.commit == record.commit);
            let found =
                if record.job.is_some() { by_job.get(&record.job).copied() } else { by_commit() };
            if let Some(committed) = found {
                record.is_undone |= committed.is_undone;
                // A rebase or a squash has given its commit another hash.
                (record.job, record.commit) = (committed.job.clone(), committed.commit.clone());
            }
            ranked.push((
                found.is_some() || record.commit.is_none() || record.ended > read_at,
                record,
            ));
        }
        let stored: HashSet<_> = ranked.iter().map(|(_, record)| record.job.clone()).collect();
        let others = history.records.into_iter().filter(|it| !stored.contains(&it.job));
        ranked.extend(others.map(|record| (true, record)));
        ranked.sort_by_key(|(is_here, it)| (*is_here, it.job.as_ref().and_then(JobId::order)));
        self.records = ranked.into_iter().map(|(_, record)| record).collect();
        self.other_specs_tests.extend(history.other_specs_tests);
        self.renamed = history.renamed.into_iter().chain(self.renamed).collect();
        self
    }

    /// The name that a test has in `results`, or else the last that it is known to have had.
    pub fn current_name<'a>(&'a self, mut name: &'a str, results: &LatestResults) -> &'a str {
        for _ in 0..MAX_RENAMES {
            match self.renamed.get(name) {
                Some(next) if !results.has(name) => name = next,
                _ => break,
            }
        }
        name
    }

    /// The ticked tasks that have evidence, in document order, with their tests' present names.
    pub fn ticks<'a>(
        &self,
        spec: &'a Spec,
        results: &LatestResults,
    ) -> Vec<(&'a Task, EvidenceRecord)> {
        let mut matched = match_tasks(spec, &self.records);
        matched.retain(|(at, it)| !it.is_undone && spec.tasks[*at].status == TaskStatus::Completed);
        matched.sort_by_key(|(at, _)| *at);
        let tick = |(at, record): (usize, _)| {
            let task = &spec.tasks[at];
            (task, self.with_current_names(renumbered(record, task), results))
        };
        matched.into_iter().map(tick).collect()
    }

    pub fn with_current_names(
        &self,
        mut record: EvidenceRecord,
        results: &LatestResults,
    ) -> EvidenceRecord {
        for name in record.tests.iter_mut().map(|it| &mut it.test).chain(&mut record.other_tests) {
            *name = self.current_name(name, results).to_owned();
        }
        record
    }
}
