//! One run: its decisions, commands and budgets.

use std::time::Duration;

use super::*;
use crate::domain::agent::Usage;
use crate::domain::decision::{Severity, Trigger};
use crate::domain::event::EventDetails;
use crate::domain::gate::TddHalf;
use crate::domain::job::{MAX_ADDED_TASKS, MAX_CRASHES};
use crate::domain::run::{RunInput, RunOutcome};

fn blocked() -> World {
    let mut world = World::new(TWO);
    world.gates = [false; 4].into();
    world.start(attended());
    world
}

#[test]
fn a_blocked_task_stays_blocked_until_a_person_acts() {
    let mut world = blocked();
    world.start(unattended());
    assert_eq!((world.exit_code(), world.calls.len()), (1, 4));

    world.command(Command::Retry { task: "1".into(), note: None }).unwrap();
    assert_eq!((world.exit_code(), world.completed()), (0, vec!["1", "2"]));

    let mut world = blocked();
    world.command(Command::Skip("1".into())).unwrap();
    assert_eq!((world.exit_code(), world.completed()), (0, vec!["2"]));

    let mut world = blocked();
    world.command(Command::Accept("1".into())).unwrap();
    assert_eq!((world.completed(), world.calls.len()), (vec!["1", "2"], 5));
}

#[test]
fn a_refused_command_leaves_the_state_as_it_was() {
    let mut world = World::new(TWO);
    world.begin("a", attended()).unwrap();
    world.step_until(is_agent);
    let before = world.queue.clone();
    let refused = [
        (Command::Accept("1".into()), ErrorCode::Conflict),
        (Command::Skip("9".into()), ErrorCode::NotFound),
        (Command::Retry { task: "2".into(), note: None }, ErrorCode::Conflict),
        (Command::Start(attended()), ErrorCode::ProjectLocked),
    ];
    for (command, code) in refused {
        assert_eq!(world.send(command).unwrap_err().code, code);
    }
    let misfit = world
        .apply(QueueInput::Run(RunInput::Done(Ok(RunOutcome::Done), Default::default())))
        .unwrap_err();
    assert_eq!(misfit.code, ErrorCode::Internal);
    assert_eq!(world.queue, before);
}

#[test]
fn a_checkpoint_calls_no_agent_and_waits_unless_nobody_is_there() {
    let mut world = World::new(CHECKPOINT);
    world.start(attended());
    let decision = world.run().pending_decision().unwrap().clone();
    assert_eq!(
        (decision.trigger, decision.severity, world.exit_code()),
        (Trigger::Checkpoint, Severity::Medium, 3)
    );
    world.answer(Answer::Defer, None).unwrap();
    assert_eq!(
        world.answer(Answer::Modify, Some(" ")).unwrap_err().code,
        ErrorCode::InvalidRequest
    );
    assert_eq!(world.run().pending_decision(), Some(&decision));

    world.start(unattended());
    assert_eq!((world.completed(), world.calls.join(" ")), (vec!["1", "2"], "2".to_owned()));
}

#[test]
fn a_stale_answer_is_refused() {
    let mut world = World::new(CHECKPOINT);
    world.start(attended());
    let id = world.run().pending_decision().unwrap().id.clone();
    world.answer(Answer::Modify, Some("Rename it")).unwrap();
    assert_eq!(world.calls, ["1"]);
    let again = world.command(Command::Decide { id, answer: Answer::Proceed, note: None });
    assert_eq!((again.unwrap_err().code, world.exit_code()), (ErrorCode::Conflict, 3));
}

#[test]
fn p45_a_manual_task_holds_up_everything_or_unattended_only_its_dependents() {
    let mut world = World::new(MANUAL);
    world.start(attended());
    assert_eq!((world.exit_code(), world.calls.len()), (3, 0));
    world.start(unattended());
    assert_eq!((world.exit_code(), world.completed()), (3, vec!["3"]));
    world.command(Command::Accept("1".into())).unwrap();
    assert_eq!((world.exit_code(), world.completed()), (0, vec!["3", "1", "2"]));
}

#[test]
fn a_stop_uses_no_correction_and_a_pause_holds_after_the_task() {
    let mut world = World::new(TWO);
    world.begin("a", attended()).unwrap();
    world.step_until(is_agent);
    world.command(Command::Stop).unwrap();
    assert_eq!((world.exit_code(), world.in_progress()), (3, 0));

    world.send(Command::Resume).unwrap();
    world.command(Command::Pause).unwrap();
    assert_eq!((world.run().halt(), world.completed()), (Some(&Halt::Paused), vec!["1"]));
    assert!(world.run().ralph_loop_attempts.is_empty());
}

#[test]
fn a_task_that_crashes_us_again_and_again_is_blocked() {
    let mut world = World::new(TWO);
    world.begin("a", attended()).unwrap();
    for _ in 0..MAX_CRASHES {
        world.step_until(is_agent);
        world.crash();
    }
    world.settle();
    assert_eq!((world.exit_code(), world.count(LogType::RalphLoopActivated)), (1, 0));
}

#[test]
fn each_budget_stops_the_run_resumably() {
    for spoil in [
        |world: &mut World| world.settings.budget.max_tokens = Some(10),
        |world: &mut World| world.settings.budget.max_cost_usd = Some(0.5),
        |world: &mut World| world.settings.budget.max_time = Some(Duration::from_secs(6)),
    ] {
        let mut world = World::new(TWO);
        world.settings.gate.review = crate::domain::settings::ReviewPolicy::Off;
        world.usage_per_call = Usage { input_tokens: 8, output_tokens: 2, cost_usd: Some(0.5) };
        spoil(&mut world);
        world.start(attended());
        world.crash();
        world.settle();
        assert_eq!((world.error().unwrap().code, world.calls.len()), (ErrorCode::BudgetSpent, 1));
        world.settings.budget = Default::default();
        world.start(attended());
        assert_eq!(world.completed(), ["1", "2"]);
    }
}

#[test]
fn an_agent_that_keeps_adding_tasks_is_put_to_a_person() {
    let mut world = World::new(TWO);
    world.inspection.added_tasks = MAX_ADDED_TASKS;
    world.start(unattended());
    assert_eq!((world.completed(), world.exit_code()), (vec!["1"], 3));
}

#[test]
fn with_tdd_a_code_task_has_two_halves_and_one_tick() {
    let mut world = World::new("- [ ] 1. Build a\n");
    world.start(RunOptions { tdd: true, ..attended() });
    let halves: Vec<_> = world
        .announced
        .iter()
        .filter_map(|it| {
            if let EventDetails::TaskStarted { half, .. } = it.details { Some(half) } else { None }
        })
        .collect();
    assert_eq!(halves, [TddHalf::Red, TddHalf::Green]);
    assert_eq!(world.completed(), ["1"]);
}
