//! The run's transition function.

use jiff::Timestamp;
use std::time::Duration;

use super::*;
use crate::domain::agent::Usage;
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::id::{JobId, TaskId};
use crate::domain::job::{Freshness, Job, JobContext, JobInput, JobOutput, RunView};
use crate::domain::log::LogType;
use crate::domain::risk::SensitivePaths;
use crate::domain::settings::Settings;
use crate::domain::spec::Spec;

/// What the process is here for, which decides what it does without being asked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// One command: it does the bookkeeping, and leaves the rest to the next run.
    OneRequest,
    /// One run.
    Foreground,
    /// Whatever a host program asks; further specs are queued.
    #[default]
    Host,
    /// As `Host`, and it resumes an interrupted run and the queue by itself.
    Service,
}

impl Mode {
    pub fn has_queue(self) -> bool {
        matches!(self, Self::Host | Self::Service)
    }
}

/// All that a run's transition may read.
#[derive(Debug, Clone, Copy)]
pub struct RunContext<'a> {
    /// The spec as it was last read.
    pub spec: &'a Spec,
    pub settings: &'a Settings,
    pub sensitive: &'a SensitivePaths,
    pub mode: Mode,
    pub now: Timestamp,
    /// A clock that stands still while the machine sleeps.
    pub uptime: Duration,
}

impl<'a> RunContext<'a> {
    pub fn for_job(&self, run: &'a RunView) -> JobContext<'a> {
        let Self { spec, settings, sensitive, now, .. } = *self;
        JobContext { run, spec, settings, sensitive, now }
    }
}

/// Everything that can happen to a run.
#[derive(Debug, Clone)]
pub enum RunInput {
    /// The run's own effect has ended, after using this much. An error with the code `Stopped`
    /// means that it was cancelled.
    Done(Result<RunOutcome>, Usage),
    /// A job has performed an effect, and is now in this state.
    JobAdvanced(Box<Job>, JobOutput),
    /// Time has passed, or an effect that is no longer wanted has used this much.
    Spent(Option<JobId>, Usage),
    /// This job's effect was lost with its actor, after using this much.
    JobLost(JobId, Usage),
    /// Every effect was lost with the actor that awaited it.
    Lost,
    /// Every effect was lost with the whole process.
    Crashed,
    /// The state cannot be saved, so nothing more may be done.
    Unsaved(Error),
    /// Another machine has taken the run over.
    LeaseLost(Error),
    Command(Command, Door),
    /// A person has undone the commit of a task, which opened these tasks.
    Undone(Vec<TaskId>),
}

/// A transition in progress.
pub(super) struct RunTransition<'a> {
    pub run: Run,
    pub context: &'a RunContext<'a>,
    pub announcements: Vec<Announcement>,
}

impl Run {
    /// Takes `input` to the next state, and returns what to announce.
    ///
    /// An error means that the input does not fit the state, which is then unchanged.
    pub fn apply(
        &mut self,
        input: RunInput,
        context: &RunContext<'_>,
    ) -> Result<Vec<Announcement>> {
        let mut next = RunTransition { run: self.clone(), context, announcements: Vec::new() };
        next.run.follow_renumbering(context.spec);
        next.run.active_ms = next.run.active_ms_at(context.uptime);
        next.on_input(input)?;
        next.halt_if_due()?;
        let RunTransition { mut run, announcements, .. } = next;
        run.current_task = run.current_job().map(|job| job.task.clone());
        run.clock = run.halt().is_none().then_some(context.uptime);
        if matches!(run.phase, Phase::Finalizing(_)) && !matches!(self.phase, Phase::Finalizing(_))
        {
            run.serial += 1;
        }
        *self = run;
        Ok(announcements)
    }
}

impl RunTransition<'_> {
    pub fn log(&mut self, log_type: LogType, task: &TaskId, message: &str) {
        self.announcements.push(Announcement::notice(message).logged_as(log_type).about(task));
    }

    pub fn notice(&mut self, message: &str) {
        self.announcements.push(Announcement::notice(message));
    }

    fn spend(&mut self, id: Option<&JobId>, usage: Usage) {
        self.run.usage += usage;
        if let Some(job) = self.run.jobs.iter_mut().find(|job| Some(&job.id) == id) {
            job.usage += usage;
        }
    }

    fn on_input(&mut self, input: RunInput) -> Result<()> {
        let may_free_a_task = matches!(input, RunInput::Command(..) | RunInput::Lost);
        self.run.is_selection_due |= may_free_a_task && self.run.has_lanes();
        match input {
            RunInput::Done(outcome, usage) => {
                self.spend(None, usage);
                match outcome {
                    Ok(outcome) => self.on_outcome(outcome)?,
                    Err(error) => self.on_error(error)?,
                }
            }
            RunInput::JobAdvanced(job, output) => self.on_job_advanced(*job, output)?,
            RunInput::Spent(job, usage) => self.spend(job.as_ref(), usage),
            RunInput::JobLost(id, usage) => {
                self.spend(Some(&id), usage);
                if self.run.job(&id).is_some() {
                    self.tell_job(&id, JobInput::Interrupted)?;
                }
            }
            RunInput::Lost => self.tell_working_jobs(&JobInput::Interrupted)?,
            RunInput::Crashed => {
                self.tell_working_jobs(&JobInput::Crashed)?;
                self.run.sync.hurry();
                if matches!(self.run.phase, Phase::Starting | Phase::Running) {
                    self.run.phase = Phase::Halting(Halt::Interrupted);
                }
            }
            RunInput::Unsaved(error) => self.on_unsaved(error),
            RunInput::LeaseLost(error) => self.on_lease_lost(error)?,
            RunInput::Undone(tasks) => self.on_undone(&tasks),
            RunInput::Command(command, door) => self.on_command(command, door)?,
        }
        Ok(())
    }

    fn on_outcome(&mut self, outcome: RunOutcome) -> Result<()> {
        match (self.run.step(), outcome) {
            (Some(RunStep::Place), RunOutcome::Placed(place)) => {
                self.on_placed(place);
                self.take_answers();
                Ok(())
            }
            (Some(RunStep::Sync(step)), RunOutcome::Synced(outcome)) => {
                self.on_synced(&step, outcome);
                Ok(())
            }
            (Some(RunStep::Publish), RunOutcome::Published(address)) => {
                self.on_published(address);
                Ok(())
            }
            (Some(RunStep::Preflight), RunOutcome::Checked(found)) => self.on_checked(*found),
            (Some(RunStep::LoadSpec), RunOutcome::Done) => self.select(),
            (Some(RunStep::Plan), RunOutcome::Planned(plan)) => self.on_planned(plan),
            (Some(RunStep::Job(job)), RunOutcome::Landed(landed)) if job.candidate().is_some() => {
                self.on_job_landed(&job, *landed)
            }
            (Some(RunStep::Job(job)), RunOutcome::NotLanded(failure)) => {
                // The last results are now those of work that has not landed.
                self.run.baseline = Freshness::Rerun;
                self.tell_job(&job.id, JobInput::NotLanded(failure))
            }
            (Some(RunStep::CloseParents), RunOutcome::Landed(landed)) => {
                self.run.closing.clear();
                self.on_committed(landed.parents, &landed.spec_files);
                self.run.must_commit_spec &= !self.run.spec_files.is_empty();
                Ok(())
            }
            (Some(RunStep::CloseParents), RunOutcome::NotLanded(failure)) => {
                self.on_error(failure.into_error())
            }
            (Some(RunStep::Finalize), RunOutcome::Done) => self.on_finalized(),
            (step, outcome) => Err(Error::internal(format!("{outcome:?} cannot end {step:?}"))),
        }
    }

    fn on_published(&mut self, address: Option<String>) {
        self.notice(&match &address {
            Some(address) => format!("Pull request: {address}"),
            None => "The branch has nothing that its base lacks, so nothing is pushed".to_owned(),
        });
        (self.run.pull_request, self.run.must_publish) = (address, false);
    }

    pub fn on_error(&mut self, error: Error) -> Result<()> {
        if error.code == ErrorCode::Stopped {
            // It is repeated, unless it was cut short because it held up a stop.
            if let (Phase::Halting(halt), true) = (&self.run.phase, self.run.is_stopping()) {
                self.run.phase = Phase::Finalizing(halt.clone());
            }
            return Ok(());
        }
        // These would fail again at every start, and cost little to ask for again.
        match self.run.step() {
            Some(RunStep::Sync(step)) => return self.on_sync_error(step, error),
            Some(RunStep::CloseParents) => {
                (self.run.closing, self.run.must_commit_spec) = Default::default()
            }
            // What a person must do first stays the reason for the halt.
            Some(RunStep::Publish) if self.run.phase != Phase::Halting(Halt::Completed) => {
                self.run.must_publish = false;
                self.notice(&format!("Warning: {error}. {}", error.hint));
                return Ok(());
            }
            Some(RunStep::Publish) => self.run.has_begun = true,
            Some(RunStep::Job(job)) if job.is_accept_only => self.run.jobs.retain(|it| *it != *job),
            _ => {}
        }
        let was_finalizing = matches!(self.run.phase, Phase::Finalizing(_));
        self.finalize_with(error);
        if was_finalizing { self.on_finalized() } else { Ok(()) }
    }

    /// Skips the remaining bookkeeping. The first error is the one that is reported.
    pub fn finalize_with(&mut self, error: Error) {
        self.run.phase = Phase::Finalizing(match &self.run.phase {
            Phase::Halting(first @ Halt::Failed(_))
            | Phase::Finalizing(first @ Halt::Failed(_)) => first.clone(),
            _ => Halt::Failed(error),
        });
    }

    fn on_unsaved(&mut self, error: Error) {
        match self.run.halt() {
            Some(Halt::Failed(_)) => {}
            Some(_) => self.run.phase = Phase::Halted(Halt::Failed(error)),
            None => return self.finalize_with(error),
        }
        self.announce_end();
    }

    /// Starts to halt when a person or a budget is in the way, and finalizes once the bookkeeping
    /// is done.
    fn halt_if_due(&mut self) -> Result<()> {
        if self.run.phase == Phase::Running && self.run.has_lanes() {
            self.halt_if_no_lane_advances()?;
        } else if let (Phase::Running, Some(job)) = (&self.run.phase, self.run.active_job()) {
            let spent = self.run.spent_budget(&self.context.settings.budget);
            if job.stage.needs_person() {
                self.run.has_begun = true;
                self.run.phase = Phase::Halting(Halt::NeedsPerson);
            } else if let Some(error) = spent.filter(|_| job.stage.spends_budget()) {
                self.tell_working_jobs(&JobInput::Interrupted)?;
                self.run.phase = Phase::Halting(Halt::Failed(error));
            }
        }
        let is_half_landed = |job: &&Job| job.is_landing() && !job.is_bookkeeping();
        if let (Phase::Halting(_), Some(job)) =
            (&self.run.phase, self.run.jobs.iter().find(is_half_landed))
        {
            self.tell_job(&job.id.clone(), JobInput::Interrupted)?;
        }
        self.run.admit_job();
        if self.run.phase == Phase::Halting(Halt::Paused) && self.run.is_idle() {
            if self.is_left_to_a_person() {
                self.run.phase = Phase::Halting(Halt::NeedsPerson);
            } else if self.is_all_done() {
                self.run.phase = Phase::Halting(Halt::Completed);
            }
        }
        if let (Phase::Halting(halt), true) = (&self.run.phase, self.run.is_idle()) {
            self.run.phase = Phase::Finalizing(halt.clone());
        }
        Ok(())
    }

    fn is_left_to_a_person(&self) -> bool {
        let spec = self.context.spec;
        self.run.jobs.iter().all(Job::is_waiting_as_manual)
            && self.run.summary(spec).is_some()
            && self.run.schedule(spec).next().is_none()
    }

    fn is_all_done(&self) -> bool {
        let spec = self.context.spec;
        self.run.has_begun
            && self.run.jobs.is_empty()
            && spec.runnable().is_ok()
            && self.run.schedule(spec).counted().all(|(_, is_completed)| is_completed)
    }

    fn on_finalized(&mut self) -> Result<()> {
        let Phase::Finalizing(halt) = self.run.phase.clone() else { return Ok(()) };
        self.run.phase = Phase::Halted(halt.clone());
        // A service resumes an interrupted run by itself, and an answer resumes one that waits.
        self.run.pause_requested &= halt == Halt::Interrupted
            || (halt == Halt::NeedsPerson && !self.run.lets_queue_advance());
        self.run.baseline = Freshness::Rerun;
        (self.run.must_plan, self.run.is_budget_spent, self.run.lanes_given_up) =
            Default::default();
        self.run.must_notify &= !halt.is_an_end(self.context.mode);
        for id in self.run.jobs.iter().map(|job| job.id.clone()).collect::<Vec<_>>() {
            self.tell_job(&id, JobInput::Halted)?;
        }
        match halt {
            _ if halt.is_an_end(self.context.mode) => self.announce_end(),
            Halt::Paused if self.context.mode != Mode::OneRequest => {
                self.notice("Paused; continue with `specorch resume`");
            }
            Halt::Interrupted => self.notice("The run was interrupted, and is ready to resume"),
            _ => {}
        }
        Ok(())
    }

    fn announce_end(&mut self) {
        let status = self.run.status(self.context.spec);
        let message = match &status.error {
            Some(error) => error.message.clone(),
            None => format!("Completed {}", self.run.current_spec),
        };
        let details = EventDetails::ExecutionCompleted(status.into());
        self.announcements.push(Announcement::new(&message, details));
    }
}
