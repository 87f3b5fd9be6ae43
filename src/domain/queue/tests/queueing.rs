//! Several specs, and what holds them up.

use super::*;
use crate::domain::status::RunState;

/// Three specs, of which the first is about to take its baseline.
fn three_queued() -> World {
    let mut world = at(ONE, |stage| *stage == Stage::Begin);
    for name in ["b", "c"] {
        world.write_spec(name, ONE);
        world.begin(name, attended()).unwrap();
    }
    world
}

#[test]
fn a_run_outlasts_a_crash_a_shutdown_or_a_stop_during_its_baseline() {
    let interruptions: [fn(&mut World); 3] = [
        World::crash,
        |world| {
            world.apply(QueueInput::Close).unwrap();
            world.settle();
            world.crash();
        },
        |world| {
            world.command(Command::Stop).unwrap();
            assert_eq!(world.calls.len(), 0);
            world.send(Command::Resume).unwrap();
        },
    ];
    for interrupt in interruptions {
        let mut world = three_queued();
        interrupt(&mut world);
        world.settle();
        assert_eq!(world.completed_specs(), ["a", "b", "c"]);
    }
}

#[test]
fn a_pause_or_a_late_stop_in_the_last_task_holds_the_queue_across_a_restart() {
    for is_stop in [false, true] {
        let mut world = three_queued();
        while is_stop && !world.queue.is_halting() {
            world.step();
        }
        world.command(if is_stop { Command::Stop } else { Command::Pause }).unwrap();
        assert_eq!(world.queue.status(world.spec(), world.mode).state, RunState::Paused);
        world.crash();
        world.settle();
        assert_eq!((world.completed_specs(), world.queue.is_paused(world.mode)), (vec!["a"], true));
        world.command(Command::Resume).unwrap();
        assert_eq!(world.completed_specs(), ["a", "b", "c"]);
    }
}

#[test]
fn a_paused_queue_does_not_hold_a_foreground_run_and_stays_paused() {
    let mut world = three_queued();
    world.command(Command::Pause).unwrap();
    world.mode = Mode::Foreground;
    world.begin("c", attended()).unwrap();
    world.settle();
    assert_eq!(world.queue.status(world.spec(), world.mode).state, RunState::Completed);
    assert_eq!(
        (world.queue.is_paused(world.mode), world.queue.is_paused(Mode::Service)),
        (false, true)
    );
}

#[test]
fn a_new_spec_waits_behind_a_paused_queue() {
    let mut world = three_queued();
    world.command(Command::Pause).unwrap();
    world.write_spec("d", ONE);
    world.begin("d", attended()).unwrap();
    world.settle();
    assert_eq!(world.queue.backlog.names(), ["b", "c", "d"]);
}

#[test]
fn a_run_that_gave_way_keeps_its_skips() {
    let mut world = at("- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n", is_agent);
    world.send(Command::Skip("2".into())).unwrap();
    world.command(Command::Pause).unwrap();
    world.crash();
    world.write_spec("b", ONE);
    world.begin("b", attended()).unwrap();
    world.settle();
    assert_eq!((world.completed_specs(), world.completed()), (vec!["b", "a"], vec!["1", "3"]));
}

#[test]
fn a_stopped_run_gives_way_to_another_spec_and_says_so() {
    let mut world = three_queued();
    world.command(Command::Stop).unwrap();
    world.begin("c", attended()).unwrap();
    assert!(
        world.announced.last().unwrap().message.starts_with("a is not finished, and is not queued")
    );
}

#[test]
fn a_pause_outlasts_a_crash() {
    let mut world = at(TWO, is_agent);
    world.send(Command::Pause).unwrap();
    world.crash();
    world.settle();
    assert_eq!((world.run().halt(), world.completed()), (Some(&Halt::Paused), vec!["1"]));
}

#[test]
fn a_foreground_run_puts_a_services_interrupted_run_back_in_the_queue() {
    let mut world = three_queued();
    world.mode = Mode::Foreground;
    world.crash();
    world.settle();
    world.begin("c", attended()).unwrap();
    world.settle();
    assert_eq!(
        (world.completed_specs(), world.queue.backlog.names()),
        (vec!["c"], vec!["a".into(), "b".into()])
    );
}

#[test]
fn a_run_with_work_in_the_tree_does_not_give_way() {
    let mut world = three_queued();
    world.gates = [false; 4].into();
    world.settle();
    assert_eq!((world.exit_code(), world.queue.backlog.runs.len()), (1, 2));
    world.mode = Mode::Foreground;
    assert_eq!(world.begin("b", attended()).unwrap_err().code, ErrorCode::Conflict);
}

#[test]
fn a_run_that_cannot_start_ends_with_its_error_and_the_next_one_starts() {
    let mut world = three_queued();
    world.step_with(Some(Fault::Error));
    world.settle();
    assert_eq!(
        (world.completed_specs(), world.count(LogType::ExecutionCompleted)),
        (vec!["b", "c"], 3)
    );
}

#[test]
fn the_queue_is_bounded() {
    let mut world = at(ONE, is_agent);
    let refused = (0..200).find_map(|number| {
        world.write_spec(&number.to_string(), ONE);
        world.begin(&number.to_string(), attended()).err()
    });
    assert_eq!((refused.unwrap().code, world.queue.backlog.runs.len()), (ErrorCode::Conflict, 100));
}
