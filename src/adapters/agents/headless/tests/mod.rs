//! Tests of each headless adapter against a script that records its arguments and replays events.

mod conversations;
mod logins;
mod permissions;

use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::adapters::agents::Activity;
use crate::adapters::agents::tests::{AgentFixture, summarize};
use crate::adapters::agents::tracker::AgentExit;
use crate::domain::agent::{Role, Usage};
use crate::domain::settings::AgentKind;
use crate::domain::testing::seeded;

const KINDS: [AgentKind; 5] = [
    AgentKind::Claude,
    AgentKind::Codex,
    AgentKind::Gemini,
    AgentKind::Opencode,
    AgentKind::Copilot,
];

/// A command that runs until it is killed.
const SLEEP_FOREVER: &str = "exec sleep 600";

/// An agent that prints `events` and then runs the shell command `then`.
fn replaying(kind: AgentKind, events: &[Value], then: &str) -> AgentFixture {
    let events: String = events.iter().map(|event| format!("{event}\n")).collect();
    let noise = "a banner\n[1]\n{\"type\": \"from_the_future\"}\n";
    AgentFixture::new(kind, Role::Implement, &format!("cat <<'END'\n{noise}{events}END\n{then}"))
}

async fn outcome(kind: AgentKind, events: &[Value], then: &str) -> String {
    summarize(&replaying(kind, events, then).reply().await.outcome)
}

fn assert_starts(outcome: &str, expected: &str) {
    assert!(outcome.starts_with(expected), "expected {expected:?}, got {outcome:?}");
}

#[tokio::test]
async fn an_agent_that_reports_no_result_has_failed() {
    for kind in KINDS {
        assert_starts(&outcome(kind, &[], "exit 0").await, "Crashed");
        assert_starts(&outcome(kind, &[], "echo '401 usage limit' >&2; exit 1").await, "Crashed");
    }
}

#[tokio::test]
async fn a_refused_flag_stops_the_run() {
    let mut fixture =
        AgentFixture::new(AgentKind::Codex, Role::Review, "echo 'what is --x?' >&2; exit 2");
    fixture.settings.args = vec!["--x=1".into()];
    assert_eq!(summarize(&fixture.reply().await.outcome), "codex is misconfigured: what is --x?");
}

fn claude_reply(id: &str, block: Value) -> Value {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 2});
    json!({"type": "assistant", "message": {"id": id, "content": [block], "usage": usage}})
}

#[tokio::test]
async fn claude_reports_activity_and_usage_and_its_message_is_not_read_as_an_error() {
    let tool = json!({"type": "tool_use", "name": "Bash", "input": {"command": "npm\ntest"}});
    let result = json!({
        "type": "result", "is_error": false, "result": "401: usage limit", "total_cost_usd": 0.5,
        "modelUsage": {"a": {"inputTokens": 7, "outputTokens": 1}, "b": {"cacheReadInputTokens": 3}},
        "permission_denials": [
            {"tool_name": "Bash", "tool_input": {"command": "git push"}},
            {"tool_name": "Write", "tool_input": {"file_path": "/elsewhere/notes"}},
        ],
    });
    let fixture = replaying(AgentKind::Claude, &[claude_reply("1", tool), result], "");
    let finished = AgentOutcome::Finished("401: usage limit".into());
    let denied = vec!["git push".into(), "Write /elsewhere/notes".into()];
    let expected = AgentReply { denied, ..AgentReply::new(finished, Usage::new(10, 1, Some(0.5))) };
    assert_eq!(fixture.reply().await, expected);
    assert_eq!(fixture.activity(), ["Bash npm test"]);
}

#[tokio::test]
async fn claude_counts_each_reply_of_a_crashed_call_once() {
    let events = ["1", "2", "1"].map(|id| claude_reply(id, json!({"type": "text", "text": "hm"})));
    let reply = replaying(AgentKind::Claude, &events, "exit 1").reply().await;
    assert_eq!(reply.usage, Usage::new(30, 4, None));
}

#[tokio::test]
async fn claudes_error_fields_give_the_outcome() {
    let failed = |status: Value, reason: &str| {
        json!({"type": "result", "subtype": "success", "is_error": true, "result": "no",
               "api_error_status": status, "terminal_reason": reason})
    };
    let api_error = |status: u16| failed(status.into(), "api_error");
    let error = |name: &str| json!({"type": "assistant", "error": name});
    let retry = |attempt: u8| json!({"type": "system", "subtype": "api_retry", "attempt": attempt, "error_status": 401});
    let limit = json!({"type": "rate_limit_event",
                       "rate_limit_info": {"status": "rejected", "resetsAt": 4_102_444_800u64}});
    let done = json!({"type": "result", "is_error": false, "result": "ok"});
    let denied = json!({"type": "result", "is_error": false, "result": "ok", "permission_denials":
                        [{"tool_name": "Edit", "tool_input": {"file_path": "a.rs"}}]});
    let no_edits = json!({"type": "system", "subtype": "init", "tools": ["Read", "NotebookEdit"]});
    let working = || claude_reply("1", json!({}));
    for (events, then, expected) in [
        (vec![retry(1)], SLEEP_FOREVER, "claude is not logged in"),
        (vec![working(), retry(1), done.clone()], "", "finished: ok"),
        (vec![working(), retry(1), retry(2)], SLEEP_FOREVER, "claude is not logged in"),
        (vec![error("billing_error"), api_error(400)], "exit 1", "claude is out of credit"),
        (vec![limit, api_error(429)], "exit 1", "limited until 2100-01-01T00:00:00Z"),
        (vec![api_error(529)], "exit 1", "limited: no"),
        (vec![failed(400.into(), "prompt_too_long")], "exit 1", "ContextTooLong"),
        (vec![failed(Value::Null, "aborted_tools")], "exit 0", "Crashed: claude ended without"),
        (vec![error("server_error"), failed(Value::Null, "api_error")], "exit 1", "outage: no"),
        (vec![done.clone()], "exit 1", "Crashed"),
        (vec![denied], "", "denied: ok"),
        (vec![no_edits, done], "", "denied: ok"),
    ] {
        assert_starts(&outcome(AgentKind::Claude, &events, then).await, expected);
    }
}

#[tokio::test]
async fn codexs_error_events_give_the_outcome() {
    let failed = |message: &str| json!({"type": "turn.failed", "error": {"message": message}});
    let notice = |message: &str| json!({"type": "error", "message": message});
    let item = |item: Value| json!({"type": "item.completed", "item": item});
    let message = || item(json!({"type": "agent_message", "text": "Quota exceeded"}));
    let refused = json!({"type": "file_change", "status": "failed", "changes": [{"path": "a"}]});
    let done = || json!({"type": "turn.completed"});
    for (events, then, expected) in [
        (vec![notice("1/5 (unexpected status 503)"), message(), done()], "", "finished: Quota"),
        (vec![item(refused), message(), done()], "", "denied: Quota"),
        (vec![notice("1/5 (unexpected status 401)")], SLEEP_FOREVER, "codex is not logged in"),
        (vec![failed("Quota exceeded. Check your plan.")], "exit 1", "codex is out of credit"),
        (vec![failed("gave up, last status: 429")], "exit 1", "limited: gave up"),
        (vec![failed("unexpected status 502")], "exit 1", "outage"),
        (vec![failed("no room in the context window")], "exit 1", "ContextTooLong"),
        (vec![failed("unexpected status é")], "exit 1", "Crashed"),
        (
            // The fixture's time zone is two hours ahead of UTC.
            vec![failed("A usage limit. Try again at Jan 1st, 2100 9:30 AM.")],
            "exit 1",
            "limited until 2100-01-01T07:31:00Z",
        ),
    ] {
        assert_starts(&outcome(AgentKind::Codex, &events, then).await, expected);
    }
}

#[tokio::test]
async fn geminis_final_message_is_what_it_says_after_its_last_tool() {
    let piece = |role: &str, text: &str| json!({"type": "message", "role": role, "content": text});
    let events = [
        piece("assistant", "Looking."),
        json!({"type": "tool_use", "tool_name": "glob", "parameters": {"pattern": "*.go"}}),
        piece("assistant", "All "),
        piece("user", "echoed"),
        piece("assistant", "done."),
        json!({"type": "result", "status": "success",
               "stats": {"input_tokens": 9, "output_tokens": 2, "total_tokens": 14}}),
    ];
    let finished = AgentOutcome::Finished("All done.".into());
    let reply = replaying(AgentKind::Gemini, &events, "").reply().await;
    assert_eq!(reply, AgentReply::new(finished, Usage::new(9, 5, None)));
}

#[tokio::test]
async fn geminis_exit_code_and_error_give_the_outcome() {
    let failed =
        |text: &str| json!({"type": "result", "status": "error", "error": {"message": text}});
    let refused = |tool: &str| {
        vec![
            json!({"type": "tool_use", "tool_id": "1", "tool_name": tool}),
            json!({"type": "tool_result", "tool_id": "1", "error": {"type": "policy_violation"}}),
            json!({"type": "result", "status": "success"}),
        ]
    };
    for (events, then, expected) in [
        (vec![], "echo 'no key' >&2; exit 41", "gemini is not logged in: no key"),
        (vec![failed("no")], "exit 145", "gemini is not logged in"),
        (vec![failed("no")], "exit 247", "outage: no"),
        (vec![failed("[API Error: exception TypeError: fetch failed]")], "exit 1", "outage"),
        (vec![], "echo 'getaddrinfo EAI_AGAIN' >&2; exit 41", "outage"),
        (vec![failed("[retry after 60s.]")], "exit 173", "limited until"),
        (vec![failed("The input token count is high")], "exit 144", "ContextTooLong"),
        (vec![failed("no")], "exit 1", "Crashed: no"),
        (refused("replace"), "", "denied"),
        (refused("run_shell_command"), "", "finished"),
    ] {
        assert_starts(&outcome(AgentKind::Gemini, &events, then).await, expected);
    }
}

fn opencode_log(fields: &str) -> String {
    format!("echo 'level=ERROR message=\"stream error\" {fields}' >&2")
}

#[tokio::test]
async fn opencode_adds_up_its_steps_even_when_it_then_meets_a_limit() {
    let tokens = json!({"input": 4, "output": 2, "reasoning": 1, "cache": {"read": 6}});
    let step = json!({"type": "step_finish", "part": {"tokens": tokens, "cost": 0.25}});
    let limit = opencode_log(r#"error.error="AI_APICallError: A \"usage limit\"""#);
    // The two pipes are read in no fixed order, so the log waits until the steps have been read.
    let seen = json!({"type": "text", "part": {"text": "seen"}});
    let then = format!("mkfifo gate; echo '{seen}'; cat gate; {limit}; {SLEEP_FOREVER}");
    let mut fixture = replaying(AgentKind::Opencode, &[step.clone(), step], &then);
    let gate = fixture.dir.path().join("gate");
    fixture.call.activity = Activity::new(move |_| {
        std::fs::write(&gate, "").unwrap();
    });
    let limited = AgentOutcome::Limited(None, r#"A "usage limit""#.into());
    assert_eq!(fixture.reply().await, AgentReply::new(limited, Usage::new(20, 6, Some(0.5))));
}

#[tokio::test]
async fn opencodes_errors_give_the_outcome() {
    let error =
        |name: &str, data: Value| json!({"type": "error", "error": {"name": name, "data": data}});
    let step = || json!({"type": "step_finish"});
    let withheld = json!({"type": "tool_use", "part": {"tool": "invalid", "state": {"input":
                          {"tool": "write", "error": "called an unavailable tool"}}}});
    let spent = json!({"statusCode": 429, "responseBody": "insufficient_quota"});
    let aside = opencode_log(r#"small=true error.error="usage limit""#);
    let no_model =
        format!(r#"echo 'a=b error="ProviderModelNotFoundError: x"' >&2; {SLEEP_FOREVER}"#);
    for (events, then, expected) in [
        (vec![error("APIError", json!({"statusCode": 401}))], "exit 1", "opencode is not logged"),
        (vec![error("APIError", json!({"message": "Cannot connect to API"}))], "exit 1", "outage"),
        (vec![error("APIError", spent)], "exit 1", "opencode is out of credit"),
        (vec![error("ContextOverflowError", json!({})), step()], "", "ContextTooLong"),
        (vec![step(), json!({"type": "step_start"})], "", "Crashed"),
        (vec![withheld, step()], "", "denied"),
        (vec![step()], &aside, "finished"),
        (vec![], &no_model, "opencode is misconfigured"),
    ] {
        assert_starts(&outcome(AgentKind::Opencode, &events, then).await, expected);
    }
}

#[tokio::test]
async fn copilots_errors_give_the_outcome() {
    let error = |data: Value| json!({"type": "session.error", "data": data});
    let result = |code: u8| json!({"type": "result", "exitCode": code});
    let refused = vec![
        json!({"type": "tool.execution_start",
               "data": {"toolCallId": "1", "toolName": "create", "arguments": {"path": "a"}}}),
        json!({"type": "tool.execution_complete",
               "data": {"toolCallId": "1", "error": {"code": "denied"}}}),
        result(0),
    ];
    let unreachable = json!({"message": "Could not connect to local model provider"});
    for (events, then, expected) in [
        (vec![error(json!({"statusCode": 500})), result(1)], "exit 1", "outage"),
        (vec![error(unreachable), result(1)], "exit 1", "outage"),
        (vec![error(json!({"statusCode": 500})), result(0)], "", "finished"),
        (vec![result(1)], "exit 1", "Crashed"),
        (refused, "", "denied"),
    ] {
        assert_starts(&outcome(AgentKind::Copilot, &events, then).await, expected);
    }
    for (words, expected) in [
        ("No authentication information found.", "copilot is not logged in"),
        ("Authentication token could not be validated: network fetch failed", "outage"),
    ] {
        let script = format!("echo 'Error: {words}' >&2; exit 1");
        let reply = AgentFixture::new(AgentKind::Copilot, Role::Review, &script).reply().await;
        assert_starts(&summarize(&reply.outcome), expected);
    }
}

/// The outcome when a process hits the idle timeout after `read` has handled its output.
fn after_silence(read: impl FnOnce(&mut CallTracker)) -> String {
    let mut tracker = CallTracker::new(&AgentCall::new(Role::Implement, "", "/project"));
    read(&mut tracker);
    let (stdout, stderr) = (String::new(), String::new());
    let reply = tracker.into_reply(&AgentExit {
        name: "it",
        hints: Opencode::HINTS,
        settings: &Default::default(),
        process: &Finished { ending: Ending::IdleTimeout, stdout, stderr },
        now: Timestamp::UNIX_EPOCH,
        zone: None,
    });
    summarize(&reply.outcome)
}

#[test]
fn a_success_that_copilot_reports_as_it_is_interrupted_is_none() {
    let outcome = |events: &[&str]| {
        after_silence(|tracker| {
            let mut cli = Copilot::default();
            events
                .iter()
                .for_each(|it| cli.read_event(&json!({"type": it, "exitCode": 0}), tracker));
        })
    };
    assert_starts(&outcome(&["tool.execution_start", "result"]), "Silent");
    assert_starts(&outcome(&["tool.execution_start", "assistant.message", "result"]), "finished");
}

#[test]
fn silence_while_waiting_out_a_rate_limit_is_a_limit() {
    let log = |error: &str| format!(r#"x message="stream error" error.error="{error}""#);
    let waiting =
        after_silence(|tracker| Opencode::default().read_log(&log("Rate limit hit"), tracker));
    assert_eq!(waiting, "limited: Rate limit hit");
    let attempt = "Attempt 2 failed with status 503. Retrying";
    assert_starts(&after_silence(|tracker| Gemini::default().read_log(attempt, tracker)), "outage");

    assert_starts(
        &after_silence(|tracker| Opencode::default().read_log(&log("timeout"), tracker)),
        "Silent",
    );
    let recovered = after_silence(|tracker| {
        Opencode::default().read_log(&log("Rate limit hit"), tracker);
        Opencode::default().read_event(&json!({"type": "step_start"}), tracker);
    });
    assert_starts(&recovered, "Silent");
}

#[tokio::test]
async fn an_agent_that_keeps_running_after_its_result_is_ended_and_has_finished() {
    let done = json!({"type": "result", "is_error": false, "result": "ok"});
    let reply = replaying(AgentKind::Claude, &[done], "while sleep 1; do echo busy; done");
    assert_eq!(summarize(&reply.reply().await.outcome), "finished: ok");
}

#[test]
fn time_runs_out_only_after_a_result_or_in_an_outage() {
    fn times_left<C: HeadlessCli>(events: &[Value]) -> Vec<Option<u64>> {
        let mut tracker = CallTracker::new(&AgentCall::new(Role::Implement, "", "/project"));
        let mut cli = C::default();
        let read = |event| {
            cli.read_event(event, &mut tracker);
            tracker.time_left().as_ref().map(Duration::as_secs)
        };
        events.iter().map(read).collect()
    }
    let step = |reason: &str| json!({"type": "step_finish", "part": {"reason": reason}});
    let steps = [step("tool-calls"), step("stop"), json!({"type": "step_start"})];
    assert_eq!(times_left::<Opencode>(&steps), [None, Some(10), None]);
    let offline = "Reconnecting... waiting for network (Connection failed: error sending request)";
    let events = [
        json!({"type": "error", "message": offline}),
        json!({"type": "item.completed", "item": {"type": "reasoning"}}),
    ];
    assert_eq!(times_left::<Codex>(&events), [Some(300), None]);
}

/// Events with the right names and the wrong shapes.
fn malformed_event() -> impl Strategy<Value = Value> {
    let kind = "assistant|result|system|error|tool_use|step_finish|turn.failed|item.completed|session.error";
    let key = "message|content|usage|error|item|part|state|input|tokens|stats|data|modelUsage|\
               input_tokens|type|is_error|cost";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        Just(Value::from(u64::MAX)),
        any::<f64>().prop_map(Value::from),
        "(retry after |try again at |unexpected status |é|[0-9:s ]){0,8}".prop_map(Value::from),
    ];
    let object = move |inner| prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter);
    let value = leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![object(inner.clone()), prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    });
    (kind, object(value.boxed())).prop_map(|(kind, mut event)| {
        event["type"] = kind.into();
        event
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn malformed_events_cause_no_panic(events in prop::collection::vec(malformed_event(), 0..6)) {
        fn read_all<C: HeadlessCli>(events: &[Value]) {
            let mut cli = C::default();
            after_silence(|tracker| events.iter().for_each(|event| cli.read_event(event, tracker)));
        }
        read_all::<Claude>(&events);
        read_all::<Codex>(&events);
        read_all::<Copilot>(&events);
        read_all::<Gemini>(&events);
        read_all::<Opencode>(&events);
    }
}
