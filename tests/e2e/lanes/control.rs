//! What people do while lanes are at work.

use serde_json::{Value, json};

use super::*;

/// A project whose first task deletes a file, and so needs a yes.
fn asking(others: &str) -> Project {
    let project = project(
        THREE,
        &format!("do_task; if [ $TASK = 1 ]; then rm -f old.txt; else {others}; fi"),
    );
    project.write("old.txt", "old\n");
    project.commit();
    project
}

fn status_when(project: &Project, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for("a status", || Some(project.status()).filter(&holds))
}

#[test]
fn a_decision_is_answered_while_the_other_lanes_work() {
    let project = asking("[ $TASK = 2 ] || hold");
    let run = project.start(&RUN);
    project.wait_until_holding();
    let status = status_when(&project, |it| it["decisions"][0]["taskId"] == "1");
    assert_eq!(
        (&status["state"], &status["currentTasks"]),
        (&json!("running"), &json!(["1", "3"]))
    );
    project
        .specorch(&["status"])
        .says("lane 0: task 1 [P] Build a (waiting, in ")
        .says("lane 1: task 3");

    project.decide(&["proceed"]).exits(0);
    run.wait_until_it_says("done 1");
    project.release();
    run.wait().exits(0);
    assert_eq!((landed(&project, "main").concat(), project.calls().len()), ("213".into(), 3));
    assert_nothing_is_left(&project);
}

#[test]
fn a_person_edits_the_lane_and_the_spec_before_they_answer() {
    let project = asking("true");
    let status = project.specorch(&["run", "--jobs=2", "--json"]).exits(3).json();
    assert_eq!(project.boxes(), " xx");
    project.write(TASKS, &project.read(TASKS).replace("Build a\n", "Build a\n  - In blue\n"));
    project.decide(&["modify", "--note", "See the spec"]).exits(0);
    project.specorch(&RUN).exits(3);
    assert!(project.prompt("implement", "1", 2).contains("In blue"));

    let lane = std::path::Path::new(status["lanes"][0]["folder"].as_str().unwrap());
    fs::write(lane.join("src/part1.txt"), "wrong\n").unwrap();
    project.decide(&["proceed"]).exits(0);
    project.specorch(&RUN).exits(3).says("expected right");
    assert_eq!(project.boxes(), " xx");
}

#[test]
fn a_held_task_lands_unticked_and_a_blocked_one_is_set_aside() {
    let mut project = asking("[ $TASK = 3 ] || botch_task");
    project.configure("ralph.max_attempts = 0");
    let status = project
        .specorch(&["run", "--jobs=3", "--keep-going", "--branch", "--json"])
        .exits(1)
        .json();
    assert_eq!((&status["heldTasks"], &status["blockedTasks"]), (&json!(["1"]), &json!(["2"])));
    assert_eq!(
        (project.boxes(), sorted(landed(&project, "HEAD")).concat()),
        ("  x".into(), "13".into())
    );
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);

    project.decide(&["proceed"]).exits(0);
    project.agent("test -e tests/part2_test.sh && write_code right");
    project.specorch(&["retry", "2"]).exits(0);
    project.specorch(&["run", "--jobs=3", "--keep-going"]).exits(0);
    assert_eq!(project.boxes(), "xxx");
}

#[test]
fn blocked_work_stays_in_its_lane_until_it_is_accepted_or_skipped() {
    let mut project = project(TWO, "case $TASK in 1) meet 2 ;; 2) meet 1 ;; esac; botch_task");
    project.configure("ralph.max_attempts = 0");
    project
        .specorch(&RUN)
        .exits(1)
        .says("task 1 is blocked")
        .says("task 2 is blocked")
        .says("-lanes/1/");
    assert_eq!(project.specorch(&["clean", "--json"]).json()["kept"].as_array().unwrap().len(), 2);

    project.specorch(&["accept", "1"]).exits(0);
    assert_eq!(project.evidence(), ["1 accepted"]);
    assert_eq!(project.files_in("HEAD"), [TASKS, "src/part1.txt", "tests/part1_test.sh"]);
    project.specorch(&["skip", "2"]).exits(0);
    assert_eq!(project.sh("cat .kiro/state/aside/*/src/part2.txt").trim(), "wrong");
    project.specorch(&["clean"]).exits(0);
    assert_nothing_is_left(&project);
}

#[test]
fn a_stop_ends_every_agent_and_the_next_run_goes_on_with_their_work() {
    let strays = Strays::new();
    let script = format!(
        r#"if [ -e "$OUT/go" ]; then test -e src/part$TASK.txt && write_test
           else write_code right; {} : > "$OUT/wrote-$TASK"; hold; fi"#,
        strays.script()
    );
    let project = project(TWO, &script);
    let run = project.start(&RUN);
    wait_until("both agents", || {
        ["wrote-1", "wrote-2"].iter().all(|it| project.outside(it).exists())
    });
    project.specorch(&["stop"]).exits(0);
    run.wait().exits(3).says("--jobs=2");
    strays.wait_until_dead();
    project.assert_clean();
    project.release();
    project.specorch(&["run"]).exits(0);
    assert_eq!(sorted(project.evidence()), ["1 tested", "2 tested"]);
    assert_nothing_is_left(&project);
}

#[test]
fn a_usage_limit_that_one_lane_meets_holds_up_the_others() {
    let mut project = project(TWO, "if [ $TASK = 1 ]; then meet 2; exit 75; fi; hold; do_task");
    project.configure("agent.retry_delay = '1h'\ngate.review = 'always'");
    let run = project.start(&RUN);
    run.wait_until_it_says("1: The agent is at a limit");
    project.release();
    run.wait_until_it_says("2: The agent is at a limit");
    project.specorch(&["stop"]).exits(0);
    run.wait().exits(3);
    assert_eq!(sorted(project.calls()), ["implement 1 1", "implement 2 1"]);
}
