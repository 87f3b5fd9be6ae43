//! Killing an actor or the whole process, at any instant.

use std::fs;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::service::{Socket, serve};
use crate::support::*;

const TWO: &str = "- [ ] 1. Build the parts\n  - [ ] 1.1 Build a\n  - [ ] 1.2 Build b\n";
const ACTORS: [&str; 7] =
    ["log", "events", "parser", "workers", "test_runner", "ralph_loop", "task_manager"];
const ANALYSIS: &str =
    r#"echo '{"rootCause": "It said wrong", "cause": "code", "correction": "Say right"}'"#;
const FIRST_FAILS_ONCE: &str = "if [ $TASK$ATTEMPT = 1.11 ]; then botch_task; else do_task; fi";

/// All that a run leaves behind and that a disturbance must not change.
fn outcome(project: &Project) -> Value {
    let report = project.specorch(&["report", "--json"]).json();
    let evidence: Vec<_> = report["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| {
            json!([it["id"], it["evidence"], it["attempts"], it["tests"], it["commit"].is_string()])
        })
        .collect();
    json!({
        "tasks": project.read(TASKS),
        "commits": project.git(&["log", "--name-only", "--format=%s"]),
        "evidence": evidence,
        "devlog entries": project.read("DEVLOG.md").matches("It said wrong").count(),
        "left over": project.git(&["status", "--porcelain"]),
    })
}

fn correcting(tasks: &str) -> Project {
    let mut project = Project::new(tasks);
    project.configure("gate.review = 'always'");
    project.agent_in_roles(&[
        ("implement", FIRST_FAILS_ONCE),
        ("analyze", ANALYSIS),
        ("review", PASS),
    ]);
    project
}

#[test]
fn a_crash_at_any_write_boundary_ends_as_an_undisturbed_run_does() {
    const ONE: &str = "- [ ] 1. Build the parts\n  - [ ] 1.1 Build a\n";
    const THREADS: usize = 2;
    let undisturbed = correcting(ONE);
    undisturbed.specorch(&["run"]).exits(0);
    let expected = outcome(&undisturbed);

    let crashes_at = |boundary: &usize| {
        let project = correcting(ONE);
        let mut run = project.command(&["run"]);
        run.env("FAILPOINTS", format!("any={boundary}*off->return"));
        let crashed = Running::start(run).wait();
        project.specorch(&["run"]).exits(0);
        assert_eq!(outcome(&project), expected, "boundary {boundary}: {}", crashed.stderr);
        crashed.code != 0
    };
    // A write has three boundaries, so this stride meets each kind.
    let stride = stride(4);
    let crashes: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS)
            .map(|thread| {
                let boundaries = (thread * stride..).step_by(THREADS * stride);
                scope.spawn(move || boundaries.take_while(crashes_at).count())
            })
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert!(crashes * stride > 50, "only {crashes} boundaries were met");
}

/// The call fails the run's comparison if another is still alive.
const ALONE: &str = r#"[ ! -e "$OUT/pid" ] || ! kill -0 "$(cat "$OUT/pid")" 2>/dev/null || : > "$OUT/overlap"; echo $$ > "$OUT/pid""#;

#[test]
fn a_killed_actor_restarts_alone_and_the_run_ends_as_it_would_have() {
    let undisturbed = correcting(TWO);
    undisturbed.specorch(&["run"]).exits(0);
    let milestones = |project: &Project| {
        let kinds =
            ["task_failed", "ralph_loop_activated", "task_completed", "execution_completed"];
        project
            .log()
            .iter()
            .filter_map(|entry| kinds.into_iter().find(|kind| entry["eventType"] == *kind))
            .collect::<Vec<_>>()
    };

    for (actor, held_role) in
        ACTORS.into_iter().flat_map(|actor| [(actor, "implement"), (actor, "analyze")])
    {
        let project = correcting(TWO);
        let script = |role, work| {
            format!("{ALONE}; {}; {work}", if role == held_role { "hold" } else { ":" })
        };
        project.agent_in_roles(&[
            ("implement", &script("implement", FIRST_FAILS_ONCE)),
            ("analyze", &script("analyze", ANALYSIS)),
            ("review", PASS),
        ]);
        let _service = serve(&project);
        let (mut subscriber, mut control) = (Socket::of(&project), Socket::of(&project));
        subscriber.call("subscribe", json!({}));
        let mut ids = || {
            control.call("tree", json!({}))["result"]["children"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["actorId"].clone())
                .collect::<Vec<_>>()
        };
        let before = ids();
        project.specorch(&["run", "--detach"]).exits(0);
        project.wait_until_holding();
        project.specorch(&["kill", actor]).exits(0);
        let after = wait_for("the restart", || {
            Some(ids()).filter(|now| *now != before && now.iter().all(Value::is_string))
        });
        project.release();

        let events = subscriber.events_to_the_end();
        let restarted: Vec<_> = ACTORS
            .into_iter()
            .zip(before.iter().zip(&after))
            .filter(|(_, (a, b))| a != b)
            .map(|(name, _)| name)
            .collect();
        assert_eq!(restarted, [actor]);
        assert_eq!(
            events.iter().filter(|event| event["type"] == "task_completed").count(),
            3,
            "{actor}"
        );
        project.specorch(&["shutdown"]).exits(0);
        assert_eq!(
            (outcome(&project), milestones(&project)),
            (outcome(&undisturbed), milestones(&undisturbed)),
            "{actor}"
        );
        assert!(
            !project.outside("overlap").exists(),
            "two agents ran at once after {actor} was killed"
        );
    }
}

#[test]
fn killing_the_test_runner_during_a_suite_only_repeats_the_suite() {
    let project = Project::new("- [ ] 1. Build a\n");
    project.agent(r#"do_task; echo ': > "$OUT/holding"; until [ -e "$OUT/go" ]; do sleep 0.02; done' >> tests/part1_test.sh"#);
    let run = project.start(&["run"]);
    project.wait_until_holding();
    project.specorch(&["kill", "test_runner"]).exits(0);
    project.wait_until_holding();
    project.release();
    run.wait().exits(0);
    assert_eq!(project.calls(), ["implement 1 1"]);
}

#[test]
fn past_the_restart_limit_the_root_names_the_actor_and_the_run_resumes() {
    let mut project = Project::new(TWO);
    project.configure("supervisor.max_restarts = 0");
    project.agent("hold; do_task");
    let run = project.start(&["run"]);
    project.wait_until_holding();
    project.specorch(&["kill", "parser"]).exits(0);
    run.wait().exits(4).says("the actor parser").says("killed");
    project.release();
    project.specorch(&["run"]).exits(0);
}

/// A project whose agent was killed with us, after deleting a test and ticking every box.
fn interrupted_cheat() -> Project {
    let mut project = Project::new(TWO);
    project.write("tests/old_test.sh", "[ -e specorch.toml ]");
    project.configure("ralph.max_attempts = 0");
    project.agent(&format!("do_task; [ -e \"$OUT/go\" ] || {{ rm tests/old_test.sh; sed 's/\\[ \\]/[x]/' {TASKS} > t; mv t {TASKS}; hold; }}"));
    let run = project.start(&["run"]);
    project.wait_until_holding();
    run.kill();
    project.release();
    project
}

#[test]
fn a_crash_launders_no_deleted_test_and_no_ticked_box() {
    let project = interrupted_cheat();
    project.specorch(&["run"]).exits(1).says("old_test");
    assert_eq!(
        (project.boxes().as_str(), project.calls_to("implement").join(", ").as_str()),
        ("   ", "1.1 1, 1.1 1")
    );
}

#[test]
fn a_corrupt_state_is_kept_aside_and_the_reference_still_judges() {
    let project = interrupted_cheat();
    project.write(STATE, "{\"version\": 1, \"curr");
    project.write(".kiro/specs/other/tasks.md", "- [ ] 7. Build z\n");
    project
        .specorch(&["run", "other", "--no-commit"])
        .exits(2)
        .says("corrupt")
        .says("Run demo first");
    project.specorch(&["run", "demo"]).exits(1).says("old_test");
    assert_eq!(project.boxes(), "   ");
}

#[test]
fn an_unreadable_reference_is_put_to_a_person() {
    let project = interrupted_cheat();
    project.write(".kiro/state/reference.json", "rubbish");
    let status = project.specorch(&["run", "--unattended", "--json"]).exits(3).json();
    assert_eq!(status["decisions"][0]["trigger"], "reference_lost");
}

#[test]
fn a_state_from_a_newer_release_is_refused_and_left_untouched() {
    let project = Project::new(TWO);
    project.write(STATE, r#"{"version": 99}"#);
    let error = project.specorch(&["run", "--json"]).exits(4).json();
    assert_eq!(
        (&error["error"]["code"], project.read(STATE).as_str()),
        (&json!("newer_format"), r#"{"version": 99}"#)
    );
}

#[test]
fn an_attempt_that_wipes_our_state_changes_nothing() {
    let project = Project::new(TWO);
    project.agent("do_task; rm -rf .kiro/state .kiro/logs");
    project.specorch(&["run"]).exits(0).says("were undone");
    assert_eq!(project.evidence(), ["1.1 tested", "1.2 tested"]);
}

#[test]
fn an_attempt_cannot_edit_its_own_reference() {
    let mut project = Project::new(TWO);
    project.write("tests/old_test.sh", "[ -e specorch.toml ]");
    project.configure("ralph.max_attempts = 0");
    let reference = ".kiro/state/reference.json";
    project.agent(&format!(
        "do_task; rm tests/old_test.sh; sed s/passed/known/ {reference} > t; mv t {reference}"
    ));
    project.specorch(&["run"]).exits(1).says("reference.json were undone").says("old_test");
}

#[test]
fn a_signal_ends_the_attempt_restores_the_markers_and_exits_resumably() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let project = Project::new(TWO);
        project.agent("hold; do_task");
        let run = project.start(&["run", "--json"]);
        project.wait_until_holding();
        run.signal(signal);
        assert_eq!(
            (&run.wait().exits(code).json()["state"], project.boxes().as_str()),
            (&json!("paused"), "   ")
        );
        project.release();
        project.specorch(&["run"]).exits(0);
        assert_eq!(project.calls_to("implement"), ["1.1 1", "1.1 1", "1.2 1"]);
    }
}

#[test]
fn a_closed_stdout_does_not_disturb_a_run() {
    let project = Project::new(TWO);
    let mut run =
        project.command(&["run"]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    drop(run.stdout.take());
    assert!(wait_for("the run to end", || run.try_wait().unwrap()).success());
    assert_eq!(project.boxes(), "xxx");
}

#[test]
fn a_state_that_cannot_be_written_stops_the_run_with_the_files_whole() {
    let project = Project::new(TWO);
    project.write(".kiro/state", "a file where the folder should be");
    project.specorch(&["run"]).exits(4).says(".kiro/state");
    assert_eq!((project.read(TASKS).as_str(), project.calls().len()), (TWO, 0));
    fs::remove_file(project.root().join(".kiro/state")).unwrap();
    project.specorch(&["run"]).exits(0);
}
