//! What a job does in place of waiting for a person, when the run keeps going.

use serde::{Deserialize, Serialize};

use super::effect::Restored;
use super::machine::JobTransition;
use super::state::{AbandonReason, AfterUndo, CallEnd, Job, Pending, Stage, UndoTarget};
use crate::domain::decision::{Decision, Door, Trigger};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::failure::{Failure, FailureSource};
use crate::domain::gate::TddHalf;
use crate::domain::id::Revision;
use crate::domain::log::LogType;
use crate::domain::spec::TaskKind;
use crate::domain::text::{counted, head_and_tail, listed, one_line, shell_word};

/// A held decision is saved with every later step of the run, and its commit has the whole diff.
const MAX_HELD_DIFF_BYTES: usize = 8_000;

/// Why a task cannot go on without a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Failure(Box<Failure>),
    /// With the decision's summary.
    Decision(String),
}

impl Job {
    /// Says why it is blocked, what was tried, and what the agent was not allowed to do.
    pub fn blocked_report(&self, obstacle: &Obstacle) -> String {
        let mut report = format!("task {} is blocked", self.task);
        if self.corrections > 0 {
            report += &format!(" after {}", counted(self.corrections as usize, "correction"));
        }
        report += &match obstacle {
            Obstacle::Failure(failure) => format!(": {}", one_line(&failure.message, 400)),
            Obstacle::Decision(summary) => {
                format!(", as it needs a yes: {}", one_line(summary, 400))
            }
        };
        for healing in &self.healings {
            let [cause, tried] =
                [&healing.root_cause, &healing.correction].map(|it| one_line(it, 160));
            report += &format!("\n  attempt {}: {cause}\n    tried: {tried}", healing.attempt);
        }
        for command in &self.calls.denied {
            report += &format!("\n  denied to the agent: {command}");
        }
        report
    }

    /// Where its work is, to follow "is".
    pub fn place(&self) -> String {
        match (self.lane_folder(), self.placement.as_ref().and(self.work.as_ref())) {
            (Some(folder), _) => format!("in {}", folder.display()),
            (None, Some(work)) => format!("on {work}"),
            (None, None) => "still in the tree".to_owned(),
        }
    }

    /// The ref that keeps this job's work. No other job has the same, so none is overwritten.
    pub(super) fn ref_for_work(&self, spec: &str) -> Revision {
        let safe = |text: &str| {
            let is_safe = |c: char| c.is_ascii_alphanumeric() || c == '.';
            let text: String =
                text.chars().take(60).map(|c| if is_safe(c) { c } else { '-' }).collect();
            text.replace("..", "-")
        };
        let (spec, task) = (safe(spec), safe(self.task.as_str()));
        format!("refs/specorch/aside/{}-task-{task}-{}", spec.trim_matches('.'), self.id)
            .as_str()
            .into()
    }
}

impl JobTransition<'_> {
    /// Whether it leaves the checkout rather than wait there, where no other machine would find it.
    /// A job that keeps crashing the process could crash it again while it is set aside.
    pub fn keeps_going(&self) -> bool {
        let options = &self.context.run.options;
        (options.keep_going || options.sync.is_some())
            && !self.job.is_accept_only
            && !self.keeps_crashing()
    }

    pub fn set_aside(&mut self, obstacle: Obstacle) -> Stage {
        self.job.obstacle = Some(obstacle);
        Stage::Abandon(AbandonReason::Blocked)
    }

    /// Sets the task aside for an error that its own work has brought about, and that need not end
    /// the run: the same suite has run before it, and other tasks may be allowed their edits.
    pub fn set_aside_for(&mut self, error: &Error) -> Option<Stage> {
        let source = match (&self.job.stage, error.code) {
            (Stage::Inspect(_), ErrorCode::AgentDenied) => FailureSource::Agent,
            (Stage::Gate, ErrorCode::NoSuite | ErrorCode::PrepareFailed | ErrorCode::Sandbox) => {
                FailureSource::Suite
            }
            _ => return None,
        };
        let message = format!("{}. {}", error.message.trim_end_matches('.'), error.hint);
        let goes_on = self.context.run.options.keep_going && self.keeps_going();
        goes_on.then(|| self.block(Failure::new(source, &message, "")))
    }

    /// The stage in which a person's acceptance is carried out.
    pub fn accepting(&mut self, door: Door) -> Stage {
        match self.job.work {
            Some(_) => self.accepting_unmerged(door).unwrap_or(Stage::Restore(Some(door))),
            None => Stage::Accept(door),
        }
    }

    /// The stage that lets the run go on although `decision` is open, if there is one.
    pub fn go_on_without(&mut self, decision: &Decision, pending: &Pending) -> Option<Stage> {
        let run = self.context.run;
        // The spec itself orders a wait at a checkpoint, and only --unattended lifts that.
        let is_ordered = self.job.kind == TaskKind::Checkpoint && !run.options.unattended;
        if !self.keeps_going() || (is_ordered && run.options.sync.is_none()) {
            return None;
        }
        let obstacle = Obstacle::Decision(decision.summary.clone());
        let rewrites_a_spec = |trigger| trigger == Trigger::SpecRewrite;
        match pending {
            Pending::Manual | Pending::LostReference => None,
            Pending::Candidate(candidate)
                if run.may_hold
                    && !candidate.concerns().iter().any(|it| rewrites_a_spec(it.trigger)) =>
            {
                match self.job.half {
                    TddHalf::Red => {
                        self.job.red_concerns = self.job.not_yet_agreed(candidate.concerns())
                    }
                    TddHalf::Whole | TddHalf::Green => {
                        self.job.held_for = Some(held(decision).into())
                    }
                }
                Some(self.send_on(candidate.clone()))
            }
            _ if self.job.is_awaited => None,
            Pending::Candidate(_) | Pending::Correction(_) => Some(self.set_aside(obstacle)),
            Pending::SpecChange(_) => {
                self.job.obstacle = Some(obstacle);
                Some(Stage::Undo { target: UndoTarget::Spec, then: AfterUndo::SetAside })
            }
        }
    }

    pub fn on_restored(
        &mut self,
        accepted: Option<Door>,
        Restored { paths, conflicts }: Restored,
    ) -> Stage {
        let work = listed(&self.job.work, 1);
        self.job.touched.extend(paths);
        let clashing = listed(conflicts.iter().map(|path| path.display()), 10);
        match accepted {
            Some(door) if conflicts.is_empty() => {
                self.job.work = None;
                return Stage::Accept(door);
            }
            Some(_) => {
                let task = shell_word(self.job.task.as_str());
                let message =
                    format!("the work on task {task} conflicts with later work in {clashing}");
                let hint = format!(
                    "Nothing was changed. `specorch retry {task}` has the agent join them. If you \
                     have done the task yourself, tick its box."
                );
                self.output.error = Some(Error::conflict(message, hint));
                return if self.job.has_reference { Stage::Prepare } else { Stage::Begin };
            }
            None => self.notice(LogType::Notice, &format!("It starts from its work in {work}")),
        }
        self.job.work = None;
        if let (Some(note), None) = (&mut self.job.feedback.note, &self.job.feedback.failure) {
            *note += "\nThe earlier work on this task is in the tree.";
        }
        if !conflicts.is_empty() {
            self.job.feedback.undone.push(format!(
                "Your earlier changes to {clashing} conflict with later work, and are not in the \
                 tree. `git show {work}` has them."
            ));
        }
        // Work that only lacked a yes needs nothing more of the agent.
        match self.job.feedback.is_empty() {
            true => Stage::Inspect(CallEnd::Finished),
            false => Stage::Agent,
        }
    }
}

fn held(decision: &Decision) -> Decision {
    Decision {
        diff: head_and_tail(&decision.diff, MAX_HELD_DIFF_BYTES),
        rollback: "Reject it, and its commit is undone.".to_owned(),
        ..decision.clone()
    }
}
