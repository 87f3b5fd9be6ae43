//! The commands in `gate.checks`, in projects that do not start clean.

use crate::support::{PASS, Project};

/// A project whose check complains of each line that has `TODO`.
fn linted(tasks: &str) -> Project {
    let mut project = Project::new(tasks);
    project.write("src/old.txt", "TODO old\n");
    project.write("tests/.keep", "");
    project.configure("gate.checks = [['sh', '-c', '! grep -rn TODO src tests']]");
    project
}

fn with_test_writer(script: &str) -> Project {
    let project = linted("- [ ] 1. Build one\n");
    let roles = [("write-tests", script), ("implement", "write_code right"), ("review", PASS)];
    project.agent_in_roles(&roles);
    project
}

#[test]
fn only_a_complaint_that_the_task_caused_is_held_against_it() {
    let project = linted("- [ ] 1. Build one\n- [ ] 2. Build two\n");
    project.agent(
        r#"do_task
case $TASK.$ATTEMPT in
  1.1) printf 'moved down\nTODO old\n' > src/old.txt ;;
  2.1) echo 'TODO new' >> src/part2.txt ;;
esac"#,
    );
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "2 2"]);
    let retry = project.prompt("implement", "2", 2);
    assert!(retry.contains(r#"new since the task began: "src/part2.txt:2:TODO new""#), "{retry}");
    project.specorch(&["report", "--json"]).says("as it did before this task");
}

#[test]
fn a_complaint_that_was_fixed_may_not_return() {
    let mut project = linted("- [ ] 1. Build one\n- [ ] 2. Build two\n");
    project.configure("ralph.max_attempts = 0");
    project.agent("do_task; { [ $TASK = 1 ] && echo done || echo 'TODO old'; } > src/old.txt");
    project.specorch(&["run"]).exits(1).says("TODO old");
    assert_eq!(project.boxes(), "x ");
}

#[test]
fn a_complaint_about_a_red_test_goes_to_its_writer() {
    let project =
        with_test_writer("write_test; [ $ATTEMPT != 1 ] || echo '# TODO' >> tests/part1_test.sh");
    project.specorch(&["run", "--tdd"]).exits(0);
    assert!(project.prompt("write-tests", "1", 2).contains("cannot be changed later"));
    assert_eq!(project.calls_to("implement").len(), 1);
    assert!(!project.read("tests/part1_test.sh").contains("TODO"));
}

#[test]
fn a_complaint_that_its_writer_left_does_not_block_the_code() {
    let project = with_test_writer("write_test; echo '# TODO' >> tests/part1_test.sh");
    project.specorch(&["run", "--tdd"]).exits(0);
    assert_eq!(project.calls_to("write-tests").len(), 2);
    assert_eq!(project.evidence(), ["1 proven"]);
}
