//! What each command does in each state, and the status that shows it.

use super::*;
use crate::domain::error::Error;
use crate::domain::gate::RedPolicy;
use crate::domain::job::{Freshness, Marker};
use crate::domain::queue::Draft;
use crate::domain::spec::TaskStatus;
use crate::domain::status::RunState;

const NESTED: &str = "- [ ] 1. Build parts\n  - [ ] 1.1 Build a\n- [ ] 2. Build b\n";

fn state(world: &World) -> RunState {
    world.run().status(world.spec()).state
}

#[test]
fn the_status_follows_the_run() {
    let mut world = at(TWO, is_agent);
    let flags = |world: &World| {
        let status = world.run().status(world.spec());
        (status.state, status.is_running, status.is_pausing, status.current_task)
    };
    assert_eq!(flags(&world), (RunState::Running, true, false, Some("1".into())));
    world.send(Command::Pause).unwrap();
    assert_eq!(flags(&world), (RunState::Running, true, true, Some("1".into())));
    world.settle();
    assert_eq!(flags(&world), (RunState::Paused, false, false, None));
    assert!(world.queue.is_paused(world.mode) && world.says("Paused"));
    world.send(Command::Pause).unwrap();
    world.gates = [false; 4].into();
    world.command(Command::Resume).unwrap();
    assert_eq!(state(&world), RunState::Blocked);
    assert!(world.error().unwrap().message.starts_with("task 2 is blocked after 3 corrections"));
    assert_eq!(world.send(Command::Pause).unwrap_err().code, ErrorCode::Conflict);
}

#[test]
fn a_run_that_fails_before_any_work_is_idle_and_leaves_the_markers() {
    let mut world = at(ONE, |stage| *stage == Stage::Begin);
    world.step_with(Some(Fault::Error));
    world.settle();
    assert_eq!((state(&world), world.finalizations[0].clears_markers), (RunState::Idle, false));
    world.send(Command::Stop).unwrap();
    let decide = Command::Decide { id: "1".into(), answer: Answer::Proceed, note: None };
    assert_eq!(world.send(decide).unwrap_err().code, ErrorCode::NotFound);
}

#[test]
fn an_error_in_an_attempt_has_it_inspected_and_the_first_error_is_reported() {
    let mut world = at(ONE, is_agent);
    world.step_with(Some(Fault::Error));
    assert!(matches!(world.run().active_job().unwrap().stage, Stage::Inspect(_)));
    world.apply(QueueInput::Unsaved(Error::internal("later"))).unwrap();
    world.settle();
    assert_eq!((world.error().unwrap().code, world.in_progress()), (ErrorCode::Io, 0));
    assert!(world.finalizations[0].clears_markers);
}

#[test]
fn every_end_is_reported_to_the_callback_under_a_key_of_its_own() {
    let mut world = at(ONE, is_agent);
    world.command(Command::Stop).unwrap();
    world.command(Command::Resume).unwrap();
    let callbacks: Vec<_> =
        world.finalizations.iter().filter_map(|it| it.callback.as_ref()).collect();
    assert_eq!(
        (callbacks[0].1.state, callbacks[1].1.state),
        (RunState::Paused, RunState::Completed)
    );
    assert_ne!(callbacks[0].0, callbacks[1].0);
}

#[test]
fn a_stop_keeps_a_service_from_resuming_an_interrupted_run() {
    for steps in 0..3 {
        let mut world = at(ONE, is_agent);
        world.crash();
        (0..steps).for_each(|_| assert!(world.step()));
        world.command(Command::Stop).unwrap();
        assert_eq!((world.run().halt(), world.calls.len()), (Some(&Halt::Stopped), 0), "{steps}");
    }
}

#[test]
fn a_shutdown_keeps_a_pause_and_refuses_further_requests() {
    for steps in 0..2 {
        let mut world = at(TWO, is_ready);
        world.send(Command::Pause).unwrap();
        (0..=steps).for_each(|_| assert!(world.step()));
        world.apply(QueueInput::Close).unwrap();
        world.settle();
        assert_eq!(world.run().halt(), Some(&Halt::Paused));
        assert_eq!(world.send(Command::Resume).unwrap_err().code, ErrorCode::NoService);
    }
}

#[test]
fn a_landing_that_holds_up_a_stop_is_not_repeated() {
    let mut world = at(ONE, is_ready);
    world.step_with(Some(Fault::Cancelled));
    assert!(world.run().active_job().is_some());
    world.send(Command::Stop).unwrap();
    world.step_with(Some(Fault::Cancelled));
    world.settle();
    assert_eq!((world.run().halt(), world.commits.len()), (Some(&Halt::Stopped), 0));
}

#[test]
fn a_restart_keeps_what_was_allowed_and_the_task_in_progress() {
    let mut world = World::new(NESTED);
    world
        .begin("a", RunOptions { no_commit: true, allow_red_baseline: true, ..attended() })
        .unwrap();
    world.step_until(is_agent);
    world.command(Command::Stop).unwrap();
    let only = |task: &str| RunOptions { task: Some(task.into()), ..attended() };
    assert_eq!(world.begin("a", only("2")).unwrap_err().code, ErrorCode::Conflict);
    world.start(only("1"));
    assert_eq!((world.completed(), world.commits.len()), (vec!["1.1", "1"], 0));
    assert_eq!(world.run().view().baseline.red, RedPolicy::Tolerate);
}

#[test]
fn a_retry_puts_a_skipped_task_back() {
    let mut world = at(NESTED, is_agent);
    world.send(Command::Skip("2".into())).unwrap();
    world.command(Command::Retry { task: "2".into(), note: None }).unwrap();
    assert_eq!(world.completed(), ["1.1", "1", "2"]);
}

#[test]
fn one_request_does_the_bookkeeping_and_calls_no_agent() {
    for (tasks, halt) in [(TWO, Halt::Paused), (ONE, Halt::Completed)] {
        let mut world = at(tasks, is_agent);
        world.command(Command::Stop).unwrap();
        world.mode = Mode::OneRequest;
        world.command(Command::Accept("1".into())).unwrap();
        assert_eq!((world.run().halt(), world.completed()), (Some(&halt), vec!["1"]));
        assert!(world.calls.is_empty() && !world.says("Paused"));
    }
}

#[test]
fn only_a_gate_that_has_just_passed_serves_as_the_next_baseline() {
    let baseline_after = |mut world: World| {
        world.step_until(|stage| *stage == Stage::Begin);
        let baseline = world.run().view().baseline;
        (baseline.freshness, baseline.red)
    };
    assert_eq!(baseline_after(at(TWO, is_agent)), (Freshness::Reuse, RedPolicy::Stop));

    let mut halted = at(TWO, is_ready);
    halted.step_with(Some(Fault::Error));
    halted.command(Command::Pause).unwrap();
    halted.send(Command::Resume).unwrap();
    assert_eq!(baseline_after(halted), (Freshness::Rerun, RedPolicy::Stop));

    let mut accepted = at(TWO, |stage| *stage == Stage::Gate);
    accepted.command(Command::Stop).unwrap();
    accepted.send(Command::Accept("1".into())).unwrap();
    assert_eq!(baseline_after(accepted), (Freshness::Rerun, RedPolicy::Tolerate));
}

#[test]
fn a_tick_with_no_work_that_cannot_be_committed_is_not_tried_at_every_start() {
    for fault in [Fault::Error, Fault::HookRefuses] {
        let mut world = at(TWO, is_agent);
        world.command(Command::Stop).unwrap();
        world.send(Command::Accept("2".into())).unwrap();
        world.step_until(is_ready);
        world.step_with(Some(fault));
        world.settle();
        assert_eq!((world.exit_code(), world.run().jobs.len()), (4, 1), "{fault:?}");
    }
}

#[test]
fn a_marker_is_set_by_hand_only_while_nothing_runs() {
    let mut world = at(TWO, is_agent);
    let queue_it =
        |world: &World| world.queue.marker_for(world.spec(), &"2".into(), TaskStatus::Queued);
    assert_eq!(queue_it(&world).unwrap_err().code, ErrorCode::ProjectLocked);
    world.command(Command::Stop).unwrap();
    assert_eq!(queue_it(&world), Ok(Some(Marker::Queued)));
    let leap = world.queue.marker_for(world.spec(), &"2".into(), TaskStatus::Completed);
    assert_eq!(leap.unwrap_err().code, ErrorCode::Conflict);
}

#[test]
fn a_draft_waits_for_the_run_outlasts_an_interruption_and_is_then_run() {
    let draft = |description: &str| {
        let (name, description) = ("b".to_owned(), description.to_owned());
        QueueInput::Draft(Draft { name, description, then_run: Some(attended()) })
    };
    let mut world = at(ONE, is_agent);
    assert_eq!(world.apply(draft(" ")).unwrap_err().code, ErrorCode::InvalidRequest);
    world.apply(draft("Build b")).unwrap();
    assert_eq!(world.apply(draft("Build c")).unwrap_err().code, ErrorCode::Conflict);
    assert_eq!(world.queue.next_draft(world.mode), None);
    world.settle();
    world.apply(QueueInput::Drafted(Err(Error::cancelled()))).unwrap();
    assert_eq!(world.queue.next_draft(Mode::Foreground), None);
    assert_eq!(world.queue.next_draft(world.mode).unwrap().name, "b");

    world.write_spec("b", ONE);
    world.apply(QueueInput::Drafted(Ok(world.specs["b"].source.location.clone()))).unwrap();
    world.settle();
    assert_eq!(world.completed_specs(), ["a", "b"]);
}
