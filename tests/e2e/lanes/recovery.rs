//! Killing a job's actor or the whole process while lanes are at work.

use serde_json::{Value, json};

use super::*;

/// Starts a run, and waits until both agents have written their code and hold.
fn holding_both() -> (Project, Running) {
    let project = project(TWO, r#"write_code right; : > "$OUT/wrote-$TASK"; hold; write_test"#);
    let run = project.start(&RUN);
    wait_until("both agents", || {
        ["wrote-1", "wrote-2"].iter().all(|it| project.outside(it).exists())
    });
    (project, run)
}

#[test]
fn a_killed_job_actor_costs_that_jobs_step_alone() {
    let (project, run) = holding_both();
    let tree = project.specorch(&["tree", "--json"]).exits(0).json().to_string();
    let number = tree.split("\"job-").nth(1).unwrap().split('"').next().unwrap();
    project.specorch(&["kill", &format!("workers/job-{number}")]).exits(0);
    wait_until("the call to be repeated", || project.calls().len() == 3);
    project.release();
    run.wait().exits(0);
    assert_eq!((project.calls().len(), project.boxes()), (3, "xx".into()));
}

#[test]
fn every_other_actor_may_be_killed_too() {
    let (project, run) = holding_both();
    for (actor, calls) in [("parser", 2), ("workers", 4), ("task_manager", 6)] {
        project.specorch(&["kill", actor]).exits(0);
        wait_until("both agents to be at work", || project.calls().len() == calls);
    }
    project.release();
    run.wait().exits(0);
    assert_eq!(sorted(landed(&project, "main")), ["1", "2"]);
    assert_nothing_is_left(&project);
}

#[test]
fn work_in_a_lane_outlasts_the_loss_of_the_state() {
    let (project, run) = holding_both();
    run.kill();
    fs::remove_dir_all(project.root().join(".kiro/state")).unwrap();
    project.release();
    project.specorch(&RUN).exits(0).says("had work that belongs to no task now");
    assert_eq!(project.sh("cat .kiro/state/aside/*-lane/src/part*").trim(), "right\nright");
    assert_nothing_is_left(&project);
}

#[test]
fn a_task_whose_worktree_was_deleted_starts_again() {
    let (project, run) = holding_both();
    run.kill();
    project.sh(r#"rm -rf "$HOME"/.local/share/specorch/worktrees/*-lanes/0"#);
    project.release();
    project.specorch(&RUN).exits(0).says("its worktree was deleted");
    assert_eq!(project.boxes(), "xx");
    assert_nothing_is_left(&project);
}

/// The second task conflicts with the first, and then lands.
fn conflicting() -> Project {
    let script = r#"
        [ $TASK = 1 ] && meet 2 || after 1
        do_task; grep -qx $TASK list.txt || echo $TASK >> list.txt"#;
    let project = project(TWO, script);
    project.write("list.txt", "");
    project.commit();
    project
}

fn outcome(project: &Project) -> Value {
    assert_nothing_is_left(project);
    json!([
        project.git(&["log", "--name-only", "--format=%s"]),
        project.git(&["rev-parse", "HEAD:list.txt"]),
        project.boxes(),
        project.evidence()
    ])
}

#[test]
fn a_crash_at_a_write_boundary_ends_as_an_undisturbed_run_does() {
    let undisturbed = conflicting();
    undisturbed.specorch(&RUN).exits(0).says("conflicts");
    let expected = outcome(&undisturbed);
    let crashes_at = |boundary: &usize| {
        let project = conflicting();
        let mut run = project.command(&RUN);
        run.env("FAILPOINTS", format!("any={boundary}*off->return"));
        let crashed = Running::start(run).wait();
        let resumed = project.specorch(&RUN);
        let said = format!("boundary {boundary}:\n{}\n{}", crashed.output(), resumed.output());
        assert_eq!((resumed.code, outcome(&project)), (0, expected.clone()), "{said}");
        crashed.code != 0
    };
    let stride = stride(11);
    let crashes: usize = std::thread::scope(|scope| {
        let halves = [0, stride].map(|first| {
            scope.spawn(move || (first..).step_by(2 * stride).take_while(crashes_at).count())
        });
        halves.into_iter().map(|half| half.join().unwrap()).sum()
    });
    assert!(crashes * stride > 150, "only {crashes} boundaries were met");
}

#[test]
fn the_locks_of_a_killed_git_do_not_keep_a_lane_from_its_next_task() {
    let locks = r#"for name in index HEAD; do : > "$(git rev-parse --git-path $name.lock)"; done"#;
    let project = project(THREE, &format!("do_task; {locks}"));
    project.specorch(&RUN).exits(0);
    assert_eq!(sorted(landed(&project, "main")), ["1", "2", "3"]);
    assert_nothing_is_left(&project);
}
