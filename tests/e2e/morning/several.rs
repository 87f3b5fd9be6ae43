//! Answers with several specs about, and with specs that change or lie elsewhere.

use serde_json::json;

use super::*;
use crate::http::client::{Service, project};
use crate::service::{serve, wait_for_state};

#[test]
fn an_answer_about_one_spec_keeps_the_answer_about_another() {
    let mut project = Project::new(ONE);
    add_spec(&project, "second", "- [ ] 1. Build c\n");
    project.configure("ralph.max_attempts = 0");
    project.agent("botch_task");
    let specs = ["demo", "second"];
    specs.iter().for_each(|spec| drop(project.specorch(&["run", spec, "--overnight"]).exits(1)));
    for spec in specs {
        project
            .specorch(&["retry", "1", "--spec", spec, "--note", &format!("For {spec}")])
            .exits(0);
    }
    assert_eq!(needs(&project), ["demo halted"]);
    project.agent("do_task");
    for spec in specs {
        project.specorch(&["run", spec]).exits(0).says(&format!("git merge specorch/{spec}"));
        assert!(project.prompt("implement", "1", 1).contains(&format!("For {spec}")));
    }

    project.specorch(&["clean"]).exits(0);
    project.specorch(&["status"]).says("Done on specorch/demo").says("git merge specorch/demo");
    project.specorch(&["diff", "1", "--spec=demo"]).exits(0).says("+right");
    project.git(&["merge", "-q", BRANCH]);
    assert!(!project.specorch(&["status"]).stdout.contains("specorch/demo"));
}

#[test]
fn an_answer_about_another_spec_waits_for_a_pause_and_does_not_lift_it() {
    let project = Project::new(DEPLOY);
    add_spec(&project, "second", "- [ ] 3. Build c\n- [ ] 4. Build d\n");
    project.specorch(&["run", "demo", "--unattended"]).exits(3);
    project.agent("hold; do_task");
    let service = serve(&project);
    project.specorch(&["run", "second", "--detach"]).exits(0);
    project.specorch(&["accept", "2", "--spec=demo"]).exits(4).says("specorch pause");
    project.specorch(&["pause"]).exits(0).says("It can be answered once second is paused");
    project.release();
    wait_for_state(&project, "paused");
    project.specorch(&["accept", "2", "--spec=demo"]).exits(0);
    service.wait_until_it_says("2 Deploy to production (accepted)");
    assert_eq!(wait_for_state(&project, "paused")["queue"], json!(["second"]));
    project.specorch(&["resume"]).exits(0);
    service.wait_until_it_says("4 Build d (tested)");
}

#[test]
fn manual_tasks_are_followed_through_a_renumbering_and_an_id_must_be_clear() {
    let manual = |id: u32, title: &str| format!("- [ ] {id}. {title}\n  - _Kind: manual_\n");
    let project = Project::new(&(manual(1, "Sign") + &manual(2, "Deploy")));
    add_spec(&project, "second", TWO);
    project.specorch(&["run", "demo", "--unattended"]).exits(3);
    project.specorch(&["run", "second", "--until=1"]).exits(0);
    project.specorch(&["accept", "2"]).exits(2).says("several specs").says("--spec");
    add_spec(&project, "demo", &format!("{ONE}{}{}", manual(2, "Sign"), manual(3, "Deploy")));
    assert_eq!(needs(&project), ["demo 2 manual", "demo 3 manual"]);
    project.specorch(&["accept", "2", "--spec=demo"]).exits(0);
    assert_eq!((project.boxes(), needs(&project)), (" x ".into(), vec!["demo 3 manual".into()]));
}

#[test]
fn a_spec_that_was_given_by_its_path_answers_to_its_name_and_one_that_is_gone_can_be_forgotten() {
    let project = project(ONE);
    project.write("docs/plan/tasks.md", &format!("{DEPLOY}- [ ] 3. Sign\n  - _Kind: manual_\n"));
    project.commit();
    project.specorch(&["run", "docs/plan", "--unattended"]).exits(3).says("accept 2 --spec plan");
    project.specorch(&["accept", "2", "--spec", "plan"]).exits(0);
    project.specorch(&["run", "plan", "--unattended"]).exits(3);
    let service = Service::start(&project);
    for path in ["specs/plan", "report?spec=plan", "tasks/1?spec=plan"] {
        service.get(&format!("/v1/{path}")).is(200);
    }
    project.agent("write_code $SPECORCH_SPEC; echo right >> src/part1.txt");
    project.specorch(&["run", "demo"]).exits(0);
    project.sh("git rm -qr docs; git commit -qm 'Set up'");
    project.specorch(&["status"]).says("specorch dequeue plan");
    service.post("/v1/dequeue", json!({"spec": "plan"})).is(200);
    assert_eq!(needs(&project), [""; 0]);
}
