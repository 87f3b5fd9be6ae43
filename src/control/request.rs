//! The requests that the command line, the socket and HTTP all translate into.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Orchestrator;
use crate::actors::task_manager::TaskScope;
use crate::adapters::layout::Layout;
use crate::adapters::process;
use crate::domain::decision::Answer;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::log::LogQuery;
use crate::domain::options::RunOptions;
use crate::domain::spec::TaskId;

/// Each is named after its command, and is answered with that command's JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    Status {
        spec: Option<String>,
    },
    Report {
        spec: Option<String>,
    },
    Summary {
        spec: Option<String>,
    },
    Timeline {
        run: Option<String>,
    },
    Diff {
        task: TaskId,
        spec: Option<String>,
    },
    Task {
        task: TaskId,
        spec: Option<String>,
    },
    Verify {
        spec: Option<String>,
    },
    Logs(LogQuery),
    Tree {},
    Run(RunOptions),
    Pause {},
    Resume {},
    Stop {},
    Decide {
        id: String,
        answer: Answer,
        note: Option<String>,
    },
    // A service of an earlier release refuses a field that it does not know.
    Retry {
        task: TaskId,
        note: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        spec: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        question: Option<String>,
    },
    Skip {
        task: TaskId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        spec: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        question: Option<String>,
    },
    Accept {
        task: TaskId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        spec: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        question: Option<String>,
    },
    Dequeue {
        spec: String,
    },
    Undo {
        task: TaskId,
        spec: Option<String>,
    },
    Clean {},
    Note {
        text: String,
    },
    New {
        name: String,
        description: String,
    },
    Kill {
        actor: String,
    },
    Shutdown {},
    Ui {},
    Specs {},
}

/// An agent must not accept its own task. This guards against accidents, and not against malice.
pub fn refuse_if_started_by_run(pid: u32, layout: &Layout) -> Result<()> {
    if !process::was_started_by_run(pid, layout.project_dir()) {
        return Ok(());
    }
    let message = "a process that the run started may not steer the run";
    Err(Error::new(
        ErrorCode::Forbidden,
        message,
        "A person must ask for this, from their own terminal.",
    ))
}

impl Request {
    pub const METHODS: [&str; 26] = [
        "status", "report", "summary", "timeline", "diff", "task", "verify", "logs", "tree", "run",
        "pause", "resume", "stop", "decide", "retry", "skip", "accept", "dequeue", "undo", "clean",
        "note", "new", "kill", "shutdown", "ui", "specs",
    ];

    /// Whether it must be refused to a process that the run itself started.
    pub fn changes_something(&self) -> bool {
        use Request::*;
        !matches!(
            self,
            Status { .. }
                | Report { .. }
                | Summary { .. }
                | Timeline { .. }
                | Diff { .. }
                | Task { .. }
                | Logs(_)
                | Tree {}
                | Specs {}
        )
    }
}

impl Orchestrator {
    pub(crate) async fn answer(&self, request: Request) -> Result<Value> {
        Ok(match request {
            Request::Status { spec: None } => json!(self.status().await?),
            Request::Status { spec: Some(spec) } => json!(self.status_of(&spec).await?),
            Request::Report { spec } => json!(self.report(spec.as_deref()).await?),
            Request::Summary { spec } => json!(self.summary(spec.as_deref()).await?),
            Request::Timeline { run } => json!(self.timeline(run.as_deref()).await?),
            Request::Diff { task, spec } => json!(self.diff(spec.as_deref(), task).await?),
            Request::Task { task, spec } => json!(self.task(spec.as_deref(), task).await?),
            Request::Verify { spec } => json!(self.verify(spec.as_deref()).await?),
            Request::Logs(query) => json!(self.logs(query).await?),
            Request::Specs {} => json!(self.spec_list().await?),
            Request::Tree {} => json!(self.tree()),
            Request::Run(options) => json!(self.run(options).await?),
            Request::Pause {} => json!(self.pause().await?),
            Request::Resume {} => json!(self.resume().await?),
            Request::Stop {} => json!(self.stop().await?),
            Request::Decide { id, answer, note } => {
                json!(self.decide(&id, answer, note.as_deref()).await?)
            }
            Request::Retry { task, note, spec, question } => {
                json!(self.retry_in(TaskScope { spec, question }, task, note.as_deref()).await?)
            }
            Request::Skip { task, spec, question } => {
                json!(self.skip_in(TaskScope { spec, question }, task).await?)
            }
            Request::Accept { task, spec, question } => {
                json!(self.accept_in(TaskScope { spec, question }, task).await?)
            }
            Request::Dequeue { spec } => json!(self.dequeue(&spec).await?),
            #[cfg(feature = "http")]
            Request::Ui {} => json!({"address": self.open_dashboard()?}),
            #[cfg(not(feature = "http"))]
            Request::Ui {} => {
                let message = "the program that holds the project was built without HTTP";
                return Err(Error::conflict(message, "Use `specorch report --format html`."));
            }
            Request::Undo { task, spec } => json!(self.undo(spec.as_deref(), task).await?),
            Request::Clean {} => json!(self.clean().await?),
            Request::Note { text } => json!(self.note(&text).await?),
            Request::New { name, description } => {
                json!(self.draft_spec(&name, &description).await?)
            }
            Request::Kill { actor } => self.kill(&actor).map(|()| json!({"killed": actor}))?,
            Request::Shutdown {} => {
                let status = self.status().await?;
                self.begin_shutdown();
                json!(status)
            }
        })
    }
}
