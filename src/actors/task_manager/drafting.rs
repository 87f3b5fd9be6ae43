//! Has the agent write a new spec from a description.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::queue::Draft;
use crate::actors::agent_calls::{Errand, MAX_SEND_BACKS, Meter, Said};
use crate::actors::guard;
use crate::actors::parser::{ParserMessage, SpecTexts};
use crate::actors::project::Project;
use crate::actors::team::{QUICK, Team, ask};
use crate::adapters::files::{self, Aside, AsideKind};
use crate::adapters::prompts;
use crate::adapters::spec_files;
use crate::adapters::webhooks::{Delivery, WebhookKind};
use crate::domain::agent::Role;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::prompt;
use crate::domain::spec::{Author, Spec, SpecLocation};
use crate::domain::status::Status;

const MAX_DESCRIPTION_BYTES: usize = 100_000;

/// Refuses a draft that cannot succeed, before it is queued.
pub fn check(project: &Project, draft: &Draft, is_name_queued: bool) -> Result<()> {
    spec_files::place_for(&project.checkout, &draft.name)?;
    if is_name_queued {
        return Err(Error::conflict(
            format!("{} is being drafted already", draft.name),
            "Choose another name.",
        ));
    }
    if draft.description.trim().is_empty() || draft.description.len() > MAX_DESCRIPTION_BYTES {
        let message =
            format!("a description must have between 1 and {MAX_DESCRIPTION_BYTES} bytes");
        return Err(Error::new(
            ErrorCode::InvalidRequest,
            message,
            "Say what is to be built, in a few paragraphs.",
        ));
    }
    project.agent(draft.then_run.as_ref().and_then(|options| options.agent)).map(drop)
}

/// Leaves either a sound spec or nothing. Whatever else the agent changes is undone.
pub async fn write(team: &Team, draft: &Draft, cancel: CancellationToken) -> Result<Spec> {
    let project = &team.project;
    let folder = Path::new(spec_files::KIRO_SPECS).join(&draft.name);
    let location = SpecLocation {
        name: draft.name.clone(),
        tasks_file: folder.join("tasks.md"),
        ..SpecLocation::default()
    };
    let agent = draft.then_run.as_ref().and_then(|options| options.agent);
    let errand =
        Errand { spec: location, task: None, attempt: 1, agent, meter: Meter::default(), cancel };

    let before = project.workspace.snapshot().await?;
    let written = write_until_sound(team, draft, &folder, errand).await;
    let mut strays = project.workspace.changes(&before).await?;
    strays.retain(|change| !guard::is_new_spec(change));
    let strays: Vec<_> = strays.into_iter().map(|change| change.path).collect();
    if let Some(sentence) = guard::undo(team, &before, &strays, AsideKind::Undone).await? {
        team.reporter.notice(&sentence);
    }
    guard::restore_state(team)?;

    // The parser writes the spec anew, so that it knows the words for an agent's.
    let folder = project.checkout.join(folder);
    if folder.symlink_metadata().is_ok() {
        let aside = Aside::create(&project.layout, &AsideKind::Draft)?.join(&draft.name);
        fs::rename(&folder, aside).map_err(|cause| Error::io("move", &folder, cause))?;
    }
    let texts = written?;
    ask(&team.parser, QUICK, |reply| {
        ParserMessage::Create(draft.name.clone(), texts.clone(), Author::Agent, reply)
    })
    .await
}

/// Whoever asked by webhook has gone, and would wait for ever for a run that never starts.
pub async fn report_failure(team: &Team, draft: &Draft, error: &Error) {
    if error.code == ErrorCode::Stopped || !team.project.webhooks.is_set(WebhookKind::Callback) {
        return;
    }
    let status =
        Status { spec: Some(draft.name.clone()), error: Some(error.clone()), ..Status::default() };
    let id = format!("draft-{}-{}", draft.name, Timestamp::now().as_microsecond());
    team.deliver(Delivery { id, target: WebhookKind::Callback, body: json!(status) }).await;
}

async fn write_until_sound(
    team: &Team,
    draft: &Draft,
    folder: &Path,
    mut errand: Errand,
) -> Result<SpecTexts> {
    let layout = &team.project.checkout;
    let template = prompts::template(layout, Role::WriteSpec)?;
    let absolute = layout.join(folder);
    fs::create_dir_all(&absolute).map_err(|cause| Error::io("create", &absolute, cause))?;
    let mut fault = None;
    loop {
        let prompt =
            prompt::draft(&template, &draft.name, folder, &draft.description, fault.as_ref());
        let checked = match errand.call(team, Role::WriteSpec, &prompt).await? {
            Said::Failed(failure) => Err(Error::new(
                ErrorCode::InvalidSpec,
                failure.message,
                "See the transcript in .kiro/logs.",
            )),
            Said::Finished { .. } => spec_files::read(layout, &errand.spec)
                .and_then(|spec| spec.into_strict().runnable()),
        };
        match checked {
            Ok(()) => return read_texts(&absolute),
            Err(error) if errand.attempt as usize <= MAX_SEND_BACKS => fault = Some(error),
            Err(error) => {
                let message =
                    format!("the agent's draft of {} cannot be used: {error}", draft.name);
                let hint = "The draft is kept under .kiro/state/aside. Try again, with a fuller description.";
                return Err(Error::new(ErrorCode::InvalidSpec, message, hint)
                    .with_diagnostics(error.diagnostics));
            }
        }
        errand.attempt += 1;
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
