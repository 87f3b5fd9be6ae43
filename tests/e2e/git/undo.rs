//! `undo` takes one task back, or changes nothing.

use super::*;
use crate::support::*;

const THREE: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n";

fn after_a_run(tasks: &str, agent: &str) -> Project {
    let project = Project::new(tasks);
    project.agent(agent);
    project.specorch(&["run"]).exits(0);
    project
}

#[test]
fn an_undone_task_is_reverted_opened_and_done_again_by_the_next_run() {
    let project = after_a_run(THREE, FAILS_ONCE);
    project.sh("echo mine | tee staged.txt loose.txt; git add staged.txt");
    project.specorch(&["undo", "2"]).exits(0).says("open again");
    assert_eq!(project.task_commits()[3], "revert: undo task 2 Build b");
    assert_eq!(project.files_in("HEAD"), [TASKS, "src/part2.txt", "tests/part2_test.sh"]);
    assert_eq!(project.sh("git status --porcelain"), "A  staged.txt\n?? loose.txt");
    assert_eq!(project.boxes(), "x x");
    assert_eq!(project.evidence(), ["1 tested", "3 tested"]);
    project.specorch(&["undo", "2"]).exits(2).says("not ticked");

    project.specorch(&["run", "--allow-dirty"]).exits(0);
    project.specorch(&["undo", "2"]).exits(0);
    assert_eq!((project.task_commits().len(), project.has("src/part2.txt")), (6, false));
}

#[test]
fn a_parent_opens_with_its_child() {
    let project = after_a_run("- [ ] 1. Parts\n  - [ ] 1.1 Build a\n  - [ ] 1.2 Build b\n", HONEST);
    project.specorch(&["undo", "1"]).exits(2).says("no commit of its own");
    project.specorch(&["undo", "9"]).exits(2);
    project.specorch(&["undo", "1.1"]).exits(0);
    assert_eq!(project.boxes(), "  x");
    project.assert_clean();
}

#[test]
fn later_work_on_the_same_lines_is_named_and_nothing_changes() {
    let project = after_a_run(THREE, "do_task; echo $TASK > src/shared.txt");
    project.assert_untouched_by(|| {
        project.specorch(&["undo", "1"]).exits(2).says("src/shared.txt conflicts: task 3, task 2");
    });
    for task in ["3", "2", "1"] {
        project.specorch(&["undo", task]).exits(0);
    }
    assert_eq!(project.sh("git diff --stat HEAD~6"), "");
}

#[test]
fn later_work_whose_tests_need_the_task_is_named_and_nothing_changes() {
    let uses = "[ $TASK != 3 ] || echo 'test -e src/part1.txt' >> tests/part3_test.sh";
    let project = after_a_run(THREE, &format!("do_task; {uses}"));
    project.specorch(&["undo", "1"]).exits(2).says("would fail without it: task 3");
    assert_eq!((project.task_commits().len(), project.boxes().as_str()), (3, "xxx"));
    project.assert_clean();
}

#[test]
fn an_undo_spares_uncommitted_edits_and_gives_way_to_a_hook() {
    let project = after_a_run(ONE, HONEST);
    project.sh("echo mine >> src/part1.txt");
    project.assert_untouched_by(|| {
        project.specorch(&["undo", "1"]).exits(4).says("src/part1.txt");
    });
    project.sh("git checkout -q .");
    project.add_hook("pre-commit", "echo No deleting; exit 1");
    project.specorch(&["undo", "1"]).exits(4).says("No deleting");
    project.assert_clean();
}

#[test]
fn a_task_is_found_after_a_rebase() {
    let project = Project::new(TWO);
    project.specorch(&["run", "--branch"]).exits(0);
    project.sh("git switch -q main; git commit -qm 'Set up' --allow-empty; git rebase -q main specorch/demo");
    project.specorch(&["undo", "1"]).exits(0);
    assert_eq!(project.boxes(), " x");
}

#[test]
fn an_undo_reaches_into_the_worktree_and_its_submodule() {
    let project = Project::new(ONE);
    project.sh(ADD_SUBMODULE);
    project.git(&["config", "submodule.recurse", "true"]);
    project.agent("do_task; echo new > lib/code.txt");
    project.assert_untouched_by(|| {
        project.specorch(&["run", "--worktree"]).exits(0);
        project.specorch(&["undo", "1"]).exits(0);
    });
    assert_eq!(project.sh(&format!("git diff main {BRANCH}")), "");
    let worktree = project.worktree();
    assert_eq!(
        project.sh(&format!("cd {worktree:?}; git status --short; cat lib/code.txt")),
        "old"
    );
}

#[test]
fn an_undo_waits_for_no_run_but_works_once_that_is_stopped() {
    let project = Project::new(TWO);
    project.agent("[ $TASK = 1 ] || hold; do_task");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    project.specorch(&["undo", "1"]).exits(2).says("specorch stop");
    project.specorch(&["stop"]).exits(0);
    run.wait().exits(3);
    project.specorch(&["undo", "1"]).exits(0);
    project.release();
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["1 tested", "2 tested"]);
    project.assert_clean();
}

#[test]
fn an_undo_that_crashes_is_finished_once_by_the_next() {
    for boundary in ["commit:before", "commit:staged", "commit:made"] {
        let project = after_a_run(TWO, HONEST);
        let mut undo = project.command(&["undo", "1"]);
        undo.env("FAILPOINTS", format!("{boundary}=return"));
        assert!(Running::start(undo).wait().code < 0);
        project.specorch(&["undo", "1"]).exits(0);
        assert_eq!(
            (project.task_commits().len(), project.boxes().as_str()),
            (3, " x"),
            "{boundary}"
        );
        project.assert_clean();
    }
}
