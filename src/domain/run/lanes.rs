//! Several jobs at once: which start, which advance, and whose turn it is in the run's checkout.

use super::halt::Halt;
use super::machine::RunTransition;
use super::state::{Phase, Run};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::job::{Job, JobInput, Placement, Site, Stage, Turn};
use crate::domain::lane::Lane;
use crate::domain::run::blocked::MAX_BLOCKED_IN_A_ROW;
use crate::domain::schedule::DependencyPlan;
use crate::domain::spec::{Task, TaskKind};

impl Run {
    /// A run that goes on without `--jobs` still finishes the jobs that it has in lanes.
    pub fn has_lanes(&self) -> bool {
        self.options.has_lanes() || self.jobs.iter().any(|job| job.placement.is_some())
    }

    /// The jobs that advance in their lanes, side by side and beside the run's own step.
    pub fn jobs_in_lanes(&self) -> impl Iterator<Item = &Job> {
        let is_placed = (self.is_placed && !self.lacks_lease()) || self.phase != Phase::Starting;
        let advances =
            move |job: &&Job| job.site() == Site::Lane && is_placed && self.may_advance(job);
        self.jobs.iter().filter(advances)
    }

    /// The job that advances in the run's checkout.
    pub(super) fn job_in_checkout(&self) -> Option<&Job> {
        let here = self.jobs.iter().filter(|job| job.is_in_checkout() && self.may_advance(job));
        here.min_by_key(|job| job.is_accept_only)
    }

    /// The lanes whose worktrees outlast `halt`: all if it is short, and else those with work.
    pub(super) fn lanes_to_keep(&self, halt: &Halt) -> Vec<Lane> {
        let is_short = match halt {
            Halt::Paused | Halt::Interrupted => true,
            Halt::NeedsPerson => {
                self.jobs.iter().any(|it| it.pending().is_some() && it.has_reference)
            }
            _ => false,
        };
        let all = Lane::first(self.options.lanes()).filter(|_| is_short && self.has_lanes());
        all.chain(self.lanes_with_work()).collect()
    }

    pub fn lanes_with_work(&self) -> impl Iterator<Item = Lane> {
        self.jobs
            .iter()
            .filter(|job| job.lane_folder().is_some() && !job.has_no_work())
            .map(Job::lane)
    }

    fn may_advance(&self, job: &Job) -> bool {
        match self.phase {
            Phase::Running => {
                !(job.stage.needs_person() || self.is_budget_spent && job.spends_budget())
            }
            Phase::Starting | Phase::Halting(_) => job.is_bookkeeping(),
            Phase::Finalizing(_) | Phase::Halted(_) => false,
        }
    }

    fn free_lane(&self) -> Option<Lane> {
        let taken: Vec<_> = self.jobs.iter().filter(|job| !job.is_alone()).map(Job::lane).collect();
        let has_room = taken.len() < self.options.lanes() as usize;
        self.usable_lanes().find(|lane| has_room && !taken.contains(lane))
    }

    fn usable_lanes(&self) -> impl Iterator<Item = Lane> {
        Lane::first(self.options.lanes()).filter(|lane| !self.lanes_given_up.contains(lane))
    }

    fn may_start_job(&self) -> bool {
        let is_in_the_way = |job: &Job| {
            matches!(job.stage, Stage::Blocked(_))
                || (job.is_alone() && !job.is_accept_only && !job.only_waits_as_manual())
        };
        self.options.has_lanes()
            && !self.pause_requested
            && self.blocked_in_a_row < MAX_BLOCKED_IN_A_ROW
            && self.free_lane().is_some()
            && !self.jobs.iter().any(is_in_the_way)
    }

    /// Where a new job for `task` goes.
    pub(super) fn placement_for(&self, task: &Task) -> Option<Placement> {
        let is_alone = matches!(task.kind, TaskKind::Checkpoint | TaskKind::Manual)
            || self.deferred_tasks.contains(&task.id);
        let placement = match self.free_lane().filter(|_| !is_alone) {
            Some(lane) => Placement { lane, ..Placement::default() },
            None => Placement { site: Site::Queue(Turn::Alone), ..Placement::default() },
        };
        self.options.has_lanes().then_some(placement)
    }

    /// Gives the run's checkout to the next job that waits for it, if it is free.
    pub(super) fn admit_job(&mut self) {
        let holds_it = |job: &Job| job.is_in_checkout() && !job.only_waits_as_manual();
        let is_needed = self.is_closing() || (self.must_plan && self.phase == Phase::Running);
        if is_needed || self.jobs.iter().any(holds_it) {
            return;
        }
        let has_others = self.jobs.iter().any(|job| !job.is_alone() && self.may_advance(job));
        let turn_of = |job: &Job| match job.site() {
            Site::Queue(Turn::Alone) if has_others && !job.is_bookkeeping() => None,
            Site::Queue(turn) => self.may_advance(job).then_some(turn),
            Site::Lane | Site::Checkout(_) => None,
        };
        let next = self.jobs.iter().enumerate().find_map(|(at, job)| Some((at, turn_of(job)?)));
        let free = self.free_lane().unwrap_or_default();
        if let Some((at, turn)) = next
            && let Some(placement) = &mut self.jobs[at].placement
        {
            placement.site = Site::Checkout(turn);
            if turn == Turn::Alone {
                placement.lane = free;
            }
        }
    }
}

impl RunTransition<'_> {
    /// Starts as many jobs as may run beside those that there are.
    pub fn fill_lanes(&mut self) -> Result<()> {
        while self.run.may_start_job() && !self.run.halts_for_answers(self.context.spec) {
            let schedule = self.run.schedule(self.context.spec);
            if self.run.plan.is_none() && !self.run.is_budget_spent && schedule.needs_plan() {
                self.run.must_plan = true;
                break;
            }
            let is_new = |task: &&Task| self.run.jobs.iter().all(|job| job.task != task.id);
            let Some(task) = schedule.ready().into_iter().find(is_new) else { break };
            if !self.pass_over(task, &schedule) {
                self.start_job(task)?;
            }
        }
        if self.run.jobs.is_empty() && self.run.blocked_in_a_row >= MAX_BLOCKED_IN_A_ROW {
            self.run.phase = Phase::Halting(Halt::NeedsPerson);
        }
        Ok(())
    }

    pub fn on_planned(&mut self, plan: DependencyPlan) -> Result<()> {
        if let Some(fault) = plan.fault() {
            self.notice(&format!(
                "Warning: there is no usable plan, as {fault}; so tasks run in the order of the list"
            ));
        }
        (self.run.plan, self.run.must_plan) = (Some(plan), false);
        self.select()
    }

    /// Goes on with fewer lanes if the disk has no room for `job`'s, and says whether it does.
    pub fn do_without_lane(&mut self, job: &Job, error: &Error) -> bool {
        let is_new = job.stage == Stage::Enter && job.is_untouched();
        if !is_new || error.code != ErrorCode::Io || self.run.usable_lanes().count() < 2 {
            return false;
        }
        self.run.jobs.retain(|it| it.id != job.id);
        self.run.lanes_given_up.push(job.lane());
        self.notice(&format!("Warning: going on without lane {}, as {error}", job.lane()));
        self.run.is_selection_due = true;
        true
    }

    /// A person or a spent budget holds up only the jobs that need them. The run halts once no
    /// other job can go on.
    pub fn halt_if_no_lane_advances(&mut self) -> Result<()> {
        let spent = self.run.spent_budget(&self.context.settings.budget);
        if spent.is_some() && !self.run.is_budget_spent {
            self.tell_working_jobs(&JobInput::Interrupted)?;
        }
        self.run.is_budget_spent = spent.is_some();
        self.run.must_plan &= spent.is_none();
        self.run.admit_job();
        if self.run.is_idle() {
            let is_barred = self.run.jobs.iter().any(Job::spends_budget);
            self.run.has_begun = true;
            let halt = spent.filter(|_| is_barred).map_or(Halt::NeedsPerson, Halt::Failed);
            self.run.phase = Phase::Halting(halt);
        }
        Ok(())
    }
}
