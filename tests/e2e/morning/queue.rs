//! No queued spec is lost sight of.

use serde_json::json;

use super::*;
use crate::service::{serve, wait_for_state};

/// A service that holds in `demo`'s first task, with two specs behind it.
fn with_a_queue(tasks: &str) -> (Project, Running) {
    let project = Project::new(tasks);
    add_spec(&project, "second", "- [ ] 2. Build b\n");
    add_spec(&project, "third", "- [ ] 3. Build c\n");
    project.agent("hold; do_task");
    let service = serve(&project);
    for spec in ["demo", "second", "third"] {
        project.specorch(&["run", spec, "--detach", "--unattended"]).exits(0);
    }
    (project, service)
}

#[test]
fn a_manual_task_of_an_earlier_spec_still_waits_and_its_id_is_no_other_specs() {
    let (project, service) = with_a_queue(DEPLOY);
    project.specorch(&["dequeue", "third"]).exits(0);
    project.specorch(&["dequeue", "third"]).exits(2).says("The queue has: second");
    project.release();
    service.wait_until_it_says("2 Build b (tested)");
    assert_eq!(wait_for_state(&project, "completed")["waitingSpecs"], json!(["demo"]));
    service.kill();
    assert_eq!(needs(&project), ["demo 2 manual"]);
    project.specorch(&["accept", "2", "--spec", "second"]).exits(2).says("completed already");
    project.specorch(&["accept", "2"]).exits(0);
    assert_eq!((project.boxes(), project.calls_to("implement").len()), ("xx".into(), 2));
}

#[test]
fn each_spec_that_cannot_start_says_why_and_is_queued_again_by_resume() {
    let (project, service) = with_a_queue(ONE);
    project.specorch(&["pause"]).exits(0);
    project.release();
    wait_for_state(&project, "paused");
    project.write("src/part1.txt", "right, and edited\n");
    project.specorch(&["resume"]).exits(0);
    wait_until("both to fail", || project.status()["unstartedSpecs"] == json!(["second", "third"]));
    service.kill();
    assert_eq!(needs(&project), ["second unstarted", "third unstarted"]);
    let text = project.specorch(&["status"]).stdout;
    assert_in_order(
        &text,
        &[
            "second could not",
            "src/part1.txt",
            "run second --unattended",
            "third could not",
            "src/part1.txt",
        ],
    );

    project.commit();
    let service = serve(&project);
    project.specorch(&["resume"]).exits(0);
    service.wait_until_it_says("3 Build c (tested)");
    assert_eq!((project.task_commits().len(), needs(&project)), (3, vec![]));
}
