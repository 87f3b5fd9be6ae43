//! What a job knows besides its own state.

use jiff::Timestamp;

use crate::domain::branch::Head;
use crate::domain::decision::Severity;
use crate::domain::error::Result;
use crate::domain::gate::{Expectations, RedPolicy, TddHalf};
use crate::domain::id::TaskId;
use crate::domain::managed::ManagedFiles;
use crate::domain::options::RunOptions;
use crate::domain::report::EarlierTask;
use crate::domain::risk::SensitivePaths;
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::settings::{GateSettings, Settings};
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{Spec, SpecLocation, Task, TaskKind};

/// All that a job's transition may read.
#[derive(Debug, Clone, Copy)]
pub struct JobContext<'a> {
    pub run: &'a RunView,
    /// The spec as it was last read.
    pub spec: &'a Spec,
    pub settings: &'a Settings,
    pub sensitive: &'a SensitivePaths,
    pub now: Timestamp,
}

impl JobContext<'_> {
    pub(super) fn ask_at(&self) -> Severity {
        self.run.options.ask_at(self.settings)
    }

    pub(super) fn managed(&self) -> ManagedFiles {
        ManagedFiles::new(self.settings, &self.spec.source)
    }
}

/// What a job is told of its run.
#[derive(Debug, Clone, PartialEq)]
pub struct RunView {
    pub location: SpecLocation,
    pub options: RunOptions,
    /// What the checkout must be on.
    pub head: Option<Head>,
    pub baseline: BaselineRequest,
    pub skipped: Vec<TaskId>,
    pub deferred: Vec<TaskId>,
    pub held: Vec<TaskId>,
    pub blocked: Vec<TaskId>,
    pub settled_parents: Vec<TaskId>,
    /// Whether work that needs a yes may be committed: nobody else works on the branch.
    pub may_hold: bool,
    /// What the run's agent calls have cost, in US dollars.
    pub cost: f64,
    /// A person's notes to the run.
    pub advice: Vec<String>,
    /// The tasks that were last done, oldest first.
    pub earlier: Vec<EarlierTask>,
    /// The tasks that this run has completed.
    pub completed: Vec<TaskId>,
    /// The tasks that added tests, in this run or an earlier one.
    pub tasks_with_tests: Vec<TaskId>,
    /// The tasks that have jobs, in a run with lanes.
    pub under_way: Vec<TaskId>,
}

/// How to get the test results from before a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BaselineRequest {
    pub freshness: Freshness,
    pub red: RedPolicy,
    /// Test-first work needs a registry, so a missing one is created.
    pub needs_registry: bool,
}

/// Whether the last passing gate still describes the checkout.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Freshness {
    /// It does, so its results serve if they are still in memory.
    Reuse,
    /// As `Reuse`, if the files are still these. A person may have had minutes to edit them.
    ReuseIfStill(Snapshot),
    /// In a lane: the results of the last landing serve, if the lane is on its commit.
    OfTip,
    /// No test will run, since a person has accepted the work.
    Untested,
    #[default]
    Rerun,
}

impl RunView {
    pub fn selection(&self) -> Selection<'_> {
        let Self { skipped, deferred, held, blocked, settled_parents, .. } = self;
        Selection { skipped, deferred, held, blocked, settled_parents, ..self.options.selection() }
    }

    pub fn schedule<'a>(&self, spec: &'a Spec) -> Schedule<'a> {
        Schedule::new(spec, self.selection())
    }

    /// What the gate expects of an attempt. `spec` is the spec from before that attempt.
    pub fn expectations(
        &self,
        spec: &Spec,
        task: &TaskId,
        half: TddHalf,
        settings: &GateSettings,
        user_spec_text: &str,
    ) -> Result<Expectations> {
        let task = spec.known_task(task)?;
        let afterwards = self.schedule(spec).after(&task.id);
        let mut expectations = Expectations::of(spec, task, half, settings, user_spec_text);
        if !afterwards.has_agent_work() {
            expectations = expectations.for_last_task();
            expectations.ends_plan = self.baseline.red == RedPolicy::Stop;
        }
        if self.must_add_tests(spec, task, &afterwards) {
            expectations = expectations.requiring_tests();
        }
        Ok(expectations)
    }

    /// Whether a test task's tests cannot be put off any longer: its parent closes with `task`,
    /// and none of its siblings has added any.
    fn must_add_tests(&self, spec: &Spec, task: &Task, afterwards: &Schedule<'_>) -> bool {
        let is_test_task = task.kind == TaskKind::Test;
        let Some(parent) = &task.parent_id else { return is_test_task };
        let mut siblings =
            spec.tasks.iter().filter(|it| it.parent_id == task.parent_id && it.id != task.id);
        let was_test_task =
            |it: &Task| it.kind == TaskKind::Test && self.completed.contains(&it.id);
        (is_test_task || siblings.clone().any(was_test_task))
            && !afterwards.has_open_children(parent)
            && !siblings.any(|it| self.tasks_with_tests.contains(&it.id))
    }
}

#[cfg(test)]
impl RunView {
    /// A run of `spec` that has done nothing yet.
    pub fn for_test(spec: &Spec) -> Self {
        Self {
            location: spec.source.location.clone(),
            options: RunOptions::default(),
            head: None,
            baseline: BaselineRequest {
                freshness: Freshness::Rerun,
                red: RedPolicy::Stop,
                needs_registry: false,
            },
            skipped: Vec::new(),
            deferred: Vec::new(),
            held: Vec::new(),
            blocked: Vec::new(),
            settled_parents: Vec::new(),
            may_hold: false,
            cost: 0.0,
            advice: Vec::new(),
            earlier: Vec::new(),
            completed: Vec::new(),
            tasks_with_tests: Vec::new(),
            under_way: Vec::new(),
        }
    }
}
