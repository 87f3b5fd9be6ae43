//! What one machine leaves, and the next takes up.

use rustix::process::Signal;
use serde_json::json;

use super::*;

#[test]
fn each_task_is_pushed_as_it_lands_and_a_clone_carries_on_after_a_kill() {
    let team = Team::new(THREE, "sync.lease = '1s'", HOLD_AT_2);
    let (_first, run) = team.machine_at_work();
    assert_eq!(team.landed(), ["1"]);
    run.kill();
    team.project.release();

    let second = team.machine();
    second.specorch(&RUN).exits(0).says("taking over");
    assert_eq!(team.landed(), ["1", "2", "3"]);
    assert_eq!(team.work(), ["1 1", "2 1", "2 1", "3 1"]);
    assert_eq!(second.evidence(), ["1 tested", "2 tested", "3 tested"]);
    assert_eq!(team.status()["state"], "completed");
    team.machine().specorch(&RUN).exits(0);
    assert_eq!(team.work().len(), 4);
}

#[test]
fn sigterm_frees_the_lease_and_the_first_machine_can_return() {
    let team = Team::new(THREE, "sync.lease = '1h'", HOLD_AT_2);
    let (first, run) = team.machine_at_work();
    run.signal(Signal::TERM);
    run.wait().exits(143);
    assert_eq!(team.status()["state"], "paused");
    team.project.release();
    team.machine().specorch(&[&RUN[..], &["--until", "2"]].concat()).exits(0);

    first.specorch(&RUN).exits(0).says("superseded");
    assert_eq!(team.landed(), ["1", "2", "3"]);
    assert_eq!(first.evidence(), ["1 tested", "2 tested", "3 tested"]);
    first.assert_clean();
}

#[test]
fn the_same_machine_keeps_its_task_and_waits_for_no_lease_of_its_own() {
    let agent = "[ -e src/part$TASK.txt ] && : > $OUT/kept; do_task; [ $TASK != 2 ] || hold";
    let team = Team::new(THREE, "sync.lease = '1h'", agent);
    let (machine, run) = team.machine_at_work();
    run.kill();
    team.project.release();
    machine.specorch(&["run"]).exits(0);
    assert_eq!(team.landed(), ["1", "2", "3"]);
    assert!(team.project.outside("kept").exists());
}

#[test]
fn corrections_that_a_vanished_machine_has_used_stay_used() {
    let config = "sync.lease = '1s'\nralph.max_attempts = 1";
    let team = Team::new(THREE, config, "botch_task; [ $ATTEMPT = 1 ] || hold");
    let (_first, run) = team.machine_at_work();
    wait_until("a renewal has the correction", || {
        team.record()["run"]["ralphLoopAttempts"]["1"] == 1
    });
    run.kill();
    team.machine().specorch(&RUN).exits(1);
    assert_eq!(team.work(), ["1 1", "1 2", "1 1"]);
}

#[test]
fn a_spent_budget_is_spent_on_every_machine() {
    let team = Team::new(THREE, "", "do_task");
    let run = [&RUN[..], &["--max-time", "1ms"]].concat();
    team.machine().specorch(&run).exits(3).says("the budget is spent");
    let spent = team.status()["activeMs"].as_u64().unwrap();
    let status = team.machine().specorch(&[&run[..], &["--json"]].concat()).exits(3).json();
    assert!(spent > 0 && status["activeMs"].as_u64().unwrap() > spent);
    assert_eq!(status["runId"], team.record()["run"]["runId"]);
}

#[test]
fn lanes_in_a_worktree_are_carried_on_too() {
    let tasks = "- [ ] 1. Build a\n- [ ] 2. Build b\n  - _Depends: 1_\n- [ ] 3. Build c\n  - _Depends: 1_\n";
    let team = Team::new(tasks, "run = { jobs = 2, overnight = true }", HOLD_AT_2);
    let (first, run) = team.machine_at_work();
    wait_until("task 3 is pushed", || team.landed() == ["1", "3"]);
    run.signal(Signal::TERM);
    run.wait().exits(143);
    team.project.release();
    team.machine().specorch(&RUN).exits(0);
    first.specorch(&RUN).exits(0);
    assert_eq!((team.landed(), team.work().len()), (["1", "3", "2"].map(String::from).into(), 4));
}

#[test]
fn tasks_with_no_mark_are_seen_as_done_elsewhere() {
    let team = Team::of(Project::with_plan("gsd"));
    team.machine().specorch(&[&RUN[..], &["--until", "2"]].concat()).exits(0);
    assert_eq!(team.status()["completedTasks"], json!(["2"]));
    team.machine().specorch(&RUN).exits(0);
    assert_eq!(team.work(), ["2 1", "3 1"]);
}

#[test]
fn a_crash_around_any_push_lands_every_task_once() {
    for boundary in ["sync:before", "sync:after"] {
        for skipped in 1..=3 {
            let team = Team::new("- [ ] 1. Build a\n", "sync.lease = '1h'", "do_task");
            let machine = team.machine();
            let mut crashing = machine.command(&RUN);
            crashing.env("FAILPOINTS", format!("{boundary}={}*off->return", skipped - 1));
            assert_ne!(Running::start(crashing).wait().code, 0, "{boundary} {skipped}");
            machine.specorch(&RUN).exits(0);
            assert_eq!((team.landed(), team.work()), (vec!["1".into()], vec!["1 1".into()]));
            assert_eq!(team.record()["lease"]["isReleased"], true);
        }
    }
}
