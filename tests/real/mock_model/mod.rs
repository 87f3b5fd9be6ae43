//! A model service on loopback that follows a script, for real agent programs to talk to.

mod anthropic;
mod chat;
mod gemini;
mod programs;
mod responses;

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;

use crate::mock_server::MockServer;

/// What every reply claims to have read, a fifth of it from the cache.
pub const INPUT_TOKENS: u64 = 1000;
const CACHED_TOKENS: u64 = INPUT_TOKENS / 5;
/// What every reply claims to have written.
pub const OUTPUT_TOKENS: u64 = 40;
/// How long a usage limit claims to last.
pub const LIMIT_SECONDS: i64 = 2 * 60 * 60;

/// One turn of the model. Paths are relative to the project.
#[derive(Debug, Clone)]
pub enum Step {
    Act(Act),
    Fail(Fault),
    /// Accept the request and never answer.
    Silence,
}

#[derive(Debug, Clone)]
pub enum Act {
    Read(String),
    Write {
        path: String,
        text: String,
    },
    Run(String),
    Say(String),
    /// Call a tool that only one agent has.
    Tool(&'static str, Value),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Unauthorized,
    UsageLimit,
    Outage,
}

/// Agents refuse to overwrite a file that they have not read.
pub fn read(path: &str) -> Step {
    Step::Act(Act::Read(path.into()))
}

pub fn write(path: &str, text: &str) -> Step {
    Step::Act(Act::Write { path: path.into(), text: text.into() })
}

pub fn run(command: &str) -> Step {
    Step::Act(Act::Run(command.into()))
}

pub fn say(text: &str) -> Step {
    Step::Act(Act::Say(text.into()))
}

pub fn tool_call(name: &'static str, input: Value) -> Step {
    Step::Act(Act::Tool(name, input))
}

/// One service's requests and replies.
trait Wire: Sync {
    /// The messages of the conversation so far.
    fn history<'a>(&self, request: &'a Value) -> &'a Value;
    /// The results of tool calls that one message holds.
    fn tool_results<'a>(&self, message: &'a Value) -> Vec<&'a Value>;
    /// The streamed reply; `id` is unique.
    fn events(&self, act: &Act, id: &str, request: &Value) -> Vec<Value>;
    fn refusal(&self, fault: Fault) -> Response;
}

type Script = dyn Fn(&str) -> Vec<Step> + Send + Sync;

struct Shared {
    script: Box<Script>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    requests: usize,
    replies: u64,
    has_resumed: bool,
    last_request: Value,
    tool_results: Vec<String>,
}

/// Serves until it is dropped.
pub struct MockModel {
    server: MockServer,
    shared: Arc<Shared>,
}

impl MockModel {
    /// `script` maps a conversation's latest prompt to its steps, of which each request gets the next.
    pub fn start(script: impl Fn(&str) -> Vec<Step> + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared { script: Box::new(script), seen: Mutex::default() });
        let routes = Router::new()
            .route("/{*path}", post(answer))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        Self { server: MockServer::start(routes), shared }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    /// How many turns agents have asked for.
    pub fn requests(&self) -> usize {
        self.shared.seen.lock().unwrap().requests
    }

    /// How many of those were answered, and so used tokens.
    pub fn replies(&self) -> u64 {
        self.shared.seen.lock().unwrap().replies
    }

    /// Whether a prompt has come in a conversation in which the model had already spoken.
    pub fn has_resumed(&self) -> bool {
        self.shared.seen.lock().unwrap().has_resumed
    }

    pub fn last_request(&self) -> Value {
        self.shared.seen.lock().unwrap().last_request.clone()
    }

    /// What agents have reported of their tool calls, one result a line.
    pub fn tool_results(&self) -> String {
        self.shared.seen.lock().unwrap().tool_results.join("\n")
    }
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, body: Bytes) -> Response {
    let wire: &dyn Wire = match uri.path() {
        "/v1/messages" => &anthropic::Messages,
        "/v1/responses" => &responses::Responses,
        "/v1/chat/completions" => &chat::Completions,
        path if path.ends_with(":streamGenerateContent") => &gemini::GenerateContent,
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let request: Value = serde_json::from_slice(&body).unwrap();
    let history = items(wire.history(&request));
    let start = history.iter().rposition(|message| is_prompt(&user_text(message))).unwrap_or(0);
    let (earlier, turn) = history.split_at(start);
    let results = turn.iter().skip(1).flat_map(|message| wire.tool_results(message));
    let results: Vec<_> = results.collect();
    let id = {
        let mut seen = shared.seen.lock().unwrap();
        seen.tool_results.extend(results.last().map(ToString::to_string));
        seen.requests += 1;
        seen.has_resumed |= earlier.iter().any(has_spoken);
        seen.last_request = request.clone();
        format!("turn_{}", seen.requests)
    };
    // Codex lists its tools among the messages. A request with none is for a title or the like.
    let has_tools = history.iter().chain([&request]).any(|part| !items(&part["tools"]).is_empty());
    let steps = if has_tools { (shared.script)(&prompt(turn)) } else { Vec::new() };
    match steps.into_iter().nth(results.len()).unwrap_or_else(|| say("Done.")) {
        Step::Act(act) => {
            shared.seen.lock().unwrap().replies += 1;
            event_stream(&wire.events(&act, &id, &request))
        }
        Step::Fail(fault) => wire.refusal(fault),
        Step::Silence => std::future::pending().await,
    }
}

/// Agents add text of their own to the user's, but only specorch's names a task.
fn is_prompt(text: &str) -> bool {
    text.split("Task ").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn has_spoken(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("assistant" | "model"))
        || message["call_id"].is_string()
}

fn user_text(message: &Value) -> String {
    let parts = items(&message["content"]).iter().chain(items(&message["parts"]));
    let texts =
        parts.map(|part| &part["text"]).chain([&message["content"]]).filter_map(Value::as_str);
    texts.filter(|_| message["role"] == "user").collect::<Vec<_>>().join("\n")
}

/// All that the user said in a turn before the model spoke.
fn prompt(turn: &[Value]) -> String {
    turn.iter().take_while(|message| !has_spoken(message)).map(user_text).collect()
}

/// Whether the request offers the model a tool of this name.
fn offers(request: &Value, tool: &str) -> bool {
    items(&request["tools"]).iter().any(|it| it["name"] == tool || it["function"]["name"] == tool)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn event_stream(events: &[Value]) -> Response {
    let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
        (Some(marker), _) => format!("data: {marker}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    let body: String = events.iter().map(frame).collect();
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

impl Fault {
    fn status(self) -> StatusCode {
        match self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::UsageLimit => StatusCode::TOO_MANY_REQUESTS,
            Self::Outage => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    fn response(self, body: Value) -> Response {
        let mut response = (self.status(), Json(body)).into_response();
        let headers = response.headers_mut();
        match self {
            Self::Unauthorized => {}
            Self::UsageLimit => _ = headers.insert(header::RETRY_AFTER, LIMIT_SECONDS.into()),
            // These keep an agent's own retries from taking minutes.
            Self::Outage => {
                headers.insert("retry-after-ms", 1.into());
                headers.insert("x-should-retry", HeaderValue::from_static("false"));
            }
        }
        response
    }
}

/// When a usage limit that is met now lifts, in Unix seconds.
fn limit_reset() -> i64 {
    jiff::Timestamp::now().as_second() + LIMIT_SECONDS
}
