//! The routes that do what a command does, and reply with that command's JSON.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::input::{Body, Query, Segment};
use super::output::Accepted;
use super::{openapi, router, specs};
use crate::actors::task_manager::TaskScope;
use crate::control::tasks::TaskDetail;
use crate::control::{ActorTree, Orchestrator};
use crate::domain::decision::Answer;
use crate::domain::error::Result;
use crate::domain::log::{LogEntry, LogQuery};
use crate::domain::options::RunOptions;
use crate::domain::queue::Cleaned;
use crate::domain::report::{Report, Summary};
use crate::domain::spec::Spec;
use crate::domain::status::Status;
use crate::domain::task_diff::TaskDiff;
use crate::domain::timeline::Timeline;
use crate::domain::verification::Verification;

type JsonResult<T> = Result<Json<T>>;

/// The service is up.
#[derive(Serialize, JsonSchema)]
pub struct Health {
    /// Always `ok`.
    status: &'static str,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpecChoice {
    /// A spec's name; by default, that of the current run or the last.
    spec: Option<String>,
}

/// A person's answer to a decision.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionAnswer {
    answer: Answer,
    /// What the agent is told. `modify` needs it.
    note: Option<String>,
}

/// What goes with a retry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Advice {
    /// What the agent is told.
    note: Option<String>,
    /// The task's spec; by default, that of the current run.
    spec: Option<String>,
    /// The question that this answers, as the summary names it. Once that has passed, it is refused.
    question: Option<String>,
}

/// Which task is meant.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskChoice {
    /// The task's spec; by default, that of the current run.
    spec: Option<String>,
    /// The question that this answers, as the summary names it. Once that has passed, it is refused.
    question: Option<String>,
}

impl TaskChoice {
    async fn into_scope(self, orchestrator: &Orchestrator) -> Result<TaskScope> {
        specs::refuse_unlisted(orchestrator, self.spec.as_deref()).await?;
        Ok(TaskScope { spec: self.spec, question: self.question })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunChoice {
    /// A run's id; by default, the latest run and those that led up to it.
    run: Option<String>,
}

/// A spec in the queue.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueuedSpec {
    /// Its name.
    spec: String,
}

/// Advice for the rest of the run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Note {
    /// What every later prompt says.
    text: String,
}

pub async fn health(_: Orchestrator, (): ()) -> JsonResult<Health> {
    Ok(Json(Health { status: "ok" }))
}

pub async fn openapi(_: Orchestrator, (): ()) -> JsonResult<Value> {
    Ok(Json(openapi::document(&router::operations())))
}

pub async fn status(
    orchestrator: Orchestrator,
    Query(choice): Query<SpecChoice>,
) -> JsonResult<Status> {
    specs::refuse_unlisted(&orchestrator, choice.spec.as_deref()).await?;
    match choice.spec {
        Some(spec) => orchestrator.status_of(&spec).await.map(Json),
        None => orchestrator.status().await.map(Json),
    }
}

pub async fn check(orchestrator: Orchestrator, Segment(name): Segment) -> JsonResult<Spec> {
    specs::refuse_unlisted(&orchestrator, Some(&name)).await?;
    orchestrator.load_spec(&name).await.map(Json)
}

pub async fn report(
    orchestrator: Orchestrator,
    Query(choice): Query<SpecChoice>,
) -> JsonResult<Report> {
    specs::refuse_unlisted(&orchestrator, choice.spec.as_deref()).await?;
    orchestrator.report(choice.spec.as_deref()).await.map(Json)
}

pub async fn summary(
    orchestrator: Orchestrator,
    Query(choice): Query<SpecChoice>,
) -> JsonResult<Summary> {
    specs::refuse_unlisted(&orchestrator, choice.spec.as_deref()).await?;
    orchestrator.summary(choice.spec.as_deref()).await.map(Json)
}

pub async fn timeline(
    orchestrator: Orchestrator,
    Query(choice): Query<RunChoice>,
) -> JsonResult<Timeline> {
    orchestrator.timeline(choice.run.as_deref()).await.map(Json)
}

pub async fn task(
    orchestrator: Orchestrator,
    (Segment(task), Query(choice)): (Segment, Query<SpecChoice>),
) -> JsonResult<TaskDetail> {
    specs::refuse_unlisted(&orchestrator, choice.spec.as_deref()).await?;
    orchestrator.task(choice.spec.as_deref(), task.as_str()).await.map(Json)
}

pub async fn diff(
    orchestrator: Orchestrator,
    (Segment(task), Query(choice)): (Segment, Query<SpecChoice>),
) -> JsonResult<TaskDiff> {
    specs::refuse_unlisted(&orchestrator, choice.spec.as_deref()).await?;
    orchestrator.diff(choice.spec.as_deref(), task.as_str()).await.map(Json)
}

pub async fn dequeue(
    orchestrator: Orchestrator,
    Body(queued): Body<QueuedSpec>,
) -> JsonResult<Status> {
    orchestrator.dequeue(&queued.spec).await.map(Json)
}

pub async fn verify(
    orchestrator: Orchestrator,
    Body(choice): Body<SpecChoice>,
) -> JsonResult<Verification> {
    specs::refuse_unlisted(&orchestrator, choice.spec.as_deref()).await?;
    orchestrator.verify(choice.spec.as_deref()).await.map(Json)
}

pub async fn logs(orchestrator: Orchestrator, query: Query<LogQuery>) -> JsonResult<Vec<LogEntry>> {
    orchestrator.logs(query.0).await.map(Json)
}

pub async fn tree(orchestrator: Orchestrator, (): ()) -> JsonResult<ActorTree> {
    Ok(Json(orchestrator.tree()))
}

pub async fn run(
    orchestrator: Orchestrator,
    Body(options): Body<RunOptions>,
) -> Result<Accepted<Status>> {
    specs::refuse_unlisted(&orchestrator, options.spec.as_deref()).await?;
    specs::refuse_url(&options)?;
    orchestrator.run(options).await.map(Accepted)
}

pub async fn pause(orchestrator: Orchestrator, (): ()) -> JsonResult<Status> {
    orchestrator.pause().await.map(Json)
}

pub async fn resume(orchestrator: Orchestrator, (): ()) -> JsonResult<Status> {
    orchestrator.resume().await.map(Json)
}

pub async fn stop(orchestrator: Orchestrator, (): ()) -> JsonResult<Status> {
    orchestrator.stop().await.map(Json)
}

pub async fn decide(
    orchestrator: Orchestrator,
    (Segment(id), Body(given)): (Segment, Body<DecisionAnswer>),
) -> JsonResult<Status> {
    orchestrator.decide(&id, given.answer, given.note.as_deref()).await.map(Json)
}

pub async fn retry(
    orchestrator: Orchestrator,
    (Segment(task), Body(Advice { note, spec, question })): (Segment, Body<Advice>),
) -> JsonResult<Status> {
    let scope = TaskChoice { spec, question }.into_scope(&orchestrator).await?;
    orchestrator.retry_in(scope, task.as_str(), note.as_deref()).await.map(Json)
}

pub async fn skip(
    orchestrator: Orchestrator,
    (Segment(task), Body(choice)): (Segment, Body<TaskChoice>),
) -> JsonResult<Status> {
    orchestrator.skip_in(choice.into_scope(&orchestrator).await?, task.as_str()).await.map(Json)
}

pub async fn accept(
    orchestrator: Orchestrator,
    (Segment(task), Body(choice)): (Segment, Body<TaskChoice>),
) -> JsonResult<Status> {
    orchestrator.accept_in(choice.into_scope(&orchestrator).await?, task.as_str()).await.map(Json)
}

pub async fn undo(
    orchestrator: Orchestrator,
    (Segment(task), Body(choice)): (Segment, Body<SpecChoice>),
) -> JsonResult<Status> {
    specs::refuse_unlisted(&orchestrator, choice.spec.as_deref()).await?;
    orchestrator.undo(choice.spec.as_deref(), task.as_str()).await.map(Json)
}

pub async fn note(orchestrator: Orchestrator, Body(note): Body<Note>) -> JsonResult<Status> {
    orchestrator.note(&note.text).await.map(Json)
}

pub async fn clean(orchestrator: Orchestrator, (): ()) -> JsonResult<Cleaned> {
    orchestrator.clean().await.map(Json)
}
