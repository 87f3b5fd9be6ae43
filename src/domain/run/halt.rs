//! Why a run comes to rest, and what a person can do then.

use serde::{Deserialize, Serialize};

use super::{Job, Pace, Run, Stage};
use crate::domain::decision::{Decision, Trigger};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::failure::Failure;
use crate::domain::settings::BudgetSettings;
use crate::domain::text::{counted, listed, one_line};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Paused,
    Stopped,
    /// Its process was ended or crashed. A service takes it up again by itself.
    Interrupted,
    /// The job waits for a decision, or is blocked.
    NeedsPerson,
    Failed(Error),
    Completed,
}

impl Halt {
    /// Whether the run has come to an end that others are told of, and is not merely held.
    pub fn is_an_end(&self, pace: Pace) -> bool {
        match self {
            Self::Completed => true,
            Self::Paused | Self::Interrupted => false,
            Self::Stopped | Self::NeedsPerson | Self::Failed(_) => pace == Pace::GoOn,
        }
    }
}

impl Run {
    /// What keeps the run from going on, if anything does.
    pub fn error(&self) -> Option<Error> {
        match self.halt()? {
            Halt::Failed(error) => Some(error.clone()),
            Halt::Completed => None,
            halt => self.job.as_ref().and_then(|job| self.question(job)).or_else(|| {
                let hint = format!("Go on with `specorch run {}`.", shell_word(&self.current_spec));
                matches!(halt, Halt::Stopped | Halt::Interrupted)
                    .then(|| Error::new(ErrorCode::Stopped, "the run was stopped", hint))
            }),
        }
    }

    fn question(&self, job: &Job) -> Option<Error> {
        match &job.stage {
            Stage::Blocked(failure) => Some(self.blocked(job, failure)),
            Stage::Waiting { decision, .. } => Some(self.waiting(decision)),
            _ => None,
        }
    }

    fn blocked(&self, job: &Job, failure: &Failure) -> Error {
        let corrections = self.ralph_loop_attempts.get(&job.task).copied().unwrap_or(0);
        let after = (corrections > 0)
            .then(|| format!(" after {}", counted(corrections as usize, "correction")));
        let mut message = format!(
            "task {} is blocked{}: {}",
            job.task,
            after.unwrap_or_default(),
            one_line(&failure.message, 400)
        );
        for healing in &job.healings {
            let (cause, correction) = (&healing.root_cause, &healing.correction);
            let (cause, correction) = (one_line(cause, 160), one_line(correction, 160));
            message +=
                &format!("\n  attempt {}: {cause}\n    tried: {correction}", healing.attempt);
        }
        let task = shell_word(job.task.as_str());
        let hint = format!(
            "Any work on it is still in the tree. Choose one, then run again:\n  \
             specorch retry {task} --note TEXT   try again, with your advice\n  \
             specorch skip {task}                set its work aside and leave it open\n  \
             specorch accept {task}              tick and commit it as it is"
        );
        Error::new(ErrorCode::TaskBlocked, message, hint)
    }

    fn waiting(&self, decision: &Decision) -> Error {
        let Decision { id, task_id, summary, .. } = decision;
        let mut message = format!("task {task_id} waits for a decision. {summary}");
        let mut hint = format!(
            "Answer with `specorch decide {id} proceed`, or with modify --note TEXT, reject or defer."
        );
        if decision.trigger == Trigger::ManualTask {
            let others: Vec<_> = self.deferred_tasks.iter().filter(|id| *id != task_id).collect();
            if !others.is_empty() {
                message += &format!(" Also left for a person: {}.", listed(others, 50));
            }
            let task = shell_word(task_id.as_str());
            hint = format!(
                "Once it is done: `specorch accept {task}`; or `specorch skip {task}`. {hint}"
            );
        }
        Error::new(ErrorCode::DecisionNeeded, message, hint)
    }

    pub(super) fn spent_budget(&self, budget: &BudgetSettings) -> Option<Error> {
        let cost = self.usage.cost_usd.unwrap_or(0.0);
        let (key, spent) = if budget.max_cost_usd.is_some_and(|most| cost >= most) {
            ("max_cost_usd", format!("${cost:.4}"))
        } else if budget.max_tokens.is_some_and(|most| self.usage.tokens() >= most) {
            ("max_tokens", format!("{} tokens", self.usage.tokens()))
        } else if self.time_left(budget).is_some_and(|left| left.is_zero()) {
            ("max_time", format!("{} s", self.active_ms / 1000))
        } else {
            return None;
        };
        let message =
            format!("the budget is spent: this run has used {spent}, which reaches budget.{key}");
        let hint = format!(
            "Raise budget.{key} in specorch.toml, then run again; restart a service first."
        );
        Some(Error::new(ErrorCode::BudgetSpent, message, hint))
    }
}

/// `word` as it can be pasted into a shell.
fn shell_word(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| one_line(word, 80), Into::into)
}
