//! What each released format version stored opens whole. See `tests/fixtures/README.md`.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::*;

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        let target = to.join(if name == "kiro" { ".kiro".into() } else { name });
        match entry.file_type().unwrap().is_dir() {
            true => copy(&entry.path(), &target),
            false => drop(fs::copy(entry.path(), target).unwrap()),
        }
    }
}

fn saved(name: &str) -> Project {
    let project = Project::empty();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name), project.root());
    project
}

#[test]
fn version_1_waiting_for_a_decision_resumes_with_its_evidence_logs_and_memory() {
    let project = saved("v1-waiting");
    let status = project.status();
    assert_eq!(
        (&status["state"], &status["decisions"][0]["trigger"]),
        (&json!("waiting"), &json!("spec_rewrite"))
    );
    assert_eq!(project.evidence(), ["1 reviewed"]);
    project.specorch(&["logs", "--task", "1", "--type", "task_failed"]).exits(0).says("part1.txt");

    project.decide(&["proceed"]).exits(0);
    project.specorch(&["run"]).exits(0);
    assert!(project.read(DESIGN).contains("always right"));
    assert_eq!(project.evidence(), ["1 reviewed", "2 reviewed", "3 reviewed"]);
    assert_eq!(project.read("DEVLOG.md").matches("It said wrong").count(), 2);
    let telemetry: serde_json::Value =
        serde_json::from_str(&project.read(".kiro/memory/telemetry.json")).unwrap();
    assert_eq!(telemetry["counts"]["ralph_loop_success"], 2);
}

#[test]
fn version_1_killed_in_an_attempt_resumes_with_its_queue() {
    let project = saved("v1-killed");
    assert_eq!((&project.status()["currentTask"], project.boxes().as_str()), (&json!("3"), "xx>"));
    let service = project.start(&["serve"]);
    service.wait_until_it_says("7 Build more (reviewed)");
    assert_eq!(project.boxes(), "xxx");
}

const ALL_REVIEWED: [&str; 3] = ["1 reviewed", "2 reviewed", "3 reviewed"];

#[test]
fn version_1_stopped_in_an_attempt_resumes_that_attempt() {
    let project = saved("v1-stopped");
    let status = project.status();
    assert_eq!((&status["state"], &status["currentTask"]), (&json!("paused"), &json!("2")));
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ALL_REVIEWED);
    assert_eq!(project.specorch(&["report", "--json"]).json()["tasks"][1]["attempts"], 1);
}

#[test]
fn a_blocked_task_stays_blocked_until_it_is_retried_or_skipped() {
    for name in ["v1-blocked", "v2-blocked"] {
        let project = saved(name);
        project.specorch(&["run"]).exits(1).says("after 1 correction").says("It said wrong");
        project.specorch(&["retry", "2"]).exits(0);
        project.specorch(&["run"]).exits(0);
        assert_eq!(project.evidence(), ALL_REVIEWED);

        let project = saved(name);
        project.specorch(&["skip", "2"]).exits(0);
        assert!(!project.has("part2.txt"));
    }
}

#[test]
fn a_question_about_finished_work_is_not_asked_twice() {
    for name in ["v1-asking", "v2-asking"] {
        let project = saved(name);
        assert_eq!(project.status()["decisions"][0]["trigger"], "deployment_path");
        project.decide(&["proceed"]).exits(0);
        project.specorch(&["run"]).exits(0);
        assert_eq!(project.evidence(), ALL_REVIEWED);
    }
}

#[test]
fn version_2_killed_in_an_attempt_resumes_that_attempt() {
    let project = saved("v2-killed");
    assert_eq!(project.status()["currentTask"], "2");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ALL_REVIEWED);
    assert_eq!(project.specorch(&["report", "--json"]).json()["tasks"][1]["attempts"], 1);
}

#[test]
fn version_1_killed_while_ticking_completes_that_tick() {
    let project = saved("v1-ticking");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ALL_REVIEWED);
}

#[test]
fn version_1_with_a_queue_runs_it_in_order() {
    let project = saved("v1-queued");
    let service = project.start(&["serve"]);
    service.wait_until_it_says("8 Build z (reviewed)");
    let output = service.output();
    let places = ["3 Build c (", "7 Build y (", "8 Build z ("].map(|it| output.find(it).unwrap());
    assert!(places.is_sorted(), "{output}");
}

#[test]
fn version_1_completed_keeps_its_status_and_evidence() {
    let project = saved("v1-completed");
    let status = project.status();
    assert_eq!((&status["state"], &status["progress"]), (&json!("completed"), &json!(100)));
    assert!(status["activeMs"].as_u64().unwrap() > 0, "the last run was not read");
    project.specorch(&["run", "demo"]).exits(0);
    assert_eq!(project.evidence(), ALL_REVIEWED);
}

#[test]
fn version_2_on_a_remote_is_carried_on_with_its_work_and_its_answers() {
    let origin = Project::empty();
    let bundle = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v2-synced.bundle");
    origin.git(&["clone", "-q", "--mirror", bundle.to_str().unwrap(), "."]);
    let project = origin.clone_of(origin.root().to_str().unwrap());
    project.specorch(&["run", "--sync", "origin", "--keep-going"]).exits(3);
    project.decide(&["proceed"]).exits(0);
    project.specorch(&["run"]).exits(0);
    let mut evidence = project.evidence();
    evidence.sort();
    assert_eq!(evidence, ALL_REVIEWED);
}
