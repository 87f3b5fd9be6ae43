//! The commands and their flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::console::Format;
use super::logs::parse_time;
use super::schema::SchemaName;
use crate::domain::decision::Answer;
use crate::domain::gate::GatePhase;
use crate::domain::lane::MAX_JOBS;
use crate::domain::log::LogType;
use crate::domain::settings::AgentKind;
use crate::domain::spec::TaskId;

/// Run a spec's tasks through your coding agent, and tick each only on test evidence
#[derive(Debug, Parser)]
#[command(name = "specorch", version)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: CliCommand,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Use this project root [default: the nearest folder upward with specorch.toml, .kiro or .git]
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub root: Option<PathBuf>,
    /// Read this file in place of specorch.toml
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// Print one JSON value on stdout, errors too; progress goes to stderr
    #[arg(long, alias = "json-output", global = true)]
    json: bool,
}

#[derive(Debug, Subcommand)]
pub enum CliCommand {
    /// Run the bundled example in a temporary folder
    Demo {
        /// Use a real agent in place of the scripted edits
        #[arg(long, value_name = "KIND", value_parser = one_of::<AgentKind>())]
        agent: Option<AgentKind>,
    },
    /// Write specorch.toml from what is detected
    Init {
        /// Print every setting with its default, and write nothing
        #[arg(long)]
        defaults: bool,
    },
    /// Check the agent, the suites, git and the sandbox
    Doctor {
        /// Send a sample through each channel that is set under `notify`
        #[arg(long)]
        notify: bool,
    },
    /// Have the agent draft a spec, and validate it
    New {
        /// The new spec's name
        name: String,
        /// Say what is to be built
        #[arg(long, value_name = "TEXT")]
        from: String,
    },
    /// Validate the configuration and a spec, and show its tasks
    Check(CheckArgs),
    /// List the project's specs, with how far each has come
    Specs,
    /// Run a spec, or resume its run
    Run(RunArgs),
    /// Show the run's status
    Status {
        /// A spec's name, folder or task file [default: the current run's]
        spec: Option<String>,
        #[command(flatten)]
        remote: SyncArg,
    },
    /// Show the progress of the run until it ends
    Watch,
    /// Open the dashboard in a browser
    Ui(super::ui::UiArgs),
    /// Show what needs you and what deserves a look, and the evidence by task and by requirement
    Report(ReportArgs),
    /// Show a task's change, changed tests first: landed, held, set aside or under way
    Diff(TaskArgs),
    /// Run the suites now, and say which ticks still hold
    Verify(super::verify::VerifyArgs),
    /// Run the project's tests
    Test(super::verify::TestArgs),
    /// Verify the red or the green step of test-first work, against the last commit
    Gate {
        /// New tests fail and the baseline passes, or all tests pass
        #[arg(value_parser = one_of::<GatePhase>())]
        phase: GatePhase,
    },
    /// Hold the run after the current task
    Pause,
    /// Continue a paused or stopped run
    Resume,
    /// End the attempt now; the run can be resumed
    Stop,
    /// Answer a pending decision
    Decide {
        /// The decision's id, as `status` shows it
        id: String,
        /// Apply it, send the note to the agent, undo it and try again, or leave it pending
        #[arg(value_parser = one_of::<Answer>())]
        answer: Answer,
        /// Give the reason, or what the agent should change
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        #[command(flatten)]
        remote: SyncArg,
    },
    /// Give a blocked task all its corrections again, or have a skipped or open one run
    Retry {
        #[command(flatten)]
        target: TaskArgs,
        /// Give the agent this advice
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        #[command(flatten)]
        remote: SyncArg,
    },
    /// Leave a task open, set its work aside, and let the run pass it
    Skip {
        #[command(flatten)]
        target: TaskArgs,
        #[command(flatten)]
        remote: SyncArg,
    },
    /// Tick and commit a task on your word
    Accept {
        #[command(flatten)]
        target: TaskArgs,
        #[command(flatten)]
        remote: SyncArg,
    },
    /// Take a spec out of the queue
    Dequeue {
        /// The spec's name, as `status` shows it
        spec: String,
    },
    /// Add advice to every later prompt of the run
    Note {
        /// What the agent should know
        text: String,
    },
    /// Revert a task's commit with a new commit, and open the task again
    Undo(TaskArgs),
    /// Remove worktrees and old logs, and nothing that holds uncommitted work
    Clean,
    /// Run a command in the sandbox
    Sandbox(super::sandbox::SandboxArgs),
    /// Query the execution log
    Logs(LogsArgs),
    /// Run the service in the foreground
    Serve {
        #[arg(long, hide = true)]
        background: bool,
        #[arg(long, hide = true, requires = "background")]
        for_dashboard: bool,
    },
    /// End the service; its run can be resumed
    Shutdown,
    /// Show the actors
    Tree,
    /// Kill an actor, for its supervisor to restart
    Kill {
        /// The actor's name, as `tree` shows it
        actor: String,
    },
    /// Print a JSON Schema
    Schema {
        /// The file, output or answer to describe
        name: SchemaName,
    },
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Debug, Args)]
pub struct TaskArgs {
    /// The task's id
    pub task: TaskId,
    /// The task's spec [default: the current run's, or the last one's]
    #[arg(long, value_name = "SPEC")]
    pub spec: Option<String>,
}

#[derive(Debug, Args)]
pub struct SyncArg {
    /// Use the run that is kept on this git remote, in place of this machine's
    #[arg(long, value_name = "REMOTE", value_parser = remote)]
    pub sync: Option<String>,
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    /// A spec's name, folder or task file [default: the only one with open tasks]
    pub spec: Option<String>,
    /// Treat warnings as errors
    #[arg(long)]
    pub strict: bool,
    /// Show which tasks could run side by side
    #[arg(long)]
    pub waves: bool,
}

#[derive(Debug, Args)]
pub struct RunArgs {
    /// A spec's name, folder or task file [default: the only one with open tasks]
    pub spec: Option<String>,
    /// Run only this task and its children
    #[arg(long, value_name = "ID")]
    pub task: Option<TaskId>,
    /// End after this task
    #[arg(long, value_name = "ID")]
    pub until: Option<TaskId>,
    /// Work on up to N tasks at once, each in a worktree
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_JOBS)))]
    pub jobs: Option<u32>,
    /// Halt once the run has cost so many US dollars [default: budget.max_cost_usd]
    #[arg(long, value_name = "USD")]
    pub max_cost: Option<f64>,
    /// Halt once the run has used so many tokens [default: budget.max_tokens]
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    /// Halt once the run has worked for so long, as in 8h [default: budget.max_time]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub max_time: Option<Duration>,
    /// Run optional tasks too
    #[arg(long)]
    pub include_optional: bool,
    /// Pass checkpoints on green, leave manual tasks for the end, and ask only from high severity up
    #[arg(long)]
    pub unattended: bool,
    /// Set a blocked task aside, or hold one that needs a yes, and go on with the others
    #[arg(long)]
    pub keep_going: bool,
    /// Short for --unattended --keep-going --worktree
    #[arg(long)]
    pub overnight: bool,
    /// Split each code task in two: failing tests, then the code
    #[arg(long)]
    pub tdd: bool,
    /// Commit on a branch of the run's own [default: specorch/SPEC]
    #[arg(long, value_name = "NAME", require_equals = true)]
    pub branch: Option<Option<String>>,
    /// Work on that branch in a worktree, and leave this checkout alone
    #[arg(long)]
    pub worktree: bool,
    /// Push that branch, and open or update its pull request
    #[arg(long)]
    pub pr: bool,
    /// Keep that branch, the state and a lease on this git remote, so that any clone can carry on
    #[arg(long, value_name = "REMOTE", value_parser = remote)]
    pub sync: Option<String>,
    /// Show the order and the next prompt, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Make no commits
    #[arg(long)]
    pub no_commit: bool,
    /// Start although tracked files have uncommitted changes
    #[arg(long)]
    pub allow_dirty: bool,
    /// Start although tests fail, and block only new failures
    #[arg(long)]
    pub allow_red_baseline: bool,
    /// Use this agent in place of the configured one
    #[arg(long, value_name = "KIND", value_parser = one_of::<AgentKind>())]
    pub agent: Option<AgentKind>,
    /// Hand the run to the service, starting one if need be, and return
    #[arg(long, conflicts_with = "dry_run")]
    pub detach: bool,
}

#[derive(Debug, Args)]
pub struct LogsArgs {
    /// Show only entries about this task
    #[arg(long, value_name = "ID")]
    pub task: Option<TaskId>,
    /// Show only entries of this type
    #[arg(long = "type", value_name = "TYPE", value_parser = one_of::<LogType>())]
    pub event_type: Option<LogType>,
    /// Start at this time: RFC 3339, a date, or how long ago, as in 2h
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub since: Option<Timestamp>,
    /// End at this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub until: Option<Timestamp>,
    /// Keep showing new entries; with --json, one on each line
    #[arg(long, short)]
    pub follow: bool,
}

#[derive(Debug, Args)]
pub struct ReportArgs {
    /// A spec's name, folder or task file [default: the last run's, with a summary of all that ran]
    pub spec: Option<String>,
    /// How to print it
    #[arg(long)]
    format: Option<ReportFormat>,
    /// Short for --format markdown
    #[arg(long, conflicts_with = "format")]
    markdown: bool,
    #[command(flatten)]
    pub remote: SyncArg,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    /// For a terminal
    Text,
    /// For a pull request
    Markdown,
    /// As --json
    Json,
    /// The dashboard as one file, which needs no service
    Html,
}

impl ReportArgs {
    pub fn format(&self) -> ReportFormat {
        self.format.unwrap_or(if self.markdown {
            ReportFormat::Markdown
        } else {
            ReportFormat::Text
        })
    }
}

impl Cli {
    pub fn format(&self) -> Format {
        let is_json_report =
            matches!(&self.command, CliCommand::Report(it) if it.format() == ReportFormat::Json);
        if self.global.json || is_json_report { Format::Json } else { Format::Text }
    }
}

/// Whether arguments that cannot be parsed still ask for their error as JSON.
pub fn asks_for_json() -> bool {
    std::env::args_os()
        .take_while(|arg| arg != "--")
        .any(|arg| arg == "--json" || arg == "--json-output")
}

/// A path is typed from the current folder, and git would read it from the repository's top.
fn remote(text: &str) -> std::io::Result<String> {
    if text.contains('/') && (text.starts_with('.') || Path::new(text).exists()) {
        return Ok(std::path::absolute(text)?.to_string_lossy().into_owned());
    }
    Ok(text.to_owned())
}

/// Parses an enum by the names that it has in JSON, which keeps clap out of the domain.
pub fn one_of<T: JsonSchema + DeserializeOwned + Clone + Send + Sync + 'static>()
-> impl TypedValueParser<Value = T> {
    let schema = schemars::schema_for!(T).to_value();
    let variants =
        schema["oneOf"].as_array().into_iter().flatten().map(|variant| &variant["const"]);
    let names = variants.filter_map(Value::as_str).map(|name| &*name.to_owned().leak());
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value::<T>(name.into()))
}
