//! `verify` in a fresh clone, which has only the commits.

use super::*;

impl Project {
    /// Puts a clone, made with these options, in the project's place.
    fn become_a_clone(&self, options: &str) {
        self.sh(&format!(
            "git clone -q --bare . $OUT/remote; find . -mindepth 1 -delete
             git clone -q {options} file://$OUT/remote .; rm -rf $OUT/remote"
        ));
        assert!(!self.has(".kiro/state"));
    }

    fn squash(&self) {
        self.sh("git switch -q main; git merge -q --squash specorch/demo; git commit -q --no-edit");
    }
}

#[test]
fn the_trailers_give_the_ticks_and_then_the_report() {
    let project = after_a_run(TWO);
    let trailers = project.sh("git log -1 --format='%(trailers:key=Specorch-Test,valueonly)'");
    assert_eq!(trailers, TEST_2);
    let criteria = project.criteria();
    project.become_a_clone("");
    assert_eq!(project.verified(0), ["1 holds", "2 holds"]);
    assert_eq!(
        (project.criteria(), project.evidence()),
        (criteria, vec!["1 tested".into(), "2 tested".into()])
    );
    project.assert_clean();

    project.write("src/part1.txt", "wrong\n");
    project.replace_in(TASKS, "2. Build b", "7. Build b");
    project.replace_in(REQUIREMENTS, "b is read", "b is written");
    assert_eq!(project.verified(1), ["1 broken", "7 stale"]);
}

#[test]
fn a_squash_keeps_a_rename_an_undo_and_a_task_that_was_done_again() {
    let script = "case $TASK in 1) check a 1 > tests/a_test.sh ;; \
                  2) check first 1 > tests/a_test.sh; check b 2 > tests/b_test.sh ;; \
                  *) check c$(wc -l < $OUT/calls) $TASK > tests/c${TASK}_test.sh ;; esac";
    let project =
        project_of_functions(&format!("{TWO}- [ ] 3. Build c\n- [ ] 4. Build d\n"), script);
    project.specorch(&["run", "--branch"]).exits(0);
    project.specorch(&["undo", "4"]).exits(0);
    project.specorch(&["undo", "3"]).exits(0);
    project.specorch(&["run", "--branch", "--task", "3"]).exits(0);
    project.squash();
    project.become_a_clone("");
    project.replace_in(TASKS, "[ ] 4", "[x] 4");
    assert_eq!(project.verified(0), ["1 holds", "2 holds", "3 holds", "4 no_evidence"]);
    project.sh("rm tests/a_test.sh");
    project.specorch(&["verify"]).exits(1).says("Gone: tests/a_test.sh::test_first.");
}

#[test]
fn a_shallow_clone_does_not_pass_on_what_it_cannot_see() {
    let project = after_a_run(TWO);
    project.become_a_clone("--depth 1");
    let ran = project.specorch(&["verify", "--json"]).exits(4).says("git fetch --unshallow");
    assert_eq!(
        (states_in(&ran.json()), &ran.json()["holds"]),
        (vec!["1 unknown".into(), "2 holds".into()], &false.into())
    );
}

#[test]
fn hundreds_of_tests_with_long_names_are_all_in_the_commit() {
    let project = project("- [ ] 1. Build a\n");
    let runner = r#"{ echo '<testsuite>'; cat tests/*.txt | sed 's|.*|<testcase name="&"/>|'
        echo '</testsuite>'; } > "$SPECORCH_JUNIT""#;
    fs::write(project.outside("runner.sh"), runner).unwrap();
    let long = "very ".repeat(60);
    project.agent(&format!("mkdir tests; seq -f 'fixes #%g {long}well' 450 > tests/names.txt"));
    project.specorch(&["run"]).exits(0);
    assert!(project.git(&["log", "-1", "--format=%B"]).lines().all(|line| line.len() <= 100));
    project.become_a_clone("");
    project.specorch(&["verify"]).exits(0).says("Its 450 tests pass");
    project.replace_in("tests/names.txt", "#449 ", "#999 ");
    project.specorch(&["verify"]).exits(1).says(&format!("Gone: fixes #449 {long}well."));
}

#[test]
fn commits_from_before_the_trailers_are_read_from_their_bodies() {
    let project = project(&TWO.replace("[ ]", "[x]"));
    let commit = |task: &str, subject: &str| {
        project.write(&format!("tests/part{task}_test.sh"), &format!("[ -d tests ] # {task}\n"));
        let message = format!(
            "{subject}\n\nSpec: demo\nEvidence: tested\nAttempts: 1\n\
             Test: tests/part{task}_test.sh::part{task}_test\n\nSpecorch-Tree: 0\nSpecorch-Key: 19a-{task}"
        );
        project.git(&["add", "-A"]);
        project.git(&["commit", "-qm", &message]);
    };
    commit("1", "feat: task 1 Build a [AUDIT_PASSED]");
    commit("2", "PROJ-7: Build b");
    assert_eq!(project.verified(0), ["1 holds", "2 holds"]);
    project.sh("git mv tests/part1_test.sh tests/moved_test.sh; rm tests/part2_test.sh");
    assert_eq!(project.verified(1), ["1 holds", "2 broken"]);
}

#[test]
fn the_record_of_another_branchs_run_does_not_count_here() {
    let script =
        "n=$(wc -l < $OUT/calls); echo right > src/part$n.txt; check n$n $n > tests/a_test.sh";
    let project = project_of_functions("- [ ] 1. Build a\n", script);
    project.specorch(&["run", "--branch=first"]).exits(0);
    project.sh("git switch -q main");
    project.specorch(&["run", "--branch=second"]).exits(0);
    project.sh("git switch -q first");
    assert_eq!(project.verified(0), ["1 holds"]);
}
