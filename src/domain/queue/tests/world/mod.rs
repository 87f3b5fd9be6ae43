//! A simulated project with no processes or files, in which effects end as a test says.

mod effects;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::domain::agent::Usage;
use crate::domain::change::{Change, ChangeKind};
use crate::domain::decision::{Answer, Door};
use crate::domain::error::{Error, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::id::JobId;
use crate::domain::job::*;
use crate::domain::lane::Lane;
use crate::domain::log::LogType;
use crate::domain::options::RunOptions;
use crate::domain::queue::{Backlog, QueueInput, RunQueue};
use crate::domain::queue::{Chore, ChoreOutcome};
use crate::domain::report::EvidenceRecord;
use crate::domain::risk::SensitivePaths;
use crate::domain::run::*;
use crate::domain::settings::Settings;
use crate::domain::snapshot::Snapshot;
use crate::domain::spec::{Spec, TaskId, TaskStatus};

pub const FILE: &str = "src/code.rs";

/// What goes wrong with one effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Error,
    Cancelled,
    /// The effect is performed, but an actor dies before its outcome is applied.
    Lost,
    /// As `Lost`, but the process dies.
    Crash,
    /// The state after it cannot be saved.
    Unsaved,
    ReferenceLost,
    /// Someone edits a file while the tests run.
    EditDuringTests,
    HookChanges,
    HookRefuses,
}

pub struct World {
    pub queue: RunQueue,
    pub mode: Mode,
    pub settings: Settings,
    pub specs: BTreeMap<String, Spec>,
    /// Whether each gate passes, and each review. Once these run out, all do.
    pub gates: VecDeque<bool>,
    pub reviews: VecDeque<bool>,
    /// What the agent answers in each call. Once these run out, nothing.
    pub answers: VecDeque<String>,
    /// The tasks whose work deletes a file, and so needs a yes.
    pub deleting: Vec<&'static str>,
    /// The jobs whose commits were undone.
    undone: Vec<Option<JobId>>,
    /// What the agent's permissions refuse in its next call.
    pub denial: Option<Error>,
    pub inspection: Inspection,
    pub usage_per_call: Usage,
    pub preflight: Preflight,

    pub announced: Vec<Announcement>,
    /// The task of each call to implement.
    pub calls: Vec<String>,
    pub gate_runs: usize,
    /// The version of the checkout's files, which every edit raises.
    pub tree: u32,
    /// The files at the start of each gate that passed, and at its end.
    pub trees_that_passed: Vec<Snapshot>,
    pub trees_after_passing: Vec<Snapshot>,
    pub commits: Vec<Commit>,
    /// Each evidence record with its spec, and the files when its box was ticked.
    pub evidence: Vec<(String, EvidenceRecord, Snapshot)>,
    /// How many commits there were at each push.
    pub published: Vec<usize>,
    pub finalizations: Vec<Finalization>,
    /// The open run and the backlog, as they were last saved.
    pub disk: (Option<Run>, Backlog),
    pub lanes: LaneWorld,
    /// How much of the time that has passed the machine has slept through.
    asleep: Duration,
    sensitive: SensitivePaths,
    now: Timestamp,
}

/// What a run with lanes meets besides.
#[derive(Default)]
pub struct LaneWorld {
    /// Which of the effects that are due ends next. Once these run out, the first does.
    pub turns: VecDeque<usize>,
    /// The task of each merge that conflicts.
    pub conflicts: Vec<&'static str>,
    /// Tasks that fail on a tree with each other's first version.
    pub clashes: Vec<[&'static str; 2]>,
    /// The tasks whose gates never pass.
    pub hopeless: Vec<&'static str>,
    /// What the agent answers as `plan`, and how often it was asked.
    pub plan: &'static str,
    pub plans_made: usize,
    /// As `World::tree`, for each lane.
    trees: BTreeMap<Lane, u32>,
}

impl World {
    /// A project with the one spec "a".
    pub fn new(tasks: &str) -> Self {
        let settings = Settings::default();
        let mut world = Self {
            queue: RunQueue::default(),
            mode: Mode::Host,
            sensitive: SensitivePaths::new(&settings.decisions).unwrap(),
            settings,
            specs: BTreeMap::new(),
            gates: VecDeque::new(),
            reviews: VecDeque::new(),
            answers: VecDeque::new(),
            deleting: Vec::new(),
            denial: None,
            undone: Vec::new(),
            inspection: Inspection { changes: changes(), ..Inspection::default() },
            usage_per_call: Usage::default(),
            preflight: Preflight {
                orphan: None,
                tools: Ok(Tools { has_git: true, ..Tools::default() }),
                tasks_with_tests: vec![],
                earlier: vec![],
                held: vec![],
            },
            announced: Vec::new(),
            calls: Vec::new(),
            gate_runs: 0,
            tree: 0,
            trees_that_passed: Vec::new(),
            trees_after_passing: Vec::new(),
            commits: Vec::new(),
            evidence: Vec::new(),
            published: Vec::new(),
            finalizations: Vec::new(),
            disk: Default::default(),
            lanes: LaneWorld::default(),
            asleep: Duration::ZERO,
            now: Timestamp::UNIX_EPOCH,
        };
        world.write_spec("a", tasks);
        world
    }

    pub fn write_spec(&mut self, name: &str, tasks: &str) {
        let mut spec = Spec::from_tasks_text(tasks);
        spec.source.location.name = name.to_owned();
        self.specs.insert(name.to_owned(), spec);
    }

    pub fn run(&self) -> &Run {
        self.queue.run.as_ref().unwrap()
    }

    fn spec_name(&self) -> String {
        self.queue.run.as_ref().map_or("a", |run| &run.current_spec).to_owned()
    }

    pub fn spec(&self) -> &Spec {
        &self.specs[&self.spec_name()]
    }

    fn context<'a>(&'a self, spec: &str) -> RunContext<'a> {
        let Self { settings, sensitive, mode, now, .. } = self;
        let uptime = now.as_duration().unsigned_abs() - self.asleep;
        RunContext { spec: &self.specs[spec], settings, sensitive, mode: *mode, now: *now, uptime }
    }

    fn transition(&mut self, spec: &str, input: QueueInput) -> Result<Vec<Announcement>> {
        self.now += SignedDuration::from_secs(1);
        let mut queue = self.queue.clone();
        let announcements = queue.apply(input, &self.context(spec))?;
        self.queue = queue;
        Ok(announcements)
    }

    /// Applies, saves and announces.
    pub fn apply_to(&mut self, spec: &str, input: QueueInput) -> Result<()> {
        let announcements = self.transition(spec, input)?;
        self.announced.extend(announcements);
        self.disk = (self.queue.open_run().cloned(), self.queue.backlog.clone());
        Ok(())
    }

    pub fn apply(&mut self, input: QueueInput) -> Result<()> {
        self.apply_to(&self.spec_name(), input)
    }

    pub fn begin(&mut self, spec: &str, options: RunOptions) -> Result<()> {
        self.apply_to(spec, QueueInput::Start(options))
    }

    pub fn send(&mut self, command: Command) -> Result<()> {
        let parked = self.queue.parked_run_for(&command).map(|run| run.current_spec.clone());
        self.apply_to(
            &parked.unwrap_or(self.spec_name()),
            QueueInput::Command(command, Door::Library),
        )
    }

    /// Gives the command, and performs effects until there is none.
    pub fn command(&mut self, command: Command) -> Result<()> {
        self.send(command).map(|()| self.settle())
    }

    /// Runs spec "a" until it halts.
    pub fn start(&mut self, options: RunOptions) {
        self.begin("a", options).unwrap();
        self.settle();
    }

    pub fn answer(&mut self, answer: Answer, note: Option<&str>) -> Result<()> {
        let id = self.run().pending_decision().unwrap().id.clone();
        self.command(Command::Decide { id, answer, note: note.map(str::to_owned) })
    }

    pub fn settle(&mut self) {
        assert!((0..2_000).any(|_| !self.step()), "the run does not halt");
    }

    pub fn step_until(&mut self, is_there: impl Fn(&Stage) -> bool) {
        while !self.run().active_job().is_some_and(|job| is_there(&job.stage)) {
            assert!(self.step(), "the run halted first");
        }
    }

    /// Loses all but what is saved, and starts again as a service would.
    pub fn crash(&mut self) {
        let run = serde_json::from_str(&serde_json::to_string(&self.disk.0).unwrap()).unwrap();
        self.queue =
            RunQueue { run, backlog: self.disk.1.clone(), is_active: true, is_closing: false };
        if self.queue.is_running() {
            self.apply(QueueInput::Run(RunInput::Crashed)).unwrap();
        }
    }

    pub fn sleep(&mut self, time: Duration) {
        (self.now, self.asleep) = (self.now + time, self.asleep + time);
    }

    pub fn step(&mut self) -> bool {
        self.step_with(None)
    }

    /// Performs one effect; `false` when there is none.
    pub fn step_with(&mut self, fault: Option<Fault>) -> bool {
        let spec = self.spec_name();
        let own = self.queue.run.as_ref().and_then(|run| run.effect(&self.context(&spec)));
        let in_lanes = self.queue.run.iter().flat_map(Run::jobs_in_lanes);
        let mut due: Vec<_> = own
            .into_iter()
            .chain(in_lanes.map(|job| RunEffect::AdvanceJob(job.clone().into())))
            .collect();
        let turn = self.lanes.turns.pop_front().unwrap_or(0);
        let effect = (!due.is_empty()).then(|| due.swap_remove(turn % due.len()));
        let input = match effect {
            _ if let Some(Chore::Undo { location, task }) = self.queue.next_chore().cloned() => {
                let held = self.held_records(&location.name).into_iter().filter(|it| it.id == task);
                self.undone.extend(held.map(|record| record.job));
                QueueInput::ChoreEnded(Some(ChoreOutcome::Undone(vec![task])))
            }
            Some(effect) => QueueInput::Run(self.perform(effect, fault)),
            None if self.queue.has_next(self.mode) => QueueInput::Next,
            None => return false,
        };
        match fault {
            Some(Fault::Crash) => self.crash(),
            Some(Fault::Lost) => self.apply(QueueInput::Run(RunInput::Lost)).unwrap(),
            Some(Fault::Unsaved) => {
                self.transition(&spec, input).unwrap();
                let announcements =
                    self.transition(&self.spec_name(), QueueInput::Unsaved(broken()));
                self.announced.extend(announcements.unwrap());
            }
            _ => self.apply(input).unwrap(),
        }
        true
    }

    /// The tasks of `spec` that are committed, and neither ticked nor undone.
    pub fn held_records(&self, spec: &str) -> Vec<EvidenceRecord> {
        let records = self.evidence.iter().filter(|it| it.0 == spec).map(|it| &it.1);
        let is_open = |it: &&EvidenceRecord| {
            !self.undone.contains(&it.job)
                && self.specs[spec].task(&it.id).unwrap().status != TaskStatus::Completed
        };
        records.filter(|it| it.held_for.is_some()).filter(is_open).cloned().collect()
    }

    pub fn set_status(&mut self, id: &TaskId, status: TaskStatus) {
        let spec = self.specs.get_mut(&self.spec_name()).unwrap();
        spec.tasks.iter_mut().filter(|task| task.id == *id).for_each(|task| task.status = status);
    }

    pub fn in_progress(&self) -> usize {
        let tasks = self.specs.values().flat_map(|spec| &spec.tasks);
        tasks.filter(|task| task.status == TaskStatus::InProgress).count()
    }

    pub fn completed(&self) -> Vec<&str> {
        self.run().completed_tasks.iter().map(TaskId::as_str).collect()
    }

    /// The specs whose runs have completed, in order.
    pub fn completed_specs(&self) -> Vec<&str> {
        let ends = self.announced.iter().filter_map(|it| match &it.details {
            EventDetails::ExecutionCompleted(status) if status.error.is_none() => {
                status.spec.as_deref()
            }
            _ => None,
        });
        ends.collect()
    }

    /// The specs that a restart would find.
    pub fn specs_on_disk(&self) -> BTreeSet<String> {
        self.disk.0.iter().map(|run| run.current_spec.clone()).chain(self.disk.1.names()).collect()
    }

    pub fn count(&self, log_type: LogType) -> usize {
        self.announced.iter().filter(|it| it.log_type == Some(log_type)).count()
    }

    pub fn says(&self, text: &str) -> bool {
        self.announced.iter().any(|it| it.message.contains(text))
    }

    /// The landing that is due.
    pub fn landing(&self) -> Landing {
        match self.run().effect(&self.context(&self.spec_name())) {
            Some(RunEffect::Land(landing)) => *landing,
            other => panic!("{other:?}"),
        }
    }

    pub fn error(&self) -> Option<Error> {
        self.run().error(self.spec())
    }

    pub fn exit_code(&self) -> u8 {
        self.error().map_or(0, |error| error.code.exit_code())
    }
}

fn changes() -> Vec<Change> {
    vec![Change { path: FILE.into(), kind: ChangeKind::Modified }]
}

fn broken() -> Error {
    Error::io("write", "a file".as_ref(), std::io::ErrorKind::StorageFull.into())
}
