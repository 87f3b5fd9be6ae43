//! The evidence of a spec, by task and by requirement.

mod markdown;

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::agent::Contributor;
use crate::domain::agent::Usage;
use crate::domain::decision::Decision;
use crate::domain::decision::Door;
use crate::domain::evidence::{Evidence, EvidenceTest};
use crate::domain::id::{CommitId, JobId, TreeId};
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{Requirement, Spec, Task, TaskId, TaskStatus};

/// What is stored of one tick. Of several for one task, the last counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EvidenceRecord {
    pub version: u32,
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

/// The evidence behind a spec's ticks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The spec's name.
    pub spec: String,
    /// The tasks that the orchestrator ticked on evidence, in document order.
    pub tasks: Vec<TaskReport>,
    /// The ticked parents that closed with their children, and have no evidence of their own.
    #[serde(default)]
    pub parents: Vec<ParentReport>,
    /// The required tasks that are not done, skipped and blocked ones among them.
    pub open: Vec<OpenTask>,
    /// Every requirement.
    pub requirements: Vec<RequirementReport>,
}

/// The evidence of one task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskReport {
    /// Its id.
    pub id: TaskId,
    /// Its title.
    pub description: String,
    /// Why it counts as done.
    pub evidence: Evidence,
    /// How many attempts it took.
    pub attempts: u32,
    /// The tests that cover it.
    pub tests: Vec<String>,
    /// Its commit.
    pub commit: Option<String>,
    /// The tree that the evidence is about: the hash of the commit's git tree or, with no commit,
    /// of specorch's own snapshot. `None` for a tick from before trees were recorded.
    #[serde(default)]
    pub tree: Option<String>,
    /// Flaky tests, property counts, warnings and the review's findings.
    pub notes: Vec<String>,
    /// What its agent calls used.
    pub usage: Usage,
    /// The time from its selection to its tick, in milliseconds.
    pub duration_ms: u64,
    /// How a person's acceptance came in.
    pub door: Option<Door>,
    /// The agents that worked on it, each with its role.
    #[serde(default)]
    pub agents: Vec<Contributor>,
}

/// A parent that closed with its children.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ParentReport {
    /// Its id.
    pub id: TaskId,
    /// Its title.
    pub description: String,
    /// Its ticked children.
    pub children: Vec<TaskId>,
}

/// A task that is not done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct OpenTask {
    /// Its id.
    pub id: TaskId,
    /// Its title.
    pub description: String,
    /// Why it needs a person, if it does: it is blocked, held or manual.
    #[serde(default)]
    pub reason: Option<String>,
}

/// The tasks and tests that cover one requirement.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RequirementReport {
    /// Its id.
    pub id: String,
    /// The tasks that cite it.
    pub tasks: Vec<TaskId>,
    /// The tests that are tagged with it, and the untagged ones of those tasks. With none, no
    /// test covers it.
    pub tests: Vec<String>,
}

impl Report {
    /// A tick counts only while its task is still ticked.
    pub(crate) fn new(spec: &Spec, ticks: &[EvidenceRecord]) -> Self {
        let latest: HashMap<&TaskId, &EvidenceRecord> =
            ticks.iter().map(|tick| (&tick.id, tick)).collect();
        let ticked: Vec<(&Task, &EvidenceRecord)> = spec
            .tasks
            .iter()
            .filter(|task| task.status == TaskStatus::Completed)
            .filter_map(|task| Some((task, *latest.get(&task.id)?)))
            .collect();
        let is_ticked = |task: &&Task| task.status == TaskStatus::Completed;
        let mut children = HashMap::<&TaskId, Vec<TaskId>>::new();
        for child in spec.tasks.iter().filter(is_ticked) {
            child
                .parent_id
                .iter()
                .for_each(|id| children.entry(id).or_default().push(child.id.clone()));
        }
        let parents = spec.tasks.iter().filter(is_ticked).filter(|it| !latest.contains_key(&it.id));
        let parents = parents.filter_map(|task| {
            let (id, description) = (task.id.clone(), task.description.clone());
            Some(ParentReport { children: children.remove(&id)?, id, description })
        });
        Self {
            spec: spec.feature_name.clone(),
            parents: parents.collect(),
            tasks: ticked.iter().map(|(task, tick)| TaskReport::new(task, tick)).collect(),
            open: Schedule::new(spec, Selection::default())
                .open()
                .map(|task| OpenTask {
                    id: task.id.clone(),
                    description: task.description.clone(),
                    reason: None,
                })
                .collect(),
            requirements: spec
                .requirements
                .iter()
                .map(|it| RequirementReport::new(spec, it, &ticked))
                .collect(),
        }
    }

    /// Adds what a run knows of the open tasks.
    pub(crate) fn with_reasons(mut self, reasons: Vec<(TaskId, String)>) -> Self {
        let mut reasons: HashMap<_, _> = reasons.into_iter().collect();
        self.open.iter_mut().for_each(|task| task.reason = reasons.remove(&task.id));
        self
    }
}

impl TaskReport {
    fn new(task: &Task, tick: &EvidenceRecord) -> Self {
        Self {
            id: task.id.clone(),
            description: task.description.clone(),
            evidence: tick.evidence,
            attempts: tick.attempts,
            tests: tick.tests.iter().map(|test| test.test.clone()).collect(),
            commit: tick.commit.as_ref().map(ToString::to_string),
            tree: match &tick.tree {
                Some(tree) => Some(tree.to_string()),
                None => tick.snapshot.and_then(Snapshot::hash).map(String::from),
            },
            notes: tick.notes.clone(),
            usage: tick.usage,
            duration_ms: tick
                .ended
                .duration_since(tick.started)
                .as_millis()
                .try_into()
                .unwrap_or(0),
            door: tick.door,
            agents: tick.agents.clone(),
        }
    }
}

impl RequirementReport {
    fn new(spec: &Spec, requirement: &Requirement, ticked: &[(&Task, &EvidenceRecord)]) -> Self {
        let is_cited_in = |refs: &[String]| {
            refs.iter().any(|cited| {
                *cited == requirement.id
                    || requirement.acceptance_criteria.iter().any(|it| it.id == *cited)
            })
        };
        let cites = |task: &Task| {
            is_cited_in(&task.requirement_refs)
                || spec.ancestors(task).any(|it| is_cited_in(&it.requirement_refs))
        };
        let mut tests: Vec<String> = Vec::new();
        // Tests that are still meant to fail cover nothing yet.
        for (task, tick) in ticked.iter().filter(|(_, tick)| tick.evidence != Evidence::Red) {
            let covers = |test: &&EvidenceTest| match test.requirements.as_slice() {
                [] => cites(task),
                tagged => is_cited_in(tagged),
            };
            tests.extend(tick.tests.iter().filter(covers).map(|test| test.test.clone()));
        }
        tests.sort();
        tests.dedup();
        let tasks = spec.tasks.iter().filter(|task| is_cited_in(&task.requirement_refs));
        Self {
            id: requirement.id.clone(),
            tasks: tasks.map(|task| task.id.clone()).collect(),
            tests,
        }
    }
}
