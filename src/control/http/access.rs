//! Who may use `/v1`, and how often.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::rate_limit::{ClientAddress, Exceeded, RateLimit};
use crate::domain::error::{Error, ErrorCode};

/// However high `http.rate_limit` is, a stranger makes us remember no more than this.
const MAX_FAILED_LOGINS: usize = 100;

pub struct Access {
    /// Digests have one length, so the time that a comparison takes does not tell even that.
    token_digest: [u8; 32],
    requests: Mutex<RateLimit>,
    /// Counted apart, so that a stranger at the owner's address cannot lock the owner out.
    failed_logins: Mutex<RateLimit>,
}

impl Access {
    pub fn new(token: &str, rate_limit: u32) -> Self {
        let limit = rate_limit as usize;
        Self {
            token_digest: Sha256::digest(token).into(),
            requests: Mutex::new(RateLimit::new(limit)),
            failed_logins: Mutex::new(RateLimit::new(limit.min(MAX_FAILED_LOGINS))),
        }
    }

    fn is_token(&self, offered: &str) -> bool {
        Sha256::digest(offered).as_slice().ct_eq(&self.token_digest).into()
    }
}

/// Whether this path needs the token. The router, too, matches paths as they were sent.
pub fn is_guarded(path: &str) -> bool {
    path == "/v1" || path.starts_with("/v1/")
}

pub async fn guard(
    State(access): State<Arc<Access>>,
    Extension(client): Extension<ClientAddress>,
    request: Request,
    next: Next,
) -> Response {
    if !is_guarded(request.uri().path()) {
        return next.run(request).await;
    }
    let is_owner = bearer(request.headers()).map(|offered| access.is_token(offered));
    let (limit, counted) = match is_owner {
        Some(true) => (&access.requests, "requests"),
        _ => (&access.failed_logins, "failed logins"),
    };
    let admission =
        limit.lock().unwrap_or_else(PoisonError::into_inner).admit(client, Instant::now());
    match (admission, is_owner) {
        (Err(exceeded), _) => too_many(counted, exceeded),
        (Ok(()), None) => unauthorized("the request has no bearer token"),
        (Ok(()), Some(false)) => unauthorized("the token is wrong"),
        (Ok(()), Some(true)) => next.run(request).await,
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
}

fn unauthorized(message: &str) -> Response {
    let hint = "Send `Authorization: Bearer TOKEN`, with the service's SPECORCH_TOKEN or else the \
                content of .kiro/state/http-token.";
    let error = Error::new(ErrorCode::Unauthorized, message, hint);
    ([(header::WWW_AUTHENTICATE, "Bearer")], error).into_response()
}

fn too_many(counted: &str, Exceeded { limit, wait }: Exceeded) -> Response {
    let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
    let message = format!("this client is at its limit of {limit} {counted} a minute");
    let error = Error::new(ErrorCode::RateLimited, message, format!("Ask again in {seconds} s."));
    ([(header::RETRY_AFTER, seconds.to_string())], error).into_response()
}
