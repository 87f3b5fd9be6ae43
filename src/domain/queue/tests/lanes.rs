//! Several jobs at once.

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::domain::agent::Usage;
use crate::domain::job::{Job, Site};
use crate::domain::run::RunInput;
use crate::domain::testing::seeded;

const FOUR: &str =
    "- [ ] 1. [P] Build a\n- [ ] 2. [P] Build b\n- [ ] 3. [P] Build c\n- [ ] 4. [P] Build d\n";

fn jobs(count: u32) -> RunOptions {
    RunOptions { jobs: Some(count), ..attended() }
}

/// A world in which the effects that are due take turns.
fn world(tasks: &str) -> World {
    let mut world = World::new(tasks);
    world.lanes.turns = (0..500).collect();
    world
}

fn job<'a>(world: &'a World, task: &str) -> Option<&'a Job> {
    world.run().jobs.iter().find(|job| job.task.as_str() == task)
}

#[track_caller]
fn step_until(world: &mut World, is_there: impl Fn(&World) -> bool) {
    while !is_there(world) {
        assert!(world.step(), "the run halted first");
    }
}

fn done(world: &World) -> String {
    let mut completed = world.completed();
    completed.sort_unstable();
    completed.join(" ")
}

#[test]
fn the_first_setback_is_free_and_after_the_second_the_task_runs_alone() {
    let mut world = world(FOUR);
    world.lanes.conflicts = vec!["1", "2", "2"];
    world.begin("a", jobs(3)).unwrap();
    step_until(&mut world, |it| {
        job(it, "2").is_some_and(|job| job.is_alone() && job.is_in_checkout())
    });
    assert_eq!(world.run().jobs.len(), 1);
    world.settle();
    assert_eq!(done(&world), "1 2 3 4");
    assert_eq!(world.run().ralph_loop_attempts, [("2".into(), 1)].into());
}

#[test]
fn a_lane_that_waits_for_a_person_holds_up_no_other_and_is_answered_meanwhile() {
    let mut world = world(FOUR);
    world.deleting = vec!["1"];
    world.begin("a", jobs(2)).unwrap();
    step_until(&mut world, |it| it.completed().len() == 2);
    let status = world.run().status(world.spec());
    assert!(status.is_running && status.decisions.len() == 1);
    world.answer(Answer::Proceed, None).unwrap();
    assert_eq!((&*done(&world), world.count(LogType::DecisionNeeded)), ("1 2 3 4", 1));
    assert_eq!(world.count(LogType::ExecutionStarted), 1);
}

#[test]
fn a_blocked_task_lets_the_other_lanes_finish_and_starts_no_more() {
    let mut world = world(FOUR);
    (world.lanes.hopeless, world.settings.ralph.max_attempts) = (vec!["1"], 0);
    world.start(jobs(2));
    assert_eq!((&*done(&world), world.exit_code()), ("2", 1));
    assert_eq!(world.finalizations[0].kept_lanes, [job(&world, "1").unwrap().lane()]);
    world.start(RunOptions { keep_going: true, ..jobs(2) });
    assert_eq!((&*done(&world), world.run().blocked_tasks()), ("2 3 4", vec!["1".into()]));
    assert_eq!(world.finalizations[1].kept_lanes, []);
}

#[test]
fn a_pause_lets_every_lane_land() {
    let mut world = world(FOUR);
    world.begin("a", jobs(3)).unwrap();
    step_until(&mut world, |it| !it.calls.is_empty());
    world.command(Command::Pause).unwrap();
    assert_eq!((&*done(&world), world.run().halt()), ("1 2 3", Some(&Halt::Paused)));
}

#[test]
fn the_budget_counts_every_lane_and_work_that_has_passed_still_lands() {
    let mut world = world(FOUR);
    world.settings.gate.review = crate::domain::settings::ReviewPolicy::Off;
    (world.usage_per_call, world.settings.budget.max_tokens) = (Usage::new(10, 0, None), Some(20));
    world.start(jobs(2));
    assert_eq!((&*done(&world), world.calls.len()), ("1 2", 2));
    assert_eq!(world.error().unwrap().code, ErrorCode::BudgetSpent);
}

#[test]
fn a_lost_job_actor_costs_no_other_job_its_step() {
    let mut world = world(FOUR);
    world.lanes.turns.clear();
    world.begin("a", jobs(2)).unwrap();
    step_until(&mut world, |it| job(it, "1").is_some_and(|job| job.stage == Stage::Agent));
    let (lost, other) = (job(&world, "1").unwrap().id.clone(), job(&world, "2").cloned());
    world.apply(QueueInput::Run(RunInput::JobLost(lost, Usage::default()))).unwrap();
    assert!(matches!(job(&world, "1").unwrap().stage, Stage::Inspect(_)));
    assert_eq!(job(&world, "2"), other.as_ref());
}

#[test]
fn a_run_goes_on_without_a_lane_that_has_no_room_but_not_without_any() {
    for (failures, expected) in [(1, ("1 2 3 4", 0)), (2, ("", 4))] {
        let mut world = World::new(FOUR);
        world.begin("a", jobs(2)).unwrap();
        for _ in 0..failures {
            step_until(&mut world, |it| !it.run().jobs.is_empty() && it.run().step().is_none());
            world.step_with(Some(Fault::Error));
        }
        world.settle();
        assert!(world.says("going on without lane 0"));
        assert_eq!((&*done(&world), world.exit_code()), expected);
    }
}

#[test]
fn the_plan_is_asked_for_once_and_again_when_the_list_changes() {
    let mut world = world("- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n");
    world.lanes.plan = r#"{"dependsOn": {"3": ["1"]}}"#;
    world.begin("a", jobs(4)).unwrap();
    step_until(&mut world, |it| !it.calls.is_empty());
    assert_eq!(world.run().status(world.spec()).current_tasks, ["1".into(), "2".into()]);
    world.command(Command::Pause).unwrap();
    assert_eq!(world.lanes.plans_made, 1);
    world.write_spec(
        "a",
        "- [x] 1. Build a\n- [x] 2. Build b\n- [ ] 3. Build c\n- [ ] 4. Build d\n",
    );
    world.command(Command::Resume).unwrap();
    assert_eq!((&*done(&world), world.lanes.plans_made), ("1 2 3 4", 2));
}

#[test]
fn a_run_without_jobs_finishes_what_is_in_lanes_and_then_takes_one_task_at_a_time() {
    let mut world = world(FOUR);
    world.begin("a", jobs(2)).unwrap();
    step_until(&mut world, |it| it.calls.len() == 2);
    world.command(Command::Stop).unwrap();
    world.begin("a", attended()).unwrap();
    step_until(&mut world, |it| job(it, "3").is_some());
    assert_eq!((&*done(&world), &job(&world, "3").unwrap().placement), ("1 2", &None));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_the_timing_tasks_land_in_order_once_and_never_on_a_rivals_tree(
        turns in vec(0..4usize, 0..400),
        count in 2..5u32,
        crash_before_steps in proptest::collection::btree_set(1..150usize, 0..3),
        conflicts in vec(proptest::sample::select(vec!["1", "2", "3", "6"]), 0..4),
    ) {
        let mut world = World::new(&format!(
            "{FOUR}  - _Depends: 1_\n- [ ] 5. Checkpoint - Ensure all tests pass\n- [ ] 6. [P] Build e\n- [ ] 7. [P] Build f\n"
        ));
        (world.lanes.turns, world.lanes.conflicts) = (turns.into(), conflicts);
        world.lanes.clashes = vec![["2", "3"]];
        world.begin("a", RunOptions { unattended: true, ..jobs(count) }).unwrap();
        for step in 0..2_000 {
            if crash_before_steps.contains(&step) && world.run().halt().is_none() {
                world.crash();
            }
            if !world.step() {
                break;
            }
            let jobs = &world.run().jobs;
            let mut lanes: Vec<_> = jobs.iter().filter(|it| !it.is_alone()).map(Job::lane).collect();
            lanes.sort();
            prop_assert!(lanes.is_sorted_by(|a, b| a < b) && lanes.iter().all(|it| it.number() < count));
            prop_assert!(jobs.iter().filter(|it| it.is_in_checkout()).count() <= 1);
            let is_one_alone = jobs.iter().any(|it| it.is_alone() && it.is_in_checkout());
            prop_assert!(!is_one_alone || jobs.iter().all(|it| it.site() != Site::Lane));
        }
        prop_assert_eq!((&*done(&world), world.commits.len()), ("1 2 3 4 5 6 7", 7));
        let place = |task| world.completed().iter().position(|it| *it == task).unwrap();
        prop_assert!(place("1") < place("4") && place("5") == 4);
        let attempts = |task| world.evidence.iter().find(|it| it.1.id.as_str() == task).unwrap().1.attempts;
        prop_assert!(attempts("2").max(attempts("3")) > 1);
        for (_, tick, files) in &world.evidence {
            prop_assert!(tick.snapshot == Some(*files) && world.trees_that_passed.contains(files));
        }
    }
}
