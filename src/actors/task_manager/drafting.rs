//! Has the agent write a new spec from a description.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::actors::agent_runner::{AgentRequest, AgentRunner, MAX_INVALID_ANSWERS, Meter};
use crate::actors::call::without_panic;
use crate::actors::guard::{self, ChangeGuard};
use crate::actors::parser::SpecTexts;
use crate::actors::recorder::Recorder;
use crate::adapters::checkout::Checkout;
use crate::adapters::files::{self, Aside, AsideKind};
use crate::adapters::webhooks::{Delivery, Recipient};
use crate::adapters::{prompts, spec_files};
use crate::domain::agent::Role;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::job::AgentResult;
use crate::domain::managed::is_new_spec;
use crate::domain::prompt;
use crate::domain::queue::Draft;
use crate::domain::spec::KIRO_SPECS;
use crate::domain::spec::{Author, Spec, SpecLocation};
use crate::domain::status::Status;

#[derive(Clone)]
pub struct Drafter {
    pub checkout: Checkout,
    pub agent: AgentRunner,
    pub guard: ChangeGuard,
    pub recorder: Recorder,
}

impl Drafter {
    /// Refuses a draft that cannot succeed, before it is queued.
    pub(super) fn check(&self, draft: &Draft) -> Result<()> {
        spec_files::place_for(&self.checkout.dir, &draft.name)?;
        let kind = draft.then_run.as_ref().and_then(|options| options.agent);
        self.agent.agents.check_installed(kind, &self.checkout.dir)
    }

    /// Leaves either a valid spec or nothing. Whatever else the agent changes is undone.
    pub(super) async fn write(
        &self,
        draft: &Draft,
        cancel: CancellationToken,
    ) -> Result<Arc<Spec>> {
        let written = without_panic(self.write_guarded(draft, cancel)).await;
        // Whoever asked by webhook would wait for ever for a run that never starts.
        if let Some(error) = written.as_ref().err().filter(|error| error.code != ErrorCode::Stopped)
        {
            let status = Status {
                spec: Some(draft.name.clone()),
                error: Some(error.clone()),
                ..Status::default()
            };
            let id = format!("draft-{}-{}", draft.name, Timestamp::now().as_microsecond());
            self.recorder
                .deliver(Delivery { id, target: Recipient::Callback, body: json!(status) })
                .await;
        }
        written
    }

    async fn write_guarded(&self, draft: &Draft, cancel: CancellationToken) -> Result<Arc<Spec>> {
        let (files, folder) = (&self.checkout.files, Path::new(KIRO_SPECS).join(&draft.name));
        let (name, tasks_file) = (draft.name.clone(), folder.join("tasks.md"));
        let request = AgentRequest {
            checkout: self.checkout.clone(),
            spec: SpecLocation { name, tasks_file, ..SpecLocation::default() },
            task: None,
            attempt: 1,
            kind: draft.then_run.as_ref().and_then(|options| options.agent),
            budget_left: None,
            conversation: None,
            meter: Meter::default(),
            cancel,
            span: tracing::info_span!("draft", spec = draft.name),
        };

        let before = files.snapshot().await?;
        let written = self.write_until_valid(draft, &folder, request).await;
        files.recheck(&[PathBuf::new()]).await?;
        let others =
            files.changes(&before).await?.into_iter().filter(|change| !is_new_spec(change));
        let others: Vec<_> = others.map(|change| change.path).collect();
        self.agent.reporter.undone(guard::undo(files, before, &others, AsideKind::Undone).await?);
        self.agent.reporter.undone(self.guard.restore_state().await?);

        // The parser writes the spec again, so that it knows the text for an agent's.
        let folder = self.checkout.join(folder);
        if folder.symlink_metadata().is_ok() {
            let aside =
                Aside::create(self.guard.state.layout(), &AsideKind::Draft)?.join(&draft.name);
            fs::rename(&folder, aside).map_err(|cause| Error::io("move", &folder, cause))?;
        }
        self.guard.parser.create(&draft.name, &written?, Author::Agent).await
    }

    async fn write_until_valid(
        &self,
        draft: &Draft,
        folder: &Path,
        mut request: AgentRequest,
    ) -> Result<SpecTexts> {
        let template = prompts::template(&self.checkout.dir, Role::WriteSpec)?;
        let absolute = self.checkout.join(folder);
        fs::create_dir_all(&absolute).map_err(|cause| Error::io("create", &absolute, cause))?;
        let mut fault = None;
        loop {
            let prompt =
                prompt::draft(&template, &draft.name, folder, &draft.description, fault.as_ref());
            let checked = match self.agent.call(&request, Role::WriteSpec, &prompt).await? {
                AgentResult::Failed(failure) => {
                    let hint = "See the transcript in .kiro/logs.";
                    Err(Error::new(ErrorCode::InvalidSpec, failure.message, hint))
                }
                AgentResult::Finished { .. } => spec_files::read(&self.checkout.dir, &request.spec)
                    .and_then(|spec| spec.into_strict().runnable()),
            };
            match checked {
                Ok(()) => return read_texts(&absolute),
                Err(error) if request.attempt as usize <= MAX_INVALID_ANSWERS => {
                    fault = Some(error)
                }
                Err(error) => {
                    let message =
                        format!("the agent's draft of {} cannot be used: {error}", draft.name);
                    let hint = "The draft is kept under .kiro/state/aside. Try again, with a fuller description.";
                    return Err(Error::new(ErrorCode::InvalidSpec, message, hint)
                        .with_diagnostics(error.diagnostics));
                }
            }
            request.attempt += 1;
        }
    }
}

fn read_texts(folder: &Path) -> Result<SpecTexts> {
    let read = |name: &str| -> Result<String> {
        Ok(String::from_utf8_lossy(&files::read(&folder.join(name))?.unwrap_or_default())
            .into_owned())
    };
    Ok(SpecTexts {
        requirements: read("requirements.md")?,
        design: read("design.md")?,
        tasks: read("tasks.md")?,
    })
}
