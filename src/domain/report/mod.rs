//! The evidence of a spec, by task and by requirement.

mod commits;
mod coverage;
mod history;
mod markdown;
mod matching;
mod moves;
mod record;
mod results;
mod summary;
#[cfg(test)]
mod tests;
mod ties;
mod trailers;

use std::collections::BTreeMap;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::commits::{CommitMessage, done_on_branch};
use self::coverage::Coverage;
pub use self::coverage::{CriterionReport, CriterionState, LinkBasis, RequirementReport, TestLink};
pub use self::history::{CommittedHistory, History};
pub use self::matching::follow_tasks;
pub use self::moves::TestSources;
pub use self::record::{CriterionRecord, CriterionTie, EarlierTask, EvidenceRecord};
pub use self::results::{LatestResults, TestState};
pub use self::summary::*;
pub use self::trailers::{AUDIT_MARK, MAX_LINE_CHARS, TRAILER_PREFIX, undo_trailer};
use crate::domain::agent::{Contributor, Usage};
use crate::domain::decision::Door;
use crate::domain::evidence::Evidence;
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{Criteria, Spec, Task, TaskId, TaskStatus};
use crate::domain::strength::TestStrength;

/// What a note begins with that is a finding of the review.
pub const REVIEW_NOTE: &str = "Review, ";

/// The evidence behind a spec's ticks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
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
    /// When the suites last ran. With `None`, the criteria rest on what each tick saw.
    #[serde(default)]
    pub tested_at: Option<Timestamp>,
    /// What needs a person and what deserves a look. Unless a spec was named, it covers every spec
    /// that has lately run.
    #[serde(default)]
    pub summary: Summary,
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
    /// The tests that it was ticked on, by their present names.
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
    /// The files that it changed; the first 50.
    #[serde(default)]
    pub files: Vec<PathBuf>,
    /// How many deliberate faults its tests caught. If that was not measured, a note says why.
    #[serde(default)]
    pub strength: Option<TestStrength>,
    /// Whether the task or one of its criteria has been reworded since the tick.
    #[serde(default)]
    pub stale: bool,
    /// What has been reworded.
    #[serde(default)]
    pub stale_reason: Option<String>,
    /// Those of its tests that failed when the suites last ran, unless they are meant to.
    #[serde(default)]
    pub failing_tests: Vec<String>,
    /// The risk of its change, from 0 to 100.
    #[serde(default)]
    pub risk: u8,
    /// What that risk is, such as a changed test or a sensitive file.
    #[serde(default)]
    pub concerns: Vec<String>,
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

impl Report {
    fn evidence_counts(&self) -> BTreeMap<Evidence, usize> {
        let mut counts = BTreeMap::new();
        for task in &self.tasks {
            *counts.entry(task.evidence).or_default() += 1;
        }
        counts
    }

    /// A tick counts only while its task is still ticked.
    pub(crate) fn new(spec: &Spec, mut history: History, mut results: LatestResults) -> Self {
        let (ticks, criteria) = (history.ticks(spec, &results), Criteria::of(spec));
        // The ticks are copies, and a long run's peak of memory is here.
        history.records = Vec::new();
        ticks.iter().for_each(|(_, record)| results.add_later_tick(record));
        let with_evidence: HashSet<_> = ticks.iter().map(|(task, _)| &task.id).collect();
        let is_ticked = |task: &&Task| task.status == TaskStatus::Completed;
        let mut children = HashMap::<&TaskId, Vec<TaskId>>::new();
        for child in spec.tasks.iter().filter(is_ticked) {
            child
                .parent_id
                .iter()
                .for_each(|id| children.entry(id).or_default().push(child.id.clone()));
        }
        let parents =
            spec.tasks.iter().filter(is_ticked).filter(|it| !with_evidence.contains(&it.id));
        let parents = parents.filter_map(|task| {
            let (id, description) = (task.id.clone(), task.description.clone());
            Some(ParentReport { children: children.remove(&id)?, id, description })
        });
        let task_report = |(task, tick): &(&Task, EvidenceRecord)| {
            TaskReport::new(task, tick, tick.staleness(task, spec, &criteria), &results)
        };
        Self {
            spec: spec.feature_name.clone(),
            parents: parents.collect(),
            tasks: ticks.iter().map(task_report).collect(),
            open: Schedule::new(spec, Selection::default())
                .open()
                .map(|task| OpenTask {
                    id: task.id.clone(),
                    description: task.description.clone(),
                    reason: None,
                })
                .collect(),
            requirements: Coverage::new(spec, &criteria, &results, &history, &ticks).into_reports(),
            tested_at: results.tested_at,
            summary: Summary::default(),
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
    /// The evidence that a held task's tick will have.
    pub(crate) fn of_held(task: &Task, record: &EvidenceRecord) -> Self {
        Self::new(task, record, None, &LatestResults::default())
    }

    fn new(
        task: &Task,
        tick: &EvidenceRecord,
        stale_reason: Option<String>,
        results: &LatestResults,
    ) -> Self {
        let fails =
            |name: &&str| tick.evidence != Evidence::Red && results.state_of(name).is_failure();
        Self {
            id: task.id.clone(),
            description: task.description.clone(),
            evidence: tick.evidence,
            attempts: tick.attempts,
            tests: tick.test_names().map(str::to_owned).collect(),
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
            files: tick.files.clone(),
            strength: tick.strength.clone(),
            stale: stale_reason.is_some(),
            stale_reason,
            failing_tests: tick.test_names().filter(fails).map(str::to_owned).collect(),
            risk: tick.risk,
            concerns: tick.concerns.clone(),
        }
    }
}
