//! `GET /v1/events`: a subscription's frames, as Server-Sent Events.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};

use super::input::{HttpInput, Incoming, invalid};
use super::openapi::Description;
use super::output::HttpOutput;
use crate::actors::events::{Pace, Subscription};
use crate::control::Orchestrator;
use crate::domain::error::Result;
use crate::domain::event::Event;

const LAST_EVENT_ID: &str = "Last-Event-ID";
/// Keeps proxies from closing a quiet stream, and finds out a client that has vanished.
pub const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The `seq` after which a client resumes.
pub struct LastEventId(Option<u64>);

impl HttpInput for LastEventId {
    async fn take(incoming: &mut Incoming) -> Result<Self> {
        let given = incoming.head.headers.get(LAST_EVENT_ID).filter(|id| !id.is_empty());
        let Some(given) = given else { return Ok(Self(None)) };
        match given.to_str().ok().and_then(|id| id.parse().ok()) {
            Some(seq) => Ok(Self(Some(seq))),
            None => Err(invalid(&format!("{LAST_EVENT_ID} is not the id of a frame"))),
        }
    }

    fn describe(description: &mut Description<'_>) {
        description
            .header(LAST_EVENT_ID, "The `id` of the last frame received, to continue after it.");
    }
}

pub struct EventStream(pub Subscription);

impl IntoResponse for EventStream {
    fn into_response(self) -> Response {
        reply_with(stream::unfold(self.0, |mut subscription| async move {
            Some((subscription.next().await?, subscription))
        }))
    }
}

pub fn reply_with(frames: impl Stream<Item = Vec<Arc<Event>>> + Send + 'static) -> Response {
    let frames = frames.map(|events| {
        let last_seq = events.last().map(|event| event.seq.to_string()).unwrap_or_default();
        sse::Event::default().id(last_seq).json_data(events)
    });
    // Some clients and proxies show nothing of a reply until its body has begun.
    let greeting = stream::iter([Ok(sse::Event::default().comment("subscribed"))]);
    let stream = Sse::new(greeting.chain(frames)).keep_alive(KeepAlive::new().interval(KEEP_ALIVE));
    ([("x-accel-buffering", "no")], stream).into_response()
}

impl HttpOutput for EventStream {
    fn describe(description: &mut Description<'_>) {
        let about = "The schema is that of each frame's `data`. Its `id` is the last `seq` in it.";
        description.reply::<Vec<Event>>(StatusCode::OK, "text/event-stream", about);
    }
}

pub async fn events(orchestrator: Orchestrator, after: LastEventId) -> Result<EventStream> {
    orchestrator.subscribe_with(after.0, Pace::Batched).await.map(EventStream)
}
