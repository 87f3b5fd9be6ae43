//! Google's Gemini API, with Gemini CLI's tools.

use axum::response::Response;
use serde_json::{Value, json};

use super::{Act, CACHED_TOKENS, Fault, INPUT_TOKENS, LIMIT_SECONDS, OUTPUT_TOKENS, Wire, items};

pub struct GenerateContent;

impl Wire for GenerateContent {
    fn history<'a>(&self, request: &'a Value) -> &'a Value {
        &request["contents"]
    }

    fn tool_results<'a>(&self, message: &'a Value) -> Vec<&'a Value> {
        items(&message["parts"]).iter().filter_map(|part| part.get("functionResponse")).collect()
    }

    fn events(&self, act: &Act, _: &str, _: &Value) -> Vec<Value> {
        let tool = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
        let part = match act {
            Act::Read(path) => tool("read_file", json!({"file_path": path})),
            Act::Write { path, text } => {
                tool("write_file", json!({"file_path": path, "content": text}))
            }
            Act::Run(command) => tool("run_shell_command", json!({"command": command})),
            Act::Tool(name, input) => tool(name, input.clone()),
            Act::Say(text) => json!({"text": text}),
        };
        vec![json!({
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "cachedContentTokenCount": CACHED_TOKENS,
                "candidatesTokenCount": OUTPUT_TOKENS,
                "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        })]
    }

    fn refusal(&self, fault: Fault) -> Response {
        let (status, details) = match fault {
            Fault::Unauthorized => ("UNAUTHENTICATED", json!([])),
            Fault::Outage => ("UNAVAILABLE", json!([])),
            Fault::UsageLimit => {
                let kind = "type.googleapis.com/google.rpc.RetryInfo";
                let delay = format!("{LIMIT_SECONDS}s");
                ("RESOURCE_EXHAUSTED", json!([{"@type": kind, "retryDelay": delay}]))
            }
        };
        let code = fault.status().as_u16();
        let error =
            json!({"code": code, "status": status, "message": "Refused.", "details": details});
        fault.response(json!({"error": error}))
    }
}
