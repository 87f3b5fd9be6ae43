//! A run that goes on without the tasks that need a person.

use std::time::Duration;

use super::world::World;
use super::*;
use crate::domain::decision::Answer;
use crate::domain::error::{Error, ErrorCode};
use crate::domain::notification::Occasion;
use crate::domain::run::{Command, Mode};
use crate::domain::spec::TaskId;
use crate::domain::status::{RunState, Status};

fn flat(count: usize) -> String {
    (1..=count).map(|id| format!("- [ ] {id}. Build part {id}\n")).collect()
}

/// A world in which each task passes at once, or else never.
fn with_outcomes(passes: &[bool]) -> World {
    let mut world = World::new(&flat(passes.len()));
    world.settings.ralph.max_attempts = 0;
    world.gates = passes.iter().copied().collect();
    world
}

fn status(world: &World) -> Status {
    world.queue.status(world.spec(), world.mode)
}

fn ids(ids: &[TaskId]) -> Vec<&str> {
    ids.iter().map(TaskId::as_str).collect()
}

fn holding_the_first(tasks: &str) -> World {
    let mut world = World::new(tasks);
    world.deleting = vec!["1"];
    world.start(on_own_branch());
    world
}

fn answer_held(world: &mut World, answer: Answer) {
    let held = world.queue.unfinished_runs().find_map(|run| run.held.first()).unwrap();
    let id = held.decision().unwrap().id.clone();
    world.command(Command::Decide { id, answer, note: Some("Keep the file".into()) }).unwrap();
}

#[test]
fn only_three_blocked_in_a_row_end_the_run() {
    let mut world = with_outcomes(&[false, false, true, false, false, false, true]);
    world.start(keep_going());
    assert_eq!((world.completed(), world.exit_code()), (vec!["3"], 1));
    assert_eq!(ids(&status(&world).blocked_tasks), ["1", "2", "4", "5", "6"]);
    assert!(world.error().unwrap().message.contains("ended early"));
    world.start(keep_going());
    assert_eq!((world.completed(), world.calls.len()), (vec!["3", "7"], 7));
}

#[test]
fn a_task_that_an_earlier_start_left_blocked_is_set_aside_too() {
    let mut world = with_outcomes(&[false, true]);
    world.start(attended());
    world.start(keep_going());
    assert_eq!((world.completed(), world.calls.len(), world.exit_code()), (vec!["2"], 2, 1));
}

#[test]
fn a_pause_is_a_pause_although_a_task_is_blocked() {
    let mut world = with_outcomes(&[false, true, true]);
    world.begin("a", keep_going()).unwrap();
    while world.calls.len() < 2 {
        world.step();
    }
    world.command(Command::Pause).unwrap();
    assert_eq!((status(&world).state, world.exit_code()), (RunState::Paused, 0));
}

#[test]
fn nothing_is_held_on_a_branch_of_the_users() {
    for branch in [Branch::Current, Branch::Named("feature".into())] {
        let mut world = World::new(TWO);
        world.deleting = vec!["1"];
        world.start(RunOptions { branch, ..keep_going() });
        assert_eq!((ids(&status(&world).blocked_tasks), world.commits.len()), (vec!["1"], 1));
        // Brought back, it is put to the person, with no further call to the agent.
        world.command(Command::Retry { task: "1".into(), note: None }).unwrap();
        world.answer(Answer::Proceed, None).unwrap();
        assert_eq!((world.completed(), world.calls.len()), (vec!["2", "1"], 2));
    }
}

#[test]
fn a_checkpoint_still_waits_unless_the_run_is_unattended() {
    let mut world = World::new(CHECKPOINT);
    world.start(on_own_branch());
    assert!(status(&world).question().is_some() && world.commits.is_empty());
}

#[test]
fn a_rejected_task_is_done_again_with_the_reason() {
    let mut world = holding_the_first(TWO);
    assert_eq!((ids(&status(&world).held_tasks), world.exit_code()), (vec!["1"], 3));
    world.deleting.clear();
    answer_held(&mut world, Answer::Reject);
    assert_eq!((world.completed(), world.exit_code()), (vec!["2", "1"], 0));
    assert_eq!(world.calls, ["1", "2", "1"]);
}

#[test]
fn the_queue_moves_on_from_a_run_with_a_held_task_and_keeps_its_question() {
    let mut world = holding_the_first(ONE);
    world.write_spec("b", ONE);
    world.deleting.clear();
    world.begin("b", attended()).unwrap();
    world.settle();
    world.crash();
    assert_eq!(status(&world).waiting_specs, ["a"]);
    answer_held(&mut world, Answer::Proceed);
    assert_eq!((world.completed_specs(), world.calls.len()), (vec!["b", "a"], 2));
}

#[test]
fn people_are_told_once_and_not_of_their_own_answers() {
    let told = |world: &World| -> Vec<Occasion> {
        let sent = world.finalizations.iter().filter_map(|it| it.notification.as_ref());
        sent.map(|(_, status)| Occasion::of(status)).collect()
    };
    let mut world = World::new(TWO);
    (world.mode, world.deleting) = (Mode::Service, vec!["1", "2"]);
    world.start(on_own_branch());
    answer_held(&mut world, Answer::Proceed);
    assert_eq!(told(&world), [Occasion::Waiting]);
    answer_held(&mut world, Answer::Proceed);
    assert_eq!(told(&world), [Occasion::Waiting, Occasion::Completed]);
}

#[test]
fn a_sleeping_machine_uses_none_of_the_time_budget() {
    let mut world = World::new(TWO);
    world.settings.budget.max_time = Some(Duration::from_secs(3_600));
    world.begin("a", attended()).unwrap();
    world.step_until(is_agent);
    world.sleep(Duration::from_secs(8 * 3_600));
    world.settle();
    assert_eq!((world.completed(), world.exit_code()), (vec!["1", "2"], 0));
}

#[test]
fn an_edit_that_the_agent_may_not_make_blocks_that_task_alone() {
    let mut world = World::new(TWO);
    world.denial = Some(Error::new(ErrorCode::AgentDenied, "it may not edit .npmrc", "Allow it."));
    world.inspection.changes.clear();
    world.start(keep_going());
    assert_eq!((world.completed(), world.calls.len()), (vec!["2"], 2));
    assert!(
        world
            .error()
            .unwrap()
            .message
            .contains("task 1 is blocked: it may not edit .npmrc. Allow it.")
    );
}

#[test]
fn a_yes_that_the_red_half_needs_holds_the_whole_task() {
    let mut world = World::new(ONE);
    world.deleting = vec!["1"];
    world.begin("a", RunOptions { tdd: true, ..on_own_branch() }).unwrap();
    world.step_until(|stage| matches!(stage, Stage::FreezeTests(_)));
    world.deleting.clear();
    world.settle();
    assert_eq!((ids(&status(&world).held_tasks), world.completed().len()), (vec!["1"], 0));
}

#[test]
fn a_retried_task_that_is_accepted_before_it_starts_still_gets_its_work() {
    let mut world = with_outcomes(&[false]);
    world.start(keep_going());
    world.send(Command::Retry { task: "1".into(), note: None }).unwrap();
    world.step_until(|stage| *stage == Stage::Begin);
    world.command(Command::Stop).unwrap();
    world.send(Command::Accept("1".into())).unwrap();
    assert!(matches!(world.run().jobs[0].stage, Stage::Restore(Some(_))));
    world.settle();
    assert_eq!(world.completed(), ["1"]);
}

#[test]
fn a_service_takes_every_answer_before_it_goes_on() {
    let mut world = with_outcomes(&[false, true, false]);
    (world.mode, world.deleting) = (Mode::Service, vec!["2"]);
    world.start(on_own_branch());
    world.deleting.clear();
    world.command(Command::Retry { task: "1".into(), note: None }).unwrap();
    assert!(world.error().unwrap().message.ends_with("Left for the next run: 1."));
    answer_held(&mut world, Answer::Reject);
    assert_eq!(world.calls.len(), 3);
    world.command(Command::Accept("3".into())).unwrap();
    assert_eq!((world.completed(), world.exit_code()), (vec!["3", "1", "2"], 0));
}

#[test]
fn a_retried_task_does_not_wait_for_a_later_manual_one() {
    let mut world = World::new("- [ ] 1. Build a\n- [ ] 2. Manually verify it in a browser\n");
    (world.settings.ralph.max_attempts, world.gates) = (0, [false].into());
    world.start(keep_going());
    world.command(Command::Retry { task: "1".into(), note: None }).unwrap();
    assert_eq!((world.completed(), world.exit_code()), (vec!["1"], 3));
}
