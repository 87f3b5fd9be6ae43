//! A run in a worktree goes on from where the last one ended, whatever the user did in between.

use super::*;
use crate::support::*;

const THREE: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n- [ ] 3. Build c\n";

fn after_task_one(project: Project) -> Project {
    project.specorch(&["run", "--worktree", "--task", "1"]).exits(0);
    project
}

#[track_caller]
fn assert_goes_on(project: &Project, options: &[&str]) -> Ran {
    let ran = project.specorch(&[&["run", "--worktree"], options].concat()).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "3 1"]);
    ran
}

#[test]
fn ticks_and_later_edits_outlast_the_worktree_whether_the_spec_is_tracked_or_not() {
    let untrack = "git rm -rq --cached .kiro; git commit -qm 'Set up'";
    let ignore = &format!("{untrack}; echo .kiro >> .git/info/exclude");
    for (set_up, is_cleaned) in [("true", true), (untrack, true), (ignore, true), (untrack, false)]
    {
        let project = Project::new("# Tasks\n");
        project.sh(set_up);
        project.write(TASKS, TWO);
        let project = after_task_one(project);
        match is_cleaned {
            true => drop(project.specorch(&["clean"]).exits(0).says("Removed")),
            false => std::fs::remove_dir_all(project.worktree()).unwrap(),
        }
        project.write(TASKS, THREE);
        project.write(DESIGN, "# New\n");
        assert_goes_on(&project, &[]);
        let design = std::fs::read_to_string(project.worktree().join(DESIGN));
        assert_eq!(design.unwrap(), "# New\n", "{set_up}");
    }
}

#[test]
fn a_deleted_branch_starts_afresh() {
    let project = Project::new(ONE);
    project.sh("git rm -rq --cached .kiro; git commit -qm 'Set up'");
    let project = after_task_one(project);
    project.specorch(&["clean"]).exits(0);
    project.git(&["branch", "-D", BRANCH]);
    assert_eq!(after_task_one(project).calls_to("implement"), ["1 1", "1 1"]);
}

#[test]
fn an_edit_with_no_task_left_to_take_it_along_gets_a_commit_of_its_own() {
    let project = after_task_one(Project::new(ONE));
    project.write(TASKS, &format!("# Tasks\n\n{ONE}"));
    project.specorch(&["run", "--worktree"]).exits(0);
    assert_eq!(project.commits_on(BRANCH)[1], "chore: update the spec");
    project.specorch(&["clean"]).exits(0).says("Removed");
}

#[test]
fn a_merged_branch_goes_on_from_its_base_and_merges_again() {
    for merge in ["merge --ff-only", "merge --no-ff --no-commit", "merge --squash"] {
        let merge = format!("git {merge} {BRANCH}; git commit -qm 'Set up' --allow-empty");
        let project = after_task_one(Project::new(ONE));
        let first = project.sh("git rev-parse specorch/demo");
        project.sh(&merge);
        project.write(TASKS, &THREE.replacen("[ ]", "[x]", 1));
        project.write("theirs.txt", "");
        project.commit();
        project.assert_untouched_by(|| drop(assert_goes_on(&project, &[])));
        project.sh(&format!(
            "git show {BRANCH}:theirs.txt; git merge-base --is-ancestor {first} {BRANCH}"
        ));
        project.sh(&merge);
        assert_eq!(project.boxes(), "xxx");
    }
}

#[test]
fn a_branch_that_is_behind_is_named_and_one_of_the_users_is_never_moved() {
    let project = after_task_one(Project::new(THREE));
    project.sh("git branch release; echo > theirs.txt");
    project.commit();
    assert_goes_on(&project, &[]).says("specorch/demo lacks 1 commit of main");
    project.specorch(&["run", "--worktree", "--branch=release", "--task", "1"]).exits(0);
    assert_eq!(project.sh("git ls-tree --name-only release theirs.txt"), "");
}

#[test]
fn a_renamed_branch_keeps_its_worktree() {
    let project = after_task_one(Project::new(THREE));
    project.git(&["branch", "-m", BRANCH, "mine"]);
    project.specorch(&["run", "--worktree"]).exits(4).says("--branch=mine");
    assert_goes_on(&project, &["--branch=mine"]);
}

#[test]
fn a_moved_checkout_keeps_its_worktree() {
    let project = after_task_one(Project::new(THREE));
    project.sh("mkdir ../moved; mv .git .kiro specorch.toml ../moved");
    project.specorch(&["-C", "../moved", "run", "--worktree"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "3 1"]);
}

#[test]
fn a_copy_of_the_checkout_leaves_the_originals_worktree_alone() {
    let project = after_task_one(Project::new(THREE));
    project.sh("cp -a . ../copy");
    project.specorch(&["-C", "../copy", "run", "--worktree"]).exits(4).says(BRANCH);
    project.specorch(&["-C", "../copy", "clean"]).exits(0);
    assert_goes_on(&project, &[]);
    assert_eq!(project.commits_on(BRANCH).len(), 3);
}

#[test]
fn an_ignored_spec_keeps_its_ticks_when_the_branch_is_merged() {
    let project = Project::new(THREE);
    project.sh("git rm -rq --cached .kiro; echo .kiro > .gitignore");
    project.commit();
    let project = after_task_one(project);
    project.sh("git merge -q specorch/demo");
    project.commit();
    project.specorch(&["clean"]).exits(0);
    assert_goes_on(&project, &[]).says("goes on from there");
}

#[test]
fn an_undo_after_a_squash_is_not_taken_for_merged() {
    let project = Project::new("- [ ] 1. Build a\n  - first\n- [ ] 2. Build b\n  - second\n");
    project.specorch(&["run", "--worktree"]).exits(0);
    project.sh("git merge -q --squash specorch/demo; git commit -qm Squashed");
    project.specorch(&["undo", "2"]).exits(0);
    project.specorch(&["run", "demo", "--worktree"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1", "2 1"]);
}
