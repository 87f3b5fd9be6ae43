//! A run commits on its branch, and on no other.

use super::*;
use crate::support::*;

#[test]
fn a_run_with_its_own_branch_leaves_main_alone_and_a_rerun_goes_on_there() {
    let project = Project::new(TWO);
    project.specorch(&["run", "--branch", "--task", "1"]).exits(0);
    assert_eq!(project.status()["branch"], BRANCH);
    project.git(&["switch", "-q", "main"]);
    project.specorch(&["run", "--branch"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1"]);
    assert_eq!(project.commits_on(BRANCH), COMMITS);
    assert!(project.commits_on("main").is_empty());
    project.assert_clean();
}

#[test]
fn a_branch_is_named_by_the_option_or_else_by_the_configuration() {
    for (options, branch) in [(&["run"][..], "PROJ-1/a"), (&["run", "--branch=other"], "other")] {
        let mut project = Project::new(ONE);
        project.configure("run.branch = 'PROJ-1/a'");
        project.specorch(options).exits(0);
        assert_eq!((project.branch().as_str(), project.commits_on(branch).len()), (branch, 1));
    }
}

#[test]
fn a_run_that_cannot_have_its_branch_changes_nothing() {
    let project = Project::new(ONE);
    for name in ["a b", "-f", "@{-1}", "a..b", "HEAD", ""] {
        project
            .specorch(&["run", &format!("--branch={name}")])
            .exits(2)
            .says("name of a git branch");
    }
    project.specorch(&["run", "--worktree", "--no-commit"]).exits(2).says("--no-commit");
    project.sh("echo >> specorch.toml");
    project.specorch(&["run", "--branch"]).exits(4).says("uncommitted changes");
    assert_eq!(project.sh("git branch"), "* main");
    project.sh("rm -rf .git");
    project.specorch(&["run", "--branch"]).exits(4).says("need a git repository");
    assert!(project.calls().is_empty());
}

#[test]
fn a_persons_switch_stops_the_run_until_they_return() {
    for switch in ["git switch -q main", "git switch -qc mine", "git switch -q --detach"] {
        let project = Project::new(ONE);
        project.agent("hold; do_task");
        let run = project.start(&["run", "--branch"]);
        project.wait_until_holding();
        project.sh(switch);
        project.release();
        run.wait().exits(4).says("was switched to").says("git switch specorch/demo");
        project.specorch(&["run"]).exits(4).says("was switched to");
        assert!(project.commits_on("--all").is_empty(), "{switch}");

        project.git(&["switch", "-q", BRANCH]);
        project.specorch(&["run"]).exits(0);
        assert_eq!(project.commits_on(BRANCH), COMMITS[..1]);
        assert_eq!(project.calls_to("implement"), ["1 1"]);
    }
}

#[test]
fn after_a_switch_the_run_can_be_told_to_go_on_there() {
    let project = Project::new(ONE);
    project.agent("hold; do_task");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    project.sh("git switch -qc mine");
    project.release();
    run.wait().exits(4).says("--branch=mine");
    project.specorch(&["run", "--branch=mine"]).exits(0);
    assert_eq!((project.commits_on("mine").len(), project.commits_on("main").len()), (1, 0));
}

#[test]
fn a_hook_that_forbids_the_branch_stops_the_run_at_once_and_doctor_foretells_it() {
    let project = Project::new(ONE);
    let forbid =
        r#"[ "$(git branch --show-current)" != main ] || { echo Not here, please; exit 1; }"#;
    project.add_hook("pre-commit", forbid);
    project.specorch(&["doctor"]).exits(4).says("Not here, please").says("--branch");
    project.specorch(&["run"]).exits(4).says("Not here, please").says("--branch");
    project.specorch(&["run", "--branch"]).exits(0);
    assert_eq!(
        (project.calls(), project.commits_on(BRANCH).len()),
        (vec!["implement 1 1".into()], 1)
    );
}

#[test]
fn a_hook_that_prints_gits_status_is_not_taken_for_a_ban_on_the_branch() {
    let project = Project::new(ONE);
    project.add_hook(
        "pre-commit",
        r#"[ -z "$(git ls-files -o --exclude-standard)" ] || ! git status"#,
    );
    project.specorch(&["doctor"]).exits(0).says("they take");
    project.write("new.txt", "");
    project.specorch(&["doctor"]).exits(0).says("fails with nothing to commit");
}

#[test]
fn work_that_a_hook_refused_in_a_worktree_lands_on_a_branch_that_it_takes() {
    let project = Project::new(TWO);
    project.add_hook(
        "pre-commit",
        "git branch --show-current | grep -q ^feature/ || ! echo Bad branch",
    );
    project.specorch(&["run", "--worktree"]).exits(4).says("--branch=NAME");
    project.specorch(&["run", "--branch=feature/a"]).exits(0);
    assert_eq!(project.commits_on("feature/a"), COMMITS);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1"]);

    let first = project.worktree();
    project.sh("rm .git/hooks/pre-commit");
    project.specorch(&["run", "--worktree", "--branch=specorch/demo", "--task", "1"]).exits(0);
    assert_ne!(project.worktree(), first);
}

#[test]
fn a_checkout_hook_finds_the_dependencies_and_its_failure_stops_nothing() {
    for option in ["--branch", "--worktree"] {
        let project = Project::new(ONE);
        project.sh("mkdir node_modules; touch node_modules/tool");
        project.add_hook("post-checkout", "ls node_modules >> $OUT/seen; exit 1");
        project.specorch(&["run", option]).exits(0);
        assert_eq!(project.sh("cat $OUT/seen"), "tool");
    }
}

#[test]
fn a_run_on_a_detached_head_says_so() {
    let project = Project::new(ONE);
    project.sh("git switch -q --detach");
    project.specorch(&["run"]).exits(0).says("will be on no branch");
}

/// `lib` is at its first commit, and on the run's branch at a second, which adds `new.txt`.
fn with_a_later_submodule_on_the_branch() -> Project {
    let project = Project::new(ONE);
    project.sh(ADD_SUBMODULE);
    project.sh(&format!(
        "git switch -qc {BRANCH}; cd lib; echo theirs > new.txt; git add .; git commit -qm Later
         cd ..; git commit -qam 'Set up'; git switch -q main; git submodule -q update"
    ));
    project
}

#[test]
fn a_submodule_follows_the_switch_unless_the_user_has_moved_it() {
    for (mine, expected) in [(":", "Later"), ("git -C lib commit -q --allow-empty -m Mine", "Mine")]
    {
        let project = with_a_later_submodule_on_the_branch();
        project.sh(mine);
        project.specorch(&["run", "--branch", "--allow-dirty"]).exits(0);
        assert_eq!(project.sh("git -C lib log -1 --format=%s"), expected);
    }
}

#[test]
fn the_switch_overwrites_no_ignored_file_in_a_submodule() {
    let project = with_a_later_submodule_on_the_branch();
    project.sh("echo new.txt >> .git/modules/lib/info/exclude; echo mine > lib/new.txt");
    project.specorch(&["run", "--branch"]).exits(4).says("new.txt");
    assert_eq!(project.read("lib/new.txt"), "mine\n");
}
