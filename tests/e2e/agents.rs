//! Outages, fallbacks and an agent for each role, with shell scripts for agents.

use std::fs;

use serde_json::{Value, json};

use crate::support::{PASS, Project};

const ONE: &str = "- [ ] 1. Write part one\n";
const TWO: &str = "- [ ] 1. Write part one\n- [ ] 2. Write part two\n";

/// A script that runs `first` on its first `times` calls, and does the task after that.
fn at_first(times: usize, first: &str) -> String {
    format!(r#"if [ $(wc -l < "$OUT/calls") -le {times} ]; then {first}; fi; do_task"#)
}

/// One field of each call's log entry.
fn logged(project: &Project, field: &str) -> Vec<Value> {
    let calls = project.log().into_iter().filter(|entry| entry["eventType"] == "agent_called");
    calls.map(|entry| entry["context"][field].clone()).collect()
}

#[test]
fn an_outage_is_waited_out_and_costs_no_try() {
    for report in [
        "echo 'curl: (6) Could not resolve host: api.example.test' >&2; exit 6",
        "echo 'Let me see.'; echo 'API Error: 503 Service Unavailable'; exit 1",
    ] {
        let mut project = Project::new(ONE);
        project.configure("agent.retry_delay = '20ms'\nralph.max_attempts = 0");
        project.agent(&at_first(5, report));
        project.specorch(&["run"]).exits(0).says("has an outage, so the run waits");
        assert_eq!(project.calls(), ["implement 1 1"; 6]);
    }
}

#[test]
fn an_agent_that_only_mentions_an_outage_gets_no_wait() {
    let mut project = Project::new(ONE);
    project.configure("agent.retry_delay = '20ms'\nralph.max_attempts = 0");
    project.agent(&at_first(1, "echo 'Error: ECONNREFUSED'; echo '1 test failed'; exit 1"));
    project.specorch(&["run"]).exits(1);
    assert_eq!(project.calls(), ["implement 1 1"]);
}

#[test]
fn a_fallback_works_while_the_first_agent_is_limited() {
    let mut project = Project::new(TWO);
    project.configure(
        "agent.model = 'first'
         agent.fallback = [{ command = ['./missing'] }, { model = 'spare' }]",
    );
    project
        .agent("[ $SPECORCH_MODEL = spare ] || { echo 'retry after 2h' >&2; exit 75; }; do_task");
    project.specorch(&["run"]).exits(0).says("Turning to");
    assert_eq!(logged(&project, "model"), ["first", "spare", "spare"]);
    assert_eq!(logged(&project, "attempt"), [1, 1, 1]);
}

#[test]
fn a_run_stops_with_the_first_agents_error_when_none_is_logged_in() {
    let mut project = Project::new(ONE);
    project.configure("agent.model = 'first'\nagent.fallback = [{ model = 'spare' }]");
    project.agent("echo \"ask $SPECORCH_MODEL\" >&2; exit 77");
    let error = project.specorch(&["run", "--json"]).exits(4).json()["error"].take();
    assert!(error["message"].as_str().unwrap().ends_with("ask first"), "{error}");
    assert_eq!(logged(&project, "model"), ["first", "spare"]);
}

#[test]
fn each_role_has_its_own_agent_and_model() {
    let mut project = Project::new(ONE);
    let reviewer = project.outside("reviewer.sh");
    fs::write(&reviewer, PASS).unwrap();
    project.configure(&format!(
        "gate.review = 'always'
         agent.model = 'usual'
         agent.analyze.model = 'cheap'
         agent.review = {{ command = ['sh', {reviewer:?}], model = 'strict' }}"
    ));
    project.agent_in_roles(&[
        ("implement", "if [ $ATTEMPT = 1 ]; then botch_task; else do_task; fi"),
        ("analyze", r#"echo '{"rootCause": "a", "cause": "code", "correction": "b"}'"#),
    ]);
    project.specorch(&["run"]).exits(0);
    assert_eq!(logged(&project, "model"), ["usual", "cheap", "usual", "strict"]);
    assert_eq!(project.calls_to("review"), [""; 0]);
}

/// A project whose agent is a script that speaks as Claude Code does.
fn with_claude_as(script: &str) -> Project {
    let mut project = Project::new(ONE);
    project.write("claude.sh", script);
    project.commit();
    project.unconfigure("agent");
    project.configure("agent = { kind = 'claude', command = ['sh', 'claude.sh'] }");
    project.configure("ralph.max_attempts = 0");
    project
}

#[test]
fn claude_is_interrupted_so_that_it_reports_its_cost() {
    let aborted = json!({"type": "result", "is_error": true, "terminal_reason": "aborted_tools",
                         "model_usage_since_last_result": {"a": {"costUSD": 0.25}}});
    let no_credit = json!({"type": "system", "subtype": "api_retry", "error": "billing_error"});
    let project = with_claude_as(&format!(
        "report() {{ echo '{aborted}'; exit; }}; trap report INT; echo '{no_credit}'
        while :; do sleep 0.05; done"
    ));
    let ran = project.specorch(&["run", "--json"]).exits(4).says("claude is out of credit");
    assert_eq!(ran.json()["usage"]["costUsd"], 0.25);
}

#[test]
fn a_denied_command_is_named_in_the_log_and_in_a_blocked_tasks_report() {
    let denial = json!({"tool_name": "Bash", "tool_input": {"command": "npm run deploy"}});
    let result = json!({"type": "result", "is_error": false, "permission_denials": [denial]});
    let project = with_claude_as(&format!("echo '{result}'"));
    project.specorch(&["run"]).exits(1);
    assert_eq!(logged(&project, "denied"), [json!(["npm run deploy"])]);
    project.specorch(&["report"]).says("npm run deploy");
}
