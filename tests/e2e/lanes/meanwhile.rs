//! What a person does to the run's checkout while lanes work and land.

use super::*;

const ONE: &str = "- [ ] 1. [P] Build a\n";

#[test]
fn a_commit_that_the_user_makes_meanwhile_is_tested_with_the_work() {
    let project = project(TWO, "[ $TASK = 1 ] || { after 1; hold; }; do_task");
    project.write("tests/old_test.sh", "true\n");
    project.commit();
    let run = project.start(&RUN);
    project.wait_until_holding();
    run.wait_until_it_says("done 1");
    project.git(&["rm", "--quiet", "tests/old_test.sh"]);
    project.commit();
    project.release();
    run.wait().exits(0);
    assert_eq!((project.calls().len(), project.has("tests/old_test.sh")), (2, false));
}

/// A run that holds in the gate on the merged tree, with a change to `app.txt` and a new file.
fn landing() -> (Project, Running) {
    let project = project(ONE, "do_task; sed -i.old 's/^old$/new/' app.txt; rm app.txt.old");
    project.write("app.txt", "old\n\n\n\nend\n");
    let hold = r#"[ -d .git ] && grep -q new app.txt && [ ! -e "$OUT/go" ] || exit 0
        : > "$OUT/holding"; until [ -e "$OUT/go" ]; do sleep 0.02; done"#;
    project.write("tests/a_test.sh", hold);
    project.commit();
    let run = project.start(&RUN);
    project.wait_until_holding();
    (project, run)
}

#[track_caller]
fn assert_landed_whole(project: &Project) {
    assert_eq!((project.read("app.txt"), project.calls().len()), ("new\n\n\n\nend\n".into(), 1));
    assert_eq!(
        project.files_in("HEAD"),
        [TASKS, "app.txt", "src/part1.txt", "tests/part1_test.sh"]
    );
    assert_nothing_is_left(project);
}

#[test]
fn a_stop_during_a_landing_leaves_the_checkout_as_it_was() {
    let (project, run) = landing();
    project.specorch(&["stop"]).exits(0).says("(queued)");
    run.wait().exits(3);
    project.assert_clean();
    project.specorch(&["accept", "1"]).exits(0);
    assert_landed_whole(&project);
}

#[test]
fn merged_files_that_a_person_discards_after_a_crash_are_merged_again() {
    let (project, run) = landing();
    run.kill();
    project.git(&["checkout", "app.txt"]);
    project.release();
    project.specorch(&RUN).exits(0);
    assert_landed_whole(&project);
}

#[test]
fn an_edit_to_a_file_that_is_landing_is_set_aside_and_does_not_land_unseen() {
    let (project, run) = landing();
    project.write("app.txt", "old\n\n\n\nmine\n");
    project.release();
    run.wait()
        .exits(0)
        .says("app.txt changed while it was landing")
        .says("were undone, and are kept in");
    assert!(project.sh("cat .kiro/state/aside/*-undone/app.txt").ends_with("mine"));
    assert_landed_whole(&project);
}

#[test]
fn a_task_that_is_reworded_meanwhile_goes_back_to_the_agent() {
    let project = project(ONE, "hold; do_task");
    let run = project.start(&RUN);
    project.wait_until_holding();
    project.write(TASKS, &ONE.replace("Build a", "Build a in blue"));
    project.release();
    run.wait().exits(0).says("was edited meanwhile");
    assert!(project.prompt("implement", "1", 2).contains("Build a in blue"));
}

#[test]
fn a_clash_with_an_uncommitted_file_is_named_and_met_in_the_checkout() {
    let project = project(ONE, "do_task; echo agent >> notes.txt");
    project.write("notes.txt", "mine\n");
    project
        .specorch(&RUN)
        .exits(0)
        .says("conflicts with uncommitted files in the checkout, in notes.txt");
    assert_eq!((&*project.read("notes.txt"), project.calls().len()), ("mine\nagent\n", 2));
}
