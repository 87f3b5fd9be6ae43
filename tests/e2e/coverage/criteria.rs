//! Which tests count for a criterion.

use serde_json::json;

use super::*;

#[test]
fn with_review_off_a_tasks_tests_count_for_the_criteria_that_it_cites() {
    let project = project(TWO);
    assert_eq!(project.criteria(), ["1.1 untested", "1.2 untested", "1.3 unplanned"]);
    project.specorch(&["report"]).exits(0).says("with no test run on record");
    project.specorch(&["run"]).exits(0);
    let expected = json!({
        "id": "1.1", "state": "passing", "tests": [TEST_1], "stale": false,
        "links": [{"test": TEST_1, "basis": "inferred", "passes": true, "stale": false}],
    });
    assert_eq!(project.report()["requirements"][0]["criteria"][0], expected);
    assert!(
        project.prompt("implement", "2", 1).contains("Feature: demo. Validates: Requirements 1.2")
    );
}

#[test]
fn a_test_that_now_fails_makes_its_criterion_fail_in_every_format() {
    let project = after_a_run(TWO);
    project.write("src/part1.txt", "wrong\n");
    project.specorch(&["test"]).exits(1);
    assert_eq!(
        project.criteria(),
        ["1.1 failing part1_test:inferred", "1.2 passing part2_test:inferred", "1.3 unplanned"]
    );
    assert_eq!(project.report()["requirements"][0]["tests"], json!([TEST_2]));
    let tally = "1 passing, 1 failing, 1 unplanned, by the tests of";
    let shown = project
        .specorch(&["report"])
        .says(tally)
        .says("Requirement 1: 1 of 3 passing")
        .says("It now fails: tests/part1_test.sh");
    shown.says(&format!("1.1 failing: {TEST_1} (inferred, fails)"));
    let shown = project.specorch(&["report", "--markdown"]).says(tally);
    shown.says(r"| 1.1 | failing | tests/part1\_test.sh::part1\_test (inferred, fails) |");
}

#[test]
fn a_test_that_was_deleted_or_is_skipped_counts_no_more() {
    let project = after_a_run(TWO);
    project.sh("rm tests/part1_test.sh");
    assert_eq!(project.criteria()[0], "1.1 untested");
    project.write("tests/part2_test.sh", "exit 77\n");
    project.specorch(&["test"]).exits(0);
    assert_eq!(project.criteria(), ["1.1 untested", "1.2 untested", "1.3 unplanned"]);
    assert_eq!(project.report()["requirements"][0]["tests"], json!([]));
}

#[test]
fn a_test_that_a_later_task_moves_and_renames_counts_under_its_new_name() {
    let script = "case $TASK in 1) check a 1 > tests/a_test.sh ;; \
                  2) rm tests/a_test.sh; { check first 1; check b 2; } > tests/all_test.sh ;; esac";
    let project = project_of_functions(TWO, script);
    project.specorch(&["run", "--no-commit", "--unattended"]).exits(0);
    assert_eq!(project.criteria()[0], "1.1 passing test_first:inferred");
    assert_eq!(project.report()["tasks"][0]["tests"], json!(["tests/all_test.sh::test_first"]));
    assert_eq!(project.verified(0), ["1 holds", "2 holds"]);
}

#[test]
fn citing_all_or_a_whole_requirement_covers_nothing() {
    let project = project(
        "- [ ] 1. Build a\n  - _Requirements: All_\n- [ ] 2. Build b\n  - _Requirements: 1_\n",
    );
    project.write(
        REQUIREMENTS,
        &format!("{THREE_CRITERIA}\n### Requirement 2\n\n1. It SHALL be quick\n"),
    );
    project.specorch(&["run"]).exits(0);
    assert_eq!(
        project.criteria(),
        ["1.1 untested", "1.2 untested", "1.3 untested", "2.1 untested"]
    );
    assert_eq!(each(&project.report()["requirements"], "tests"), [json!([]), json!([])]);
}

#[test]
fn tagged_tests_count_though_no_task_wrote_them() {
    let project = project_of_functions("- [ ] 1. Build a\n", "check a 1 > tests/a_test.sh");
    project.write("src/part0.txt", "right\n");
    project.sh(&format!(
        "{CHECK}\n{{ check old 0 'Validates: Requirements 1.3'; check law 0 'Property 1: Parts are right'
        printf '# Validates: Requirements 1.2\\ntest_hollow() {{\\n  :\\n}}\\n'; }} > tests/old_test.sh"
    ));
    project.commit();
    project.specorch(&["run"]).exits(0);
    assert_eq!(
        project.criteria(),
        ["1.1 passing test_law:property", "1.2 unplanned", "1.3 passing test_old:tag"]
    );
}

#[test]
fn a_tagged_test_counts_only_for_its_tag() {
    let script = "check a 1 'Validates: Requirements 1.2' > tests/a_test.sh";
    let project = project_of_functions("- [ ] 1. Build a\n  - _Requirements: 1.1, 1.2_\n", script);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.criteria(), ["1.1 untested", "1.2 passing test_a:tag", "1.3 unplanned"]);
}

#[test]
fn the_tags_of_another_specs_tests_are_about_that_spec() {
    let script = "check a 1 'Validates: Requirements 1.1' > tests/a_test.sh";
    let project = project_of_functions("- [ ] 1. Build a\n", script);
    project.write(".kiro/specs/other/tasks.md", "- [ ] 1. Build more\n");
    project.write(".kiro/specs/other/requirements.md", THREE_CRITERIA);
    project.write("src/part0.txt", "right\n");
    project.sh(&format!(
        "{CHECK}\ncheck old 0 'Feature: Other, Validates: Requirements 1.2' > tests/old_test.sh"
    ));
    project.commit();
    project.specorch(&["run", "demo"]).exits(0);
    assert_eq!(project.criteria()[..2], ["1.1 passing test_a:tag", "1.2 unplanned"]);
    let other = project.specorch(&["report", "other", "--json"]).exits(0).json();
    assert_eq!(criteria_in(&other)[..2], ["1.1 unplanned", "1.2 passing test_old:tag"]);
}

#[test]
fn with_a_review_only_the_tests_that_the_reviewer_names_count() {
    let mut project = project_of_functions("- [ ] 1. Build a\n  - _Requirements: 1.1, 1.2_\n", "");
    project.configure("gate.review = 'always'");
    let answer = json!({"verdict": "pass", "covers": [
        {"criterion": "1.1", "tests": ["test_a", "test_invented"]},
        {"criterion": "1.3", "tests": ["tests/a_test.sh::test_b"]},
        {"criterion": "9.9", "tests": ["test_a"]},
        {"criterion": 1.2, "tests": "all of them"},
    ]});
    let work = format!(
        "{CHECK}\nwrite_code right; {{ check a 1; check b 1; check c 1; }} > tests/a_test.sh"
    );
    project.agent_in_roles(&[("implement", &work), ("review", &format!("echo '{answer}'"))]);
    project.specorch(&["run"]).exits(0);
    assert_eq!(
        project.criteria(),
        ["1.1 passing test_a:review", "1.2 untested", "1.3 passing test_b:review"]
    );
    let prompt = project.prompt("review", "1", 1);
    assert!(prompt.contains("In `covers`") && prompt.contains("tests/a_test.sh::test_c (new)"));
}

#[test]
fn the_reviewer_may_name_an_old_test_only_in_a_file_that_the_task_changed() {
    let mut project = project_of_functions("- [ ] 1. Build a\n", "");
    project.sh(&format!("{CHECK}\nmkdir src; echo right > src/part0.txt; check a 0 > tests/a_test.sh; check b 0 > tests/b_test.sh"));
    project.configure("gate.review = 'always'");
    let tests = ["tests/a_test.sh::test_a", "tests/b_test.sh::test_b"];
    let answer = json!({"verdict": "pass", "covers": [{"criterion": "1.2", "tests": tests}]});
    let work = "write_code right; sed -i '/grep/{p;s/part0/part1/}' tests/a_test.sh";
    project.agent_in_roles(&[("implement", work), ("review", &format!("echo '{answer}'"))]);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.criteria()[1], "1.2 passing test_a:review");
    assert!(project.prompt("review", "1", 1).contains("- 1.2: WHEN b is read"));
}

#[test]
fn work_that_has_not_landed_can_fail_a_criterion_until_it_is_set_aside() {
    let script =
        "check part$TASK $TASK \"Validates: Requirements 1.$TASK\" > tests/p${TASK}_test.sh
                  [ $TASK = 1 ] || echo wrong > src/part1.txt";
    let mut project = project_of_functions(TWO, script);
    project.configure("ralph.max_attempts = 0");
    project.specorch(&["run"]).exits(1);
    assert_eq!(project.criteria()[..2], ["1.1 failing test_part1:tag", "1.2 untested"]);
    project.specorch(&["skip", "2"]).exits(0);
    assert_eq!(project.criteria()[..2], ["1.1 passing test_part1:tag", "1.2 untested"]);
}

#[test]
fn an_undone_tasks_tagged_tests_count_no_more() {
    let script = "check a 1 'Validates: Requirements 1.1' >> tests/all_test.sh";
    let project = project_of_functions("- [ ] 1. Build a\n", script);
    project.write("tests/all_test.sh", "test_old() {\n  [ -d tests ] || exit 1\n}\n\n");
    project.commit();
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.criteria()[0], "1.1 passing test_a:tag");
    project.specorch(&["undo", "1"]).exits(0);
    assert_eq!(project.criteria()[0], "1.1 unplanned");
}

#[test]
fn a_run_in_a_worktree_has_results_of_its_own() {
    let project = project(TWO);
    project.specorch(&["run", "--worktree"]).exits(0);
    project.specorch(&["test"]).exits(0);
    assert_eq!(project.criteria()[0], "1.1 passing part1_test:inferred");
    assert_eq!(project.verified(0), ["1 holds", "2 holds"]);
    project.specorch(&["verify"]).says("Checked in the worktree");

    project.sh("git merge -q specorch/demo");
    project.specorch(&["clean"]).exits(0);
    assert_eq!(project.verified(0), ["1 holds", "2 holds"]);
    assert_eq!(project.sh("ls .kiro/state | grep results"), "results.json");
}
