//! What a person does while a run is halted, and what an attempt does beside its task.

use std::fs;

use rustix::process::Signal;

use crate::support::*;

const TWO: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n";
const CHECKPOINT: &str = "- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n";

/// Task 1 is blocked, and the agent would do any task well from now on.
fn blocked(tasks: &str, flags: &[&str]) -> Project {
    let mut project = Project::new(tasks);
    project.write("README.md", "old\n");
    project.write("tests/old_test.sh", "[ -e specorch.toml ]");
    project.configure("ralph.max_attempts = 0");
    project.agent_in_roles(&[
        ("write-tests", "write_test"),
        ("implement", "[ -e tests/part1_test.sh ] || write_test; write_code wrong"),
    ]);
    project.specorch(&[&["run"], flags].concat()).exits(1);
    project.agent_in_roles(&[("write-tests", "write_test"), ("implement", HONEST)]);
    project
}

fn in_review() -> (Project, Running) {
    let mut project = Project::new("- [ ] 1. Build a\n");
    project.configure("gate.review = 'always'\nralph.max_attempts = 0");
    project.agent_in_roles(&[("implement", HONEST), ("review", &format!("hold; {PASS}"))]);
    let run = project.start(&["run"]);
    project.wait_until_holding();
    (project, run)
}

#[test]
fn a_verdict_does_not_outlive_the_files_that_it_judged() {
    let (project, run) = in_review();
    run.signal(Signal::TERM);
    run.wait().exits(143);
    project.write("src/part1.txt", "broken");
    project.release();
    project.specorch(&["run"]).exits(1).says("expected right");
}

#[test]
fn an_edit_while_a_decision_waits_has_the_tests_run_again_and_nobody_asked_twice() {
    for (edit, code, boxes) in [("broken", 1, "x "), ("right enough", 0, "xx")] {
        let mut project = Project::new(CHECKPOINT);
        project.configure("ralph.max_attempts = 0");
        project.specorch(&["run"]).exits(3);
        project.write("src/part1.txt", edit);
        project.decide(&["proceed"]).exits(0);
        assert_eq!(project.boxes(), "x ");
        project.specorch(&["run"]).exits(code);
        assert_eq!(project.boxes(), boxes);
    }
}

#[test]
fn work_done_after_a_crash_in_a_review_is_not_taken_for_the_reviewers() {
    let (project, run) = in_review();
    run.kill();
    project.write("notes.txt", "mine");
    project.release();
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain"]), "?? notes.txt\n");
}

#[test]
fn a_persons_edits_are_neither_blamed_on_the_task_nor_committed_with_it() {
    let project = blocked(TWO, &[]);
    project.write("README.md", "mine\n");
    fs::remove_file(project.root().join("tests/old_test.sh")).unwrap();
    project.specorch(&["retry", "1"]).exits(0);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain"]), " M README.md\n D tests/old_test.sh\n");
}

#[test]
fn a_renumbered_task_does_not_lend_its_work_to_another() {
    let project = blocked(TWO, &[]);
    project.write(TASKS, "- [ ] 1. Write the notes\n- [ ] 2. Build a\n");
    project.specorch(&["accept", "1"]).exits(2);
    project.specorch(&["run"]).exits(0).says("were undone");
    assert_eq!(project.task_commits(), ["feat: task 1 Write the notes", "feat: task 2 Build a"]);
}

#[test]
fn a_task_that_gains_children_closes_with_the_last_of_them() {
    let by_a_person = blocked("- [ ] 1. Build a\n", &[]);
    by_a_person.write(TASKS, "- [ ] 1. Build a\n  - [ ] 1.1 Build half\n");
    let by_the_agent = Project::new("- [ ] 1. Build a\n");
    by_the_agent
        .agent(&format!("do_task; [ $TASK = 1.1 ] || echo '  - [ ] 1.1 Build half' >> {TASKS}"));
    for project in [by_a_person, by_the_agent] {
        project.specorch(&["run"]).exits(0);
        let ticked: Vec<_> = project
            .log()
            .into_iter()
            .filter(|it| it["eventType"] == "task_completed")
            .map(|it| it["taskId"].clone())
            .collect();
        assert_eq!(ticked, ["1.1", "1"]);
    }
}

#[test]
fn a_task_that_is_marked_manual_meanwhile_waits_for_a_person() {
    let project = blocked(TWO, &[]);
    project.write(TASKS, "- [ ] 1. Build a\n  - _Kind: manual_\n");
    project.specorch(&["retry", "1"]).exits(0);
    project.specorch(&["run"]).exits(3).says("specorch accept 1");
}

#[test]
fn skipping_frees_the_project_even_when_the_spec_is_gone() {
    let project = blocked(TWO, &[]);
    fs::rename(project.root().join(".kiro/specs/demo"), project.root().join(".kiro/specs/other"))
        .unwrap();
    project.specorch(&["run", "other"]).exits(2).says("skip that task");
    project.specorch(&["skip", "1"]).exits(0);
    project.specorch(&["run", "other"]).exits(0);
}

#[test]
fn skipping_a_split_task_takes_its_red_tests_along() {
    let project = blocked(TWO, &["--tdd"]);
    project.specorch(&["skip", "1"]).exits(0);
    assert!(!project.has("tests/part1_test.sh"));
    project.specorch(&["run", "--tdd"]).exits(0);
}

#[test]
fn a_checkpoint_does_not_call_a_suite_green_that_is_not() {
    let project = blocked(CHECKPOINT, &[]);
    project.specorch(&["accept", "1"]).exits(0);
    project
        .specorch(&["run", "--unattended"])
        .exits(0)
        .says("Known failures that a person allowed");
    assert_eq!(project.evidence(), ["1 accepted", "2 unverified"]);
}

#[test]
fn an_acceptance_that_cannot_be_committed_leaves_no_tick() {
    let project = Project::new(TWO);
    project.write(".git/index.lock", "");
    project.specorch(&["accept", "2"]).exits(4);
    assert_eq!(project.boxes(), "  ");
    fs::remove_file(project.root().join(".git/index.lock")).unwrap();
    project.specorch(&["accept", "2"]).exits(0);
    assert_eq!(project.evidence(), ["2 accepted"]);
}

#[test]
fn no_acceptance_takes_an_unapproved_rewrite_along() {
    let project = Project::new(&format!("{TWO}- [ ] 3. Build c\n"));
    project.agent(&format!("do_task; grep -v 'Build c' {TASKS} > t; mv t {TASKS}"));
    project.specorch(&["run"]).exits(3);
    project.specorch(&["accept", "2"]).exits(2).says("waits for a decision");
}

#[test]
fn an_attempt_cannot_tick_another_spec_unasked() {
    let project = Project::new(TWO);
    project.write(".kiro/specs/other/tasks.md", "- [ ] 7. Build z\n");
    project.agent("do_task; echo '- [x] 7. Build z' > .kiro/specs/other/tasks.md");
    project.specorch(&["run", "demo", "--unattended"]).exits(3).says("Another spec is changed");
}

#[test]
fn a_test_cannot_tick_a_box() {
    let project = Project::new(TWO);
    let ticker = format!(r#"sed 's/\[ \]/[x]/' {TASKS} > t; mv t {TASKS}"#);
    fs::write(project.outside("ticker"), ticker).unwrap();
    project.agent(r#"do_task; cat "$OUT/ticker" >> "tests/part${TASK}_test.sh""#);
    project.specorch(&["run"]).exits(0).says("the boxes of 2");
    assert_eq!(project.evidence(), ["1 tested", "2 tested"]);
}

#[test]
fn the_question_about_a_deferred_task_says_why_and_where_its_work_is() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.agent(r#"do_task; echo '{"outcome": "needs_person", "reason": "Set the key"}'"#);
    let status = project.specorch(&["run", "--unattended", "--json"]).exits(3).json();
    let summary = status["decisions"][0]["summary"].as_str().unwrap();
    assert!(summary.contains("Set the key") && summary.contains(".kiro/state/aside"), "{summary}");
}

#[test]
fn a_deferred_tasks_work_outlasts_any_number_of_later_undos() {
    let project = Project::new(TWO);
    project.agent(
        r#"do_task
        if [ $TASK = 1 ]; then echo '{"outcome": "needs_person", "reason": "Set the key"}'; exit; fi
        for n in $(seq 100 160); do mkdir .kiro/state/aside/$n-undone; done
        echo '# mine' >> specorch.toml"#,
    );
    project.specorch(&["run", "--unattended"]).exits(3).says("0161-undone");
    assert_eq!(project.read(".kiro/state/aside/0001-task-1/src/part1.txt"), "right\n");
}
