//! A spec gets more tasks after its branch was merged.

use super::*;

const MERGES: [&str; 2] = ["merge -q --no-ff -m Merged", "merge -q --squash"];
const DETACH: &str = "git switch -q --detach; git branch -q -D main";

fn merge_and_add_task(team: &Team, merge: &str, task: usize) {
    team.machine().sh(&format!(
        "git {merge} origin/{BRANCH}; git diff --cached --quiet || git commit -q --no-edit
         echo '- [ ] {task}. Build more' >> .kiro/specs/demo/tasks.md; git commit -qam More; git push -q"
    ));
}

/// Task 1 is done and merged, and main has a task 2.
fn merged_with(merge: &str) -> (Team, Project) {
    let team = Team::new("- [ ] 1. Build a\n", "", "do_task");
    let first = team.machine();
    first.specorch(&RUN).exits(0);
    merge_and_add_task(&team, merge, 2);
    (team, first)
}

#[test]
fn a_clone_as_ci_makes_it_goes_on_from_the_merge() {
    let shallow = "git fetch -q --depth 1 origin main";
    for (merge, shapes) in MERGES.into_iter().zip([&[shallow][..], &[shallow, DETACH]]) {
        let (team, _) = merged_with(merge);
        let machine = team.machine();
        machine.sh(&shapes.join("; "));
        machine.specorch(&RUN).exits(0).says("has all the work");
        assert_eq!(team.work(), ["1 1", "2 1"], "{merge}");
    }
}

#[test]
fn the_evidence_outlives_a_deleted_branch() {
    let (team, _) = merged_with(MERGES[1]);
    team.remote(&["branch", "-D", BRANCH]);
    let machine = team.machine();
    machine.specorch(&RUN).exits(0);
    assert_eq!(team.landed(), ["2"]);
    assert_eq!(machine.evidence(), ["1 tested", "2 tested"]);
}

#[test]
fn the_evidence_of_work_that_was_never_merged_goes_with_its_branch() {
    let team = Team::new("- [ ] 1. Build a\n", "", "do_task");
    team.machine().specorch(&RUN).exits(0);
    team.remote(&["branch", "-D", BRANCH]);
    let machine = team.machine();
    machine.write(".kiro/specs/demo/tasks.md", "- [x] 1. Build a\n- [ ] 2. Build b\n");
    machine.commit();
    machine.specorch(&RUN).exits(0);
    assert!(!team.remote(&["show", &format!("{STATE_REF}:evidence.jsonl")]).contains("Build a"));
}

#[test]
fn a_clone_of_another_branch_follows_the_base_and_not_that_branch() {
    let (team, _) = merged_with(MERGES[0]);
    let machine = team.machine();
    machine.sh("git switch -qc wip; : > wip; git add .; git commit -qm Wip; git branch -qD main");
    machine.specorch(&RUN).exits(0);
    assert_eq!((team.work().len(), machine.has("wip")), (2, false));
}

#[test]
fn a_run_that_began_detached_follows_the_remotes_main_branch() {
    let team = Team::new("- [ ] 1. Build a\n", "", "do_task");
    for _ in 1..=2 {
        let machine = team.machine();
        machine.sh(DETACH);
        machine.specorch(&RUN).exits(0);
        merge_and_add_task(&team, MERGES[0], team.work().len() + 1);
    }
    assert_eq!(team.work(), ["1 1", "2 1"]);
}

#[test]
fn an_old_clone_says_that_it_brings_a_deleted_branch_back() {
    let (team, first) = merged_with(MERGES[1]);
    team.remote(&["branch", "-D", BRANCH]);
    first.specorch(&RUN).exits(0).says("the remote no longer has specorch/demo");
}
