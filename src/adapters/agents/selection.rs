//! Selects the agent from the settings, and lists the installed agents.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

#[cfg(feature = "acp")]
use super::acp::AcpAgent;
use super::call::Agent;
use super::command::CommandAgent;
use super::headless::{Claude, Codex, Copilot, Gemini, Headless, Opencode};
use super::program::{AgentProgram, cannot_start, file_name};
use crate::adapters::process::{LaunchError, Launcher, ProcessSpec, ignore_lines};
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::settings::{AgentKind, AgentSettings};
use crate::domain::text::{listed, one_line};

/// The agents that need no `agent.command`, in the order in which `auto` tries them.
const KNOWN_AGENTS: [KnownAgent; 7] = [
    KnownAgent { kind: AgentKind::Claude, program: "claude", args: &[] },
    KnownAgent { kind: AgentKind::Codex, program: "codex", args: &[] },
    KnownAgent { kind: AgentKind::Gemini, program: "gemini", args: &[] },
    KnownAgent { kind: AgentKind::Opencode, program: "opencode", args: &[] },
    KnownAgent { kind: AgentKind::Acp, program: "kiro-cli", args: &["acp"] },
    KnownAgent { kind: AgentKind::Copilot, program: "copilot", args: &[] },
    KnownAgent { kind: AgentKind::Cursor, program: "cursor-agent", args: &[] },
];

const VERSION_DEADLINE: Duration = Duration::from_secs(30);

struct KnownAgent {
    kind: AgentKind,
    program: &'static str,
    args: &'static [&'static str],
}

impl KnownAgent {
    fn command(&self) -> Vec<String> {
        [&self.program].into_iter().chain(self.args).map(|word| word.to_string()).collect()
    }
}

/// Builds the agent that `settings` describe, without starting a process.
pub fn select(
    settings: &AgentSettings,
    launcher: &Launcher,
    root: &Path,
) -> Result<Arc<dyn Agent>> {
    let settings = resolve(settings, launcher, root)?;
    let first = settings.command.first().map_or("", String::as_str);
    locate(first, launcher, root).map_err(|cause| cannot_start(&cause))?;
    let (kind, file) = (settings.kind, file_name(first).to_owned());
    let program =
        |name: &str| AgentProgram { name: name.into(), settings, launcher: launcher.clone() };
    Ok(match kind {
        AgentKind::Claude => Arc::new(Headless::<Claude>::new(program("claude"))),
        AgentKind::Codex => Arc::new(Headless::<Codex>::new(program("codex"))),
        AgentKind::Gemini => Arc::new(Headless::<Gemini>::new(program("gemini"))),
        AgentKind::Opencode => Arc::new(Headless::<Opencode>::new(program("opencode"))),
        AgentKind::Copilot => Arc::new(Headless::<Copilot>::new(program("copilot"))),
        #[cfg(not(feature = "acp"))]
        AgentKind::Acp | AgentKind::Cursor => {
            let message = format!("{file} needs ACP, but this program was built without it");
            let hint = "Turn on the `acp` feature of spec-orchestrator, or use another agent.";
            return Err(Error::new(ErrorCode::AgentUnavailable, message, hint));
        }
        #[cfg(feature = "acp")]
        AgentKind::Acp => Arc::new(AcpAgent::new(program(&format!("acp ({file})")))),
        #[cfg(feature = "acp")]
        AgentKind::Cursor => Arc::new(AcpAgent::cursor(program("cursor"))),
        AgentKind::Command | AgentKind::Auto => {
            Arc::new(CommandAgent(program(&format!("command ({file})"))))
        }
    })
}

/// The kind that `auto` would pick, if its name alone is enough to configure it.
pub fn first_installed(launcher: &Launcher, root: &Path) -> Option<AgentKind> {
    let kind = resolve(&AgentSettings::default(), launcher, root).ok()?.kind;
    Some(if kind == AgentKind::Acp { AgentKind::Auto } else { kind })
}

/// `settings` with a command, and a kind other than `auto`.
fn resolve(settings: &AgentSettings, launcher: &Launcher, root: &Path) -> Result<AgentSettings> {
    let invalid = |message: &str, hint| Error::new(ErrorCode::InvalidConfig, message, hint);
    let with = |kind, command| AgentSettings { kind, command, ..settings.clone() };
    let known = match (settings.kind, settings.command.first()) {
        (AgentKind::Auto, Some(program)) => {
            let known = KNOWN_AGENTS.iter().find(|known| known.program == file_name(program));
            return known.map(|known| with(known.kind, settings.command.clone())).ok_or_else(
                || {
                    invalid(
                        "`agent.kind` cannot be detected from `agent.command`",
                        "Set `kind` under [agent] in specorch.toml: \"command\" for a program that \
                     reads its prompt on stdin, \"acp\", or the agent that it wraps.",
                    )
                },
            );
        }
        (_, Some(_)) => return Ok(settings.clone()),
        (AgentKind::Auto, None) => KNOWN_AGENTS
            .iter()
            .find(|known| locate(known.program, launcher, root).is_ok())
            .ok_or_else(none_installed)?,
        (kind, None) => KNOWN_AGENTS
            .iter()
            .find(|known| known.kind == kind && kind != AgentKind::Acp)
            .ok_or_else(|| {
                invalid(
                    "the agent kinds `acp` and `command` need `agent.command`",
                    "Set `command = [\"PROGRAM\", \"ARGUMENT\"]` under [agent] in specorch.toml.",
                )
            })?,
    };
    Ok(with(known.kind, known.command()))
}

fn none_installed() -> Error {
    let programs = listed(KNOWN_AGENTS.map(|known| known.program), KNOWN_AGENTS.len());
    Error::new(
        ErrorCode::AgentUnavailable,
        format!("no coding agent was found on PATH (looked for {programs})"),
        "Install one of them, or set `kind` and `command` under [agent] in specorch.toml.",
    )
}

fn locate(program: &str, launcher: &Launcher, root: &Path) -> Result<PathBuf, LaunchError> {
    launcher.locate(&ProcessSpec::new([program], root, Duration::ZERO))
}

/// One agent's program, as `doctor` shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    pub kind: AgentKind,
    pub program: String,
    /// `None` when it is not installed.
    pub path: Option<PathBuf>,
    /// `None` when the version is unknown or was not queried.
    pub version: Option<String>,
    /// Whether a run would use it.
    pub is_selected: bool,
}

/// The configured agent or, under `auto`, every known one. No model is called.
pub async fn list_installations(
    settings: &AgentSettings,
    launcher: &Launcher,
    root: &Path,
) -> Vec<Installation> {
    let selected = resolve(settings, launcher, root).ok().map(|found| (found.kind, found.command));
    let candidates = match (settings.kind, settings.command.is_empty()) {
        (AgentKind::Auto, true) => {
            KNOWN_AGENTS.iter().map(|known| (known.kind, known.command())).collect()
        }
        _ => Vec::from_iter(selected.clone()),
    };
    let examine = async |candidate: (AgentKind, Vec<String>)| {
        let is_selected = selected.as_ref() == Some(&candidate);
        let (kind, command) = candidate;
        let program = command.first().cloned().unwrap_or_default();
        let path = locate(&program, launcher, root).ok();
        // An unknown program might ignore `--version` and start working.
        let asked = match kind {
            AgentKind::Acp | AgentKind::Command => KNOWN_AGENTS
                .iter()
                .any(|known| known.program == file_name(&program))
                .then(|| &command[..1]),
            _ => Some(command.as_slice()),
        };
        let version = match asked {
            Some(command) => version(command, launcher, root).await,
            None => None,
        };
        Installation { kind, program, path, version, is_selected }
    };
    join_all(candidates.into_iter().map(examine)).await
}

async fn version(command: &[String], launcher: &Launcher, root: &Path) -> Option<String> {
    let argv = command.iter().map(String::as_str).chain(["--version"]);
    let spec = ProcessSpec::new(argv, root, VERSION_DEADLINE);
    let answer = launcher.run(spec, &CancellationToken::new(), &mut ignore_lines).await.ok()?;
    let line = answer.stdout.lines().find(|line| line.contains(|c: char| c.is_ascii_digit()))?;
    answer.ending.is_success().then(|| one_line(line, 80))
}
