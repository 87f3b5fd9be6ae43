//! A person answers from a laptop, and any machine takes the answer.

use serde_json::json;

use super::*;

const NEEDS_A_YES: &str =
    "do_task; [ $TASK != 1 ] || grep -q 'Keep it' $OUT/prompt-implement-1-1 || rm old.txt";
const FAILS_AT_2: &str =
    "if [ $TASK = 2 ] && [ ! -e draft ]; then botch_task; : > draft; else do_task; fi";

impl Team {
    #[track_caller]
    fn answer(&self, args: &[&str]) -> Ran {
        let (laptop, mut ran) = (self.machine(), None);
        laptop.assert_untouched_by(|| {
            ran = Some(laptop.specorch(&[args, &["--sync", "origin"]].concat()))
        });
        assert_eq!(laptop.git(&["worktree", "list"]).lines().count(), 1);
        ran.unwrap()
    }

    #[track_caller]
    fn decide(&self, answer: &[&str]) -> Ran {
        let status = self.status();
        self.answer(&[&["decide", status["decisions"][0]["id"].as_str().unwrap()], answer].concat())
    }
}

#[test]
fn a_run_halts_for_a_yes_that_is_given_once() {
    let team = Team::new(THREE, "", NEEDS_A_YES);
    team.machine().specorch(&RUN).exits(3).says("proceed --sync origin");
    assert_eq!(team.work(), ["1 1"]);
    let id = team.status()["decisions"][0]["id"].as_str().unwrap().to_owned();
    team.answer(&["decide", &id, "modify"]).exits(2).says("needs a note");
    team.answer(&["decide", &id, "proceed"]).exits(0);
    team.answer(&["decide", &id, "reject"]).exits(2).says("has an answer already");
    assert_eq!(team.status()["decisions"], json!([]));

    let next = team.machine();
    next.specorch(&RUN).exits(0);
    assert_eq!((next.boxes().as_str(), next.evidence()[0].as_str()), ("xxx", "1 tested"));
    assert_eq!((team.work().len(), &team.record()["answers"]), (3, &json!([])));
}

#[test]
fn a_rejected_task_is_undone_and_done_again_with_the_note() {
    let team = Team::new(THREE, "", NEEDS_A_YES);
    team.machine().specorch(&RUN).exits(3);
    team.decide(&["reject", "--note", "Keep it"]).exits(0);
    let next = team.machine();
    next.specorch(&RUN).exits(0);
    assert_eq!((next.boxes().as_str(), next.has("old.txt")), ("xxx", true));
}

#[test]
fn a_blocked_task_is_retried_from_its_work_on_another_machine() {
    let team = Team::new(THREE, "ralph.max_attempts = 0", FAILS_AT_2);
    team.machine().specorch(&RUN).exits(1).says("retry 2 --note TEXT --spec demo --sync origin");
    team.machine().specorch(&RUN).exits(1);
    assert_eq!(team.work(), ["1 1", "2 1"]);
    team.answer(&["report", "--markdown"]).exits(0).says("task 2 is blocked").says("tested");
    team.answer(&["report", "--format", "html"]).exits(0).says("part1.txt");
    team.answer(&["retry", "3"]).exits(2).says("not blocked");
    team.answer(&["retry", "2", "--note", "Say right"]).exits(0);

    team.machine().specorch(&RUN).exits(0);
    assert_eq!(team.landed(), ["1", "2", "3"]);
    assert!(team.project.prompt("implement", "2", 1).contains("Say right"));
}

#[test]
fn a_retry_reaches_a_machine_that_is_still_at_work() {
    let tasks = format!("{THREE}- [ ] 4. Build d\n");
    let config = "ralph.max_attempts = 0\nrun.keep_going = true";
    let team = Team::new(&tasks, config, &format!("{FAILS_AT_2}; [ $TASK != 3 ] || hold"));
    let (_machine, run) = team.machine_at_work();
    team.answer(&["retry", "2"]).exits(0);
    team.project.release();
    run.wait().exits(0);
    assert_eq!(team.landed(), ["1", "3", "4", "2"]);
}

#[test]
fn an_acceptance_is_the_last_word_on_a_task() {
    let team = Team::new(THREE, "ralph.max_attempts = 0", FAILS_AT_2);
    team.machine().specorch(&RUN).exits(1);
    team.answer(&["accept", "2"]).exits(0);
    for verb in ["skip", "retry", "accept"] {
        team.answer(&[verb, "2"]).exits(2).says("task 2 has an answer already");
    }
    assert_eq!(team.record()["answers"].as_array().unwrap().len(), 1);
}

#[test]
fn work_that_was_withheld_cannot_be_accepted_anywhere() {
    let agent = format!("do_task; [ $TASK != 2 ] || echo ghp_{} > key.js", "a1".repeat(18));
    let team = Team::new(THREE, "ralph.max_attempts = 0", &agent);
    let machine = team.machine();
    machine.specorch(&RUN).exits(1).says("may hold a secret");
    let shown = team.answer(&["status"]).exits(0).says("may hold a secret").says("skip 2");
    assert!(!shown.stdout.contains("accept 2"), "{}", shown.stdout);
    team.answer(&["accept", "2"]).exits(2).says("may hold a secret");
    machine.specorch(&["accept", "2"]).exits(2).says("may hold a secret");
    machine.specorch(&RUN).exits(1);
    assert_eq!(team.landed(), ["1"]);
}

#[test]
fn a_laptop_learns_why_its_answer_was_dropped() {
    let team = Team::new(THREE, "", NEEDS_A_YES);
    team.machine().specorch(&RUN).exits(3);
    team.machine().sh(&format!(
        "git switch -q {BRANCH}; echo more >> src/part1.txt; git commit -qam Mine; git push -q"
    ));
    team.decide(&["reject"]).exits(0);
    team.machine().specorch(&RUN).exits(3).says("is dropped");
    team.machine().specorch(&RUN).exits(3);
    team.answer(&["status"]).exits(0).says("answer dropped: task 1 cannot be undone");
    team.decide(&["proceed"]).exits(0);
    team.machine().specorch(&RUN).exits(0);
    assert_eq!(team.status()["droppedAnswers"], json!([]));
}

#[test]
fn accepted_work_that_no_longer_fits_holds_up_no_other_task() {
    let team = Team::new(THREE, "ralph.max_attempts = 0", FAILS_AT_2);
    team.machine().specorch(&RUN).exits(1);
    team.answer(&["accept", "2"]).exits(0);
    team.machine().sh(&format!(
        "git switch -q {BRANCH}; echo mine > src/part2.txt; git add .; git commit -qm Mine; git push -q"
    ));
    team.machine().specorch(&[&RUN[..], &["--keep-going"]].concat()).exits(1);
    assert_eq!(team.landed(), ["1", "3"]);
    team.answer(&["status"]).exits(0).says("answer dropped: the work on task 2 conflicts");
}

#[test]
fn a_change_on_one_machine_says_that_it_is_not_pushed_yet() {
    const UNPUSHED: &str = "only after a run here with --sync origin";
    let team = Team::new(THREE, "ralph.max_attempts = 0", FAILS_AT_2);
    let machine = team.machine();
    machine.specorch(&RUN).exits(1);
    machine.specorch(&["skip", "2"]).exits(0).says(UNPUSHED);
    machine.specorch(&RUN).exits(0);
    assert_eq!(team.landed(), ["1", "3"]);
    machine.specorch(&["undo", "3"]).exits(0).says(UNPUSHED);
}

#[test]
fn checkpoints_and_manual_tasks_wait_for_a_laptop() {
    let tasks = "- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n\
                 - [ ] 3. Manually verify it in the browser\n- [ ] 4. Build b\n";
    let team = Team::new(tasks, "", "[ $TASK = 2 ] || do_task");
    for task in ["2", "3"] {
        team.machine().specorch(&RUN).exits(3);
        assert_eq!(team.status()["decisions"][0]["taskId"], task);
        team.decide(&["proceed"]).exits(0);
    }
    let last = team.machine();
    last.specorch(&RUN).exits(0);
    assert_eq!(last.boxes(), "xxxx");
}

#[test]
fn one_of_several_runs_is_named() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.write(".kiro/specs/other/tasks.md", "- [ ] 2. Build b\n");
    project.commit();
    let team = Team::of(project);
    team.answer(&["status"]).exits(2).says("keeps no run");
    for spec in ["demo", "other"] {
        team.machine().specorch(&["run", spec, "--sync", "origin"]).exits(0);
    }
    team.answer(&["status"]).exits(2).says("other on specorch/other");
    team.answer(&["status", "other"]).exits(0).says("other: completed");
    team.answer(&["retry", "1", "--spec", "demo"]).exits(2).says("has completed");
}
