//! `--jobs`: several tasks at once, landed one at a time.

mod control;
mod files;
mod meanwhile;
mod merging;
mod order;
mod recovery;
mod suites;

use std::fs;

use crate::support::*;

const TWO: &str = "- [ ] 1. [P] Build a\n- [ ] 2. [P] Build b\n";
const THREE: &str = "- [ ] 1. [P] Build a\n- [ ] 2. [P] Build b\n- [ ] 3. [P] Build c\n";
const RUN: [&str; 3] = ["run", "--jobs", "2"];

/// Lets an agent script wait for another lane: `meet 2` until that task's agent has started, and
/// `after 2` until it has landed.
const WAITS: &str = r#"
: > "$OUT/started-$TASK"
meet() { until [ -e "$OUT/started-$1" ]; do sleep 0.02; done; }
after() { until git log --branches --format=%s | grep -q "task $1 "; do sleep 0.02; done; }
"#;

fn project(tasks: &str, script: &str) -> Project {
    let project = Project::new(tasks);
    project.agent(&format!("{WAITS}{script}"));
    project
}

/// The tasks that have a commit, oldest first.
fn landed(project: &Project, branch: &str) -> Vec<String> {
    let commits = project.commits_on(branch);
    commits
        .iter()
        .filter_map(|it| Some(it.split_once("task ")?.1.split(' ').next()?.into()))
        .collect()
}

fn noted(project: &Project, name: &str) -> Vec<String> {
    let text = fs::read_to_string(project.outside(name)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

#[track_caller]
fn assert_nothing_is_left(project: &Project) {
    project.assert_clean();
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(project.git(&["for-each-ref", "refs/specorch"]), "");
    assert_eq!(project.sh(r#"find "$HOME" -path '*-lanes*'"#), "");
}

#[test]
fn tasks_run_at_once_in_reused_worktrees_and_land_as_one_commit_each() {
    let script = r#"
        case $TASK in 1) meet 2 ;; 2) meet 1 ;; esac
        test -f .env && test ! -e litter && echo "$SPECORCH_LANE $PWD" >> "$OUT/places"
        mkdir -p empty$TASK; do_task"#;
    let mut project = project(&format!("{THREE}- [ ] 4. Build d\n"), script);
    project.write(".gitignore", ".env\n");
    project.write(".env", "PORT=1\n");
    project.configure("gate.checks = [['sh', '-c', 'test -d .git || ! test -e empty1 -o -e empty2 || touch litter']]");
    project.specorch(&RUN).exits(0);

    assert_eq!(
        (project.boxes(), sorted(landed(&project, "main")).concat()),
        ("xxxx".into(), "1234".into())
    );
    assert_eq!(project.git(&["log", "--merges", "--format=%h"]), "");
    assert_eq!(project.files_in("HEAD"), [TASKS, "src/part4.txt", "tests/part4_test.sh"]);
    assert!(project.has("empty1") && project.has("empty4"));
    let mut places = sorted(noted(&project, "places"));
    assert_eq!(places.len(), 4);
    places.dedup();
    assert!(
        matches!(&places[..], [a, b] if a.starts_with("0 ") && b.starts_with("1 ")),
        "{places:?}"
    );
    assert!(places.iter().all(|it| it.contains("-lanes/")));
    assert_nothing_is_left(&project);
    project.specorch(&["verify"]).exits(0);
}

#[test]
fn with_a_worktree_the_users_checkout_is_not_touched() {
    let project = project(TWO, "do_task");
    project.assert_untouched_by(|| {
        drop(project.specorch(&["run", "--jobs=2", "--worktree"]).exits(0))
    });
    assert_eq!(sorted(landed(&project, "specorch/demo")), ["1", "2"]);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 2);
}

#[test]
fn tdd_proves_each_task_in_its_lane() {
    let project = Project::new(TWO);
    project.agent_in_roles(&[("write-tests", "write_test"), ("implement", "write_code right")]);
    project.specorch(&["run", "--jobs=2", "--tdd"]).exits(0);
    assert_eq!(sorted(project.evidence()), ["1 proven", "2 proven"]);
    let registry = project.read("tests/test-registry.json");
    assert!(registry.contains("part1_test.sh") && registry.contains("part2_test.sh"), "{registry}");
    assert_nothing_is_left(&project);
}

#[test]
fn lanes_are_refused_where_there_would_be_no_commits() {
    let project = project(TWO, "do_task");
    project.specorch(&["run", "--jobs=2", "--no-commit"]).exits(2).says("--jobs needs commits");
    project.specorch(&["run", "--jobs=0"]).exits(2);
    fs::remove_dir_all(project.root().join(".git")).unwrap();
    project.specorch(&RUN).exits(4).says("--jobs needs a git repository");
    assert_eq!(project.calls(), [""; 0]);
}
