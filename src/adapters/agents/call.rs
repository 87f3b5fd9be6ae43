//! The [`Agent`] trait and its request type.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::domain::agent::{AgentReply, Role, Usage};
use crate::domain::error::Result;
use crate::domain::spec::TaskId;
use crate::domain::text::one_line;

const MAX_ACTIVITY_CHARS: usize = 160;

/// A coding agent: it takes a prompt and works on the project.
#[async_trait]
pub trait Agent: Send + Sync {
    /// The display name.
    fn name(&self) -> &str;

    /// Whether its replies include a cost. If not, a cost budget has no effect.
    fn reports_cost(&self) -> bool {
        false
    }

    /// Finds out, before a run in `root` and without calling a model, whether calls would work.
    /// Gives warnings for the user, or an error if they would certainly fail.
    async fn examine(&self, _root: &Path) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Works on `call` until it is done, or until `call.cancel` is cancelled and the work has
    /// stopped.
    async fn call(&self, call: AgentCall) -> AgentReply;
}

/// One request to an [`Agent`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AgentCall {
    /// The role that the agent is called in.
    pub role: Role,
    /// The spec's name.
    pub spec: String,
    /// The task, in every role but [`Role::WriteSpec`].
    pub task_id: Option<TaskId>,
    /// The attempt number, starting at 1.
    pub attempt: u32,
    /// The complete prompt.
    pub prompt: String,
    /// The project's root, an absolute path.
    pub root: PathBuf,
    /// The file to write the agent's output to.
    pub transcript: Option<PathBuf>,
    /// Cancelled when the call must stop.
    pub cancel: CancellationToken,
    /// Receives a progress line whenever the agent starts a new step.
    pub activity: Activity,
    /// The command lines of the project's suites, which the agent may run.
    pub test_commands: Vec<String>,
    /// Variables to give every process of the agent. With them a worktree's tools use its own
    /// files, and the agent's git commands are told from a person's.
    pub environment: BTreeMap<OsString, OsString>,
    /// What the run's cost budget has left, in US dollars, if it has one.
    pub budget_left: Option<f64>,
    /// The JSON Schema of the answer, in a role that must give one.
    pub answer_schema: Option<Value>,
    /// The conversation to resume, as an earlier [`AgentReply`] of this agent named it. The prompt
    /// is complete without it.
    pub conversation_id: Option<String>,
    /// What that conversation has used so far.
    pub(crate) earlier_usage: Usage,
}

impl AgentCall {
    /// Creates a call for a first attempt, with no spec and no activity listener.
    pub fn new(role: Role, prompt: impl Into<String>, root: impl Into<PathBuf>) -> Self {
        Self {
            role,
            spec: String::new(),
            task_id: None,
            attempt: 1,
            prompt: prompt.into(),
            root: root.into(),
            transcript: None,
            cancel: CancellationToken::new(),
            activity: Activity::default(),
            test_commands: Vec::new(),
            environment: BTreeMap::new(),
            budget_left: None,
            answer_schema: None,
            conversation_id: None,
            earlier_usage: Usage::default(),
        }
    }
}

/// A sink for an agent's progress lines. The default discards them.
#[derive(Clone)]
pub struct Activity(Arc<dyn Fn(&str) + Send + Sync>);

impl Activity {
    /// Creates a sink that passes every line to `listener`, which must not block.
    pub fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    /// Reports `text` as one short line of plain text. Blank text is ignored.
    pub fn report(&self, text: &str) {
        let text = text.trim_start();
        let start = &text[..text.floor_char_boundary(8 * MAX_ACTIVITY_CHARS)];
        let line = one_line(start, MAX_ACTIVITY_CHARS);
        if !line.is_empty() {
            (self.0)(&line);
        }
    }
}

impl Default for Activity {
    fn default() -> Self {
        Self::new(|_| {})
    }
}

impl fmt::Debug for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Activity").finish_non_exhaustive()
    }
}
