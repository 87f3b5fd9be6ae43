//! What is stored of a tick.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::agent::{Contributor, Usage};
use crate::domain::decision::{Decision, Door};
use crate::domain::evidence::{Evidence, EvidenceTest, RenamedTest};
use crate::domain::id::{CommitId, JobId, TreeId};
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{Criteria, Spec, Task, TaskDigests, TaskId, TextDigest};
use crate::domain::strength::TestStrength;
use crate::domain::text::listed;

const RECORD_VERSION: u32 = 1;

/// What is stored of one tick. Of several for one task, the last counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EvidenceRecord {
    pub version: u32,
    /// The task's id at the time. [`follow_tasks`](super::follow_tasks) finds the one it has now.
    pub id: TaskId,
    pub title: String,
    pub evidence: Evidence,
    pub attempts: u32,
    pub tests: Vec<EvidenceTest>,
    /// A suite that reports no single tests names none, and may still have gained some.
    pub added_tests: bool,
    /// The job that earned it. Version 1 stored neither this nor the snapshot and the tree.
    pub job: Option<JobId>,
    /// The working tree that passed the gate, or that a person accepted.
    pub snapshot: Option<Snapshot>,
    pub commit: Option<CommitId>,
    /// The commit's tree: the task's files as the snapshot has them, with our records.
    pub tree: Option<TreeId>,
    pub notes: Vec<String>,
    pub usage: Usage,
    pub started: Timestamp,
    pub ended: Timestamp,
    /// How a person's acceptance came in.
    pub door: Option<Door>,
    /// The task's own files, the first few.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<PathBuf>,
    /// What the agent wants later tasks to know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handover: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<Contributor>,
    /// The decision that the tick waits for. A later record follows once a person has agreed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_for: Option<Box<Decision>>,
    /// `None` in a record from before they were stored, which has no `criteria` either.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digests: Option<TaskDigests>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<CriterionRecord>,
    /// The tests that its reviewer named and that are not its evidence, such as ones that it changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_tests: Vec<String>,
    /// The older tests that the task renamed or moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed_tests: Vec<RenamedTest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strength: Option<TestStrength>,
    /// The risk of its change, from 0 to 100.
    #[serde(default)]
    pub risk: u8,
    /// Those of the notes that say what the risk is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concerns: Vec<String>,
    /// Its commit was taken back, so it is evidence of nothing.
    #[serde(default)]
    pub is_undone: bool,
    /// It was read from a commit that names only the first few tests.
    #[serde(default)]
    pub may_lack_tests: bool,
}

/// A criterion that a task was about, as it read at the time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CriterionRecord {
    pub id: String,
    pub digest: TextDigest,
    pub tie: CriterionTie,
}

/// Which of a task's tests count for a criterion, whatever their tags.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CriterionTie {
    None,
    /// Those without a tag: the task cites it by number, and no review was held.
    Inferred,
    /// Those that the reviewer named, by their indices in [`EvidenceRecord::all_tests`].
    Review(Vec<usize>),
}

impl EvidenceRecord {
    /// A record of which nothing else is known yet.
    pub fn new(id: TaskId, title: String, evidence: Evidence) -> Self {
        Self {
            version: RECORD_VERSION,
            id,
            title,
            evidence,
            attempts: 0,
            tests: Vec::new(),
            added_tests: false,
            job: None,
            snapshot: None,
            commit: None,
            tree: None,
            notes: Vec::new(),
            usage: Usage::default(),
            started: Timestamp::UNIX_EPOCH,
            ended: Timestamp::UNIX_EPOCH,
            door: None,
            files: Vec::new(),
            handover: None,
            agents: Vec::new(),
            held_for: None,
            digests: None,
            criteria: Vec::new(),
            other_tests: Vec::new(),
            renamed_tests: Vec::new(),
            strength: None,
            risk: 0,
            concerns: Vec::new(),
            is_undone: false,
            may_lack_tests: false,
        }
    }

    pub fn test_names(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().map(|it| it.test.as_str())
    }

    pub fn all_tests(&self) -> impl Iterator<Item = &str> {
        self.test_names().chain(self.other_tests.iter().map(String::as_str))
    }

    /// What has been reworded since the tick, as a sentence; `None` if nothing has.
    pub fn staleness(&self, task: &Task, spec: &Spec, criteria: &Criteria<'_>) -> Option<String> {
        let is_reworded = match &self.digests {
            Some(digests) => digests.text != spec.digests_of(task).text,
            None => TextDigest::of(&self.title) != TextDigest::of(&task.description),
        };
        let changed =
            self.criteria.iter().filter(|it| criteria.unchanged(&it.id, &it.digest).is_none());
        let changed = changed.map(|it| format!("criterion {}", it.id));
        let what = listed(is_reworded.then(|| "the task".to_owned()).into_iter().chain(changed), 5);
        (!what.is_empty()).then(|| format!("The text of {what} has changed since the tick."))
    }
}

/// What later tasks are told of one that is done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EarlierTask {
    pub id: TaskId,
    pub files: Vec<PathBuf>,
    pub handover: Option<String>,
}

impl From<&EvidenceRecord> for EarlierTask {
    fn from(record: &EvidenceRecord) -> Self {
        Self {
            id: record.id.clone(),
            files: record.files.clone(),
            handover: record.handover.clone(),
        }
    }
}
