//! What a handler can reply, errors included.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::openapi::Description;
use crate::domain::error::{Error, ErrorCode};

/// A reply that can describe itself.
pub trait HttpOutput: IntoResponse {
    fn describe(description: &mut Description<'_>);
}

impl<T: Serialize + JsonSchema> HttpOutput for Json<T> {
    fn describe(description: &mut Description<'_>) {
        description.reply::<T>(StatusCode::OK, "application/json", "Done.");
    }
}

/// The work is taken on, and continues after the reply.
pub struct Accepted<T>(pub T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

impl<T: Serialize + JsonSchema> HttpOutput for Accepted<T> {
    fn describe(description: &mut Description<'_>) {
        description.reply::<T>(StatusCode::ACCEPTED, "application/json", "Taken on.");
    }
}

/// The body of every refusal.
#[derive(Serialize, JsonSchema)]
pub struct ErrorReply {
    pub error: Error,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (status_of(self.code), Json(ErrorReply { error: self })).into_response()
    }
}

fn status_of(code: ErrorCode) -> StatusCode {
    use ErrorCode::*;
    match code {
        Unauthorized => StatusCode::UNAUTHORIZED,
        Forbidden => StatusCode::FORBIDDEN,
        NotFound => StatusCode::NOT_FOUND,
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        // The request is sound, and the project is in no state for it.
        Conflict | ProjectLocked | TaskBlocked | DecisionNeeded | BudgetSpent | Stopped
        | RedBaseline | DirtyTree | NoSuite => StatusCode::CONFLICT,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        InvalidRequest | InvalidSpec => StatusCode::UNPROCESSABLE_ENTITY,
        RateLimited => StatusCode::TOO_MANY_REQUESTS,
        // Only the operator can fix these.
        InvalidConfig | InvalidRegistry | AgentDenied | PrepareFailed | Sandbox | NewerFormat
        | Io | Git | RestartLimit | Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Timeout | NoService | AgentUnavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}
