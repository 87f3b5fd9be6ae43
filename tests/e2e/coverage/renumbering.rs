//! Evidence in a spec that is edited after its ticks.

use serde_json::json;

use super::*;

const RENUMBERED: &str = "- [x] 1. Prepare by hand\n- [x] 2. Build a\n  - _Requirements: 1.1_\n\
                          - [x] 3. Build b\n  - _Requirements: 1.2_\n- [ ] 4. Build more\n";

#[test]
fn the_report_later_prompts_and_undo_follow_a_renumbered_task() {
    let project = after_a_run(TWO);
    project.write(TASKS, RENUMBERED);
    project.commit();
    let tasks = &project.report()["tasks"];
    assert_eq!(each(tasks, "id"), ["2", "3"]);
    assert_eq!(each(tasks, "tests"), [json!([TEST_1]), json!([TEST_2])]);
    assert_eq!(each(tasks, "stale"), [false, false]);
    assert_eq!(project.verified(0), ["1 no_evidence", "2 holds", "3 holds"]);

    project.specorch(&["run"]).exits(0);
    assert!(project.prompt("implement", "4", 1).contains("Task 2: src/part1.txt"));
    project.specorch(&["undo", "1"]).exits(2).says("no commit of its own");
    project.specorch(&["undo", "2"]).exits(0);
    assert_eq!(project.boxes(), "x xx");
    assert_eq!((project.has("src/part1.txt"), project.has("src/part2.txt")), (false, true));
}

#[test]
fn a_held_task_is_ticked_under_its_new_number() {
    let project = project("- [ ] 1. Build a\n");
    project.write("old.txt", "old\n");
    project.commit();
    project.agent("do_task; rm -f old.txt");
    project.specorch(&["run", "--keep-going", "--branch"]).exits(3).says("task 1 is held");
    project.write(TASKS, "- [ ] 1. Build first\n- [ ] 2. Build a\n");
    project.commit();
    assert_eq!(project.status()["heldTasks"], json!(["2"]));
    project.decide(&["proceed"]).exits(0);
    assert_eq!((project.boxes().as_str(), project.evidence()), (" x", vec!["2 tested".into()]));
}

#[test]
fn evidence_is_stale_once_its_task_is_reworded() {
    let project = after_a_run(TWO);
    project.replace_in(TASKS, "Build b\n", "Build b\n  - and make it quick\n");
    let tasks = &project.report()["tasks"];
    assert_eq!(each(tasks, "stale"), [false, true]);
    let reason = "The text of the task has changed since the tick.";
    project.specorch(&["report"]).says("tested, stale").says(reason);
    project.specorch(&["report", "--markdown"]).says("| tested, stale |").says(reason);
    assert_eq!(project.verified(0), ["1 holds", "2 stale"]);
    project.specorch(&["verify", "--strict"]).exits(1).says(reason);
}

#[test]
fn a_reworded_criterion_is_no_longer_covered() {
    let script = "check p$TASK $TASK \"$([ $TASK = 1 ] || echo Validates: Requirements 1.2)\" > tests/p${TASK}_test.sh";
    let project = project_of_functions(TWO, script);
    project.specorch(&["run"]).exits(0);
    project.replace_in(REQUIREMENTS, "say right", "say left");
    assert_eq!(
        project.criteria()[..2],
        ["1.1 untested test_p1:inferred:stale", "1.2 untested test_p2:tag:stale"]
    );
    assert_eq!(each(&project.report()["tasks"], "stale"), [true, true]);
    project
        .specorch(&["report"])
        .says("1.1 untested, stale")
        .says("text of criterion 1.2 has changed");
}

#[test]
fn a_renumbered_criterion_keeps_its_tests() {
    let project = after_a_run(TWO);
    project.replace_in(REQUIREMENTS, "1. WHEN a", "1. It SHALL start\n1. WHEN a");
    let criteria = project.criteria();
    assert_eq!(
        criteria[..3],
        ["1.1 untested", "1.2 passing part1_test:inferred", "1.3 passing part2_test:inferred"]
    );
}

#[test]
fn records_from_before_digests_and_results_were_stored_are_matched_by_title() {
    let project = after_a_run(TWO);
    let file = project.sh("rm .kiro/state/results.json; ls .kiro/state/evidence-*");
    let as_it_was = |line: &str| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        for field in ["digests", "criteria", "isUndone"] {
            record.as_object_mut().unwrap().remove(field).unwrap();
        }
        format!("{record}\n")
    };
    project.write(&file, &project.read(&file).lines().map(as_it_was).collect::<String>());
    project.write(TASKS, &RENUMBERED.replace("Build b", "Build b again"));
    let report = project.report();
    assert_eq!(each(&report["tasks"], "id"), ["2", "3"]);
    assert_eq!(each(&report["tasks"], "stale"), [false, true]);
    assert_eq!(criteria_in(&report)[0], "1.1 passing part1_test:inferred");
    assert_eq!(report["testedAt"], Value::Null);
}
