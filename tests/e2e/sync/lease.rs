//! Only one machine runs, and only that one pushes.

use rustix::process::Signal;

use super::*;

#[test]
fn a_second_machine_is_told_who_runs() {
    let team = Team::new(THREE, "sync.lease = '6s'", HOLD_AT_2);
    let (_first, run) = team.machine_at_work();
    let (second, holder) = (team.machine(), format!("(process {})", run.pid()));
    second.specorch(&RUN).exits(4).says(&format!("{holder} holds the lease"));
    assert_eq!(second.branch(), "main");
    let status = team.status();
    assert!(status["state"] == "running" && status["holder"].to_string().contains(&holder));
    team.project.release();
    run.wait().exits(0);
    assert_eq!(team.work(), ["1 1", "2 1", "3 1"]);
}

#[test]
fn a_frozen_machine_wakes_to_push_nothing_and_can_then_start_again() {
    let agent = "do_task; [ $TASK != 2 ] || [ -n \"$AWAKE\" ] || hold; echo $AWAKE > who";
    let team = Team::new(THREE, "sync.lease = '1s'", agent);
    let (first, frozen) = team.machine_at_work();
    frozen.signal(Signal::STOP);
    let mut second = team.machine();
    second.set_variable("AWAKE", "second");
    second.specorch(&[&RUN[..], &["--until", "2"]].concat()).exits(0);
    let before = team.remote(&["for-each-ref"]);

    team.project.release();
    frozen.signal(Signal::CONT);
    frozen.wait().exits(4).says("the lease was lost to");
    assert_eq!(team.remote(&["for-each-ref"]), before);

    first.specorch(&RUN).exits(0);
    assert_eq!(team.landed(), ["1", "2", "3"]);
    assert_eq!(team.remote(&["show", &format!("{BRANCH}~:who")]), "second\n");
}

#[test]
fn a_commit_that_lost_the_race_is_kept_and_its_evidence_is_not() {
    let team = Team::new(THREE, "sync.lease = '1h'", HOLD_AT_2);
    let (first, run) = team.machine_at_work();
    team.remote(&["update-ref", "-d", STATE_REF]);
    team.project.agent("do_task; : > other");
    team.machine().specorch(&RUN).exits(0);
    team.project.release();
    run.wait().exits(4).says("the lease was lost to");

    first.specorch(&RUN).exits(0).says("refs/specorch/aside/unpushed-");
    assert_eq!(first.git(&["rev-parse", "HEAD"]), team.remote(&["rev-parse", BRANCH]));
    let report = first.specorch(&["report", "--json"]).exits(0).json();
    assert_eq!(report["tasks"][1]["commit"], first.git(&["rev-parse", "HEAD~"]).trim());
}
