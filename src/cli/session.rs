//! The project that a command is about, and who answers its requests.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::args::Global;
use super::console::Console;
use crate::actors::task_manager::Until;
use crate::adapters::layout::Layout;
use crate::adapters::process;
use crate::control::socket::Client;
use crate::control::{Builder, Orchestrator, Request, disk, refuse_if_started_by_run};
use crate::domain::decision::Door;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::Mode;

pub struct Session {
    pub layout: Layout,
    pub config_file: Option<PathBuf>,
    pub console: Console,
}

impl Session {
    pub fn new(global: &Global, console: Console) -> Result<Self> {
        let root = match &global.root {
            Some(root) => root.clone(),
            None => {
                let here = std::env::current_dir()
                    .map_err(|cause| Error::io("find", Path::new("."), cause))?;
                let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
                Layout::nearest_root(&here, home.as_deref()).to_owned()
            }
        };
        Ok(Self { layout: Layout::open(&root)?, config_file: global.config.clone(), console })
    }

    /// A `SPEC` argument as any process would understand it: a path from here is made absolute.
    pub fn spec_argument(&self, spec: Option<String>) -> Option<String> {
        let is_path = |spec: &&String| {
            spec.contains(['/', '.']) || Path::new(spec).join("tasks.md").is_file()
        };
        // Not the canonical path: a task file that is a link belongs to the folder of the link.
        let existing = spec.as_ref().filter(is_path).filter(|spec| Path::new(spec).exists());
        let absolute = existing.and_then(|spec| std::path::absolute(spec).ok());
        absolute.and_then(|path| path.into_os_string().into_string().ok()).or(spec)
    }

    pub fn builder(&self, mode: Mode) -> Builder {
        let mut builder = Orchestrator::builder(self.layout.project_dir()).mode(mode);
        if let Some(file) = &self.config_file {
            builder = builder.config_file(file);
        }
        if let Ok(program) = process::own_program() {
            builder = builder.guardian(program);
        }
        builder
    }

    pub fn refuse_if_started_by_run(&self) -> Result<()> {
        refuse_if_started_by_run(std::process::id(), &self.layout)
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        if request.changes_something() {
            self.refuse_if_started_by_run()?;
        }
        let answer = match Client::connect(&self.layout).await {
            Some(mut service) => service.ask(&request).await,
            None => Err(no_service()),
        };
        // A foreground run may end between the connection and the answer.
        read_answer(match answer {
            Err(error) if error.code == ErrorCode::NoService => {
                self.answer_without_service(request).await?
            }
            answer => answer?,
        })
    }

    async fn answer_without_service(&self, request: Request) -> Result<Value> {
        match request {
            Request::Status { spec } => Ok(json!(disk::status(&self.layout, spec.as_deref())?)),
            Request::Decide { .. }
            | Request::Retry { .. }
            | Request::Skip { .. }
            | Request::Undo { .. }
            | Request::Dequeue { .. }
            | Request::Clean {}
            | Request::Note { .. }
            | Request::Accept { .. } => self.answer_with_own_tree(request).await,
            _ => Err(no_service()),
        }
    }

    async fn answer_with_own_tree(&self, request: Request) -> Result<Value> {
        let orchestrator = self.builder(Mode::OneRequest).start().await?.through(Door::CommandLine);
        let is_chore = matches!(request, Request::Undo { .. } | Request::Clean {});
        let answer = async {
            let answer = orchestrator.answer(request).await?;
            let status = orchestrator.wait_until(Until::Idle).await?;
            Ok(if is_chore { answer } else { json!(status) })
        };
        let answer = answer.await;
        orchestrator.shutdown().await.and(answer)
    }
}

pub fn read_answer<T: DeserializeOwned>(answer: Value) -> Result<T> {
    T::deserialize(&answer).map_err(|cause| Error::unexpected("read the answer", cause))
}

pub fn no_service() -> Error {
    Error::new(
        ErrorCode::NoService,
        "nothing is running in this project",
        "Start with `specorch run` or `specorch serve`.",
    )
}
