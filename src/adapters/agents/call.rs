//! What every agent is, and what it is handed.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::domain::agent::{AgentReply, Role};
use crate::domain::spec::TaskId;
use crate::domain::text::one_line;

const MAX_ACTIVITY_CHARS: usize = 160;

/// Something that does a task when it is given a prompt.
#[async_trait]
pub trait Agent: Send + Sync {
    /// The name to show to people.
    fn name(&self) -> &str;

    /// Whether its replies carry a cost, without which a cost budget has no effect.
    fn reports_cost(&self) -> bool {
        false
    }

    /// Works on `call` until it is done, or until `call.cancel` fires and the work has ended.
    async fn call(&self, call: AgentCall) -> AgentReply;
}

/// One request to an [`Agent`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AgentCall {
    /// What the agent is called for.
    pub role: Role,
    /// The spec's name.
    pub spec: String,
    /// The task, in every role but [`Role::WriteSpec`].
    pub task_id: Option<TaskId>,
    /// Which try at the task this is, from 1.
    pub attempt: u32,
    /// All that the agent is told.
    pub prompt: String,
    /// The project's root, an absolute path.
    pub root: PathBuf,
    /// The file that takes the agent's output.
    pub transcript: Option<PathBuf>,
    /// Fires when the call must end.
    pub cancel: CancellationToken,
    /// Takes a line whenever the agent turns to something new.
    pub activity: Activity,
    /// The command lines of the project's suites, which the agent may run.
    pub test_commands: Vec<String>,
}

impl AgentCall {
    /// A first attempt that belongs to no spec, and that nobody watches.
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
        }
    }
}

/// Where an agent says what it is doing. The default discards what it is told.
#[derive(Clone)]
pub struct Activity(Arc<dyn Fn(&str) + Send + Sync>);

impl Activity {
    /// Hands every line to `listener`, which must not block.
    pub fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    /// Passes `text` on as one short line of plain text, unless it is blank.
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
