//! A spec gets more tasks after its branch was merged.

use super::*;

const MERGES: [&str; 2] = ["merge -q --no-ff -m Merged", "merge -q --squash"];

/// Task 1 is done and merged, and main has a task 2.
fn merged_with(merge: &str) -> (Team, Project) {
    let team = Team::new("- [ ] 1. Build a\n", "", "do_task");
    let first = team.machine();
    first.specorch(&RUN).exits(0);
    team.machine().sh(&format!(
        "git {merge} origin/{BRANCH}; git commit -q --allow-empty -m Merged
         echo '- [ ] 2. Build b' >> .kiro/specs/demo/tasks.md; git commit -qam More; git push -q"
    ));
    (team, first)
}

#[test]
fn a_clone_as_ci_makes_it_goes_on_from_the_merge() {
    let shallow = "git fetch -q --depth 1 origin main";
    let detached = "git switch -q --detach; git branch -q -D main";
    for (merge, shapes) in MERGES.into_iter().zip([&[shallow][..], &[shallow, detached]]) {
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
fn an_old_clone_says_that_it_brings_a_deleted_branch_back() {
    let (team, first) = merged_with(MERGES[1]);
    team.remote(&["branch", "-D", BRANCH]);
    first.specorch(&RUN).exits(0).says("the remote no longer has specorch/demo");
}
