//! What goes into a task's commit, and what stays out.

use super::*;
use crate::support::*;

#[test]
fn work_in_a_submodule_is_committed_there_and_then_its_pointer() {
    let project = Project::new(TWO);
    project.sh(ADD_SUBMODULE);
    project.agent("do_task; echo $TASK > lib/code.txt; echo > lib/new$TASK.txt");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.sh("git -C lib show $(git rev-parse HEAD~:lib):code.txt"), "1");
    assert_eq!(project.sh("git -C lib log -1 --format=%s"), COMMITS[1]);
    project.assert_clean();
}

#[test]
fn work_in_a_sibling_package_is_committed_and_the_users_own_there_is_not() {
    let project = Project::new(ONE);
    project.sh(
        "mkdir app shared; git mv .kiro specorch.toml app; echo old | tee shared/a shared/b shared/c",
    );
    project.commit();
    project.sh("echo mine > shared/mine");
    project.agent("do_task; echo new | tee ../shared/a ../shared/d; rm ../shared/b");
    project.specorch(&["-C", "app", "run", "--unattended"]).exits(0);
    assert_eq!(project.files_in("HEAD")[3..], ["shared/a", "shared/b", "shared/d"]);
    assert_eq!(project.sh("git status --porcelain"), "?? shared/mine");
}

#[test]
fn work_outside_a_sparse_checkout_is_committed_and_nothing_hidden_is_deleted() {
    let project = Project::new(ONE);
    project.write("hidden/old.txt", "old");
    project.commit();
    project.sh("git sparse-checkout set .kiro tests");
    project.agent("do_task; mkdir hidden; echo > hidden/new.txt");
    project.specorch(&["run"]).exits(0);
    let files = [TASKS, "hidden/new.txt", "src/part1.txt", "tests/part1_test.sh"];
    assert_eq!(project.files_in("HEAD"), files);
    project.assert_clean();
}

#[test]
fn a_new_env_file_is_left_out_and_its_example_goes_in() {
    let project = Project::new(ONE);
    project.agent("do_task; echo A=1 | tee .env src/.env.local .env.example");
    project.specorch(&["run", "--unattended"]).exits(0).says("Left out of the commit");
    assert_eq!(project.files_in("HEAD")[0], ".env.example");
    assert_eq!(project.sh("git status --porcelain"), "?? .env\n?? src/.env.local");
    project.specorch(&["report"]).says(".env, src/.env.local");
}

#[test]
fn tokens_and_passwords_in_urls_go_back_to_the_agent() {
    let secret = "q7Zk3Rw9Xb2Lm5Tn8Vc4Hd6Jf1Gs0YpAe7Uu";
    let url = format!("postgres://app:{secret}@db.internal.corp/app");
    for text in [format!("glpat-{}", &secret[..20]), format!("npm_{secret}"), url] {
        let project = Project::new(ONE);
        project.agent(&format!(
            "do_task; if [ $ATTEMPT = 1 ]; then echo 'key: {text}'; fi > src/settings.yml"
        ));
        let output = project.specorch(&["run"]).exits(0).output();
        assert_eq!(project.calls_to("implement"), ["1 1", "1 2"], "{text}");
        assert!(!(output + &project.git(&["log", "-p"])).contains(&secret[..20]), "{text}");
    }
}

#[test]
fn a_huge_file_a_flood_of_files_or_a_new_repository_goes_back_to_the_agent() {
    let cases = [
        ("dd if=/dev/null of=dist/big.bin bs=1048576 seek=200", "dist/big.bin (200 MiB)"),
        ("(cd dist; seq 1500 | xargs touch)", "1500 are in dist/"),
        ("git init -q dist; echo > dist/a", "dist/.git"),
    ];
    for (litter, named) in cases {
        let project = Project::new(ONE);
        project.agent(&format!(
            "do_task; if [ $ATTEMPT = 1 ]; then mkdir dist; {litter}; else echo /dist > .gitignore; fi"
        ));
        project.specorch(&["run", "--unattended"]).exits(0).says(named);
        assert!(project.prompt("implement", "1", 2).contains(named));
        let files = [".gitignore", TASKS, "src/part1.txt", "tests/part1_test.sh"];
        assert_eq!(project.files_in("HEAD"), files);
    }
}

#[test]
fn a_tracked_file_that_the_suite_rewrites_stops_no_later_run_but_a_persons_edit_does() {
    let project = Project::new(ONE);
    project.write(".kiro/specs/second/tasks.md", "- [ ] 2. Build b\n- [ ] 3. Build c\n");
    project.write("tests/stamp_test.sh", "echo $$ >> stamp.txt");
    project.write("stamp.txt", "");
    project.commit();
    project.specorch(&["run", "demo"]).exits(0);
    project.specorch(&["run", "second", "--task", "2"]).exits(0);
    project.sh("echo mine >> stamp.txt");
    project.specorch(&["run", "second"]).exits(4).says("stamp.txt");
}

#[test]
fn the_users_edits_to_a_file_that_the_task_also_changed_are_named() {
    let project = Project::new(ONE);
    project.write("shared.txt", "old\n");
    project.commit();
    project.sh("echo mine | tee -a shared.txt draft.txt");
    project.agent("do_task; echo its | tee -a shared.txt draft.txt");
    let note = "also holds your own uncommitted edits to: shared.txt, draft.txt";
    project.specorch(&["run", "--allow-dirty"]).exits(0).says(note);
    project.specorch(&["report"]).says(note);
}

#[test]
fn an_untracked_spec_is_committed_whole_but_for_a_stray_secret() {
    let project = Project::new(ONE);
    project.sh("git rm -rq --cached .kiro; git commit -qm 'Set up'");
    project.write(".kiro/specs/demo/sketches/flow.txt", "a -> b");
    project.write(".kiro/specs/demo/scratch.md", &format!("glpat-{}", "aZ3".repeat(7)));
    project
        .specorch(&["run"])
        .exits(0)
        .says("committed with it: .kiro/specs/demo/sketches/flow.txt");
    assert_eq!(project.task_commits().len(), 1);
    assert_eq!(project.sh("git status --porcelain"), "?? .kiro/specs/demo/scratch.md");
}

#[test]
fn kiros_own_folder_does_not_make_the_home_folder_a_project() {
    let project = Project::empty();
    project.sh(
        "mkdir -p ~/.kiro/specs/other ~/work/app; echo '- [ ] 1. a' > ~/.kiro/specs/other/tasks.md",
    );
    let mut init = project.command(&["init"]);
    init.current_dir(project.root().with_file_name("home").join("work/app"));
    Running::start(init).wait().exits(0);
    assert_eq!(project.sh("cd; find . -name specorch.toml"), "./work/app/specorch.toml");
}

#[test]
fn a_test_from_the_red_step_is_not_taken_for_the_users_edit() {
    let project = Project::new(ONE);
    project.agent_in_roles(&[("write-tests", "write_test"), ("implement", "write_code right")]);
    assert!(!project.specorch(&["run", "--tdd"]).exits(0).output().contains("your own"));
}

#[test]
fn work_in_a_submodule_that_cannot_be_committed_is_not_ticked() {
    let beside = "mkdir app; git mv .kiro specorch.toml app; git commit -qm 'Set up'";
    for (set_up, root, lib) in
        [("git submodule -q deinit lib", ".", "lib"), (beside, "app", "../lib")]
    {
        let mut project = Project::new(ONE);
        project.configure("ralph.max_attempts = 0");
        project.sh(&format!("{ADD_SUBMODULE}; {set_up}"));
        project.agent(&format!("do_task; echo new > {lib}/code.txt"));
        let refusal = format!("Changes to {lib} cannot be committed");
        project.specorch(&["-C", root, "run"]).exits(1).says(&refusal);
    }
}

#[test]
fn the_users_work_in_a_submodule_beside_the_project_stops_nothing() {
    let project = Project::new(ONE);
    project.sh(ADD_SUBMODULE);
    project.sh("mkdir app; git mv .kiro specorch.toml app; git commit -qm 'Set up'; echo mine > lib/code.txt");
    project.specorch(&["-C", "app", "run", "--allow-dirty"]).exits(0);
    assert_eq!(project.sh("git status --porcelain"), "M lib");
}

#[test]
fn a_snapshot_of_the_project_alone_makes_no_file_around_it_the_tasks() {
    let project = Project::new(ONE);
    project.sh(
        "mkdir app; git mv .kiro specorch.toml app; git commit -qm 'Set up'; cp ~/.gitconfig .",
    );
    project.agent("hold; do_task");
    // Such are the snapshots of an earlier release, and those in a home folder's repository.
    let mut first = project.command(&["-C", "app", "run"]);
    first.env("HOME", project.root());
    let first = Running::start(first);
    project.wait_until_holding();
    first.kill();
    project.release();
    project.specorch(&["-C", "app", "run"]).exits(0);
    assert_eq!(project.sh("git status --porcelain"), "?? .gitconfig");
}
