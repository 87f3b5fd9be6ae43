//! Setting a project up, and finding out whether it can run.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::actors::project::{HostParts, Project};
use crate::actors::setup;
use crate::adapters::agents::{self, Installation};
use crate::adapters::layout::{CONFIG_FILE, Layout};
use crate::adapters::process::Launcher;
use crate::adapters::suites::ProjectSuites;
use crate::adapters::{config, spec_files, suites};
use crate::domain::error::{Error, Result};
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
    let project = open(layout, None).await?;
    Ok([CONFIG_FILE.into()].into_iter().chain(setup::create_registry(&project).await?).collect())
}

pub(super) async fn open(layout: &Layout, config_file: Option<&Path>) -> Result<Project> {
    let config = config::load(layout, config_file)?;
    Project::open(layout.clone(), config.settings, &config.path, HostParts::default()).await
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    /// A run would stop on it.
    Missing,
}

/// One thing that a run needs, and how it stands.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Examined {
    pub name: &'static str,
    pub health: Health,
    pub detail: String,
}

impl Examined {
    fn new(name: &'static str, health: Health, detail: impl Into<String>) -> Self {
        Self { name, health, detail: detail.into() }
    }

    fn failed(name: &'static str, error: &Error) -> Self {
        Self::new(name, Health::Missing, format!("{error}. {}", error.hint))
    }
}

/// Calls no model, and runs no test.
pub async fn examine(layout: &Layout, config_file: Option<&Path>) -> Result<Vec<Examined>> {
    let project = open(layout, config_file).await?;
    let mut found = agents(&project).await;
    found.extend(suites(&project));
    found.extend([git(&project).await, sandbox(&project).await, specs(layout)]);
    Ok(found)
}

async fn agents(project: &Project) -> Vec<Examined> {
    let describe = |Installation { program, path, version, is_selected, .. }: Installation| {
        let version = version.map(|version| format!(" ({version})")).unwrap_or_default();
        let chosen = if is_selected { ", which a run would use" } else { "" };
        match path {
            Some(path) => Examined::new(
                "agent",
                Health::Ok,
                format!("{program}{version} at {}{chosen}", path.display()),
            ),
            None => Examined::new("agent", Health::Warning, format!("{program} is not installed")),
        }
    };
    let surveyed =
        agents::survey(&project.settings.agent, &project.launcher, project.checkout.path()).await;
    let any_installed = surveyed.iter().any(|it| it.path.is_some());
    surveyed
        .into_iter()
        .filter(|_| any_installed)
        .map(describe)
        .chain(project.agent(None).err().map(|error| Examined::failed("agent", &error)))
        .collect()
}

fn suites(project: &Project) -> Vec<Examined> {
    let suites = ProjectSuites::new(
        &project.settings,
        project.checkout.clone(),
        project.launcher.clone(),
        project.sandbox.clone(),
    );
    let commands = match suites.examine() {
        Ok(commands) => commands,
        Err(error) => return vec![Examined::failed("suite", &error)],
    };
    if commands.is_empty() {
        return vec![Examined::new(
            "suite",
            Health::Warning,
            "none yet; one is detected as soon as a task adds it",
        )];
    }
    let describe = |(command, is_installed): (String, bool)| match is_installed {
        true => Examined::new("suite", Health::Ok, command),
        false => Examined::new(
            "suite",
            Health::Missing,
            format!(
                "the program of `{command}` is not installed; install the project's dependencies"
            ),
        ),
    };
    commands.into_iter().map(describe).collect()
}

async fn git(project: &Project) -> Examined {
    if !project.workspace.has_git() {
        return Examined::new(
            "git",
            Health::Warning,
            "no repository, so nothing would be committed",
        );
    }
    let modified = async {
        project.workspace.check_identity().await?;
        project.workspace.modified_tracked().await
    };
    match modified.await {
        Err(error) => Examined::failed("git", &error),
        Ok(modified) if modified.is_empty() => {
            Examined::new("git", Health::Ok, "the tree is clean")
        }
        Ok(modified) => {
            let modified = listed(modified.iter().map(|path| path.display()), 5);
            Examined::new("git", Health::Warning, format!("uncommitted changes in {modified}"))
        }
    }
}

async fn sandbox(project: &Project) -> Examined {
    let report = match project.sandbox.probe(&project.launcher).await {
        Ok(report) => report,
        Err(error) => return Examined::failed("sandbox", &error),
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
        Health::Ok
    } else {
        Health::Warning
    };
    Examined::new("sandbox", health, [details, report.warnings].concat().join("; "))
}

fn specs(layout: &Layout) -> Examined {
    match spec_files::list(&layout.main_checkout()).as_slice() {
        [] => Examined::new("specs", Health::Warning, "none; write one, or use `specorch new`"),
        specs => {
            Examined::new("specs", Health::Ok, listed(specs.iter().map(|spec| &spec.name), 10))
        }
    }
}
