//! Setting a project up, and finding out whether it can run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::actors::project::{HostParts, Project};
use crate::actors::setup;
use crate::adapters::agents::{self, AgentSummary, Installation};
use crate::adapters::checkout::Checkout;
use crate::adapters::git::HookTrial;
use crate::adapters::layout::{CONFIG_FILE, Layout};
use crate::adapters::process::Launcher;
use crate::adapters::suites::ProjectSuites;
use crate::adapters::webhooks::Recipient;
use crate::adapters::{blocking, config, spec_files, suites};
use crate::adapters::{disk_space, notify};
use crate::domain::branch::Branch;
use crate::domain::error::ErrorCode;
use crate::domain::error::{Error, Result};
use crate::domain::notification::Notification;
use crate::domain::options::RunOptions;
use crate::domain::run::Messages;
use crate::domain::settings::{AgentKind, SandboxMode, SuiteSettings};
use crate::domain::text::listed;

/// What a project and its machine have.
pub struct Detected {
    pub agent: Option<AgentKind>,
    pub suites: Vec<SuiteSettings>,
    pub checks: Vec<Vec<String>>,
}

/// Starts no process.
pub fn detect(layout: &Layout) -> Detected {
    let checkout = layout.main_checkout();
    Detected {
        agent: agents::first_installed(&Launcher::default(), checkout.path()),
        suites: suites::detect(checkout.path()),
        checks: suites::propose_checks(checkout.path()),
    }
}

/// Writes a new configuration and, where there are tests, a registry. Gives the files written.
pub async fn write(layout: &Layout, configuration: &str) -> Result<Vec<PathBuf>> {
    setup::write_configuration(layout, configuration)?;
    let (project, checkout) = open(layout, None).await?;
    Ok([CONFIG_FILE.into()]
        .into_iter()
        .chain(setup::create_registry(&project, &checkout).await?)
        .collect())
}

pub(super) async fn open(
    layout: &Layout,
    config_file: Option<&Path>,
) -> Result<(Project, Checkout)> {
    let config = config::load(layout, config_file)?;
    let project =
        Project::new(layout.clone(), config.settings, &config.path, HostParts::default()).await?;
    let checkout = project.checkouts().await?.main;
    Ok((project, checkout))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Health")]
pub enum Readiness {
    Ok,
    Warning,
    /// A run would stop on it.
    Missing,
}

/// One thing that a run needs, and whether it is there.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "Examined")]
pub struct Diagnosis {
    pub name: &'static str,
    pub health: Readiness,
    pub detail: String,
}

impl Diagnosis {
    fn new(name: &'static str, health: Readiness, detail: impl Into<String>) -> Self {
        Self { name, health, detail: detail.into() }
    }

    fn failed(name: &'static str, error: &Error) -> Self {
        // A message of several lines ends with a program's own words.
        let gap = if error.message.contains('\n') { "\n" } else { ". " };
        Self::new(name, Readiness::Missing, format!("{error}{gap}{}", error.hint))
    }
}

/// Calls no model, and runs no test unless one of git's hooks does.
pub async fn examine(layout: &Layout, config_file: Option<&Path>) -> Result<Vec<Diagnosis>> {
    let (project, checkout) = open(layout, config_file).await?;
    let mut found = agents(&project, &checkout).await;
    found.extend(suites(&project, &checkout));
    found.push(git(&checkout).await);
    found.extend(hooks(&project, &checkout).await);
    found.extend([sandbox(&project, &checkout).await, specs(layout)]);
    found.extend(disk(layout));
    let notifier = project.notifier();
    found.extend(notifier.channels().map(|it| notified(it, notifier.check(it), "is set")));
    Ok(found)
}

async fn agents(project: &Project, checkout: &Checkout) -> Vec<Diagnosis> {
    let describe = |Installation { program, path, version, is_selected, .. }: Installation| {
        let version = version.map(|version| format!(" ({version})")).unwrap_or_default();
        let chosen = if is_selected { ", which a run would use" } else { "" };
        match path {
            Some(path) => Diagnosis::new(
                "agent",
                Readiness::Ok,
                format!("{program}{version} at {}{chosen}", path.display()),
            ),
            None => {
                Diagnosis::new("agent", Readiness::Warning, format!("{program} is not installed"))
            }
        }
    };
    let surveyed =
        agents::list_installations(&project.settings.agent, &project.launcher, checkout.path())
            .await;
    let any_installed = surveyed.iter().any(|it| it.path.is_some());
    let mut found: Vec<_> = surveyed.into_iter().filter(|_| any_installed).map(describe).collect();
    match project.agents().examine(None, &checkout.dir).await {
        Err(error) => found.push(Diagnosis::failed("agent", &error)),
        Ok(AgentSummary { warnings, .. }) => {
            let warn = |warning| Diagnosis::new("agent", Readiness::Warning, warning);
            found.extend(warnings.into_iter().map(warn));
        }
    }
    found
}

fn suites(project: &Project, checkout: &Checkout) -> Vec<Diagnosis> {
    let suites = ProjectSuites::new(
        &project.settings,
        checkout.dir.clone(),
        project.launcher.clone(),
        checkout.sandbox.clone(),
    );
    let commands = match suites.examine() {
        Ok(commands) => commands,
        Err(error) => return vec![Diagnosis::failed("suite", &error)],
    };
    if commands.is_empty() {
        return vec![Diagnosis::new(
            "suite",
            Readiness::Warning,
            "none yet; one is detected as soon as a task adds it",
        )];
    }
    let describe = |(command, is_installed): (String, bool)| match is_installed {
        true => Diagnosis::new("suite", Readiness::Ok, command),
        false => Diagnosis::new(
            "suite",
            Readiness::Missing,
            format!(
                "the program of `{command}` is not installed; install the project's dependencies"
            ),
        ),
    };
    commands.into_iter().map(describe).collect()
}

async fn git(checkout: &Checkout) -> Diagnosis {
    if !checkout.files.has_git() {
        return Diagnosis::new(
            "git",
            Readiness::Warning,
            "no repository, so nothing would be committed",
        );
    }
    let modified = async {
        checkout.files.check_identity().await?;
        checkout.files.modified_tracked().await
    };
    match modified.await {
        Err(error) => Diagnosis::failed("git", &error),
        Ok(modified) if modified.is_empty() => {
            Diagnosis::new("git", Readiness::Ok, "the tree is clean")
        }
        Ok(modified) => {
            let modified = listed(modified.iter().map(|path| path.display()), 5);
            Diagnosis::new("git", Readiness::Warning, format!("uncommitted changes in {modified}"))
        }
    }
}

/// Tries the commit hooks, if there are any, as a run would meet them.
async fn hooks(project: &Project, checkout: &Checkout) -> Option<Diagnosis> {
    let (git, settings) = (checkout.files.git()?.clone(), Arc::clone(&project.settings));
    let spec =
        spec_files::find(&checkout.dir, None).map_or_else(|_| "spec".to_owned(), |it| it.name);
    let tried = blocking(move || {
        if !git.has_commit_hooks()? {
            return Ok(None);
        }
        let never = CancellationToken::new();
        let trial = HookTrial::new(&git, &never)?;
        let message = Messages { settings: &settings.git, spec: &spec }.sample(None);
        trial.check_message(&message)?;
        let has_own_branch =
            RunOptions::default().with_settings(&settings.run).branch != Branch::Current;
        let warning = trial
            .check_pre_commit()
            .or_else(|error| if has_own_branch { Ok(None) } else { Err(error) })?;
        let taken = format!("they take `{}`", message.lines().next().unwrap_or_default());
        Ok(Some(warning.map_or((Readiness::Ok, taken), |warning| (Readiness::Warning, warning))))
    });
    match tried.await {
        Ok(found) => found.map(|(health, detail)| Diagnosis::new("hooks", health, detail)),
        Err(error) => Some(Diagnosis::failed("hooks", &error)),
    }
}

async fn sandbox(project: &Project, checkout: &Checkout) -> Diagnosis {
    let report = match checkout.sandbox.probe(&project.launcher).await {
        Ok(report) => report,
        Err(error) => return Diagnosis::failed("sandbox", &error),
    };
    let mut details: Vec<String> = report.backend.map(str::to_owned).into_iter().collect();
    details.extend(
        (project.settings.sandbox.mode == SandboxMode::Off).then(|| "switched off".to_owned()),
    );
    details.extend(
        (!report.unenforced.is_empty())
            .then(|| format!("not enforced: {}", report.unenforced.join(", "))),
    );
    let health = if report.backend.is_some() && report.warnings.is_empty() {
        Readiness::Ok
    } else {
        Readiness::Warning
    };
    Diagnosis::new("sandbox", health, [details, report.warnings].concat().join("; "))
}

fn specs(layout: &Layout) -> Diagnosis {
    match spec_files::list(&layout.main_checkout()).as_slice() {
        [] => Diagnosis::new("specs", Readiness::Warning, "none; write one, or use `specorch new`"),
        specs => {
            Diagnosis::new("specs", Readiness::Ok, listed(specs.iter().map(|spec| &spec.name), 10))
        }
    }
}

fn disk(layout: &Layout) -> Option<Diagnosis> {
    match disk_space::check(layout.project_dir()) {
        Ok(warning) => warning.map(|warning| Diagnosis::new("disk", Readiness::Warning, warning)),
        Err(error) => Some(Diagnosis::failed("disk", &error)),
    }
}

/// Sends a sample through every channel under `[notify]`.
pub async fn try_notifications(
    layout: &Layout,
    config_file: Option<&Path>,
) -> Result<Vec<Diagnosis>> {
    let notifier = open(layout, config_file).await?.0.notifier();
    let spec =
        spec_files::find(&layout.main_checkout(), None).map(|it| it.name).unwrap_or_default();
    let (sample, never) = (Notification::sample(&spec), CancellationToken::new());
    let id = format!("sample-{}", Timestamp::now().as_microsecond());
    let send =
        async |it| notified(it, notifier.send(it, &id, &sample, &never).await, "has sent a sample");
    match join_all(notifier.channels().map(send)).await {
        sent if sent.is_empty() => Err(Error::new(
            ErrorCode::InvalidConfig,
            "nobody is set to be notified",
            "Under [notify] in specorch.toml, set command, desktop, slack, discord or ntfy.",
        )),
        sent => Ok(sent),
    }
}

fn notified(channel: Recipient, result: Result<()>, success: &str) -> Diagnosis {
    match result {
        Ok(()) => Diagnosis::new(
            "notify",
            Readiness::Ok,
            format!("{} {success}", notify::key_of(channel)),
        ),
        Err(error) => Diagnosis::new("notify", Readiness::Warning, error.message),
    }
}
