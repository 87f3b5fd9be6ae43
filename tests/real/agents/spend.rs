//! Budgets, schemas, and the usage that an agent's events leave out.

use super::*;

fn counts_its_subagent(program: &Program, delegation: Vec<Step>) {
    let mut project = Project::new(ONE_TASK);
    let model = program.hire(&mut project, move |prompt| match prompt.contains("Write part one") {
        true => [delegation.clone(), part_one()].concat(),
        false => vec![say("I have looked.")],
    });
    let usage = project.specorch(&["run", "--json"]).exits(0).json()["usage"].take();
    assert!(
        model.last_request().to_string().contains("I have looked."),
        "{}",
        model.tool_results()
    );
    assert_eq!(usage["inputTokens"], model.replies() * INPUT_TOKENS);
}

#[test]
#[ignore = "second tier: needs opencode"]
fn opencode_counts_its_subagent() {
    let input = json!({"description": "look", "prompt": "Look.", "subagent_type": "general"});
    counts_its_subagent(&OPENCODE, vec![tool_call("task", input)]);
}

#[test]
#[ignore = "second tier: needs Codex"]
fn codex_counts_its_subagent() {
    let input = json!({"task_name": "look", "message": "Look.", "fork_turns": "none"});
    let delegation = vec![tool_call("spawn_agent", input), tool_call("wait_agent", json!({}))];
    counts_its_subagent(&CODEX, delegation);
}

#[test]
#[ignore = "second tier: needs opencode"]
fn an_acp_agent_resumes_and_its_cost_counts_once() {
    let program = Program { settings: "kind = 'acp', command = ['opencode', 'acp']", ..OPENCODE };
    let (model, usage) = run_through_an_outage(&program);
    assert!(model.has_resumed());
    // At the mock's prices, at which cached tokens are free.
    let each = 0.001;
    let replies = (usage["costUsd"].as_f64().unwrap() / each).round();
    // It asks for a title too, which it does not count.
    assert_eq!(replies as u64, model.replies() - 1, "{usage}");
}

#[test]
#[ignore = "second tier: needs Claude Code"]
fn claude_stops_within_a_call_at_the_runs_budget() {
    let mut project = Project::new(ONE_TASK);
    project.configure("budget.max_cost_usd = 0.005");
    let model = CLAUDE.hire(&mut project, |_| vec![run("true"); 50]);
    project.specorch(&["run"]).exits(3).says("budget.max_cost_usd");
    assert!(model.requests() < 10, "{} requests", model.requests());
}

#[test]
#[ignore = "second tier: needs Claude Code and Codex"]
fn codex_reviews_claudes_work_and_is_given_the_answers_schema() {
    let mut project = Project::new(ONE_TASK);
    let model = CLAUDE.hire(&mut project, |prompt| match is_review(prompt) {
        true => vec![say(PASSING_REVIEW)],
        false => part_one(),
    });
    project.configure("gate.review = 'always'\nagent.review.kind = 'codex'");
    project.specorch(&["run"]).exits(0).says("claude, codex to review");
    let schema = model.last_request()["text"]["format"]["schema"].take();
    assert_eq!(schema["additionalProperties"], false, "{schema}");
    assert!(schema["required"].as_array().unwrap().contains(&json!("verdict")), "{schema}");
}
