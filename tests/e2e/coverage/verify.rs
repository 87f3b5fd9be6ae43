//! `verify` where the run was made.

use serde_json::json;
use spec_orchestrator::{Orchestrator, TickState};

use super::*;
use crate::http::client::Service;
use crate::service::Socket;

#[test]
fn a_tick_holds_until_its_test_fails_is_skipped_or_is_gone() {
    let project = after_a_run(TWO);
    let calls = project.calls();
    let verification = project.specorch(&["verify", "--json"]).exits(0).json();
    assert_eq!(
        (&verification["holds"], each(&verification["tasks"], "holds")),
        (&json!(true), vec![json!(true); 2])
    );

    let cases = [
        ("echo wrong > src/part2.txt", "Failing"),
        ("echo 'exit 77' > tests/part2_test.sh", "Skipped"),
        ("rm tests/part2_test.sh", "Gone"),
    ];
    for (damage, fault) in cases {
        project.sh(damage);
        let verification = project.specorch(&["verify", "--json"]).exits(1).json();
        assert_eq!(verification["holds"], false);
        assert_eq!(each(&verification["tasks"], "holds"), [true, false]);
        assert_eq!(verification["tasks"][1]["reason"], format!("{fault}: {TEST_2}."));
        project.sh("git checkout -q .");
    }
    assert_eq!(project.calls(), calls);
    project.assert_clean();
}

#[test]
fn a_tick_by_hand_has_no_evidence_even_if_the_task_once_had_some() {
    let project = after_a_run(&format!("{TWO}- [x] 3. Build by hand\n"));
    project.specorch(&["undo", "2"]).exits(0);
    assert_eq!(project.verified(0), ["1 holds", "3 no_evidence"]);
    project.replace_in(TASKS, "[ ] 2", "[x] 2");
    assert_eq!(project.verified(0), ["1 holds", "2 no_evidence", "3 no_evidence"]);
    assert_eq!(project.evidence(), ["1 tested"]);
    project.specorch(&["verify", "--strict"]).exits(1).says("1 holds, 2 with no evidence");
}

#[test]
fn a_checkpoint_rests_on_the_whole_suite_and_an_accepted_task_on_nothing() {
    let project =
        project("- [ ] 1. Parts\n  - [ ] 1.1 Build a\n- [ ] 2. Checkpoint\n- [ ] 3. Build b\n");
    project.specorch(&["run", "--unattended", "--until", "2"]).exits(0);
    project.specorch(&["accept", "3"]).exits(0);
    assert_eq!(project.verified(0), ["1.1 holds", "2 holds", "3 holds"]);
    project.write("tests/other_test.sh", "exit 1\n");
    assert_eq!(project.verified(1), ["1.1 holds", "2 broken", "3 holds"]);
}

#[test]
fn a_failure_behind_no_tick_is_shown_and_breaks_none() {
    let project = after_a_run(TWO);
    project.write("tests/other_test.sh", "exit 1\n");
    project.specorch(&["verify"]).exits(0).says("behind no tick: tests/other_test.sh::other_test");
}

#[test]
fn tests_that_are_meant_to_fail_need_only_be_there() {
    let project = project("- [ ] RED-1 Write the test of a\n");
    project.agent_in_roles(&[("write-tests", "write_test")]);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.verified(0), ["RED-1 holds"]);
    project.sh("rm tests/*_test.sh");
    assert_eq!(project.verified(1), ["RED-1 broken"]);
}

#[test]
fn a_test_that_a_person_moves_is_found_by_its_code_and_a_namesake_is_not_taken_for_it() {
    let project = project_of_functions(TWO, "check it $TASK > tests/p${TASK}_test.sh");
    project.specorch(&["run"]).exits(0);
    project
        .sh("sed s/test_it/test_moved/ tests/p1_test.sh > tests/new_test.sh; rm tests/p1_test.sh");
    assert_eq!(project.verified(0), ["1 holds", "2 holds"]);
    assert_eq!(project.criteria()[0], "1.1 passing test_moved:inferred");
    project.sh("rm tests/new_test.sh");
    assert_eq!(project.verified(1), ["1 broken", "2 holds"]);
}

#[test]
fn a_suite_that_cannot_start_or_a_spec_that_cannot_be_read_is_an_error() {
    let mut project = after_a_run(TWO);
    project.specorch(&["verify", "nowhere"]).exits(2).says("nowhere");
    project.configure("suite = [{ runner = 'command', command = ['true'], prepare = ['false'] }]");
    project.specorch(&["verify"]).exits(4).says("cannot start");
    project.write(TASKS, "Nothing here\n");
    project.specorch(&["verify"]).exits(2);
}

#[test]
fn the_socket_and_http_give_the_commands_answer_and_wait_for_a_run() {
    let mut project = project(TWO);
    project.configure("http.listen = '127.0.0.1:0'");
    project.agent("hold; do_task");
    let service = Service::start(&project);
    service.post("/v1/runs", json!({})).is(202);
    project.wait_until_holding();
    service.post("/v1/verify", json!({})).fails(409, "conflict");
    project.specorch(&["verify"]).exits(2).says("demo is running");
    project.release();
    service.wait_for_state("completed");

    project.write("src/part1.txt", "wrong\n");
    let by_command = project.specorch(&["verify", "--json"]).exits(1).json();
    assert_eq!(states_in(&by_command), ["1 broken", "2 holds"]);
    assert_eq!(service.post("/v1/verify", json!({"spec": "demo"})).is(200), by_command);
    assert_eq!(Socket::of(&project).call("verify", json!({}))["result"], by_command);
    service.post("/v1/verify", json!({"spec": "../demo"})).fails(404, "not_found");
    assert_eq!(
        criteria_in(&service.get("/v1/report").is(200))[0],
        "1.1 failing part1_test:inferred"
    );
}

#[tokio::test]
async fn the_library_verifies_too() {
    let project = after_a_run(TWO);
    project.sh("rm tests/part1_test.sh");
    let orchestrator = Orchestrator::builder(project.root()).start().await.unwrap();
    let verification = orchestrator.verify(None).await.unwrap();
    orchestrator.shutdown().await.unwrap();
    let states: Vec<_> = verification.tasks.iter().map(|task| task.state).collect();
    assert_eq!((verification.holds, states), (false, vec![TickState::Broken, TickState::Holds]));
    assert_eq!(verification.tasks[0].broken, [TEST_1]);
}
