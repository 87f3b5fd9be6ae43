//! A world without processes, in which acts end as a test says.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use crate::domain::agent::Usage;
use crate::domain::decision::{Answer, Door};
use crate::domain::error::Result;
use crate::domain::evidence::Evidence;
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::{Assessment, Refusal, Review, ReviewVerdict, Verdict};
use crate::domain::healing::ErrorType;
use crate::domain::log::LogType;
use crate::domain::risk::SensitivePaths;
use crate::domain::run::*;
use crate::domain::settings::Settings;
use crate::domain::spec::{Spec, TaskId, TaskStatus};

pub struct World {
    pub run: Run,
    pub spec: Spec,
    pub settings: Settings,
    /// Whether each gate passes, and each review. Once these run out, all do.
    pub gates: VecDeque<bool>,
    pub reviews: VecDeque<bool>,
    pub usage_per_call: Usage,
    pub tasks_added_per_attempt: usize,
    pub notes: Vec<Note>,
    /// The task of each call to implement.
    pub calls: Vec<String>,
    sensitive: SensitivePaths,
    now: Timestamp,
}

impl World {
    pub fn new(tasks: &str) -> Self {
        let (spec, settings) = (Spec::from_tasks_text(tasks), Settings::default());
        let now = Timestamp::UNIX_EPOCH;
        Self {
            run: Run::new(spec.source.location.clone(), RunOptions::default(), now),
            sensitive: SensitivePaths::new(&settings.decisions).unwrap(),
            spec,
            settings,
            gates: VecDeque::new(),
            reviews: VecDeque::new(),
            usage_per_call: Usage::default(),
            tasks_added_per_attempt: 0,
            notes: Vec::new(),
            calls: Vec::new(),
            now,
        }
    }

    pub fn apply(&mut self, input: Input) -> Result<()> {
        self.now += SignedDuration::from_secs(1);
        let Self { spec, settings, sensitive, now, .. } = &*self;
        let context = Context { spec, settings, sensitive, pace: Pace::GoOn, now: *now };
        let mut run = self.run.clone();
        let notes = run.apply(input, context)?;
        self.run = run;
        self.notes.extend(notes);
        Ok(())
    }

    pub fn begin(&mut self, options: RunOptions) {
        self.apply(Input::Command(Command::Start(options), Door::Library)).unwrap();
    }

    /// Gives the command, and performs acts until the run rests.
    pub fn command(&mut self, command: Command) -> Result<()> {
        self.apply(Input::Command(command, Door::Library))?;
        while self.step() {}
        Ok(())
    }

    pub fn run(&mut self, options: RunOptions) {
        self.command(Command::Start(options)).unwrap();
    }

    pub fn answer(&mut self, answer: Answer, note: Option<&str>) -> Result<()> {
        let id = self.run.pending_decision().unwrap().id.clone();
        self.command(Command::Decide { id, answer, note: note.map(str::to_owned) })
    }

    /// Loses all but what is saved, and starts again.
    pub fn crash(&mut self) {
        self.run = serde_json::from_str(&serde_json::to_string(&self.run).unwrap()).unwrap();
        self.apply(Input::Crashed).unwrap();
        while self.step() {}
        self.apply(Input::Command(Command::Resume, Door::Library)).unwrap();
    }

    /// Performs one act; `false` when there is none.
    pub fn step(&mut self) -> bool {
        let run = self.run.clone();
        let Some(act) = run.act() else { return false };
        let is_call = matches!(act, Act::Work(job) if job.stage == Stage::Agent);
        let outcome = match act {
            Act::Start | Act::Select => Outcome::Done,
            Act::Park => self.clear_markers(Outcome::Done),
            Act::Chore(Chore::Close(parents)) => self.tick(None, parents.clone()),
            Act::Chore(Chore::Accept { task, door }) => {
                let job = Job::new(
                    String::new(),
                    self.spec.task(task).unwrap(),
                    Default::default(),
                    self.now,
                );
                self.finish(&job, &Work::accepted(*door))
            }
            Act::Work(job) => self.work(job),
        };
        let usage = if is_call { self.usage_per_call } else { Usage::default() };
        self.apply(Input::Done(Ok(outcome), usage)).unwrap();
        true
    }

    fn work(&mut self, job: &Job) -> Outcome {
        match &job.stage {
            Stage::Begin | Stage::Prepare => {
                self.mark(&job.task, TaskStatus::InProgress);
                Outcome::Done
            }
            Stage::Agent => {
                self.calls.push(job.task.to_string());
                Outcome::Called { end: CallEnd::Finished, report: String::new() }
            }
            Stage::Inspect(_) => Outcome::Inspected(Inspection {
                added_tasks: self.tasks_added_per_attempt,
                ..Inspection::default()
            }),
            Stage::Gate => Outcome::Judged {
                verdict: verdict(self.gates.pop_front().unwrap_or(true)).into(),
                changes: Vec::new(),
            },
            Stage::Review { .. } => {
                let verdict = if self.reviews.pop_front().unwrap_or(true) {
                    ReviewVerdict::Pass
                } else {
                    ReviewVerdict::Fail
                };
                let review = Review { verdict, findings: Vec::new(), warrant: None };
                Outcome::Reviewed { review: Ok(review), user_spec_text: String::new() }
            }
            Stage::Analyze(_) => {
                let error_type = ErrorType::TestFailure;
                Outcome::Analyzed(
                    Diagnosis { error_type, analysis: None, edit: None, remembered: Vec::new() }
                        .into(),
                )
            }
            Stage::Research(_) => Outcome::Researched {
                error_type: ErrorType::TestFailure,
                findings: Ok("Look here".into()),
            },
            Stage::Correct(_) => self.clear_markers(Outcome::Corrected { is_edit_applied: false }),
            Stage::Undo { .. } | Stage::Leave(_) => self.clear_markers(Outcome::Undone(None)),
            Stage::Show(_) => Outcome::Shown { diff: String::new() },
            Stage::Recheck(_) => Outcome::Rechecked { is_unchanged: true },
            Stage::SettleRed(_) => Outcome::Done,
            Stage::Finish(work) => self.finish(job, work),
            Stage::Waiting { .. } | Stage::Blocked(_) => {
                panic!("a run that needs a person must rest")
            }
        }
    }

    fn finish(&mut self, job: &Job, work: &Work) -> Outcome {
        let parents = self.run.schedule(&self.spec).after(&job.task).closing();
        self.mark(&job.task, TaskStatus::Completed);
        self.tick(Some(job.tick(work, self.now).into()), parents)
    }

    fn tick(
        &mut self,
        tick: Option<Box<crate::domain::report::Tick>>,
        parents: Vec<TaskId>,
    ) -> Outcome {
        parents.iter().for_each(|parent| self.mark(parent, TaskStatus::Completed));
        Outcome::Ticked { tick, parents }
    }

    fn clear_markers(&mut self, outcome: Outcome) -> Outcome {
        for task in self.in_progress() {
            self.mark(&task, TaskStatus::NotStarted);
        }
        outcome
    }

    fn mark(&mut self, id: &TaskId, status: TaskStatus) {
        self.spec.tasks.iter_mut().find(|task| task.id == *id).unwrap().status = status;
    }

    pub fn in_progress(&self) -> Vec<TaskId> {
        self.spec
            .tasks
            .iter()
            .filter(|task| task.status == TaskStatus::InProgress)
            .map(|task| task.id.clone())
            .collect()
    }

    pub fn completed(&self) -> Vec<&str> {
        self.run.completed_tasks.iter().map(TaskId::as_str).collect()
    }

    pub fn count(&self, kind: LogType) -> usize {
        self.notes.iter().filter(|note| note.kind == kind).count()
    }

    pub fn exit_code(&self) -> u8 {
        self.run.error().map_or(0, |error| error.code.exit_code())
    }
}

fn verdict(passes: bool) -> Verdict {
    if passes {
        return Verdict::Assessed(Assessment {
            evidence: Some(Evidence::Tested),
            ..Assessment::default()
        });
    }
    Verdict::Refused(Refusal {
        failure: Failure::new(FailureSource::Test, "it failed", ""),
        undo: Vec::new(),
    })
}
