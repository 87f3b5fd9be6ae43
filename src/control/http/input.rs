//! What a handler can take from a request. Whatever it does not take must be empty.

use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::openapi::Description;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::text::one_line;

const MAX_BODY_MIB: usize = 4;
const MAX_BODY_BYTES: usize = MAX_BODY_MIB << 20;
pub const BODY_DEADLINE: Duration = Duration::from_secs(20);
/// A parser's complaint may quote what it was sent.
const MAX_COMPLAINT_CHARS: usize = 400;

/// A part of a request that can describe itself.
pub trait HttpInput: Sized + Send {
    fn take(incoming: &mut Incoming) -> impl Future<Output = Result<Self>> + Send;
    fn describe(description: &mut Description<'_>);
}

/// What is left of a request.
pub struct Incoming {
    pub head: Parts,
    is_query_taken: bool,
    body: axum::body::Body,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NoFields {}

/// Reads `I`, and refuses a query or body that it has no use for.
pub async fn read<I: HttpInput>(request: Request) -> Result<I> {
    let (head, body) = request.into_parts();
    let mut incoming = Incoming { head, is_query_taken: false, body };
    let input = I::take(&mut incoming).await?;
    if !incoming.is_query_taken {
        Query::<NoFields>::take(&mut incoming).await?;
    }
    Body::<NoFields>::take(&mut incoming).await?;
    Ok(input)
}

pub fn invalid(complaint: &str) -> Error {
    let hint = "GET /v1/openapi.json describes what each route takes.";
    Error::new(ErrorCode::InvalidRequest, one_line(complaint, MAX_COMPLAINT_CHARS), hint)
}

impl HttpInput for () {
    async fn take(_: &mut Incoming) -> Result<Self> {
        Ok(())
    }

    fn describe(_: &mut Description<'_>) {}
}

impl<A: HttpInput, B: HttpInput> HttpInput for (A, B) {
    async fn take(incoming: &mut Incoming) -> Result<Self> {
        Ok((A::take(incoming).await?, B::take(incoming).await?))
    }

    fn describe(description: &mut Description<'_>) {
        A::describe(description);
        B::describe(description);
    }
}

/// The variable part of the path, decoded.
pub struct Segment(pub String);

impl HttpInput for Segment {
    async fn take(incoming: &mut Incoming) -> Result<Self> {
        match axum::extract::Path::from_request_parts(&mut incoming.head, &()).await {
            Ok(axum::extract::Path(segment)) => Ok(Self(segment)),
            Err(rejection) => Err(invalid(&rejection.body_text())),
        }
    }

    fn describe(description: &mut Description<'_>) {
        description.segment();
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send> HttpInput for Query<T> {
    async fn take(incoming: &mut Incoming) -> Result<Self> {
        incoming.is_query_taken = true;
        match axum::extract::Query::try_from_uri(&incoming.head.uri) {
            Ok(axum::extract::Query(query)) => Ok(Self(query)),
            Err(rejection) => Err(invalid(&rejection.body_text())),
        }
    }

    fn describe(description: &mut Description<'_>) {
        description.query::<T>();
    }
}

/// A JSON object, whatever its `Content-Type`. No body is the same as `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send> HttpInput for Body<T> {
    async fn take(incoming: &mut Incoming) -> Result<Self> {
        let body = std::mem::take(&mut incoming.body);
        let bytes = tokio::time::timeout(BODY_DEADLINE, collect(body)).await.map_err(|_| {
            let message = format!("the body did not arrive within {} s", BODY_DEADLINE.as_secs());
            Error::new(ErrorCode::Timeout, message, "Nothing was done. Send the request again.")
        })?;
        parse(&bytes?).map(Self)
    }

    fn describe(description: &mut Description<'_>) {
        description.body::<T>(parse::<T>(b"").is_err());
    }
}

async fn collect(body: axum::body::Body) -> Result<Vec<u8>> {
    let too_large = || {
        let message = format!("the body is past the limit of {MAX_BODY_MIB} MiB");
        Error::new(ErrorCode::TooLarge, message, "Send less; a large spec can be split in two.")
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|cause| invalid(&format!("the body is broken off: {cause}")))?;
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let bytes = match bytes.trim_ascii_start().first() {
        None => b"{}",
        Some(b'{') => bytes,
        // Serde would fill a struct from an array, by position.
        Some(_) => return Err(invalid("the body is not a JSON object")),
    };
    let unusable =
        |cause: &dyn std::fmt::Display| invalid(&format!("the body is invalid: {cause}"));
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|cause| unusable(&cause))?;
    reader.end().map_err(|cause| unusable(&cause))?;
    Ok(value)
}
