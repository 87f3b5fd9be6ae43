//! The routes, and what every request passes through on its way to one.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, Method, Uri, header};
use axum::middleware::{Next, from_fn, from_fn_with_state, map_response};
use axum::response::Response;

use super::access::{self, Access};
use super::operation::Operation;
use super::{dashboard, events, handlers, specs, webhook};
use crate::actors::call::SLOW;
use crate::control::Orchestrator;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::text::one_line;

/// For a reply's head, counted from the request's.
pub const REPLY_DEADLINE: Duration = Duration::from_secs(30);
/// Its reply takes as long as the suites, which have time limits of their own.
const VERIFY_PATH: &str = "/v1/verify";

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::get("/healthz", handlers::health).about("Whether the service is up"),
        Operation::get("/v1/openapi.json", handlers::openapi).about("This description"),
        Operation::get("/v1/status", handlers::status).about("The state of the run, or of a spec"),
        Operation::get("/v1/specs", specs::list_specs).about("The project's specs"),
        Operation::get("/v1/specs/{*name}", handlers::check).about("A spec, as it is parsed"),
        Operation::get("/v1/report", handlers::report).about("Evidence by task and requirement"),
        Operation::get("/v1/summary", handlers::summary)
            .about("What needs you, and what to look at"),
        Operation::get("/v1/timeline", handlers::timeline).about("Runs, attempts and waits"),
        Operation::get("/v1/tasks/{id}", handlers::task).about("A task's diff and transcripts"),
        Operation::get("/v1/tasks/{id}/diff", handlers::diff).about("A task's change"),
        Operation::get("/v1/logs", handlers::logs).about("The latest log entries, oldest first"),
        Operation::get("/v1/tree", handlers::tree).about("The actors, and their restarts"),
        Operation::get("/v1/events", events::events).about("Progress, as Server-Sent Events"),
        Operation::post("/v1/runs", handlers::run).about("Start, resume or queue a run"),
        Operation::post("/v1/dequeue", handlers::dequeue).about("Take a spec out of the queue"),
        Operation::post("/v1/pause", handlers::pause).about("Hold after the current task"),
        Operation::post("/v1/resume", handlers::resume).about("Continue the run"),
        Operation::post("/v1/stop", handlers::stop).about("End the attempt now, resumably"),
        Operation::post("/v1/decisions/{id}", handlers::decide).about("Answer a decision"),
        Operation::post("/v1/tasks/{id}/retry", handlers::retry).about("Try a blocked task again"),
        Operation::post("/v1/tasks/{id}/skip", handlers::skip).about("Let the run pass a task"),
        Operation::post("/v1/tasks/{id}/accept", handlers::accept).about("Tick a task on trust"),
        Operation::post("/v1/tasks/{id}/undo", handlers::undo).about("Take a task's commit back"),
        Operation::post(VERIFY_PATH, handlers::verify).about("Run the suites, and check the ticks"),
        Operation::post("/v1/notes", handlers::note).about("Add advice to every later prompt"),
        Operation::post("/v1/clean", handlers::clean).about("Remove worktrees and old logs"),
        Operation::post("/v1/webhooks/n8n", webhook::create_spec)
            .about("Create a spec, and run it if asked"),
    ]
}

pub fn router(orchestrator: Orchestrator, access: Access) -> Router {
    let routes = operations().into_iter().fold(dashboard::routes(), |routes, operation| {
        routes.route(operation.path, operation.route)
    });
    with_common_rules(routes.with_state(orchestrator), access)
}

/// A request passes the last layer first.
pub fn with_common_rules(routes: Router, access: Access) -> Router {
    routes
        .fallback(no_such_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn(see_through))
        .layer(from_fn_with_state(Arc::new(access), access::guard))
        .layer(map_response(forbid_caching_and_sniffing))
}

/// A handler has a task of its own, so neither a client that vanishes nor the deadline can cut it
/// off between two steps, and a panic is an error like any other.
async fn see_through(request: Request, next: Next) -> Result<Response> {
    let deadline = if request.uri().path() == VERIFY_PATH { SLOW } else { REPLY_DEADLINE };
    match tokio::time::timeout(deadline, tokio::spawn(next.run(request))).await {
        Ok(Ok(response)) => Ok(response),
        Ok(Err(_)) => Err(Error::internal("the request's handler panicked")),
        Err(_) => Err(Error::new(
            ErrorCode::Timeout,
            format!("no answer came within {} s", deadline.as_secs()),
            "The request may still take effect. See GET /v1/status before you send it again.",
        )),
    }
}

async fn forbid_caching_and_sniffing(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn no_such_route(uri: Uri) -> Error {
    let message = format!("there is no route {}", one_line(uri.path(), 200));
    Error::new(ErrorCode::NotFound, message, "GET /v1/openapi.json lists the routes.")
}

async fn wrong_method(method: Method, uri: Uri) -> Error {
    let (path, method) = (one_line(uri.path(), 200), one_line(method.as_str(), 20));
    let hint = "The Allow header of this reply names the methods that it takes.";
    Error::new(ErrorCode::MethodNotAllowed, format!("{path} does not take {method}"), hint)
}
