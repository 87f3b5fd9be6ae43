//! A run in a worktree leaves the user's checkout alone.

use std::fs;

use super::*;
use crate::service::{serve, wait_for_state};
use crate::support::*;

fn on_branch(project: &Project, path: &str) -> String {
    project.git(&["show", &format!("{BRANCH}:{path}")])
}

#[test]
fn the_users_files_index_branch_and_stash_stay_as_they_are() {
    let project = Project::new(TWO);
    project
        .sh("echo old | tee a b; git add a b; git rm -rq --cached .kiro; git commit -qm 'Set up'
         echo stashed > a; git stash -q; echo staged > a; git add a; echo edited | tee b new");
    project.agent(&format!("git stash clear; echo its > a; git stash -q; {FAILS_ONCE}"));
    project.assert_untouched_by(|| {
        project.specorch(&["run", "--worktree"]).exits(0);
    });
    assert_eq!(project.commits_on(BRANCH), COMMITS);
    assert_eq!(on_branch(&project, DESIGN), project.read(DESIGN));
    assert_eq!(on_branch(&project, "b"), "old\n");
    let status = project.status();
    assert_eq!((&status["branch"], &status["completedCount"]), (&BRANCH.into(), &2.into()));
    assert_eq!(project.evidence(), ["1 tested", "2 tested"]);
}

#[test]
fn the_user_edits_commits_and_switches_while_the_run_goes_on() {
    let project = Project::new(TWO);
    project.agent("hold; do_task");
    let run = project.start(&["run", "--worktree"]);
    project.wait_until_holding();
    project.sh("git switch -qc mine; git rm -rq .kiro/specs; git commit -qm Mine; echo > new");
    assert_eq!(project.status()["currentTask"], "1");
    project.assert_untouched_by(|| {
        project.release();
        run.wait().exits(0);
    });
    assert_eq!(project.commits_on(BRANCH), COMMITS);
    assert_eq!(project.evidence(), ["1 tested", "2 tested"]);
}

#[test]
fn a_rerun_goes_on_with_the_branch_and_takes_the_users_edits_to_the_spec() {
    let project = Project::new(ONE);
    project.specorch(&["run", "--worktree"]).exits(0);
    let worktree = project.worktree();
    project.write(TASKS, TWO);
    project.write(DESIGN, &(project.read(DESIGN) + "\nParts are small.\n"));
    project.specorch(&["run", "--worktree"]).exits(0);
    assert_eq!(project.calls_to("implement"), ["1 1", "2 1"]);
    assert_eq!(on_branch(&project, TASKS), TWO.replace("[ ]", "[x]"));
    assert_eq!(on_branch(&project, DESIGN), project.read(DESIGN));
    assert_eq!((project.worktree(), project.boxes().as_str()), (worktree, "  "));
}

#[test]
fn a_decision_is_answered_from_the_users_checkout_with_or_without_a_service() {
    let project = Project::new(
        "- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n- [ ] 3. Build b\n- [ ] 4. Checkpoint - Ensure all tests pass\n",
    );
    project.assert_untouched_by(|| {
        project.specorch(&["run", "--worktree"]).exits(3);
        project.decide(&["proceed"]).exits(0);
        let _service = serve(&project);
        project.specorch(&["run"]).exits(3);
        project.decide(&["proceed"]).exits(0);
        wait_for_state(&project, "completed");
    });
    assert_eq!(project.commits_on(BRANCH).len(), 4);
}

#[test]
fn a_worktree_gets_the_env_files_or_else_those_that_are_named() {
    let cases = [("", "./.env ./api/.env.local"), ("worktree.copy = ['*.pem']", "./key.pem")];
    for (setting, copied) in cases {
        let mut project = Project::new(ONE);
        project.write(".gitignore", ".env*\n*.pem\n*.log\n");
        project.configure(setting);
        project.sh("mkdir api; touch .env api/.env.local key.pem big.log");
        project.specorch(&["run", "--worktree"]).exits(0);
        let list = "echo $(find . -name '.env*' -o -name '*.pem' -o -name big.log | sort)";
        assert_eq!(project.sh(&format!("cd {:?}; {list}", project.worktree())), copied);
    }
}

#[test]
fn untracked_settings_and_steering_apply_and_are_not_committed() {
    let project = Project::new(ONE);
    project.sh("git rm -q --cached specorch.toml; git commit -qm 'Set up'");
    project.write(".kiro/steering/style.md", "Use tabs.\n");
    project.specorch(&["run", "--worktree"]).exits(0);
    assert!(project.prompt("implement", "1", 1).contains("Use tabs."));
    assert_eq!(project.files_in(BRANCH), [TASKS, "src/part1.txt", "tests/part1_test.sh"]);
    project.specorch(&["clean"]).exits(0).says("Removed");
}

#[test]
fn links_and_scripts_among_the_dependencies_lead_into_the_worktree() {
    let project = Project::new(ONE);
    project.sh(r#"echo node_modules > .gitignore; mkdir -p src node_modules/.bin; touch src/keep
        ln -s ../src node_modules/relative; ln -s "$PWD/src" node_modules/absolute
        echo "cat $PWD/src/part1.txt" > node_modules/.bin/part"#);
    project.commit();
    let test = "cd node_modules && cat relative/part1.txt absolute/part1.txt && sh .bin/part";
    project.agent(&format!("write_code right; mkdir tests; echo '{test}' > tests/a_test.sh"));
    project.specorch(&["run", "--worktree"]).exits(0);
    assert_eq!((project.evidence(), project.calls().len()), (vec!["1 tested".into()], 1));
}

#[test]
fn the_set_up_command_runs_once_and_again_only_if_it_failed() {
    let mut project = Project::new(TWO);
    let setup = "echo x >> $OUT/setups; [ -e $OUT/go ] || { echo No network; exit 1; }";
    project.configure(&format!("worktree.setup = ['sh', '-c', '{setup}']"));
    project.specorch(&["run", "--worktree"]).exits(4).says("No network").says("worktree.setup");
    project.release();
    project.specorch(&["run", "--worktree", "--task", "1"]).exits(0);
    project.specorch(&["run", "--worktree"]).exits(0);
    assert_eq!(project.sh("cat $OUT/setups"), "x\nx");
}

#[test]
fn a_worktree_that_would_fill_the_disk_is_not_begun() {
    let project = Project::new(ONE);
    project.sh(
        "mkdir node_modules; for n in 1 2 3 4; do dd if=/dev/null of=node_modules/$n bs=1048576 seek=8000000; done",
    );
    project.specorch(&["run", "--worktree"]).exits(4).says("MiB free").says("XDG_DATA_HOME");
    assert_eq!(project.sh("git branch"), "* main");
}

#[test]
fn a_worktree_that_is_half_made_or_deleted_is_made_again() {
    let project = Project::new(TWO);
    let mut run = project.command(&["run", "--worktree"]);
    run.env("FAILPOINTS", "worktree:added=return");
    assert!(Running::start(run).wait().code < 0);
    project.specorch(&["run", "--worktree", "--task", "1"]).exits(0);
    fs::remove_dir_all(project.worktree()).unwrap();
    project.specorch(&["status"]).exits(0);
    project.specorch(&["run", "--worktree"]).exits(0);
    assert_eq!(project.commits_on(BRANCH), COMMITS);
}

#[test]
fn a_project_below_the_repositorys_root_gets_the_whole_repository() {
    let project = Project::new(ONE);
    project.sh("mkdir app; git mv .kiro specorch.toml app; echo old > shared.txt");
    project.commit();
    project.agent("do_task; echo new >> ../shared.txt");
    project.specorch(&["-C", "app", "run", "--worktree"]).exits(0);
    assert_eq!(on_branch(&project, "shared.txt"), "old\nnew\n");
    project.assert_clean();
}

#[test]
fn clean_removes_a_worktree_only_when_all_its_work_is_on_the_branch() {
    let mut project = Project::new(ONE);
    project.sh(ADD_SUBMODULE);
    project.configure("ralph.max_attempts = 0");
    project.agent("botch_task; echo new > lib/code.txt");
    project.specorch(&["run", "--worktree"]).exits(1);
    let worktree = project.worktree();
    project.specorch(&["clean"]).exits(0).says("is not finished");

    project.agent(HONEST);
    project.specorch(&["retry", "1"]).exits(0);
    project.specorch(&["run"]).exits(0);
    for file in ["notes.txt", "lib/notes.txt"] {
        fs::write(worktree.join(file), "mine").unwrap();
        project.specorch(&["clean"]).exits(0).says("uncommitted changes");
        fs::remove_file(worktree.join(file)).unwrap();
    }
    let cleaned = project.specorch(&["clean", "--json"]).exits(0).json();
    assert_eq!(cleaned["removed"][0], worktree.to_str().unwrap());
    assert_eq!((worktree.exists(), project.sh("git worktree list").lines().count()), (false, 1));

    project.sh(&format!("git merge -q {BRANCH}; git submodule -q update"));
    assert_eq!(project.read("lib/code.txt"), "new\n");
    assert_eq!(project.evidence(), ["1 tested"]);
}

#[test]
fn clean_removes_old_logs_and_no_evidence() {
    let project = Project::new(ONE);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.specorch(&["clean", "--json"]).json()["oldFiles"], 0);
    project.sh("find .kiro -type f -exec touch -t 200001010000 {} +");
    project.specorch(&["clean"]).exits(0).says("old files");
    assert_eq!(project.sh("find .kiro/logs -name 'transcript-*'"), "");
    assert_eq!(project.evidence(), ["1 tested"]);
}

#[test]
fn a_submodule_update_in_the_worktree_leaves_the_users_submodule_whole() {
    let project = Project::new(ONE);
    project.sh(ADD_SUBMODULE);
    project.add_hook("post-checkout", "git submodule update --init");
    project.agent("git submodule update --init; do_task; echo new > lib/code.txt");
    let settings = project.read(".git/modules/lib/config");
    project.assert_untouched_by(|| {
        project.specorch(&["run", "--worktree"]).exits(0);
    });
    assert_eq!(project.read(".git/modules/lib/config"), settings);
    assert_eq!(project.sh("git -C lib show $(git rev-parse specorch/demo:lib):code.txt"), "new");
}

#[test]
fn a_variable_that_names_the_checkout_through_a_link_names_the_worktree() {
    let mut project = Project::new(ONE);
    project.sh("ln -s \"$PWD\" $OUT/link");
    project.set_variable("CODE", project.outside("link/src"));
    project.agent("write_code right; mkdir tests; echo 'cat $CODE/part1.txt' > tests/a_test.sh");
    project.specorch(&["run", "--worktree"]).exits(0);
}

#[test]
fn a_secret_that_is_added_to_a_carried_file_stays_behind() {
    let project = Project::new(TWO);
    project.write(".kiro/specs/demo/notes.md", "Plain\n");
    project.specorch(&["run", "--worktree", "--task", "1"]).exits(0);
    project.write(".kiro/specs/demo/notes.md", &format!("glpat-{}", "aZ3".repeat(7)));
    project.specorch(&["run", "--worktree"]).exits(0);
    assert_eq!(on_branch(&project, ".kiro/specs/demo/notes.md"), "Plain\n");
}
