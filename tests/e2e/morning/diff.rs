//! `diff`, wherever a task's work is.

use serde_json::json;

use super::*;
use crate::http::each;
use crate::service::Socket;

fn files(project: &Project, task: &str, state: &str) -> Vec<Value> {
    let diff = project.specorch(&["diff", task, "--json"]).exits(0).json();
    assert_eq!(diff["state"], state);
    let own = diff["files"].as_array().unwrap().iter().filter(|file| file["kind"] != "record");
    own.map(|file| file["path"].clone()).collect()
}

#[test]
fn a_landed_task_shows_its_changed_tests_first_whatever_git_is_told() {
    let project = Project::new("- [ ] 1. Build a, from was.txt and link\n");
    project.write("tests/z_test.sh", "true\n");
    project.write("was.txt", "one\ntwo\nthree\n");
    project.write("link", "a file\n");
    project.commit();
    project.sh(
        "git config diff.noprefix true; git config color.ui always; git config diff.external false",
    );
    project.agent(
        r"do_task; echo true >> tests/z_test.sh; mv was.txt 'is é.txt'; ln -sf src link
          printf 'diff --git a b\n\033[2Jx\n' > a.txt",
    );
    project.specorch(&["run", "--unattended"]).exits(0);
    let expected =
        ["tests/z_test.sh", "tests/part1_test.sh", "a.txt", "is é.txt", "link", "src/part1.txt"];
    assert_eq!(files(&project, "1", "landed"), expected);
    let text = project.specorch(&["diff", "1"]).exits(0).says("landed as").stdout;
    assert_in_order(
        &text,
        &["+++ b/tests/z_test.sh", "+x", "rename from", "+src", "+right", "+- [x] 1."],
    );
    assert!(!text.contains('\x1b'));
}

#[test]
fn held_and_set_aside_work_is_shown_and_a_task_without_any_says_so() {
    let mut project = Project::new(&format!("{TWO}- [ ] 3. Build c\n  - _Depends: 2_\n"));
    project.write("old.txt", "old\n");
    project.configure("ralph.max_attempts = 0");
    project.agent("if [ $TASK = 1 ]; then write_code right; rm old.txt; else botch_task; fi");
    project.specorch(&["run", "--keep-going", "--worktree"]).exits(1);
    assert_eq!(files(&project, "1", "held"), ["old.txt", "src/part1.txt"]);
    assert_eq!(files(&project, "2", "set_aside"), ["tests/part2_test.sh", "src/part2.txt"]);
    project.specorch(&["diff", "3"]).exits(2).says("has no work on record");
    project.specorch(&["diff", "9"]).exits(2).says("has no task 9");
}

#[test]
fn work_under_way_is_shown_without_the_users_files_and_without_a_trace() {
    for options in [&["run"][..], &["run", "--jobs=2"]] {
        let project = Project::new("- [ ] 1. [P] Build a\n- [ ] 2. [P] Build b\n");
        project.sh("echo mine > notes.txt; touch -t 202001010000 notes.txt");
        project.agent("do_task; [ $TASK = 2 ] || hold");
        let run = project.start(options);
        project.wait_until_holding();
        assert_eq!(files(&project, "1", "under_way"), ["tests/part1_test.sh", "src/part1.txt"]);
        let diff = Socket::of(&project).call("diff", json!({"task": "1"}));
        assert_eq!(each(&diff["result"]["files"], "kind")[..2], ["new_test", "code"]);
        project.release();
        run.wait().exits(0);
        assert_eq!(project.git(&["status", "--porcelain"]), "?? notes.txt\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf_8_is_shown_as_far_as_it_can_be() {
    let project = Project::new(ONE);
    project.agent(r#"echo x > "$(printf 'n\351').txt""#);
    project.specorch(&["run"]).exits(0);
    assert_eq!(files(&project, "1", "landed"), ["n\u{fffd}.txt"]);
    project.specorch(&["report", "--format=html"]).exits(0).says("n\u{fffd}.txt");
}

#[test]
fn without_a_commit_it_names_the_files() {
    let project = Project::new(ONE);
    project.specorch(&["run", "--no-commit"]).exits(0);
    project.specorch(&["diff", "1"]).exits(2).says("was not committed").says("src/part1.txt");
}
