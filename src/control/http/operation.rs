//! Ties a route to its handler, whose signature is also the route's description.

use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};

use super::input::{self, HttpInput};
use super::openapi::Description;
use super::output::HttpOutput;
use crate::control::Orchestrator;
use crate::domain::error::Result;

/// An `async fn(Orchestrator, impl HttpInput) -> Result<impl HttpOutput>`.
pub trait Handler<I>: Fn(Orchestrator, I) -> Self::Reply + Copy + Send + Sync + 'static {
    type Success: HttpOutput;
    type Reply: Future<Output = Result<Self::Success>> + Send;
}

impl<F, I, R, O> Handler<I> for F
where
    F: Fn(Orchestrator, I) -> R + Copy + Send + Sync + 'static,
    R: Future<Output = Result<O>> + Send,
    O: HttpOutput,
{
    type Success = O;
    type Reply = R;
}

pub struct Operation {
    pub method: Method,
    /// In axum's syntax, where `{*name}` may span several segments.
    pub path: &'static str,
    /// The handler's name.
    pub id: &'static str,
    pub summary: &'static str,
    pub route: MethodRouter<Orchestrator>,
    pub describe: fn(&mut Description<'_>),
}

impl Operation {
    pub fn get<I: HttpInput + 'static>(path: &'static str, handler: impl Handler<I>) -> Self {
        Self::new(Method::GET, MethodFilter::GET, path, handler)
    }

    pub fn post<I: HttpInput + 'static>(path: &'static str, handler: impl Handler<I>) -> Self {
        Self::new(Method::POST, MethodFilter::POST, path, handler)
    }

    pub fn about(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    fn new<I: HttpInput + 'static, H: Handler<I>>(
        method: Method,
        filter: MethodFilter,
        path: &'static str,
        handler: H,
    ) -> Self {
        let answer = move |State(orchestrator): State<Orchestrator>, request: Request| async move {
            *orchestrator.last_visit() = Instant::now();
            handler(orchestrator, input::read::<I>(request).await?).await
        };
        Self {
            method,
            path,
            id: std::any::type_name::<H>().rsplit("::").next().unwrap_or(path),
            summary: "",
            route: on(filter, answer),
            describe: |description| {
                I::describe(description);
                H::Success::describe(description);
            },
        }
    }
}
