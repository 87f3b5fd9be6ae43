//! Why a run halts, what a person can do then, and the status that shows it.

use super::held::HeldTask;
use serde::{Deserialize, Serialize};

use super::{Mode, Run};
use crate::domain::branch::Head;
use crate::domain::decision::{Decision, Trigger};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::failure::Failure;
use crate::domain::job::Obstacle;
use crate::domain::job::{Job, Stage};
use crate::domain::options::RunOptions;
use crate::domain::schedule::{Schedule, Selection};
use crate::domain::settings::BudgetSettings;
use crate::domain::spec::Spec;
use crate::domain::spec::TaskId;
use crate::domain::status::{RunState, Status, TaskCounts};
use crate::domain::text::{listed, shell_word};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    /// It was never asked to start. Such a run serves to accept a task.
    NotStarted,
    Paused,
    Stopped,
    /// Its process was ended or crashed. A service resumes it by itself.
    Interrupted,
    /// The job waits for a decision or is blocked, or all that is left needs a person.
    NeedsPerson,
    Failed(Error),
    Completed,
}

impl Halt {
    /// Whether the run has come to an end that others are told of, and is not just on hold.
    pub fn is_an_end(&self, mode: Mode) -> bool {
        match self {
            Self::Completed => true,
            Self::NotStarted | Self::Paused | Self::Interrupted => false,
            Self::Stopped | Self::NeedsPerson | Self::Failed(_) => mode != Mode::OneRequest,
        }
    }
}

impl Run {
    pub fn status(&self, spec: &Spec) -> Status {
        let counts = Status::counting(spec, &self.schedule(spec));
        let error = self.error(spec);
        let state = match (self.halt(), error.as_ref().map(|error| error.code)) {
            (None, _) => RunState::Running,
            (Some(Halt::Completed), _) => counts.state_by_counts(),
            (_, Some(ErrorCode::TaskBlocked)) => RunState::Blocked,
            (_, Some(ErrorCode::DecisionNeeded | ErrorCode::BudgetSpent)) => RunState::Waiting,
            _ if self.is_over() => RunState::Idle,
            _ => RunState::Paused,
        };
        let jobs = self.jobs.iter().filter(|job| !job.is_accept_only && !self.is_over());
        let blocked = jobs.clone().filter(|job| matches!(job.stage, Stage::Blocked(_)));
        let is_open = |id: &TaskId| !counts.completed_tasks.contains(id);
        let mut blocked_tasks: Vec<_> = blocked.map(|job| job.task.clone()).collect();
        blocked_tasks.extend(self.blocked_tasks().into_iter().filter(is_open));
        let held =
            self.held.iter().filter_map(HeldTask::decision).filter(|it| is_open(&it.task_id));
        // A decision shows only once it can be answered.
        let is_halted = self.halt().is_some();
        let pending = self.pending_decisions().filter(|_| is_halted || self.has_lanes());
        let decisions = pending.chain(held.clone().filter(|_| is_halted));
        Status {
            state,
            spec: Some(self.current_spec.clone()),
            run_id: Some(self.run_id.to_string()),
            whole_spec: self.counts_of_whole(spec).unwrap_or(counts.whole_spec),
            current_task: jobs.clone().next().map(|job| job.task.clone()),
            current_tasks: jobs.clone().map(|job| job.task.clone()).collect(),
            lanes: jobs.filter_map(|job| job.lane_status()).collect(),
            is_running: state == RunState::Running,
            is_pausing: self.pause_requested && state != RunState::Paused,
            skipped_tasks: self.skipped_tasks.clone(),
            manual_tasks: self.deferred_tasks.clone(),
            held_tasks: held.map(|decision| decision.task_id.clone()).collect(),
            failed_task: blocked_tasks.first().cloned(),
            blocked_tasks,
            error,
            decisions: decisions.cloned().collect(),
            usage: self.usage,
            branch: self.head.as_ref().and_then(Head::branch).map(ToString::to_string),
            worktree: self.worktree.clone(),
            pull_request: self.pull_request.clone(),
            remote: self.options.sync.clone(),
            dropped_answers: self.sync.dropped.clone(),
            run_command: (!self.is_over()).then(|| self.command_line()),
            active_ms: self.active_ms,
            ..counts
        }
    }

    /// `None` if the run's own counts leave nothing out.
    fn counts_of_whole(&self, spec: &Spec) -> Option<TaskCounts> {
        let RunOptions { task, until, include_optional, .. } = &self.options;
        let whole = Selection { include_optional: *include_optional, ..Selection::default() };
        (task.is_some() || until.is_some() || !self.skipped_tasks.is_empty())
            .then(|| TaskCounts::of(&Schedule::new(spec, whole)))
    }

    /// Why the run cannot continue, if it cannot.
    pub fn error(&self, spec: &Spec) -> Option<Error> {
        match self.halt()? {
            // An answer that was refused leaves the others to be given.
            Halt::Failed(error)
                if error.code == ErrorCode::Conflict
                    && let Some(summary) = self.summary(spec) =>
            {
                let message = format!("{}\n{}", error.message, summary.message);
                Some(Error::conflict(message, format!("{}\n{}", error.hint, summary.hint)))
            }
            Halt::Failed(error) => Some(error.clone()),
            Halt::Completed => None,
            Halt::NeedsPerson
                if self.jobs.iter().all(Job::is_waiting_as_manual)
                    && let Some(summary) = self.summary(spec) =>
            {
                Some(summary)
            }
            halt => self.questions().or_else(|| {
                matches!(halt, Halt::Stopped | Halt::Interrupted).then(|| self.stopped())
            }),
        }
    }

    /// What the jobs ask of a person. A blocked one comes first, and so decides the exit code.
    fn questions(&self) -> Option<Error> {
        let mut questions: Vec<_> = self.jobs.iter().filter_map(|job| self.question(job)).collect();
        questions.sort_by_key(|it| it.code != ErrorCode::TaskBlocked);
        questions.into_iter().reduce(|all, next| {
            let [message, hint] = [(&all.message, &next.message), (&all.hint, &next.hint)]
                .map(|(all, next)| format!("{all}\n{next}"));
            Error::new(all.code, message, hint)
        })
    }

    fn question(&self, job: &Job) -> Option<Error> {
        match &job.stage {
            Stage::Blocked(failure) => Some(blocked(job, failure)),
            Stage::Waiting { decision, .. } => Some(self.waiting(decision)),
            _ => None,
        }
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

    pub(super) fn spent_budget(&self, settings: &BudgetSettings) -> Option<Error> {
        let (own, cost) = (self.options.budget, self.usage.cost_usd.unwrap_or(0.0));
        let budget = own.or(settings);
        let (key, flag, spent) = if budget.max_cost_usd.is_some_and(|most| cost >= most) {
            ("max_cost_usd", own.max_cost_usd.and(Some("--max-cost")), format!("${cost:.4}"))
        } else if budget.max_tokens.is_some_and(|most| self.usage.tokens() >= most) {
            let spent = format!("{} tokens", self.usage.tokens());
            ("max_tokens", own.max_tokens.and(Some("--max-tokens")), spent)
        } else if self.time_left(settings).is_some_and(|left| left.is_zero()) {
            let spent = format!("{} s", self.active_ms / 1000);
            ("max_time", own.max_time_ms.and(Some("--max-time")), spent)
        } else {
            return None;
        };
        let (limit, hint) = match flag {
            Some(flag) => (flag.to_owned(), format!("Run again with a higher {flag}.")),
            None => (
                format!("budget.{key}"),
                format!(
                    "Raise budget.{key} in specorch.toml, then run again; restart a service first."
                ),
            ),
        };
        let message =
            format!("the budget is spent: this run has used {spent}, which reaches {limit}");
        Some(Error::new(ErrorCode::BudgetSpent, message, hint))
    }
}

fn blocked(job: &Job, failure: &Failure) -> Error {
    let task = shell_word(job.task.as_str());
    let place = job.place();
    let hint = format!(
        "Any work on it is {place}. Choose one, then run again:\n  \
         specorch retry {task} --note TEXT   try again, with your advice\n  \
         specorch skip {task}                set its work aside and leave it open\n  \
         specorch accept {task}              tick and commit it as it is"
    );
    let report = job.blocked_report(&Obstacle::Failure(failure.clone().into()));
    Error::new(ErrorCode::TaskBlocked, report, hint)
}
