//! The job's transition function.

use super::set_aside::Obstacle;
use std::path::PathBuf;

use super::*;
use crate::domain::agent::Usage;
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::event::{Announcement, EventDetails};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::log::LogType;

/// Crashes in a row, with no effect completed, after which the task is blocked.
pub const MAX_CRASHES: u32 = 5;

/// Everything that can happen to a job.
#[derive(Debug, Clone)]
pub enum JobInput {
    /// The effect has ended. An error with the code `Stopped` means that it was cancelled.
    Done(Result<JobOutcome>, Usage),
    /// The effect was cancelled, or lost with its actor.
    Interrupted,
    /// The effect was lost with the whole process.
    Crashed,
    /// The run has halted.
    Halted,
    /// The run starts again, perhaps with other options or an edited spec.
    Restarted,
    /// The task is not the agent's to do, for this reason.
    NeedsPerson(String),
    NotLanded(LandingFailure),
    Decide(DecisionReply),
    Retry {
        note: Option<String>,
        door: Door,
    },
    Skip(Door),
    Accept(Door),
}

/// Why a candidate did not land. Nothing is ticked or committed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LandingFailure {
    /// The checkout is no longer the candidate's tree. These files differ; with none, its base
    /// commit has moved or its snapshot is lost.
    Stale(Vec<PathBuf>),
    /// A git hook put other content for these files in the commit.
    HookChanged(Vec<PathBuf>),
    /// A git hook refused the commit, after changing these files.
    HookRefused { output: String, changed: Vec<PathBuf> },
}

/// What a transition tells the run.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct JobOutput {
    pub announcements: Vec<Announcement>,
    /// What the effect's agent calls used.
    pub usage: Usage,
    /// Why the run cannot continue, if it cannot.
    pub error: Option<Error>,
}

/// A transition in progress. Its rules return the job's next stage.
pub(super) struct JobTransition<'a> {
    pub job: Job,
    pub context: &'a JobContext<'a>,
    pub output: JobOutput,
}

impl Job {
    /// Takes `input` to the next state.
    ///
    /// An error means that the input does not fit the state, which is then unchanged.
    pub fn apply(&mut self, input: JobInput, context: &JobContext<'_>) -> Result<JobOutput> {
        let mut next = JobTransition { job: self.clone(), context, output: JobOutput::default() };
        let stage = next.on_input(input)?;
        *self = Self { stage, ..next.job };
        self.settle_site();
        Ok(next.output)
    }
}

impl JobTransition<'_> {
    pub fn announce(&mut self, message: &str, details: EventDetails) {
        self.push(Announcement::new(message, details));
    }

    pub fn notice(&mut self, log_type: LogType, message: &str) {
        self.push(Announcement::notice(message).logged_as(log_type));
    }

    pub fn push(&mut self, announcement: Announcement) {
        self.output.announcements.push(announcement.about(&self.job.task));
    }

    fn on_input(&mut self, input: JobInput) -> Result<Stage> {
        Ok(match input {
            JobInput::Done(outcome, usage) => {
                self.job.usage += usage;
                self.output.usage = usage;
                match outcome {
                    Ok(outcome) => self.on_outcome(outcome)?,
                    Err(error) => self.on_error(error),
                }
            }
            JobInput::Interrupted => self.interrupted(),
            JobInput::Crashed => self.on_crash(),
            JobInput::Halted => self.on_halted(),
            JobInput::Restarted => self.on_restarted(),
            JobInput::NeedsPerson(reason) => self.wait_as_manual(reason),
            JobInput::NotLanded(failure) => self.on_not_landed(failure)?,
            JobInput::Decide(reply) => self.on_answer(reply)?,
            JobInput::Retry { note, door } => self.on_retry(note, door),
            JobInput::Skip(door) => self.on_skip(door),
            JobInput::Accept(door) => self.on_accept(door),
        })
    }

    fn on_outcome(&mut self, outcome: JobOutcome) -> Result<Stage> {
        use JobOutcome as O;
        if matches!(outcome, O::Done) && self.job.must_resume() {
            self.job.was_halted = false;
            return Ok(self.job.stage.clone());
        }
        // Recovery itself inspects and reopens an attempt, or merges again, which is no sign of progress.
        let is_recovery = match self.job.stage {
            Stage::Inspect(CallEnd::Interrupted)
            | Stage::Prepare
            | Stage::Withdraw(Withdrawal::Interrupted) => true,
            Stage::Begin | Stage::Merge => self.job.is_landing(),
            _ => false,
        };
        if !is_recovery {
            self.job.crashes = 0;
        }
        Ok(match (self.job.stage.clone(), outcome) {
            (_, O::ReferenceLost) => self.ask_about_lost_reference(),
            (_, O::LaneLost) => self.on_lane_lost(),
            (Stage::Enter, O::Entered(folder)) => self.on_entered(folder),
            (Stage::Merge, O::Merged(result)) => self.on_merged(*result),
            (Stage::Leave(candidate), O::Left(left)) => self.on_left(&candidate, *left),
            (Stage::Withdraw(why), O::Undone(sentence)) => self.on_withdrawn(why, sentence),
            (Stage::Leave(candidate), O::Stale(paths)) => {
                self.job.held_for = None;
                self.on_stale(&candidate, &paths)
            }
            (Stage::Begin | Stage::Prepare, O::Done) => self.open_attempt(),
            (Stage::Agent, O::AgentCalled(result)) => self.on_agent_called(result),
            (Stage::Inspect(end), O::Inspected(found)) => self.on_inspected(end, found),
            (Stage::Gate, O::Gated { verdict, tree, user_spec_text }) => {
                self.on_gated(*verdict, *tree, &user_spec_text)
            }
            (Stage::Review { assessment, changeset }, O::Reviewed { review, user_spec_text }) => {
                self.on_reviewed(&assessment, *changeset, review, &user_spec_text)
            }
            (Stage::Undo { then, .. }, O::Undone(sentence)) => self.on_undone(sentence, then),
            (Stage::Analyze(failure), O::Analyzed { analysis, remembered }) => {
                self.on_analyzed(*failure, analysis, remembered)
            }
            (Stage::Correct(edit), O::Done) => self.on_corrected(edit),
            (Stage::Correct(_), O::EditFailed(error)) => self.on_edit_failed(error),
            (Stage::Research(failure), O::Researched(found)) => self.on_researched(*failure, found),
            (Stage::Diff(candidate), O::Diff(diff)) => self.decide_on(candidate, &diff),
            (Stage::Accept(door), O::Tree(tree)) => self.on_tree_accepted(*tree, door),
            (Stage::FreezeTests(_), O::Done) => self.start_green_half(),
            (Stage::FreezeTests(candidate), O::Stale(paths)) => self.on_stale(&candidate, &paths),
            (Stage::Restore(accepted), O::Restored(restored)) => {
                self.on_restored(accepted, restored)
            }
            (Stage::Abandon(reason), O::Abandoned { undone, work, left_out }) => {
                // A retry starts from what was kept, so what that lacked is lacking still.
                if self.job.left_out.is_empty() {
                    self.job.left_out = left_out;
                }
                self.job.work = work.or(self.job.work.take());
                self.on_abandoned(reason, undone)
            }
            (stage, outcome) => {
                return Err(Error::internal(format!("{outcome:?} cannot end {stage:?}")));
            }
        })
    }

    pub fn on_error(&mut self, error: Error) -> Stage {
        if let Some(stage) = self.set_aside_for(&error) {
            return stage;
        }
        self.output.error = Some(error).filter(|error| error.code != ErrorCode::Stopped);
        self.interrupted()
    }

    /// An agent's half-done attempt is inspected, and merged work is withdrawn. Any other effect
    /// is simply repeated.
    fn interrupted(&self) -> Stage {
        match &self.job.stage {
            Stage::Agent => Stage::Inspect(CallEnd::Interrupted),
            _ if self.job.is_landing() && !self.job.is_bookkeeping() => {
                Stage::Withdraw(Withdrawal::Interrupted)
            }
            stage => stage.clone(),
        }
    }

    fn on_crash(&mut self) -> Stage {
        self.job.crashes += 1;
        // The next start blocks it, after the bookkeeping. This is for when that crashes too.
        if self.job.crashes > MAX_CRASHES { self.block_for_crashes() } else { self.interrupted() }
    }

    pub fn keeps_crashing(&self) -> bool {
        self.job.crashes >= MAX_CRASHES
    }

    fn block_for_crashes(&mut self) -> Stage {
        self.stay_in_checkout();
        let crashes = self.job.crashes;
        let message = format!("specorch itself crashed {crashes} times in a row in this task");
        self.block(Failure::new(FailureSource::Agent, &message, ""))
    }

    fn on_halted(&mut self) -> Stage {
        self.job.was_halted = true;
        (self.job.reruns.stale, self.job.reruns.hooks) = (0, 0);
        match self.job.stage {
            // The diff would show files that a person may have changed since the tests ran.
            Stage::Review { .. } | Stage::Diff(_) if !self.job.is_landing() => Stage::Gate,
            _ => self.interrupted(),
        }
    }

    fn on_restarted(&mut self) -> Stage {
        if self.keeps_crashing() && !self.job.stage.needs_person() {
            self.job.stage = self.block_for_crashes();
        }
        match (self.reason_to_abandon(), self.job.stage.clone()) {
            (Some(reason), _) => Stage::Abandon(reason),
            (None, Stage::Blocked(failure)) if self.keeps_going() => {
                self.set_aside(Obstacle::Failure(failure))
            }
            (None, _) => self.reconsider_decision(),
        }
    }
}
