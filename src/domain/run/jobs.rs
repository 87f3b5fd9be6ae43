//! Selects tasks, and follows their jobs until they land or are abandoned.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::machine::RunTransition;
use super::*;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::gate::TddHalf;
use crate::domain::id::{JobId, TaskId};
use crate::domain::job::{AbandonReason, Freshness, Job, JobInput, JobOutput, Site, Stage};
use crate::domain::log::LogType;
use crate::domain::managed::ManagedFiles;
use crate::domain::report::EvidenceRecord;
use crate::domain::schedule::{ParentTurn, Schedule};
use crate::domain::settings::ReviewPolicy;
use crate::domain::spec::{Task, TaskKind};

impl RunTransition<'_> {
    /// Starts the next jobs, or ends the run.
    pub fn select(&mut self) -> Result<()> {
        let (spec, has_lanes) = (self.context.spec, self.run.has_lanes());
        let must_wait = self.run.phase != Phase::Running
            || self.run.is_closing()
            || !(has_lanes || self.run.jobs.is_empty());
        self.run.is_selection_due = must_wait && has_lanes;
        if must_wait {
            return Ok(());
        }
        if let Err(error) = spec.runnable() {
            return self.on_error(error);
        }
        self.run.plan.take_if(|plan| !has_lanes || !plan.is_for(spec));
        if has_lanes {
            self.fill_lanes()?;
            if !self.run.jobs.is_empty() || self.run.must_plan || self.run.is_halting() {
                return Ok(());
            }
        }
        let schedule = loop {
            let schedule = self.run.schedule(spec);
            let next = schedule.next().filter(|_| !self.run.halts_for_answers(spec));
            let Some(task) = next else { break schedule };
            if self.run.pause_requested {
                self.run.phase = Phase::Halting(Halt::Paused);
                return Ok(());
            }
            if !self.pass_over(task, &schedule) {
                return self.start_job(task);
            }
        };
        let deferred = schedule.open().find(|task| self.run.deferred_tasks.contains(&task.id));
        self.run.closing = schedule.closing();
        match deferred {
            _ if !self.run.closing.is_empty() => self.run.serial += 1,
            Some(task) => return self.start_job(task),
            None if self.run.summary(self.context.spec).is_some() => {
                self.run.has_begun = true;
                self.run.phase = Phase::Halting(Halt::NeedsPerson);
            }
            None => self.run.phase = Phase::Halting(Halt::Completed),
        }
        Ok(())
    }

    /// Settles `task` if it needs no job now, and says whether it did.
    pub fn pass_over(&mut self, task: &Task, schedule: &Schedule<'_>) -> bool {
        if schedule.turn_of(&task.id) == Some(ParentTurn::Last)
            && self.context.settings.gate.review == ReviewPolicy::Off
        {
            self.run.settled_parents.push(task.id.clone());
        } else if task.kind == TaskKind::Manual && self.run.options.unattended {
            self.defer(&task.id);
        } else {
            return false;
        }
        true
    }

    pub fn new_job(&mut self, task: &Task) -> Job {
        let half = match self.run.schedule(self.context.spec).turn_of(&task.id) {
            // Its children write the tests.
            Some(_) => TddHalf::Whole,
            None => self.run.options.first_half(task),
        };
        let id = self.run.next_job_id();
        Job {
            corrections: self.run.ralph_loop_attempts.get(&task.id).copied().unwrap_or(0),
            added_tasks: self.run.added_tasks,
            ..Job::new(id, task, half, self.context.now)
        }
    }

    pub fn start_job(&mut self, task: &Task) -> Result<()> {
        let mut job = self.new_job(task);
        if let Some(earlier) = self.run.set_aside_task(&task.id) {
            job = earlier.resumed_in(job);
        }
        job.placement = self.run.placement_for(task);
        if job.site() == Site::Lane {
            job.stage = Stage::Enter;
        }
        let (id, lane) = (job.id.clone(), job.worktree());
        self.run.jobs.push(job);
        let queued = Announcement::new(&task.description, EventDetails::TaskQueued { lane });
        self.announcements.push(queued.about(&task.id));
        if task.kind != TaskKind::Manual && !self.run.deferred_tasks.contains(&task.id) {
            return Ok(());
        }
        let reason = self.run.reasons_for_deferral.get(&task.id).cloned();
        self.tell_job(&id, JobInput::NeedsPerson(reason.unwrap_or_else(|| task.manual_reason())))
    }

    /// Tells every job that has an effect under way.
    pub fn tell_working_jobs(&mut self, input: &JobInput) -> Result<()> {
        let working = self.run.active_job().into_iter().chain(self.run.jobs_in_lanes());
        let ids: Vec<_> = working.map(|job| job.id.clone()).collect();
        ids.iter().try_for_each(|id| self.tell_job(id, input.clone()))
    }

    /// Applies what happens to a job between its effects, or in place of one.
    pub fn tell_job(&mut self, id: &JobId, input: JobInput) -> Result<()> {
        let mut job = self.run.job(id).ok_or_else(|| unknown(id))?.clone();
        let output = job.apply(input, &self.context.for_job(&self.run.view()))?;
        self.on_job_advanced(job, output)
    }

    pub fn on_job_advanced(&mut self, job: Job, output: JobOutput) -> Result<()> {
        self.run.usage += output.usage;
        self.announcements.extend(output.announcements);
        let place = self.run.jobs.iter().position(|it| it.id == job.id);
        let place = place.ok_or_else(|| unknown(&job.id))?;
        let previous = std::mem::replace(&mut self.run.jobs[place], job.clone());
        self.copy_from(&job, &previous);
        if let Stage::Abandoned(reason) = job.stage {
            self.run.jobs.remove(place);
            self.on_abandoned(&job, reason);
            // Only a step in the run's checkout has read the spec with no landing under way.
            self.run.is_selection_due = true;
            return if job.is_in_checkout() { self.select() } else { Ok(()) };
        }
        if job.is_accept_only && (output.error.is_some() || job.stage.needs_person()) {
            // It would fail again at every start, and costs little to ask for again.
            self.run.jobs.remove(place);
        }
        // The job, or one in another lane, may have an attempt to inspect.
        let has_bookkeeping =
            previous.stage != job.stage || (self.run.has_lanes() && !job.is_bookkeeping());
        match output.error {
            Some(error) if self.do_without_lane(&job, &error) => {}
            // Nothing was changed, and whoever has accepted the work is not here to be told.
            Some(error)
                if job.is_accept_only
                    && error.code == ErrorCode::Conflict
                    && self.run.sync.leased.is_some() =>
            {
                self.drop_answer(&error);
            }
            Some(error) if has_bookkeeping && !self.run.is_halting() => {
                self.tell_working_jobs(&JobInput::Interrupted)?;
                self.run.phase = Phase::Halting(Halt::Failed(error));
            }
            Some(error) => self.finalize_with(error),
            None => {}
        }
        Ok(())
    }

    /// Keeps what must outlast the job.
    fn copy_from(&mut self, job: &Job, previous: &Job) {
        if job.is_accept_only {
            return;
        }
        let run = &mut self.run;
        run.has_begun |= job.has_reference;
        run.has_accepted_work |= job.has_lost_reference;
        run.added_tasks = match job.added_tasks.checked_sub(previous.added_tasks) {
            Some(more) => run.added_tasks + more,
            None => job.added_tasks,
        };
        match job.corrections {
            0 => run.ralph_loop_attempts.remove(&job.task),
            used => run.ralph_loop_attempts.insert(job.task.clone(), used),
        };
    }

    fn on_abandoned(&mut self, job: &Job, reason: AbandonReason) {
        if job.is_in_checkout() {
            self.run.baseline = Freshness::Rerun;
        }
        self.run.sync.note_change();
        let task = &job.task;
        let corrections = job.healings.iter().filter(|it| it.spec_change.is_some()).count();
        if corrections > job.hints.len() && reason != AbandonReason::TickedByHand {
            let managed = ManagedFiles::new(self.context.settings, &self.context.spec.source);
            self.run
                .spec_files
                .extend(job.touched.iter().filter(|it| managed.is_spec(it)).cloned());
            self.run.must_commit_spec = true;
            self.run.serial += 1;
        }
        match reason {
            AbandonReason::Skipped => self.skip(task),
            AbandonReason::Blocked => self.on_set_aside(job),
            AbandonReason::Deferred => {
                let why = job.manual_reason.clone().map(|why| (task.clone(), why));
                self.run.reasons_for_deferral.extend(why);
                self.defer(task);
            }
            AbandonReason::TaskGone => {
                let message = "The task was removed, renumbered or split, so it is dropped";
                self.log(LogType::Notice, task, message);
            }
            AbandonReason::TickedByHand => {
                let left = job.touched.iter().filter(|_| job.leaves_work_in_tree(reason));
                self.run.note_uncommitted(left.cloned(), self.context);
                let message = match job.leaves_work_in_tree(reason) {
                    true => "Ticked by hand, so it is left as it is",
                    false => "Ticked by hand, so the work from its lane does not land",
                };
                self.log(LogType::Notice, task, message);
            }
        }
    }

    fn note_title(&mut self, id: &TaskId) {
        self.run
            .titles
            .extend(self.context.spec.task(id).map(|it| (id.clone(), it.description.clone())));
    }

    fn defer(&mut self, task: &TaskId) {
        self.note_title(task);
        if !self.run.deferred_tasks.contains(task) {
            self.run.deferred_tasks.push(task.clone());
            let message = format!("Task {task} needs a person, so it is left for the end");
            self.log(LogType::TaskSkipped, task, &message);
        }
    }

    pub fn skip(&mut self, task: &TaskId) {
        self.note_title(task);
        self.run.deferred_tasks.retain(|id| id != task);
        if !self.run.skipped_tasks.contains(task) {
            self.run.skipped_tasks.push(task.clone());
            self.log(LogType::TaskSkipped, task, "Skipped by a person; it stays open");
        }
    }

    pub fn on_job_landed(&mut self, job: &Job, landed: Landed) -> Result<()> {
        self.run.jobs.retain(|it| it.id != job.id);
        for note in
            job.candidate().map(|it| self.run.notes_on_files(it.changeset())).unwrap_or_default()
        {
            self.log(LogType::Notice, &job.task, &note);
        }
        let is_accepted = job.candidate().is_some_and(|it| it.accepted_through().is_some());
        self.run.set_aside.retain(|it| it.task != job.task);
        self.run.held.retain(|it| it.record.id != job.task);
        if !job.is_accept_only || !job.touched.is_empty() {
            self.run.blocked_in_a_row = 0;
            let is_current = !is_accepted && !job.was_halted;
            self.run.baseline = match job.candidate().filter(|_| is_current) {
                Some(it) if job.placement.is_some() => Freshness::ReuseIfStill(it.changeset().tree),
                Some(_) => Freshness::Reuse,
                None => Freshness::Rerun,
            };
            self.run.has_accepted_work |= is_accepted && !job.touched.is_empty();
            self.run.uncommitted.retain(|path| !job.touched.contains(path));
        }
        landed.record.iter().for_each(|record| self.run.remember(record.into()));
        match landed.record {
            Some(record) if record.held_for.is_some() => {
                self.run.tasks_with_tests.extend(record.added_tests.then(|| record.id.clone()));
                self.on_held(record);
            }
            Some(tick) if landed.is_ticked => self.on_ticked(tick),
            Some(EvidenceRecord { id, evidence, added_tests, .. }) => {
                let message =
                    format!("Its own work is done ({evidence}). It closes with its last child");
                self.log(LogType::Notice, &id, &message);
                self.run.tasks_with_tests.extend(added_tests.then(|| id.clone()));
                self.run.deferred_tasks.retain(|it| *it != id);
                self.run.settled_parents.push(id);
            }
            None => {
                let message =
                    "Its work is done, but it is not ticked: the task has changed in the spec";
                self.log(LogType::Notice, &job.task, message);
            }
        }
        self.on_committed(landed.parents, &landed.spec_files);
        self.select()
    }

    fn on_ticked(&mut self, tick: EvidenceRecord) {
        let EvidenceRecord {
            id, title, evidence, attempts, commit, usage, door, added_tests, ..
        } = tick;
        let commit = commit.map(|commit| commit.to_string());
        let details = EventDetails::TaskCompleted { evidence, attempts, commit, usage, door };
        self.announcements
            .push(Announcement::new(&format!("{title} ({evidence})"), details).about(&id));
        self.run.deferred_tasks.retain(|it| *it != id);
        self.run.skipped_tasks.retain(|it| *it != id);
        self.run.tasks_with_tests.extend(added_tests.then(|| id.clone()));
        self.run.completed_tasks.push(id);
    }

    /// Every landing ends here.
    pub fn on_committed(&mut self, parents: Vec<TaskId>, spec_files: &BTreeSet<PathBuf>) {
        // A job in a lane may have added to them since.
        self.run.spec_files.retain(|file| !spec_files.contains(file));
        self.run.must_publish = true;
        self.run.sync.note_change();
        for parent in parents {
            let message = "Closed with its last required child";
            let closed = Announcement::new(message, EventDetails::ParentCompleted {});
            self.announcements.push(closed.about(&parent));
            self.run.completed_tasks.push(parent);
        }
    }
}

fn unknown(job: &JobId) -> Error {
    Error::internal(format!("the run has no job {job}"))
}
