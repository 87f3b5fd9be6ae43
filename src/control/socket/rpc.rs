//! JSON-RPC 2.0's envelopes around the typed requests.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::control::Request;
use crate::domain::error::{Error, ErrorCode};
use crate::domain::event::Event;
use crate::domain::text::one_line;

pub const MAX_LINE_BYTES: usize = 4 * 1024 * 1024;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const REFUSED: i32 = -32000;

#[derive(Debug, PartialEq)]
pub enum Call {
    Request(Request),
    Subscribe(SubscribeParams),
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubscribeParams {
    /// The `seq` of the last event that the client has had.
    pub after: Option<u64>,
}

/// An error with its JSON-RPC code.
#[derive(Debug)]
pub struct Fault(i32, Error);

impl Fault {
    fn new(number: i32, code: ErrorCode, message: &str) -> Self {
        let hint = r#"Send one JSON-RPC 2.0 request a line, as in {"jsonrpc":"2.0","id":1,"method":"status"}."#;
        Self(number, Error::new(code, one_line(message, 500), hint))
    }

    pub fn not_json(cause: &serde_json::Error) -> Self {
        Self::new(PARSE_ERROR, ErrorCode::InvalidRequest, &format!("the line is not JSON: {cause}"))
    }

    pub fn invalid(code: ErrorCode, message: &str) -> Self {
        Self::new(INVALID_REQUEST, code, message)
    }

    pub fn concerns_the_envelope(&self) -> bool {
        self.0 == INVALID_REQUEST
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(REFUSED, error)
    }
}

pub fn read_call(message: &Value) -> Result<Call, Fault> {
    let Some(method) = message["method"].as_str().filter(|_| message["jsonrpc"] == "2.0") else {
        return Err(Fault::invalid(
            ErrorCode::InvalidRequest,
            r#"a request needs "jsonrpc": "2.0" and a method"#,
        ));
    };
    let bad_params = |cause: &dyn std::fmt::Display| {
        Fault::new(
            INVALID_PARAMS,
            ErrorCode::InvalidRequest,
            &format!("the params of {method} do not fit: {cause}"),
        )
    };
    if method != "subscribe" && !Request::METHODS.contains(&method) {
        let message = format!(
            "there is no method {method}; there are subscribe, {}",
            Request::METHODS.join(", ")
        );
        return Err(Fault::new(METHOD_NOT_FOUND, ErrorCode::NotFound, &message));
    }
    let params = match &message["params"] {
        Value::Null => json!({}),
        Value::Array(none) if none.is_empty() => json!({}),
        named @ Value::Object(_) => named.clone(),
        _ => return Err(bad_params(&"they must be an object")),
    };
    let call = match method {
        "subscribe" => Deserialize::deserialize(&params).map(Call::Subscribe),
        _ => Request::deserialize(&json!({"method": method, "params": params})).map(Call::Request),
    };
    call.map_err(|cause| bad_params(&cause))
}

pub fn response(id: &Value, outcome: Result<Value, Fault>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(Fault(code, error)) => {
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": error.message, "data": error}})
        }
    }
}

/// The line that tells a subscriber of `event`.
pub fn notification(event: &Event) -> String {
    let params = serde_json::to_string(event).unwrap_or_default();
    format!("{{\"jsonrpc\":\"2.0\",\"method\":\"event\",\"params\":{params}}}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_listed_methods_are_exactly_the_requests() {
        let schema = schemars::schema_for!(Request).to_value();
        let methods: Vec<_> = schema["oneOf"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["properties"]["method"]["const"])
            .collect();
        assert_eq!(methods, Request::METHODS);
    }

    #[test]
    fn each_kind_of_bad_call_has_its_code() {
        let code = |message: Value| read_call(&message).unwrap_err().0;
        assert_eq!(code(json!(7)), INVALID_REQUEST);
        assert_eq!(code(json!({"method": "status"})), INVALID_REQUEST);
        assert_eq!(code(json!({"jsonrpc": "2.0", "method": "rm"})), METHOD_NOT_FOUND);
        assert_eq!(code(json!({"jsonrpc": "2.0", "method": "skip"})), INVALID_PARAMS);
        assert_eq!(
            code(json!({"jsonrpc": "2.0", "method": "run", "params": {"command": "rm"}})),
            INVALID_PARAMS
        );
    }
}
