//! What an agent does with git is put back.

use super::*;
use crate::support::*;

#[test]
fn an_agents_switch_is_put_back_and_its_work_lands_on_the_runs_branch() {
    let commit = "git add src tests; git commit -qm Untested";
    for script in [
        "git checkout -q main; do_task",
        "do_task; git switch -qc its-own-$TASK",
        "git checkout -q --detach; do_task",
        &format!("git checkout -q main; do_task; {commit}"),
        &format!("do_task; {commit}; git checkout -q --detach"),
    ] {
        let project = Project::new(TWO);
        project.agent(script);
        project.specorch(&["run", "--branch"]).exits(0).says("put back on specorch/demo");
        assert_eq!(project.commits_on(BRANCH), COMMITS, "{script}");
        assert!(project.commits_on("main").is_empty(), "{script}");
        assert_eq!((project.branch(), project.boxes()), (BRANCH.into(), "xx".into()), "{script}");
        project.assert_clean();
    }
}

#[test]
fn an_agents_own_commit_becomes_part_of_the_tasks() {
    let project = Project::new(ONE);
    project.agent("write_test; git add tests; git commit -qm Untested; write_code right");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.task_commits(), COMMITS[..1]);
    assert_eq!(project.files_in("HEAD"), [TASKS, "src/part1.txt", "tests/part1_test.sh"]);
}

#[test]
fn the_users_uncommitted_files_outlast_an_agents_clean_reset_or_stash() {
    let commands =
        ["clean -fd", "clean -fdx -e .kiro", "reset --hard", "stash", "stash -u", "checkout ."];
    for command in commands {
        let project = Project::new(ONE);
        project.sh("echo old > notes.txt; echo .env > .gitignore");
        project.commit();
        project.sh("mkdir drafts; echo mine | tee notes.txt drafts/new.txt .env");
        project.agent(&format!("git {command}; do_task"));
        project.specorch(&["run", "--allow-dirty"]).exits(0).says("put back");
        assert_eq!(
            project.sh("cat notes.txt drafts/new.txt .env"),
            "mine\nmine\nmine",
            "{command}"
        );
        assert_eq!(project.files_in("HEAD"), [TASKS, "src/part1.txt", "tests/part1_test.sh"]);
    }
}

#[test]
fn a_run_outlasts_a_clean_that_takes_its_own_state_too() {
    let project = Project::new(TWO);
    project.sh("echo mine > new.txt");
    project.agent("git clean -qfdx; do_task");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.read("new.txt"), "mine\n");
    assert_eq!(project.evidence(), ["1 tested", "2 tested"]);
}

#[test]
fn the_markers_of_a_stash_pop_go_back_to_the_agent_and_the_stash_stays() {
    let project = Project::new(ONE);
    project.sh("echo old > notes.txt");
    project.commit();
    project.sh("echo stashed > notes.txt; git stash -q; echo newer > notes.txt");
    project.commit();
    let resolve = "git checkout -q HEAD notes.txt; git stash drop";
    project.agent(&format!(
        "do_task; if [ $ATTEMPT = 1 ]; then git stash pop; true; else {resolve}; fi"
    ));
    project.specorch(&["run"]).exits(0);
    assert!(project.prompt("implement", "1", 2).contains("conflict marker"));
    assert_eq!(project.sh("git show HEAD:notes.txt stash:notes.txt"), "newer\nstashed");
}

#[test]
fn in_a_worktree_the_agent_and_the_user_each_have_their_own_stash() {
    let project = Project::new(ONE);
    project.write("notes.txt", "old\n");
    project.commit();
    project.sh("echo first > notes.txt; git stash -q");
    project.agent(
        "git stash pop; do_task; echo its >> notes.txt; git -c a.b=c -C . stash -qu
         [ ! -e src ] || exit 1
         git init -q $OUT/other; (cd $OUT/other; git commit -qm a --allow-empty; touch a)
         git -C $OUT/other stash -qu; hold; git stash pop",
    );
    let run = project.start(&["run", "--worktree"]);
    project.wait_until_holding();
    project.sh("git stash drop; echo second > notes.txt; git stash -q");
    project.assert_untouched_by(|| {
        project.release();
        run.wait().exits(0);
    });
    assert_eq!(project.sh("git show specorch/demo:notes.txt"), "old\nits");
    assert_eq!(project.evidence(), ["1 tested"]);
    project.sh("git -C $OUT/other stash pop");
}

#[test]
fn an_untested_commit_that_the_agent_merged_elsewhere_is_named() {
    let project = Project::new(ONE);
    project.agent("do_task; git add src; git commit -qm Untested; git branch -f main");
    project.specorch(&["run", "--branch"]).exits(0).says("untested commit is still on main");
}
