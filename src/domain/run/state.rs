//! All that is saved of a run.

use super::blocked::SetAsideTask;
use super::held::HeldTask;
use super::sync::SyncState;
use crate::domain::branch::Head;
use crate::domain::report::EarlierTask;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Halt;
use crate::domain::agent::Usage;
use crate::domain::decision::Decision;
use crate::domain::gate::RedPolicy;
use crate::domain::id::{JobId, RunId, TaskId};
use crate::domain::job::{BaselineRequest, Freshness, Job, RunView};
use crate::domain::lane::Lane;
use crate::domain::options::RunOptions;
use crate::domain::schedule::{DependencyPlan, Schedule, Selection};
use crate::domain::settings::BudgetSettings;
use crate::domain::spec::{Spec, SpecLocation};

const MAX_EARLIER_TASKS: usize = 30;

/// One run of one spec, from the request for it until it completes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub run_id: RunId,
    pub current_spec: String,
    /// A copy of the current job's task, for scripts that read the state file.
    pub current_task: Option<TaskId>,
    pub execution_start_time: Timestamp,
    /// The corrections that each task has used.
    pub ralph_loop_attempts: BTreeMap<TaskId, u32>,
    pub completed_tasks: Vec<TaskId>,
    pub skipped_tasks: Vec<TaskId>,
    /// Tasks that need a person, left for the end of an unattended run.
    pub deferred_tasks: Vec<TaskId>,
    /// Why the agent needed a person, and where its work is kept.
    pub reasons_for_deferral: BTreeMap<TaskId, String>,
    /// The titles of the skipped and the deferred tasks, by which they are found after a renumbering.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub titles: BTreeMap<TaskId, String>,
    /// Tasks that were added during attempts since a person last agreed to that.
    pub added_tasks: usize,
    pub location: SpecLocation,
    pub options: RunOptions,
    #[serde(rename = "motion")]
    pub phase: Phase,
    /// In the order in which they advance.
    pub jobs: Vec<Job>,
    /// Open parents whose required children are all done, to be ticked next.
    #[serde(default)]
    pub closing: Vec<TaskId>,
    pub usage: Usage,
    /// The time spent running, without the time spent waiting for a person.
    pub active_ms: u64,
    /// Numbers jobs, commits and halts.
    pub serial: u32,
    /// Until work has begun, a run that fails leaves no state behind.
    pub has_begun: bool,
    pub pause_requested: bool,
    /// A person accepted work that may fail tests, so those must not stop the next task.
    pub has_accepted_work: bool,
    /// A service or a host took it on, so nobody is there to start it again.
    #[serde(default)]
    pub is_detached: bool,
    /// The tasks that added tests, in this run or an earlier one.
    #[serde(default)]
    pub tasks_with_tests: Vec<TaskId>,
    /// Tracked files with changes that belong to no task: they are tested, but not committed.
    #[serde(default)]
    pub uncommitted: Vec<PathBuf>,
    /// What the checkout must be on; `None` without git, and until the run has started.
    #[serde(default)]
    pub head: Option<Head>,
    /// Whether that is a branch that the options asked for.
    #[serde(default)]
    pub is_on_own_branch: bool,
    #[serde(default)]
    pub worktree: Option<PathBuf>,
    #[serde(default)]
    pub pull_request: Option<String>,
    /// Something has happened that the pull request does not show yet.
    #[serde(default)]
    pub must_publish: bool,
    /// The spec's files that the next commit takes along.
    #[serde(default)]
    pub spec_files: BTreeSet<PathBuf>,
    /// A task that was given up has left corrections in the spec, which get a commit of their own.
    #[serde(default)]
    pub must_commit_spec: bool,
    /// Whether that branch is one that we made, and so one that nobody else works on.
    #[serde(default)]
    pub is_branch_ours: bool,
    #[serde(default)]
    pub held: Vec<HeldTask>,
    #[serde(default)]
    pub set_aside: Vec<SetAsideTask>,
    /// Open parents whose own work has landed, or is not to be looked into.
    #[serde(default)]
    pub settled_parents: Vec<TaskId>,
    /// The tasks that were set aside since one last landed.
    #[serde(default)]
    pub blocked_in_a_row: usize,
    /// It waited its turn, so nobody is there to be told if it cannot start.
    #[serde(default)]
    pub was_queued: bool,
    /// A person's notes, for every later prompt.
    #[serde(default)]
    pub advice: Vec<String>,
    /// It has been at work since its last notification.
    #[serde(default)]
    pub must_notify: bool,
    /// The agent's plan, for a run with lanes whose spec gives no dependencies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<DependencyPlan>,
    #[serde(default, skip_serializing_if = "SyncState::is_unused")]
    pub sync: SyncState,
    #[serde(skip)]
    pub must_plan: bool,
    /// A lane may have become free, so the spec is to be read again.
    #[serde(skip)]
    pub is_selection_due: bool,
    /// With lanes: only landings go on.
    #[serde(skip)]
    pub is_budget_spent: bool,
    /// The lanes whose worktrees could not be written, as on a full disk.
    #[serde(skip)]
    pub lanes_given_up: Vec<Lane>,
    /// The tasks that were last done, oldest first. Each start reads them from the evidence.
    #[serde(skip)]
    pub earlier: Vec<EarlierTask>,
    /// Whether this process has made its checkout ready.
    #[serde(skip)]
    pub is_placed: bool,
    /// No halt or restart keeps the last gate's results.
    #[serde(skip)]
    pub baseline: Freshness,
    /// Whether the user has been told about the agent, the sandbox and what will wait for them.
    #[serde(skip)]
    pub is_introduced: bool,
    /// The uptime at which time was last added to `active_ms`.
    #[serde(skip)]
    pub clock: Option<Duration>,
}

/// Where a run is between its start and its halt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Checks that it can run.
    Starting,
    Running,
    /// Finishes its bookkeeping, and starts no agent or suite.
    Halting(Halt),
    /// Clears the markers and writes the records.
    #[serde(rename = "parking")]
    Finalizing(Halt),
    Halted(Halt),
}

impl Run {
    pub fn new(run_id: RunId, location: SpecLocation, options: RunOptions, now: Timestamp) -> Self {
        Self {
            run_id,
            current_spec: location.name.clone(),
            current_task: None,
            execution_start_time: now,
            ralph_loop_attempts: BTreeMap::new(),
            completed_tasks: Vec::new(),
            skipped_tasks: Vec::new(),
            deferred_tasks: Vec::new(),
            reasons_for_deferral: BTreeMap::new(),
            titles: BTreeMap::new(),
            added_tasks: 0,
            location,
            options,
            phase: Phase::Halted(Halt::NotStarted),
            jobs: Vec::new(),
            closing: Vec::new(),
            usage: Usage::default(),
            active_ms: 0,
            serial: 0,
            has_begun: false,
            pause_requested: false,
            has_accepted_work: false,
            is_detached: false,
            tasks_with_tests: Vec::new(),
            uncommitted: Vec::new(),
            head: None,
            is_on_own_branch: false,
            worktree: None,
            pull_request: None,
            must_publish: false,
            spec_files: BTreeSet::new(),
            must_commit_spec: false,
            is_branch_ours: false,
            held: Vec::new(),
            set_aside: Vec::new(),
            settled_parents: Vec::new(),
            blocked_in_a_row: 0,
            was_queued: false,
            advice: Vec::new(),
            must_notify: false,
            plan: None,
            sync: SyncState::default(),
            must_plan: false,
            is_selection_due: false,
            is_budget_spent: false,
            lanes_given_up: Vec::new(),
            earlier: Vec::new(),
            is_placed: false,
            baseline: Freshness::Rerun,
            is_introduced: false,
            clock: None,
        }
    }

    /// The first job that has work of its own.
    pub fn current_job(&self) -> Option<&Job> {
        self.jobs.iter().find(|job| !job.is_accept_only)
    }

    pub fn job(&self, id: &JobId) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == *id)
    }

    pub fn schedule<'a>(&self, spec: &'a Spec) -> Schedule<'a> {
        let (skipped, deferred) = (&self.skipped_tasks, &self.deferred_tasks);
        let (held, blocked) = (&self.held_tasks(), &self.blocked_tasks());
        let (settled_parents, asked) = (&self.settled_parents, self.options.selection());
        let plan = self.plan.as_ref();
        Schedule::new(
            spec,
            Selection { skipped, deferred, held, blocked, settled_parents, plan, ..asked },
        )
    }

    /// Why the run has halted, if it has.
    pub fn halt(&self) -> Option<&Halt> {
        if let Phase::Halted(halt) = &self.phase { Some(halt) } else { None }
    }

    /// The run as it will be once its halt is complete.
    pub fn settled(mut self) -> Self {
        if let Phase::Halting(halt) | Phase::Finalizing(halt) = self.phase {
            self.phase = Phase::Halted(halt);
        }
        self
    }

    /// Its time at work, with the step that is under way at `uptime`.
    pub fn active_ms_at(&self, uptime: Duration) -> u64 {
        let since = self.clock.map(|then| uptime.saturating_sub(then).as_millis());
        self.active_ms + since.and_then(|ms| u64::try_from(ms).ok()).unwrap_or(0)
    }

    /// Whether a halt is moments away.
    pub fn is_halting(&self) -> bool {
        matches!(self.phase, Phase::Halting(_) | Phase::Finalizing(_))
    }

    /// Whether someone is waiting for the halt, so that a slow commit hook must not hold it up.
    pub fn is_stopping(&self) -> bool {
        matches!(self.phase, Phase::Halting(Halt::Stopped | Halt::Interrupted))
    }

    /// Whether nothing is left to resume, so that the state is cleared.
    pub fn is_over(&self) -> bool {
        match self.halt() {
            Some(Halt::Completed | Halt::NotStarted) => true,
            Some(Halt::Failed(_)) => !self.has_begun,
            _ => false,
        }
    }

    /// Whether it has halted with no work in the checkout, so that another spec can run.
    pub fn can_give_way(&self) -> bool {
        let has_no_work = |job: &Job| job.has_no_work() || job.only_waits_as_manual();
        self.halt().is_some() && self.jobs.iter().all(has_no_work)
    }

    /// Whether it is on hold, and a service or a host will take it up again by itself.
    pub fn returns_to_queue(&self) -> bool {
        self.is_detached && matches!(self.halt(), Some(Halt::Paused | Halt::Interrupted))
    }

    /// Whether the agent has done all that it can, so that the next spec in the queue starts.
    pub fn lets_queue_advance(&self) -> bool {
        let is_left_to_a_person =
            self.options.unattended && self.current_job().is_some_and(Job::is_waiting_as_manual);
        let has_done_the_rest = self.halt() == Some(&Halt::NeedsPerson) && self.jobs.is_empty();
        self.is_over() || has_done_the_rest || (is_left_to_a_person && self.can_give_way())
    }

    pub fn pending_decisions(&self) -> impl Iterator<Item = &Decision> {
        self.jobs.iter().filter_map(Job::pending).map(|(decision, _)| decision)
    }

    pub fn pending_decision(&self) -> Option<&Decision> {
        self.pending_decisions().next()
    }

    pub(super) fn is_closing(&self) -> bool {
        !self.closing.is_empty() || self.must_commit_spec
    }

    /// How much of the time budget is left, if there is one.
    pub fn time_left(&self, budget: &BudgetSettings) -> Option<Duration> {
        let most = self.options.budget.or(budget).max_time?;
        Some(most.saturating_sub(Duration::from_millis(self.active_ms)))
    }

    /// What its jobs are told of it.
    pub fn view(&self) -> RunView {
        let tolerates_red = self.options.allow_red_baseline || self.has_accepted_work;
        RunView {
            location: self.location.clone(),
            options: self.options.clone(),
            head: self.head.clone(),
            baseline: BaselineRequest {
                freshness: self.baseline,
                red: if tolerates_red { RedPolicy::Tolerate } else { RedPolicy::Stop },
                needs_registry: self.options.tdd,
            },
            skipped: self.skipped_tasks.clone(),
            deferred: self.deferred_tasks.clone(),
            held: self.held_tasks(),
            blocked: self.blocked_tasks(),
            settled_parents: self.settled_parents.clone(),
            may_hold: self.is_branch_ours && !self.options.no_commit,
            cost: self.usage.cost_usd.unwrap_or(0.0),
            advice: self.advice.clone(),
            earlier: self.earlier.clone(),
            completed: self.completed_tasks.clone(),
            tasks_with_tests: self.tasks_with_tests.clone(),
            under_way: self
                .jobs
                .iter()
                .filter(|_| self.has_lanes())
                .map(|it| it.task.clone())
                .collect(),
        }
    }

    /// Takes in that a person has undone the commit of a task, which opened these tasks.
    pub fn reopen(&mut self, tasks: &[TaskId]) {
        self.completed_tasks.retain(|id| !tasks.contains(id));
        self.tasks_with_tests.retain(|id| !tasks.contains(id));
        self.ralph_loop_attempts.retain(|id, _| !tasks.contains(id));
        self.earlier.retain(|it| !tasks.contains(&it.id));
        self.closing.clear();
        // The others are its parents, whose own work stands.
        self.settled_parents.retain(|id| tasks.first() != Some(id));
        let undone: Vec<_> = self.held.extract_if(.., |it| tasks.contains(&it.record.id)).collect();
        self.set_aside.extend(undone.into_iter().map(HeldTask::into_retry));
    }

    /// The tasks that hold up nothing, though they are not ticked.
    pub fn passed_tasks(&self) -> Vec<TaskId> {
        [self.skipped_tasks.clone(), self.held_tasks()].concat()
    }

    pub(super) fn remember(&mut self, done: EarlierTask) {
        self.earlier.retain(|it| it.id != done.id);
        self.earlier.push(done);
        self.earlier.drain(..self.earlier.len().saturating_sub(MAX_EARLIER_TASKS));
    }

    pub(super) fn next_job_id(&mut self) -> JobId {
        self.serial += 1;
        self.run_id.job(self.serial)
    }
}
