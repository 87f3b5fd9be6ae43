//! Tests of the ACP adapter against a shell script.

use serde_json::{Value, json};

use crate::adapters::agents::tests::{AgentFixture, summarize};
use crate::domain::agent::{AgentOutcome, AgentReply, Role, Usage};
use crate::domain::settings::AgentKind;

/// Logs every message it receives to `heard`, and runs `turn.sh` when prompted.
const AGENT: &str = r#"
echo "$@" >arguments
answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$1}"; }
echo 'Welcome!'
while read -r line; do
  printf '%s\n' "$line" >>received
  id=$(printf '%s\n' "$line" | sed 's/.*"id":\([^,}]*\).*/\1/')
  case $line in
    *'"initialize"'*) answer '"result":{"protocolVersion":1,
      "agentCapabilities":{"sessionCapabilities":{"resume":{}}}}' | tr -d '\n'; echo ;;
    *'"session/resume"'*'"s"'*) answer '"result":{}' ;;
    *'"session/resume"'*) answer '"error":{"code":-32002,"message":"gone"}' ;;
    *'"session/new"'*) answer '"result":{"sessionId":"s","modes":{"currentModeId":"free",
      "availableModes":[{"id":"free","name":""},{"id":"default","name":""}]}}' | tr -d '\n'; echo ;;
    *'"session/set_mode"'*) answer '"result":{}' ;;
    *'"session/prompt"'*) . ./turn.sh ;;
  esac
done
"#;

fn agent(role: Role, turn: &[String]) -> AgentFixture {
    let fixture = AgentFixture::new(AgentKind::Acp, role, AGENT);
    std::fs::write(fixture.dir.path().join("turn.sh"), turn.join("\n")).unwrap();
    fixture
}

fn update(update: Value) -> String {
    let params = json!({"sessionId": "s", "update": update});
    format!("echo '{}'", json!({"jsonrpc": "2.0", "method": "session/update", "params": params}))
}

fn message_chunk(text: &str) -> String {
    update(
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}),
    )
}

/// Sends a request, and adds our answer to `answers`.
fn request(method: &str, params: Value) -> String {
    let request = json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params});
    format!(r#"echo '{request}'; read -r line; echo "$line" >>answers"#)
}

fn permission_request(tool: Value) -> String {
    let options = ["allow_always", "reject_always", "allow_once", "reject_once"]
        .map(|kind| json!({"optionId": kind, "name": "", "kind": kind}));
    request(
        "session/request_permission",
        json!({"sessionId": "s", "toolCall": tool, "options": options}),
    )
}

fn response(key: &str, value: Value) -> String {
    format!(r#"answer '"{key}":{value}'"#)
}

fn end_turn() -> String {
    response("result", json!({"stopReason": "end_turn"}))
}

#[tokio::test]
async fn a_turn_gives_its_last_message_and_usage_whatever_else_is_sent() {
    let cost = json!({"amount": 0.5, "currency": "USD"});
    let usage = json!({"inputTokens": 6, "outputTokens": 2, "totalTokens": 12});
    let fixture = agent(
        Role::Implement,
        &[
            message_chunk("First I look."),
            update(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Read a.rs"})),
            update(json!({"sessionUpdate": "from_the_future"})),
            request("terminal/create", json!({"sessionId": "s", "command": "ls"})),
            message_chunk("All "),
            message_chunk("done."),
            update(json!({"sessionUpdate": "usage_update", "used": 1, "size": 2, "cost": cost})),
            response("result", json!({"stopReason": "end_turn", "usage": usage})),
        ],
    );
    let finished = AgentOutcome::Finished("All done.".into());
    let expected = AgentReply::new(finished, Usage::new(10, 2, Some(0.5)));
    assert_eq!(fixture.reply().await, AgentReply { conversation_id: Some("s".into()), ..expected });
    assert_eq!(fixture.activity(), ["Read a.rs"]);
    assert!(fixture.read("answers").contains("-32601"));
    assert!(fixture.read("received").contains("the prompt"));
}

#[tokio::test]
async fn permission_follows_the_kind_of_tool_and_the_role() {
    let edit =
        |path: &str| json!({"toolCallId": path, "kind": "edit", "locations": [{"path": path}]});
    let turn = [
        permission_request(json!({"toolCallId": "1", "kind": "read"})),
        permission_request(edit("src/a.rs")),
        update(
            json!({"sessionUpdate": "tool_call", "toolCallId": "2", "title": "", "kind": "execute"}),
        ),
        permission_request(json!({"toolCallId": "2"})),
        permission_request(edit("../a.rs")),
        permission_request(json!({"toolCallId": "3", "kind": "switch_mode"})),
        permission_request(json!({"toolCallId": "4"})),
        end_turn(),
    ];
    for (role, allowed) in [(Role::Review, 1), (Role::WriteSpec, 2), (Role::Implement, 3)] {
        let fixture = agent(role, &turn);
        fixture.reply().await;
        let chosen =
            |line| serde_json::from_str::<Value>(line).unwrap()["result"]["outcome"].take();
        let answers = fixture.read("answers");
        let chosen: Vec<_> = answers.lines().map(|line| chosen(line)["optionId"].take()).collect();
        let expected = [vec!["allow_once"; allowed], vec!["reject_once"; 6 - allowed]].concat();
        assert_eq!(chosen, expected, "{role:?}");
    }
}

#[tokio::test]
async fn only_a_read_only_role_selects_an_asking_mode() {
    for (role, arguments) in [(Role::Analyze, "acp\n"), (Role::Implement, "acp --yolo\n")] {
        let mut fixture = agent(role, &[end_turn()]);
        fixture.settings.args = vec!["acp".into(), "--yolo".into()];
        fixture.reply().await;
        assert_eq!(fixture.read("arguments"), arguments);
        assert_eq!(fixture.read("received").contains(r#""modeId":"default""#), role.is_read_only());
    }
}

#[tokio::test]
async fn errors_and_stop_reasons_give_the_outcome() {
    let error = |code: i32, data: Value| {
        response("error", json!({"code": code, "message": "no", "data": data}))
    };
    let stops = |reason: &str| response("result", json!({"stopReason": reason}));
    let rejected = permission_request(json!({"toolCallId": "1"}));
    for (turn, expected) in [
        (error(-32000, Value::Null), "acp (sh) is not logged in: no"),
        (error(429, Value::Null), "limited: no"),
        (error(-32603, json!({"errorKind": "rate_limit"})), "limited: no"),
        (error(-32603, json!({"codexErrorInfo": "usageLimitExceeded"})), "limited: no"),
        (error(503, Value::Null), "outage: no"),
        (error(-32603, json!({"details": "connect ECONNREFUSED"})), "outage: no"),
        (error(-32603, Value::Null), "Crashed: no"),
        (stops("max_tokens"), "ContextTooLong"),
        (stops("cancelled"), "Crashed"),
        (format!("{rejected}; {}", stops("cancelled")), "finished"),
        ("echo bye >&2; exit 3".into(), "Crashed: acp (sh) exited with code 3\nbye"),
    ] {
        let outcome = summarize(&agent(Role::Implement, &[turn]).reply().await.outcome);
        assert!(outcome.starts_with(expected), "expected {expected:?}, got {outcome:?}");
    }
}

#[tokio::test]
async fn a_model_that_cannot_be_chosen_is_not_ignored() {
    let mut fixture = agent(Role::Implement, &[end_turn()]);
    fixture.settings.model = Some("big".into());
    assert!(matches!(fixture.reply().await.outcome, AgentOutcome::Unavailable(_)));
    assert!(!fixture.read("received").contains("the prompt"));
}

#[tokio::test]
async fn a_program_that_never_answers_hits_the_idle_timeout() {
    let mut fixture = AgentFixture::new(AgentKind::Acp, Role::Implement, "exec sleep 600");
    fixture.settings.idle_timeout = std::time::Duration::from_millis(50);
    assert!(summarize(&fixture.reply().await.outcome).starts_with("Silent"));
}

#[tokio::test]
async fn a_denied_command_is_rejected_and_named_in_any_form() {
    let execute = |id: &str, title: &str, input: Value| {
        permission_request(
            json!({"toolCallId": id, "kind": "execute", "title": title, "rawInput": input}),
        )
    };
    let turn = [
        execute("1", "Run", json!({"command": "git push"})),
        execute("2", "Run", json!({"command": ["bash", "-lc", "npm publish"]})),
        execute("3", "`make deploy`", Value::Null),
        execute("4", "git push", json!({"command": "git mv a b"})),
        end_turn(),
    ];
    let fixture = agent(Role::Implement, &turn);
    assert_eq!(fixture.reply().await.denied, ["git push", "npm publish", "make deploy"]);
    assert_eq!(fixture.read("answers").matches("reject_once").count(), 3);
}

#[tokio::test]
async fn a_conversation_is_resumed_or_else_begun_anew() {
    let cost = json!({"amount": 0.75, "currency": "USD"});
    let turn = [
        update(json!({"sessionUpdate": "usage_update", "used": 1, "size": 2, "cost": cost})),
        end_turn(),
    ];
    for (id, is_resumed, added) in [("s", true, 0.25), ("gone", false, 0.75)] {
        let mut fixture = agent(Role::Implement, &turn);
        fixture.call.conversation_id = Some(id.into());
        fixture.call.earlier_usage = Usage::new(0, 0, Some(0.5));
        let reply = fixture.reply().await;
        assert_eq!(
            (summarize(&reply.outcome), reply.usage.cost_usd),
            ("finished: ".into(), Some(added))
        );
        assert_eq!(fixture.read("received").contains("session/new"), !is_resumed);
    }
}

#[tokio::test]
async fn cursor_is_started_as_an_acp_agent_and_its_login_is_tried_with_no_prompt() {
    let mut fixture = agent(Role::Implement, &[end_turn()]);
    fixture.settings.kind = AgentKind::Cursor;
    assert_eq!(fixture.examine(&[]).await, "");
    assert_eq!(fixture.read("arguments"), "acp\n");
    assert!(!fixture.read("received").contains("session/prompt"));

    let refusal = r#"*'"session/new"'*) answer '"error":{"code":-32000,"message":"who"}' ;;"#;
    let script = AGENT.replace("case $line in", &format!("case $line in {refusal}"));
    std::fs::write(fixture.dir.path().join("agent.sh"), script).unwrap();
    assert_eq!(fixture.examine(&[]).await, "cursor is not logged in: who");
}
