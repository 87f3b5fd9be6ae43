use serde_json::{Value, json};

use super::*;
use crate::domain::decision::{Concern, Decision, Severity, Trigger};
use crate::domain::log::LogType::{self, *};
use crate::domain::status::{RunState, Status};

type Line = (i64, LogType, &'static str, Value);

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn fold(lines: Vec<Line>) -> Timeline {
    let entry = |(second, event_type, task, context): Line| LogEntry {
        timestamp: at(second),
        event_type,
        task_id: (!task.is_empty()).then(|| task.into()),
        message: "Build".into(),
        run_id: context["runId"].as_str().map(str::to_owned),
        context,
    };
    let entries: Vec<_> = lines.into_iter().map(entry).collect();
    let mut fold = RunFold::new(RunStart::of(&entries[0]).unwrap());
    entries.into_iter().for_each(|entry| fold.add(entry));
    fold.finish()
}

fn started(second: i64) -> Line {
    let context =
        json!({"spec": "a", "runId": "r", "open": 1, "checkpoints": [], "manualTasks": []});
    (second, ExecutionStarted, "", context)
}

fn ended(second: i64, run: &str, state: RunState) -> Line {
    let (spec, run_id) = (Some("a".into()), Some(run.into()));
    let concerns = [Concern::new(Trigger::FilesDeleted, Severity::High, "")];
    let decision = Decision::new(&"d".into(), &"1".into(), &concerns, "");
    let decisions = decision.filter(|_| state == RunState::Waiting).into_iter().collect();
    let status = Status { spec, run_id, state, decisions, active_ms: 7, ..Status::default() };
    (second, ExecutionCompleted, "", json!(status))
}

fn attempt(second: i64, task: &'static str, number: u32) -> Line {
    (second, TaskStarted, task, json!({"attempt": number, "kind": "code", "half": "whole"}))
}

fn called(second: i64, task: &'static str) -> Line {
    let context = json!({
        "role": "implement", "attempt": 1, "agent": "x", "durationMs": 1, "transcript": "t",
        "usage": Usage::new(10, 1, Some(0.5)),
    });
    (second, AgentCalled, task, context)
}

fn answered(second: i64, task: &'static str, answer: &str) -> Line {
    (second, DecisionMade, task, json!({"id": "d", "answer": answer, "door": "http"}))
}

fn attempts(timeline: &Timeline) -> Vec<(&str, AttemptOutcome, u64)> {
    let all = timeline.attempts.iter();
    all.map(|it| (it.task_id.as_str(), it.outcome, it.worked_ms / 1000)).collect()
}

fn waits(timeline: &Timeline) -> Vec<(WaitCause, i64, Option<i64>)> {
    let all = timeline.waits.iter();
    all.map(|it| (it.cause, it.started.as_second(), it.ended.map(Timestamp::as_second))).collect()
}

#[test]
fn the_time_for_an_answer_is_one_wait_and_no_work() {
    let timeline = fold(vec![
        started(0),
        attempt(0, "1", 1),
        called(10, "1"),
        (12, DecisionNeeded, "1", json!({})),
        ended(13, "r", RunState::Waiting),
        answered(50, "1", "defer"),
        answered(100, "1", "modify"),
        started(101),
        attempt(102, "1", 2),
        (105, TaskCompleted, "1", json!({})),
    ]);
    assert_eq!(
        attempts(&timeline),
        [("1", AttemptOutcome::SentBack, 12), ("1", AttemptOutcome::Done, 3)]
    );
    assert_eq!(waits(&timeline), [(WaitCause::Person, 12, Some(100))]);
}

#[test]
fn lanes_are_timed_apart_and_a_limit_is_left_out() {
    let timeline = fold(vec![
        started(0),
        attempt(0, "1", 1),
        attempt(1, "2", 1),
        (2, Notice, "1", json!({"waitingUntil": at(60)})),
        called(5, "2"),
        (6, TaskHeld, "2", json!({})),
        called(64, "1"),
        (70, TaskCompleted, "2", json!({"runId": "other"})),
    ]);
    assert_eq!(
        attempts(&timeline),
        [("1", AttemptOutcome::Open, 6), ("2", AttemptOutcome::Held, 5)]
    );
    assert_eq!(waits(&timeline), [(WaitCause::Limit, 2, Some(60))]);
    let run = &timeline.runs[0];
    assert_eq!((run.calls, run.usage, run.active_ms), (2, Usage::new(20, 2, Some(1.0)), 64_000));
}

#[test]
fn a_crash_is_a_wait_and_another_runs_end_is_not_this_ones() {
    let timeline = fold(vec![
        started(0),
        attempt(0, "1", 1),
        called(4, "1"),
        started(900),
        attempt(900, "1", 1),
        (902, TaskCompleted, "1", json!({})),
        ended(903, "r", RunState::Completed),
        ended(9_000, "other", RunState::Idle),
    ]);
    assert_eq!(
        attempts(&timeline),
        [("1", AttemptOutcome::Interrupted, 4), ("1", AttemptOutcome::Done, 2)]
    );
    assert_eq!(waits(&timeline), [(WaitCause::Restart, 4, Some(900))]);
    assert_eq!((timeline.runs[0].ended, timeline.runs[0].active_ms), (at(903), 7));
}

#[test]
fn a_break_of_over_an_hour_begins_another_sitting() {
    let earlier = fold(vec![started(0), ended(100, "r", RunState::Completed)]);
    assert!(fold(vec![started(3_700)]).follows(&earlier));
    assert!(!fold(vec![started(3_701)]).follows(&earlier));
}
