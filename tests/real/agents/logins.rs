//! Logins, as `doctor` and the start of a run find them.

use super::*;

#[test]
#[ignore = "second tier: needs the agent programs"]
fn a_missing_login_stops_a_run_before_its_first_task() {
    for (program, key) in [
        (CLAUDE, "CLAUDE_CODE_OAUTH_TOKEN"),
        (CODEX, "MOCK_API_KEY"),
        (GEMINI, "GEMINI_API_KEY"),
        (ACP, "GEMINI_API_KEY"),
    ] {
        let mut project = Project::new(ONE_TASK);
        let model = program.hire(&mut project, |_| part_one());
        project.set_variable(key, "");
        project.specorch(&["run"]).exits(4).says("is not logged in");
        let has_started = project.log().iter().any(|entry| entry["eventType"] == "task_started");
        assert!(!has_started && model.requests() == 0, "{}", program.settings);
    }
}

#[test]
#[ignore = "second tier: needs Claude Code"]
fn a_key_in_the_projects_settings_is_a_login() {
    let mut project = Project::new(ONE_TASK);
    project.write(".claude/settings.json", r#"{"env": {"ANTHROPIC_API_KEY": "dummy"}}"#);
    let _model = CLAUDE.hire(&mut project, |_| part_one());
    project.set_variable("CLAUDE_CODE_OAUTH_TOKEN", "");
    project.specorch(&["run"]).exits(0);
}

#[test]
#[ignore = "second tier: needs Claude Code"]
fn a_key_that_is_billed_in_place_of_a_subscription_is_named() {
    const WARNING: &str = "will bill the API key from ANTHROPIC_API_KEY";
    let mut project = Project::new(ONE_TASK);
    let model = CLAUDE.hire(&mut project, |_| part_one());
    let diagnosis = |project: &Project| project.specorch(&["doctor", "--json"]).json().to_string();
    assert!(!diagnosis(&project).contains(WARNING));
    project.set_variable("ANTHROPIC_API_KEY", "dummy");
    assert!(diagnosis(&project).contains(WARNING));
    assert_eq!(model.requests(), 0);
    project.specorch(&["run"]).exits(0).says(WARNING);
}
