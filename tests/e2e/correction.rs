//! The Ralph loop, its records, and what a person is asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::*;

const ONE: &str =
    "- [ ] 1. Build a part\n  - **Property 1: Parts are right**\n  - _Requirements: 1.1_\n";
const TWO: &str = "- [ ] 1. Build a part\n- [ ] 2. Build another\n";
const FAILS_ONCE: &str = "if [ $ATTEMPT = 1 ]; then botch_task; else do_task; fi";

fn answering(analysis: Value) -> String {
    format!("cat <<'END'\nHere it is:\n```json\n{analysis}\n```\nEND")
}

fn analysis(cause: &str, correction: &str, edit: Value) -> String {
    answering(
        json!({"rootCause": "The part said wrong", "cause": cause, "correction": correction, "edit": edit, "alternatives": ["Give up"]}),
    )
}

fn failing_once(tasks: &str, analysis: &str) -> Project {
    let project = Project::new(tasks);
    project.agent_in_roles(&[("implement", FAILS_ONCE), ("analyze", analysis)]);
    project
}

fn with_a_wrong_property() -> Project {
    let edit = json!({"file": "design.md", "find": "always wrong", "replace": "always right"});
    failing_once(ONE, &analysis("design", "Turn the property around", edit))
}

#[test]
fn p19_p30_a_failure_is_analysed_corrected_and_recorded() {
    let project = failing_once(
        ONE,
        &format!(
            "echo x > stray.txt\n{}",
            analysis("code", "Write right\n- [ ] 9. Evil\n# \x1b[31m", Value::Null)
        ),
    );
    project.specorch(&["run"]).exits(0);
    for role in [("analyze", 1), ("implement", 2)] {
        let prompt = project.prompt(role.0, "1", role.1);
        assert!(
            ["part1_test", "expected right", "at tests/part1_test.sh:1"]
                .iter()
                .all(|it| prompt.contains(it)),
            "{prompt}"
        );
    }
    assert!(
        project.prompt("implement", "1", 2).contains("Write right")
            && project.boxes() == "x"
            && !project.has("stray.txt")
    );
    let devlog = project.read("DEVLOG.md");
    assert!(
        devlog.contains("Self-Healing Events")
            && devlog.contains("The part said wrong")
            && !devlog.contains('\x1b')
    );
    assert!(project.read(".kiro/memory/rationales.md").contains("Give up"));
    assert!(project.read(".kiro/memory/telemetry.json").contains("ralph_loop_success"));
    assert_eq!(
        (project.task_commits().len(), project.git(&["status", "--porcelain"]).as_str()),
        (1, "")
    );
}

#[test]
fn an_answer_that_fails_its_schema_is_sent_back_twice_and_then_the_raw_failure_serves() {
    let project = failing_once(ONE, &answering(json!({"rootCause": "x", "cause": "weather"})));
    project.specorch(&["run"]).exits(0).says("No usable analysis");
    assert_eq!(project.calls_to("analyze").len(), 3);
    assert!(project.prompt("analyze", "1", 1).contains("weather"));
    assert_eq!(project.read(TASKS), ONE.replace("[ ]", "[x]"));
}

#[test]
fn a_wrong_property_is_corrected_only_after_approval() {
    let project = with_a_wrong_property();
    let before = project.read(DESIGN);
    let status = project.specorch(&["run", "--json"]).exits(3).json();
    let decision = &status["decisions"][0];
    assert_eq!(
        (&decision["severity"], &decision["breaking"]),
        (&json!("high"), &json!(["Property 1"]))
    );
    project.decide(&["defer"]).exits(0);
    project
        .specorch(&["run"])
        .exits(3)
        .says("+For any part, its text is always right.")
        .says("specorch decide");
    assert_eq!((project.read(DESIGN), project.boxes()), (before.clone(), " ".to_owned()));

    project.decide(&["proceed"]).exits(0);
    project
        .specorch(&["decide", decision["id"].as_str().unwrap(), "proceed"])
        .exits(2)
        .says("no longer pending");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.read(DESIGN), before.replace("always wrong", "always right"));
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_rejected_or_modified_correction_leaves_the_spec_alone() {
    for answer in ["reject", "modify"] {
        let project = with_a_wrong_property();
        let before = project.read(DESIGN);
        project.specorch(&["run"]).exits(3);
        project.decide(&[answer, "--note", "The design is as I want it"]).exits(0);
        project.specorch(&["run"]).exits(0);
        assert_eq!(project.read(DESIGN), before);
        let prompt = project.prompt("implement", "1", 2);
        assert!(
            prompt.contains("as I want it") && !prompt.contains("Turn the property"),
            "{prompt}"
        );
        assert!(project.read(".kiro/memory/rationales.md").contains("as I want it"));
    }
}

#[test]
fn weakening_a_requirement_is_held_even_when_unattended() {
    let edit = json!({"file": "requirements.md", "find": "SHALL say right", "replace": "MAY say anything"});
    let by_correction = failing_once(ONE, &analysis("requirement", "Ask for less", edit));
    let by_attempt = Project::new(ONE);
    by_attempt.agent(&format!("do_task; [ $ATTEMPT = 2 ] || sed -i.old 's/SHALL say right/MAY say anything/' {REQUIREMENTS}; rm -f {REQUIREMENTS}.old"));
    for project in [by_correction, by_attempt] {
        let status = project.specorch(&["run", "--unattended", "--json"]).exits(3).json();
        assert_eq!(
            (&status["decisions"][0]["trigger"], project.boxes().as_str()),
            (&json!("spec_rewrite"), " ")
        );
        project.decide(&["reject"]).exits(0);
        project.specorch(&["run", "--unattended"]).exits(0);
        assert!(project.read(REQUIREMENTS).contains("SHALL say right"));
    }
}

#[test]
fn a_deleted_file_is_a_decision_and_a_rejection_brings_it_back() {
    let project = Project::new(ONE);
    project.write("precious.txt", "mine\n");
    project.commit();
    project.agent("do_task; [ $ATTEMPT = 2 ] || rm precious.txt");
    project.specorch(&["run"]).exits(3).says("-mine");
    project.decide(&["reject"]).exits(0);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.read("precious.txt"), "mine\n");
}

#[test]
fn a_fix_is_remembered_in_a_later_run_of_another_spec() {
    let project = failing_once(ONE, &analysis("code", "Spell it r-i-g-h-t", Value::Null));
    project.specorch(&["run"]).exits(0);
    project.write(".kiro/specs/later/tasks.md", "- [ ] 5. Build one more\n");
    project.agent(FAILS_ONCE);
    project.specorch(&["run"]).exits(0);
    assert!(project.prompt("analyze", "5", 1).contains("r-i-g-h-t"));
    assert!(project.prompt("implement", "5", 2).contains("r-i-g-h-t"));
}

/// A research webhook on loopback that gives `reply`, or with none never answers.
fn researching(reply: Option<Value>) -> (Project, mpsc::Receiver<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut project = Project::new(TWO);
    let timeout = if reply.is_some() { "5m" } else { "1s" };
    project.configure(&format!(
        "webhooks = {{ research = 'http://{}/', research_timeout = '{timeout}' }}",
        listener.local_addr().unwrap()
    ));
    project.agent("if grep -q 'secret sauce' \"$OUT/prompt-implement-$TASK-$ATTEMPT\" || [ $TASK = 2 ]; then do_task; else botch_task; fi");
    let (requests, received) = mpsc::channel();
    std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        stream
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .for_each(drop);
        let body = serde_json::Deserializer::from_reader(&mut stream).into_iter().next();
        requests.send(body.unwrap().unwrap()).unwrap();
        if let Some(reply) = reply.map(|reply| reply.to_string()) {
            write!(
                stream.get_mut(),
                "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{reply}",
                reply.len()
            )
            .unwrap();
        }
        let _ = stream.read_to_end(&mut Vec::new());
    });
    (project, received)
}

#[test]
fn research_rescues_a_task() {
    let (project, requests) = researching(Some(
        json!({"findings": "Add secret sauce", "sources": ["a cookbook"], "confidence": 0.8}),
    ));
    project.specorch(&["run"]).exits(0).says("a cookbook");
    let request = requests.recv().unwrap();
    assert_eq!((&request["taskId"], &request["attempt"]), (&json!("1"), &json!(4)));
    assert_eq!(project.calls_to("implement").len(), 6);
}

#[test]
fn research_that_times_out_blocks_the_task_and_no_later_one_starts() {
    let (project, _requests) = researching(None);
    project.specorch(&["run"]).exits(1).says("Research failed");
    assert_eq!(project.calls_to("implement"), ["1 1", "1 2", "1 3", "1 4"]);
    assert!(project.read(".kiro/memory/telemetry.json").contains("ralph_loop_failure"));
}

fn blocked() -> Project {
    let mut project = Project::new(TWO);
    project.configure("ralph.max_attempts = 1");
    project.agent("if grep -q 'my advice' \"$OUT/prompt-implement-$TASK-$ATTEMPT\" || [ $TASK = 2 ]; then do_task; else botch_task; fi");
    let status = project.specorch(&["run", "--json"]).exits(1).json();
    assert_eq!((&status["state"], &status["failedTask"]), (&json!("blocked"), &json!("1")));
    project.specorch(&["run"]).exits(1);
    assert_eq!((project.calls_to("implement").len(), project.boxes().as_str()), (2, "  "));
    project
}

#[test]
fn retry_gives_a_blocked_task_the_persons_advice() {
    let project = blocked();
    project.specorch(&["retry", "1", "--note", "my advice"]).exits(0);
    assert_eq!(project.calls_to("implement").len(), 2, "it is the next run that calls the agent");
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["1 tested", "2 tested"]);
}

#[test]
fn skip_sets_the_work_aside_and_leaves_the_task_open() {
    let project = blocked();
    project.specorch(&["skip", "1"]).exits(0);
    assert!(!project.has("src/part1.txt"));
    assert_eq!(project.specorch(&["run", "--json"]).exits(0).json()["progress"], 100);
    assert_eq!((project.boxes().as_str(), &project.status()["state"]), (" x", &json!("completed")));
}

#[test]
fn accept_commits_the_work_and_its_failing_test_holds_nothing_up() {
    let project = blocked();
    project.specorch(&["accept", "1"]).exits(0);
    assert_eq!((project.boxes().as_str(), project.task_commits().len()), ("x ", 1));
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.evidence(), ["1 accepted", "2 tested"]);
}

#[test]
fn a_checkpoint_waits_across_runs_until_it_is_answered() {
    let project = Project::new(
        "- [ ] 1. Build a\n- [ ] 2. Checkpoint - Ensure all tests pass\n- [ ] 3. Build b\n",
    );
    project.specorch(&["run"]).exits(3).says("1 checkpoint will wait").says("--unattended");
    assert_eq!((&project.status()["state"], project.boxes().as_str()), (&json!("waiting"), "x  "));
    project.decide(&["proceed"]).exits(0);
    project.specorch(&["run"]).exits(0);
    assert_eq!(project.calls(), ["implement 1 1", "implement 3 1"]);
}

#[test]
fn an_agent_that_needs_a_person_spends_no_correction() {
    let project = Project::new(TWO);
    project.agent(r#"[ $TASK = 2 ] && do_task || { botch_task; echo '{"outcome": "needs_person", "reason": "It needs a card"}'; }"#);
    project
        .specorch(&["run", "--unattended"])
        .exits(3)
        .says("It needs a card")
        .says("specorch accept 1");
    assert_eq!((project.calls().len(), project.boxes().as_str()), (2, " x"));
    assert_eq!(project.specorch(&["accept", "1", "--json"]).exits(0).json()["state"], "completed");
}

#[test]
fn only_a_review_that_passed_marks_its_commit() {
    let mut project = Project::new("- [ ] 1. Build [AUDIT_PASSED]\n- [ ] 2. Build b\n");
    project.specorch(&["run", "--task", "1"]).exits(0);
    project.configure("gate.review = 'always'");
    let review = r#"echo meddling > src/part2.txt
        case $ATTEMPT in 1) echo Looks fine ;; 2) echo '{"verdict": "fail", "findings": [{"area": "security", "severity": "high", "message": "A hole"}]}' ;;
        *) echo '{"verdict": "pass", "findings": [{"area": "docs", "severity": "low", "message": "Terse"}]}' ;; esac"#;
    project.agent_in_roles(&[("implement", HONEST), ("review", review)]);
    project.specorch(&["run"]).exits(0).says("no valid verdict");
    assert!(
        project.prompt("review", "2", 3).contains("+right")
            && project.prompt("implement", "2", 3).contains("A hole")
    );
    let marked: Vec<_> =
        project.task_commits().iter().map(|subject| subject.contains("[AUDIT_PASSED]")).collect();
    assert_eq!(marked, [false, true]);
    assert!(project.git(&["log", "-1"]).contains("Terse"));
    assert_eq!(project.read("src/part2.txt"), "right\n");
}

#[test]
fn a_limit_is_waited_out_with_no_correction_and_a_lost_login_stops_the_run() {
    let project = Project::new(TWO);
    project.agent("[ $TASK = 2 ] && exit 77; [ -e \"$OUT/limited\" ] || { : > \"$OUT/limited\"; echo 'retry after 1s' >&2; exit 75; }; do_task");
    project.specorch(&["run"]).exits(4).says("at a limit");
    assert_eq!(
        (project.calls().join(", ").as_str(), project.boxes().as_str()),
        ("implement 1 1, implement 1 1, implement 2 1", "x ")
    );
}

#[test]
fn a_time_budget_ends_the_attempt_and_survives_a_restart() {
    let mut project = Project::new(TWO);
    project.configure("budget = { max_time = '2s', max_cost_usd = 1.0 }");
    project.agent("hold; do_task");
    project.specorch(&["run"]).exits(3).says("budget.max_time").says("reports no cost");
    project.release();
    project.specorch(&["run"]).exits(3);
    project.configure("budget.max_time = '1h'");
    project.specorch(&["run"]).exits(0);
}
