//! OpenAI's Chat Completions API, with opencode's or Copilot's tools.

use axum::response::Response;
use serde_json::{Value, json};

use super::responses::Responses;
use super::{Act, CACHED_TOKENS, Fault, INPUT_TOKENS, OUTPUT_TOKENS, Wire, offers};

pub struct Completions;

impl Wire for Completions {
    fn history<'a>(&self, request: &'a Value) -> &'a Value {
        &request["messages"]
    }

    fn tool_results<'a>(&self, message: &'a Value) -> Vec<&'a Value> {
        Vec::from_iter((message["role"] == "tool").then_some(message))
    }

    fn events(&self, act: &Act, id: &str, request: &Value) -> Vec<Value> {
        let tool = |name: &str, arguments: Value| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            (
                json!({"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}),
                "tool_calls",
            )
        };
        let (delta, finish_reason) = match act {
            Act::Tool(name, input) => tool(name, input.clone()),
            Act::Read(path) if offers(request, "view") => tool("view", json!({"path": path})),
            Act::Write { path, text } if offers(request, "create") => {
                tool("create", json!({"path": path, "file_text": text}))
            }
            Act::Read(path) => tool("read", json!({"filePath": path})),
            Act::Write { path, text } => tool("write", json!({"filePath": path, "content": text})),
            Act::Run(command) => tool("bash", json!({"command": command, "description": "step"})),
            Act::Say(text) => (json!({"content": text}), "stop"),
        };
        let chunk = json!({
            "id": id,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
                "completion_tokens": OUTPUT_TOKENS,
            },
        });
        vec![chunk, "[DONE]".into()]
    }

    fn refusal(&self, fault: Fault) -> Response {
        Responses.refusal(fault)
    }
}
