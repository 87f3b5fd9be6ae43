//! Folds the log entries of one run into its timeline.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::*;
use crate::domain::decision::Answer;
use crate::domain::log::LogType;
use crate::domain::status::RunState;

/// The timeline of one run, as far as its entries have been added.
pub struct RunFold {
    run: RunRecord,
    attempts: Vec<Attempt>,
    waits: Vec<Wait>,
    /// The index of each task's latest attempt.
    latest: HashMap<TaskId, usize>,
    /// The tasks whose time is running, each with the moment up to which it is counted.
    working: HashMap<TaskId, Timestamp>,
    /// What the run waits for, if it has come to an end since its last start.
    halt: Option<WaitCause>,
}

impl RunFold {
    pub fn new(start: RunStart) -> Self {
        let (ended, usage, skipped_tasks) = (start.started, Usage::default(), Vec::new());
        Self {
            run: RunRecord { start, ended, active_ms: 0, calls: 0, usage, skipped_tasks },
            attempts: Vec::new(),
            waits: Vec::new(),
            latest: HashMap::new(),
            working: HashMap::new(),
            halt: None,
        }
    }

    pub fn add(&mut self, entry: LogEntry) {
        let LogEntry { timestamp: now, event_type, task_id, message, context, run_id } = entry;
        // Only a start opens a file, so this one also has the answers that other runs have got since.
        if run_id.is_some_and(|id| id != self.run.start.id) {
            return;
        }
        let details = EventDetails::deserialize(&context).unwrap_or(EventDetails::Notice {});
        match (&details, &task_id) {
            (EventDetails::ExecutionStarted { .. }, _) => self.on_started(now),
            (EventDetails::ExecutionCompleted(status), _)
                if status.spec.as_ref() == Some(&self.run.start.spec) =>
            {
                let is_asking = matches!(status.state, RunState::Waiting | RunState::Blocked);
                self.halt = Some(if is_asking { WaitCause::Person } else { WaitCause::Restart });
                (self.run.ended, self.run.active_ms) = (now, status.active_ms);
                self.run.skipped_tasks.clone_from(&status.skipped_tasks);
                self.working.clear();
                let is_asked = |wait: &Wait| {
                    status.decisions.iter().any(|it| wait.task_id.as_ref() == Some(&it.task_id))
                };
                for wait in self.waits.iter_mut().filter(|it| it.ended.is_none() && !is_asked(it)) {
                    wait.ended = Some(now);
                }
            }
            (EventDetails::AgentCalled { role, usage, .. }, _) if *role != Role::WriteSpec => {
                self.run.calls += 1;
                self.run.usage += *usage;
            }
            _ => {}
        }
        let Some(task) = task_id else { return };
        if self.halt.is_none() {
            self.run.active_ms += millis_between(self.run.ended, now);
            self.run.ended = now;
        }
        self.count_time(&task, now);
        self.follow_waits(&task, event_type, &details, now);
        match details {
            EventDetails::TaskStarted { attempt, half, lane, .. } => {
                self.open(task, message, (attempt, half, lane), now);
            }
            details => {
                if let Some(attempt) = self.latest.get(&task).map(|&at| &mut self.attempts[at]) {
                    attempt.absorb(event_type, details);
                }
            }
        }
    }

    pub fn finish(self) -> Timeline {
        let Self { run, attempts, waits, .. } = self;
        Timeline { runs: vec![run], attempts, waits, other_runs: Vec::new() }
    }

    fn on_started(&mut self, now: Timestamp) {
        let (cause, since) = (self.halt.take().unwrap_or(WaitCause::Restart), self.run.ended);
        let is_told_by_a_task = |wait: &Wait| {
            wait.cause == cause && wait.started <= since && wait.ended.is_none_or(|it| it >= since)
        };
        if now > since && !self.waits.iter().any(is_told_by_a_task) {
            self.wait(cause, None, since, Some(now));
        }
        self.run.ended = now;
        let is_open =
            |(_, at): &(&TaskId, &usize)| self.attempts[**at].outcome == AttemptOutcome::Open;
        let is_waiting = |task: &TaskId| {
            self.waits.iter().any(|it| it.ended.is_none() && it.task_id.as_ref() == Some(task))
        };
        let open = self.latest.iter().filter(is_open).map(|(task, _)| task.clone());
        self.working = open.filter(|task| !is_waiting(task)).map(|task| (task, now)).collect();
    }

    fn count_time(&mut self, task: &TaskId, now: Timestamp) {
        if let Some((since, &at)) = self.working.get_mut(task).zip(self.latest.get(task)) {
            let attempt = &mut self.attempts[at];
            attempt.worked_ms += millis_between(*since, now);
            (attempt.ended, *since) = (now, now.max(*since));
        }
    }

    fn follow_waits(
        &mut self,
        task: &TaskId,
        kind: LogType,
        details: &EventDetails,
        now: Timestamp,
    ) {
        use LogType::*;
        let is_answer = match details {
            EventDetails::DecisionAnswered { answer, .. } => *answer != Answer::Defer,
            _ => matches!(
                kind,
                DecisionMade | TaskStarted | TaskCompleted | TaskSkipped | TaskRetried
            ),
        };
        let mut own = self.waits.iter_mut().rev().filter(|it| it.task_id.as_ref() == Some(task));
        let mut is_waiting = false;
        match own.next() {
            Some(wait) if wait.cause == WaitCause::Limit => wait.ended = wait.ended.min(Some(now)),
            Some(wait) if wait.ended.is_none() && is_answer => {
                wait.ended = Some(now);
                self.working.extend(self.halt.is_none().then(|| (task.clone(), now)));
            }
            Some(wait) => is_waiting = wait.ended.is_none(),
            None => {}
        }
        match (kind, details) {
            (DecisionNeeded, _) if !is_waiting => {
                self.working.remove(task);
                self.wait(WaitCause::Person, Some(task), now, None);
            }
            (TaskCompleted | TaskBlocked | TaskHeld | TaskSkipped, _) => {
                _ = self.working.remove(task)
            }
            (_, &EventDetails::AgentLimited { waiting_until: Some(until) }) => {
                self.working.entry(task.clone()).and_modify(|since| *since = until);
                self.wait(WaitCause::Limit, Some(task), now, Some(until));
            }
            _ => {}
        }
    }

    fn wait(
        &mut self,
        cause: WaitCause,
        task: Option<&TaskId>,
        started: Timestamp,
        ended: Option<Timestamp>,
    ) {
        let (spec, task_id) = (self.run.start.spec.clone(), task.cloned());
        self.waits.push(Wait { cause, spec, task_id, started, ended });
    }

    fn open(
        &mut self,
        task_id: TaskId,
        title: String,
        (number, half, lane): (u32, TddHalf, Option<Lane>),
        now: Timestamp,
    ) {
        if let Some(at) = self.latest.insert(task_id.clone(), self.attempts.len()) {
            let previous = &mut self.attempts[at];
            previous.settle(match (previous.half, half) {
                (TddHalf::Red, TddHalf::Green) => AttemptOutcome::Red,
                _ => AttemptOutcome::Interrupted,
            });
        }
        self.working.insert(task_id.clone(), now);
        self.attempts.push(Attempt {
            spec: self.run.start.spec.clone(),
            task_id,
            title,
            number,
            half,
            lane,
            started: now,
            ended: now,
            worked_ms: 0,
            outcome: AttemptOutcome::Open,
            usage: Usage::default(),
            calls: Vec::new(),
            failure: None,
            cause: None,
            correction: None,
            spec_diff: None,
        });
    }
}

impl Attempt {
    fn absorb(&mut self, kind: LogType, details: EventDetails) {
        match (kind, details) {
            (
                _,
                EventDetails::AgentCalled {
                    role,
                    agent,
                    model,
                    duration_ms,
                    usage,
                    transcript,
                    ..
                },
            ) => {
                self.usage += usage;
                self.calls.push(CallSummary { role, agent, model, duration_ms, usage, transcript });
            }
            (_, EventDetails::TaskFailed { failure, .. }) => {
                self.failure = Some(*failure);
                self.settle(AttemptOutcome::Failed);
            }
            (_, EventDetails::RalphLoopCompleted { root_cause, correction, .. }) => {
                (self.cause, self.correction) = (Some(root_cause), Some(correction));
            }
            (_, EventDetails::SpecCorrected { diff, .. }) => _ = self.spec_diff.get_or_insert(diff),
            (_, EventDetails::DecisionAnswered { answer: Answer::Modify | Answer::Reject, .. }) => {
                self.settle(AttemptOutcome::SentBack);
            }
            (LogType::TaskCompleted, _) => self.settle(AttemptOutcome::Done),
            (LogType::TaskHeld, _) => self.settle(AttemptOutcome::Held),
            (LogType::TaskSkipped | LogType::TaskBlocked, _) => self.settle(AttemptOutcome::Left),
            _ => {}
        }
    }

    /// The first outcome stands, unless it only put the question to a person.
    fn settle(&mut self, outcome: AttemptOutcome) {
        if matches!(self.outcome, AttemptOutcome::Open | AttemptOutcome::Held) {
            self.outcome = outcome;
        }
    }
}

/// 0 if the clock was set back.
fn millis_between(start: Timestamp, end: Timestamp) -> u64 {
    end.duration_since(start).as_millis().try_into().unwrap_or(0)
}
