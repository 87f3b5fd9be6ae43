//! Resuming, schemas and budgets, and the usage of calls that are resumed or cut short.

use super::*;
use crate::domain::error::ErrorCode;

const CODEX_TURN: &str = r#"echo '{"type": "thread.started", "thread_id": "t1"}
{"type": "item.completed", "item": {"type": "agent_message", "text": "ok"}}
{"type": "turn.completed", "usage": {"input_tokens": 30, "output_tokens": 3}}'"#;

/// Codex, asked to resume `t1`. It logs its arguments, and runs `first` before its turn.
fn resuming(first: &str) -> AgentFixture {
    let script = format!("echo \"$@\" >>arguments; {first}\n{CODEX_TURN}");
    let mut fixture = AgentFixture::new(AgentKind::Codex, Role::Review, &script);
    fixture.call.conversation_id = Some("t1".into());
    fixture.call.earlier_usage = Usage::new(20, 2, None);
    fixture
}

#[tokio::test]
async fn a_resumed_call_counts_only_what_it_added() {
    let mut fixture = resuming("");
    fixture.settings.args = vec!["--oss".into()];
    let reply = fixture.reply().await;
    assert_eq!((reply.usage, reply.conversation_id), (Usage::new(10, 1, None), Some("t1".into())));
    assert!(fixture.read("arguments").ends_with("--oss resume t1\n"));
}

#[tokio::test]
async fn a_refused_conversation_or_schema_is_left_out() {
    for refused in ["resume", "--output-schema"] {
        let mut fixture = resuming(&format!("case $* in *{refused}*) exit 1;; esac"));
        fixture.call.answer_schema = Some(json!({"type": "object"}));
        let reply = fixture.reply().await;
        assert_eq!((summarize(&reply.outcome), reply.usage.tokens()), ("finished: ok".into(), 33));
        assert_eq!(fixture.read("arguments").lines().count(), 2);
    }
}

#[tokio::test]
async fn a_resumed_call_that_fails_after_some_work_or_in_an_outage_is_not_repeated() {
    for event in [
        json!({"type": "item.started", "item": {"type": "command_execution"}}),
        json!({"type": "turn.failed", "error": {"message": "unexpected status 503"}}),
    ] {
        let fixture = resuming(&format!("echo '{event}'; exit 1"));
        assert_eq!(fixture.reply().await.conversation_id.as_deref(), Some("t1"));
        assert_eq!(fixture.read("arguments").lines().count(), 1);
    }
}

#[tokio::test]
async fn a_conversation_that_outgrew_the_context_or_has_an_odd_id_is_not_resumed() {
    let worked = json!({"type": "item.started", "item": {"type": "command_execution"}});
    let full = json!({"type": "turn.failed", "error": {"message": "the context window is full"}});
    let fixture = resuming(&format!("echo '{worked}\n{full}'; exit 1"));
    assert_eq!(fixture.reply().await.conversation_id, None);

    let mut fixture = resuming("");
    fixture.call.conversation_id = Some("--last".into());
    fixture.reply().await;
    assert!(!fixture.read("arguments").contains("--last"));
}

#[tokio::test]
async fn the_runs_budget_stops_the_run_but_the_users_own_cap_fails_the_attempt() {
    let spent = json!({"type": "result", "is_error": true, "terminal_reason": "budget_exhausted"});
    let mut fixture = replaying(AgentKind::Claude, &[spent], "echo \"$@\" >arguments");
    fixture.call.budget_left = Some(1.5);
    let AgentOutcome::Unavailable(error) = fixture.reply().await.outcome else { panic!() };
    assert_eq!(error.code, ErrorCode::BudgetSpent);
    assert!(fixture.read("arguments").contains("--max-budget-usd=1.5"));

    fixture.settings.args = vec!["--max-budget-usd".into(), "1".into()];
    assert_starts(&summarize(&fixture.reply().await.outcome), "Crashed");
    assert!(!fixture.read("arguments").contains("--max-budget-usd="));
}
