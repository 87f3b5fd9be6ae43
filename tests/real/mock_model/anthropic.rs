//! Anthropic's Messages API, with Claude Code's tools.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{
    Act, CACHED_TOKENS, Fault, INPUT_TOKENS, OUTPUT_TOKENS, Wire, items, limit_reset, offers,
};

pub struct Messages;

impl Wire for Messages {
    fn history<'a>(&self, request: &'a Value) -> &'a Value {
        &request["messages"]
    }

    fn tool_results<'a>(&self, message: &'a Value) -> Vec<&'a Value> {
        items(&message["content"]).iter().filter(|block| block["type"] == "tool_result").collect()
    }

    fn events(&self, act: &Act, id: &str, request: &Value) -> Vec<Value> {
        let tool = |name: &str, input: Value| {
            let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
            let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
            (block, delta, "tool_use")
        };
        let (block, delta, stop_reason) = match act {
            Act::Read(path) => tool("Read", json!({"file_path": path})),
            Act::Write { path, text } => tool("Write", json!({"file_path": path, "content": text})),
            Act::Run(command) => tool("Bash", json!({"command": command})),
            Act::Tool(name, input) => tool(name, input.clone()),
            Act::Say(text) if offers(request, "StructuredOutput") => {
                let answer = &text[text.find('{').unwrap()..];
                tool("StructuredOutput", serde_json::from_str(answer).unwrap())
            }
            Act::Say(text) => {
                let delta = json!({"type": "text_delta", "text": text});
                (json!({"type": "text", "text": ""}), delta, "end_turn")
            }
        };
        let message = json!({
            "id": id,
            "role": "assistant",
            "model": request["model"],
            "content": [],
            "usage": {
                "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
                "cache_read_input_tokens": CACHED_TOKENS,
                "output_tokens": 0,
            },
        });
        vec![
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({
                "type": "message_delta",
                "delta": {"stop_reason": stop_reason},
                "usage": {"output_tokens": OUTPUT_TOKENS},
            }),
            json!({"type": "message_stop"}),
        ]
    }

    fn refusal(&self, fault: Fault) -> Response {
        let error = |kind: &str| {
            fault.response(json!({"type": "error", "error": {"type": kind, "message": "Refused."}}))
        };
        match fault {
            Fault::Unauthorized => error("authentication_error"),
            Fault::Outage => error("api_error"),
            Fault::UsageLimit => {
                let limit = [
                    ("anthropic-ratelimit-unified-status", "rejected".to_owned()),
                    ("anthropic-ratelimit-unified-representative-claim", "five_hour".to_owned()),
                    ("anthropic-ratelimit-unified-reset", limit_reset().to_string()),
                ];
                (limit, error("rate_limit_error")).into_response()
            }
        }
    }
}
