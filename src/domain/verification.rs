//! Whether each tick of a spec still holds, by the results of the suites as they are now.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::report::{EvidenceRecord, History, LatestResults, TestState};
use super::spec::{Criteria, Spec, Task, TaskId, TaskKind, TaskStatus};
use super::text::{counted, listed};

const MAX_NAMED: usize = 5;

/// Whether a spec's ticks still hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Verification {
    /// The spec's name.
    pub spec: String,
    /// Whether no tick is `broken` or `unknown`. One with no evidence has no test that could fail.
    pub holds: bool,
    /// The ticked tasks in document order, without the parents that closed with their children.
    pub tasks: Vec<TaskVerification>,
    /// All that fails in the suites and is not meant to, whether or not a tick rests on it.
    pub failures: Vec<String>,
    /// The worktree that was checked, if the spec is run in one and not in the user's checkout.
    pub worktree: Option<PathBuf>,
}

/// Whether one tick still holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TaskVerification {
    /// The task's id.
    pub id: TaskId,
    /// Its title.
    pub description: String,
    /// Whether it has evidence, and no test behind it fails or is gone.
    pub holds: bool,
    /// What was found.
    pub state: TickState,
    /// The same in words.
    pub reason: String,
    /// What it was ticked on.
    pub evidence: Option<Evidence>,
    /// The tests behind it that fail, are skipped or are gone.
    pub broken: Vec<String>,
}

/// What has become of a tick.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TickState {
    /// Its evidence stands.
    Holds,
    /// Its evidence stands, but the task or one of its criteria has been reworded.
    Stale,
    /// A test behind it fails, is skipped or is gone.
    Broken,
    /// Nothing is on record for it, as when it was ticked by hand.
    NoEvidence,
    /// No evidence was found, and the clone lacks the older commits that may have some.
    Unknown,
}

/// How much of the branch's history a clone has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CloneDepth {
    Full,
    Shallow,
}

impl fmt::Display for TickState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Stale => "stale",
            Self::Broken => "broken",
            Self::NoEvidence => "no evidence",
            Self::Unknown => "unknown",
        })
    }
}

impl Verification {
    pub(crate) fn new(
        spec: &Spec,
        history: &History,
        results: &LatestResults,
        depth: CloneDepth,
    ) -> Self {
        let (ticks, criteria) = (history.ticks(spec, results), Criteria::of(spec));
        let records: HashMap<_, _> = ticks.iter().map(|(task, it)| (&task.id, it)).collect();
        let ticked = || spec.tasks.iter().filter(|task| task.status == TaskStatus::Completed);
        let parents: HashSet<_> = ticked().filter_map(|task| task.parent_id.as_ref()).collect();
        let suite_failures = unexpected_failures(&ticks, results);
        let verify = |task: &Task| match records.get(&task.id) {
            Some(record) => {
                let finding = TickFinding::of(task, record, results, &suite_failures);
                Some(finding.conclude(task, record, record.staleness(task, spec, &criteria)))
            }
            None if parents.contains(&task.id) => None,
            None => Some(TaskVerification::without_evidence(task, depth)),
        };
        let tasks: Vec<_> = ticked().filter_map(verify).collect();
        let holds =
            !tasks.iter().any(|it| matches!(it.state, TickState::Broken | TickState::Unknown));
        Self {
            spec: spec.feature_name.clone(),
            holds,
            tasks,
            failures: suite_failures,
            worktree: None,
        }
    }

    pub(crate) fn has(&self, state: TickState) -> bool {
        self.tasks.iter().any(|task| task.state == state)
    }

    /// How many ticks are in each state.
    pub(crate) fn tally(&self) -> String {
        let count = |state: &TickState| self.tasks.iter().filter(|it| it.state == *state).count();
        let describe = |state: TickState| match (state, count(&state)) {
            (TickState::Holds, count) if count > 1 => format!("{count} hold"),
            (TickState::NoEvidence, count) => format!("{count} with no evidence"),
            (state, count) => format!("{count} {state}"),
        };
        let states: BTreeSet<_> = self.tasks.iter().map(|task| task.state).collect();
        match states.len() {
            0 => "no task is ticked".to_owned(),
            count => listed(states.into_iter().map(describe), count),
        }
    }
}

/// What fails in the suites, but for the tests that are meant to and have not passed since.
fn unexpected_failures(ticks: &[(&Task, EvidenceRecord)], results: &LatestResults) -> Vec<String> {
    let red = ticks.iter().filter(|(_, record)| record.evidence == Evidence::Red);
    let mut expected: HashSet<_> = red.flat_map(|(_, record)| record.test_names()).collect();
    let others = ticks.iter().filter(|(_, record)| record.evidence != Evidence::Red);
    others.flat_map(|(_, record)| record.test_names()).for_each(|it| _ = expected.remove(it));
    let is_expected = |name: &str| {
        expected.contains(name)
            || name.split_once("::").is_some_and(|(file, _)| expected.contains(file))
    };
    results.failures().filter(|name| !is_expected(name)).collect()
}

impl TaskVerification {
    fn without_evidence(task: &Task, depth: CloneDepth) -> Self {
        let (state, reason) = match depth {
            CloneDepth::Full => (
                TickState::NoEvidence,
                "There is no evidence for this tick in any record or commit.",
            ),
            CloneDepth::Shallow => (
                TickState::Unknown,
                "No evidence was found, but the clone is shallow. Run `git fetch --unshallow`.",
            ),
        };
        Self {
            id: task.id.clone(),
            description: task.description.clone(),
            holds: false,
            state,
            reason: reason.to_owned(),
            evidence: None,
            broken: Vec::new(),
        }
    }
}

/// What the results say of the tests behind one tick.
struct TickFinding {
    /// With what is wrong with each.
    broken: Vec<(String, TestState)>,
    /// What is said if nothing is.
    otherwise: String,
}

impl TickFinding {
    fn of(
        task: &Task,
        record: &EvidenceRecord,
        results: &LatestResults,
        suite_failures: &[String],
    ) -> Self {
        let is_red = record.evidence == Evidence::Red;
        let fault = |name: &str| match results.state_of(name) {
            TestState::Passed => None,
            TestState::Failed | TestState::NotRun if is_red => None,
            // Tests that did not build yet are known only by their file.
            TestState::Gone
                if is_red && results.starting_with(&format!("{name}::")).next().is_some() =>
            {
                None
            }
            state => Some(state),
        };
        let named = record.test_names().filter_map(|name| Some((name.to_owned(), fault(name)?)));
        let mut broken: Vec<_> = named.collect();

        let is_tested = matches!(record.evidence, Evidence::Proven | Evidence::Tested);
        let tests = counted(record.tests.len(), "test");
        let (also_failing, otherwise) = match record.tests.len() {
            count if is_tested && (count == 0 || task.kind == TaskKind::Checkpoint) => {
                (suite_failures.to_vec(), "The suites pass.".to_owned())
            }
            0 => {
                let commands = results.failed_commands().filter(|_| record.added_tests && !is_red);
                (
                    commands.cloned().collect(),
                    format!("No test is behind it: it is {}.", record.evidence),
                )
            }
            _ if is_red => (Vec::new(), format!("Still there: {tests} written to fail.")),
            1 => (Vec::new(), "Its test passes.".to_owned()),
            _ => (Vec::new(), format!("Its {tests} pass.")),
        };
        let own: HashSet<_> = record.test_names().collect();
        broken.extend(
            also_failing
                .into_iter()
                .filter(|it| !own.contains(&**it))
                .map(|it| (it, TestState::Failed)),
        );
        Self { broken, otherwise }
    }

    fn conclude(
        self,
        task: &Task,
        record: &EvidenceRecord,
        staleness: Option<String>,
    ) -> TaskVerification {
        let mut by_fault = BTreeMap::<_, Vec<_>>::new();
        self.broken.iter().for_each(|(test, state)| by_fault.entry(*state).or_default().push(test));
        let sentence = |(state, tests): (TestState, Vec<_>)| {
            let fault = match state {
                TestState::Gone => "Gone",
                TestState::Skipped => "Skipped",
                TestState::NotRun => "Not run, for an error that `specorch test` shows",
                TestState::Failed | TestState::Passed => "Failing",
            };
            format!("{fault}: {}.", listed(tests, MAX_NAMED))
        };
        let faults: Vec<_> = by_fault.into_iter().rev().map(sentence).collect();
        let (state, finding) = match (self.broken.is_empty(), &staleness) {
            (false, _) => (TickState::Broken, faults.join(" ")),
            (true, Some(_)) => (TickState::Stale, self.otherwise),
            (true, None) => (TickState::Holds, self.otherwise),
        };
        let incomplete =
            record.may_lack_tests.then(|| "Its commit may not name them all.".to_owned());
        let caveats =
            incomplete.into_iter().chain(staleness.map(|it| format!("It is stale. {it}")));
        TaskVerification {
            id: task.id.clone(),
            description: task.description.clone(),
            holds: state != TickState::Broken,
            state,
            reason: [finding].into_iter().chain(caveats).collect::<Vec<_>>().join(" "),
            evidence: Some(record.evidence),
            broken: self.broken.into_iter().map(|(test, _)| test).collect(),
        }
    }
}
