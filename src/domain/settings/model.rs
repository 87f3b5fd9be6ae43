//! Every setting, with its default.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agent::AgentSettings;
use crate::domain::branch::Branch;
use crate::domain::decision::Severity;
use crate::domain::subject::SubjectTemplate;
use crate::domain::suite::Runner;

pub const MAX_LEASE: Duration = minutes(60);

pub(super) const fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub agent: AgentSettings,
    /// If empty, suites are detected.
    #[serde(rename = "suite")]
    pub suites: Vec<SuiteSettings>,
    pub run: RunSettings,
    pub git: GitSettings,
    pub worktree: WorktreeSettings,
    pub sync: SyncSettings,
    pub gate: GateSettings,
    pub ralph: RalphSettings,
    pub decisions: DecisionSettings,
    pub spec: SpecSettings,
    pub budget: BudgetSettings,
    pub sandbox: SandboxSettings,
    pub http: HttpSettings,
    pub webhooks: WebhookSettings,
    pub notify: NotifySettings,
    pub memory: MemorySettings,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default = "SuiteSettings::of_command", deny_unknown_fields)]
pub struct SuiteSettings {
    pub runner: Runner,
    /// Empty means the runner's usual command.
    pub command: Vec<String>,
    pub dir: PathBuf,
    /// One command; empty means none.
    pub prepare: Vec<String>,
    pub network: bool,
    /// If it is not set, the limit follows the suite's own time.
    pub timeout: Option<Duration>,
    /// Whether it may run in several lanes at once.
    pub parallel: bool,
}

impl SuiteSettings {
    pub fn new(runner: Runner) -> Self {
        Self {
            runner,
            command: Vec::new(),
            dir: ".".into(),
            prepare: Vec::new(),
            network: false,
            timeout: None,
            parallel: false,
        }
    }

    /// A `[[suite]]` that names no runner is judged by its command's exit code.
    fn of_command() -> Self {
        Self::new(Runner::Command)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewPolicy {
    #[default]
    Always,
    /// Only tasks that no test covers.
    Auto,
    Off,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum StaticCheck {
    Hallucination,
    Stack,
    Incomplete,
    Drift,
    Coupling,
    Patterns,
    Dependencies,
    Size,
    Secrets,
    Conflicts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckSeverity {
    Error,
    Warning,
    Off,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateSettings {
    /// Extra commands that must exit 0.
    pub checks: Vec<Vec<String>>,
    /// Whether a plan's validation commands run too.
    pub plan_checks: bool,
    pub review: ReviewPolicy,
    /// Globs.
    pub protected: Vec<String>,
    pub registry: PathBuf,
    pub min_property_runs: u64,
    /// The time for breaking a task's code on purpose; `None` is off.
    pub strength: Option<Duration>,
    /// The per cent of those mutants that the task's tests must catch.
    pub min_strength: u32,
    /// `[gate.severity]`: overrides a static check's own default.
    pub severity: BTreeMap<StaticCheck, CheckSeverity>,
    /// Refreshes the spec's `data-plane-current.yaml`; empty means none.
    pub data_plane_command: Vec<String>,
}

impl Default for GateSettings {
    fn default() -> Self {
        Self {
            checks: Vec::new(),
            plan_checks: true,
            review: ReviewPolicy::Always,
            protected: Vec::new(),
            registry: "tests/test-registry.json".into(),
            min_property_runs: 100,
            strength: Some(Duration::from_mins(1)),
            min_strength: 0,
            severity: BTreeMap::new(),
            data_plane_command: Vec::new(),
        }
    }
}

/// Options that every run has, besides those that it is given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    pub branch: Branch,
    pub worktree: bool,
    pub pr: bool,
    pub sync: Option<String>,
    pub unattended: bool,
    pub include_optional: bool,
    pub tdd: bool,
    pub keep_going: bool,
    pub overnight: bool,
    pub until: Option<String>,
    pub jobs: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncSettings {
    pub lease: Duration,
    /// How long an unreachable remote is waited for.
    pub max_wait: Duration,
}

impl Default for SyncSettings {
    fn default() -> Self {
        Self { lease: minutes(2), max_wait: minutes(12 * 60) }
    }
}

/// The program through which pull requests are opened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeChoice {
    #[default]
    Auto,
    Gh,
    Glab,
    Tea,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GitSettings {
    pub message: Option<SubjectTemplate>,
    pub forge: ForgeChoice,
    /// In bytes.
    pub max_file_size: u64,
    pub max_new_files: usize,
}

impl Default for GitSettings {
    fn default() -> Self {
        Self {
            message: None,
            forge: ForgeChoice::Auto,
            max_file_size: 50 << 20,
            max_new_files: 1_000,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeSettings {
    /// Globs of untracked files that a worktree gets.
    pub copy: Vec<String>,
    /// One command; if empty, the installed dependencies are copied.
    pub setup: Vec<String>,
}

impl Default for WorktreeSettings {
    fn default() -> Self {
        Self { copy: vec!["**/.env*".to_owned()], setup: Vec::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RalphSettings {
    /// Corrections per task, after the first try.
    pub max_attempts: u32,
}

impl Default for RalphSettings {
    fn default() -> Self {
        Self { max_attempts: 3 }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DecisionSettings {
    pub ask_at: Severity,
    /// Globs, matched without regard to case.
    pub security_paths: Vec<String>,
    pub architecture_paths: Vec<String>,
    pub deployment_paths: Vec<String>,
}

impl Default for DecisionSettings {
    fn default() -> Self {
        let globs = |globs: &[&str]| globs.iter().map(|glob| (*glob).to_owned()).collect();
        Self {
            ask_at: Severity::Medium,
            security_paths: globs(&[
                "**/{auth,authentication,authorization,security,secrets}/**",
                "**/{auth,authentication,authorization,security,secrets}.*",
                "**/.env",
                "**/*.{pem,key}",
            ]),
            architecture_paths: globs(&[
                "**/migrations/**",
                "**/schema.{sql,prisma}",
                "**/*.proto",
            ]),
            deployment_paths: globs(&[
                ".github/workflows/**",
                ".gitlab-ci.yml",
                "**/Dockerfile*",
                "**/{docker-compose,compose}*.{yml,yaml}",
                "**/*.tf",
                "{deploy,k8s,helm}/**",
            ]),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MarkerStyle {
    /// `[~]` for queued and `[>]` for in progress.
    #[default]
    Standard,
    /// `[-]` for both.
    Kiro,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpecSettings {
    pub markers: MarkerStyle,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BudgetSettings {
    pub max_cost_usd: Option<f64>,
    pub max_tokens: Option<u64>,
    pub max_time: Option<Duration>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxMode {
    #[default]
    Auto,
    Require,
    Off,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxBackend {
    /// A container engine where an image is set, and else the system's own.
    #[default]
    Auto,
    Bubblewrap,
    Seatbelt,
    Docker,
    Podman,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub mode: SandboxMode,
    pub backend: SandboxBackend,
    pub image: Option<String>,
    /// In bytes; written as in "4GiB".
    pub memory: Option<u64>,
    pub cpus: Option<f64>,
    pub processes: Option<u64>,
    pub writable: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    pub listen: Option<SocketAddr>,
    /// Requests per minute for each client.
    pub rate_limit: u32,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self { listen: None, rate_limit: 100 }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookSettings {
    pub callback: Option<String>,
    pub research: Option<String>,
    pub learning: Option<String>,
    /// Each header's name, and the environment variable that holds its value.
    pub headers: BTreeMap<String, String>,
    /// At most five minutes.
    pub research_timeout: Duration,
}

impl Default for WebhookSettings {
    fn default() -> Self {
        Self {
            callback: None,
            research: None,
            learning: None,
            headers: BTreeMap::new(),
            research_timeout: minutes(5),
        }
    }
}

/// Who is told when a run ends or needs a person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    /// One command; empty means none.
    pub command: Vec<String>,
    pub desktop: bool,
    pub slack: Option<UrlSource>,
    pub discord: Option<UrlSource>,
    pub ntfy: Option<UrlSource>,
}

impl NotifySettings {
    pub fn chats(&self) -> impl Iterator<Item = &UrlSource> {
        [&self.slack, &self.discord, &self.ntfy].into_iter().flatten()
    }
}

/// A URL that is a secret, and so may be kept out of the file.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UrlSource {
    Url(String),
    /// The name of the environment variable that holds it.
    Variable(String),
}

/// Paths relative to the project root.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MemorySettings {
    pub devlog: PathBuf,
    pub insight_graph: PathBuf,
    pub rationales: PathBuf,
    pub telemetry: PathBuf,
}

impl Default for MemorySettings {
    fn default() -> Self {
        Self {
            devlog: "DEVLOG.md".into(),
            insight_graph: ".kiro/memory/insight-graph.md".into(),
            rationales: ".kiro/memory/rationales.md".into(),
            telemetry: ".kiro/memory/telemetry.json".into(),
        }
    }
}
