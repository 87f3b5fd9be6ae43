//! OpenAI's Responses API, with Codex's one tool, which runs JavaScript that calls the others.

use axum::response::Response;
use serde_json::{Value, json};

use super::{Act, CACHED_TOKENS, Fault, INPUT_TOKENS, OUTPUT_TOKENS, Wire, limit_reset};

pub struct Responses;

impl Wire for Responses {
    fn history<'a>(&self, request: &'a Value) -> &'a Value {
        &request["input"]
    }

    fn tool_results<'a>(&self, message: &'a Value) -> Vec<&'a Value> {
        let is_result = message["type"].as_str().is_some_and(|it| it.ends_with("_call_output"));
        Vec::from_iter(is_result.then_some(message))
    }

    fn events(&self, act: &Act, id: &str, _: &Value) -> Vec<Value> {
        let tool = |name: &str, argument: Value| {
            let input = format!("text(await tools.{name}({argument}))");
            json!({"type": "custom_tool_call", "name": "exec", "call_id": id, "input": input})
        };
        let shell = |command: &str| tool("exec_command", json!({"cmd": command, "login": false}));
        let item = match act {
            Act::Read(path) => shell(&format!("cat {path}")),
            Act::Run(command) => shell(command),
            Act::Write { path, text } => {
                let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch");
                tool("apply_patch", patch.into())
            }
            Act::Tool(name, input) => json!({
                "type": "function_call",
                "namespace": "collaboration",
                "name": name,
                "call_id": id,
                "arguments": input.to_string(),
            }),
            Act::Say(text) => json!({
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": text}],
            }),
        };
        let usage = json!({
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        });
        vec![
            json!({"type": "response.created", "response": {"id": id}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
        ]
    }

    fn refusal(&self, fault: Fault) -> Response {
        let error = match fault {
            Fault::Unauthorized => {
                json!({"code": "invalid_api_key", "message": "This API key is unknown."})
            }
            // Over ACP, opencode passes on these words and not the status.
            Fault::Outage => json!({"type": "server_error", "message": "Service Unavailable"}),
            Fault::UsageLimit => json!({
                "type": "usage_limit_reached",
                "message": "This plan's usage limit is spent.",
                "resets_at": limit_reset(),
            }),
        };
        fault.response(json!({"error": error}))
    }
}
