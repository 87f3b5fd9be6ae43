//! Every key of `specorch.toml`.

use std::time::Duration;

use super::fault::ConfigErrorCode;
use super::model::MAX_LEASE;
use super::shape::{Key, Scalar, Shape, UNBOUNDED};
use crate::domain::lane::MAX_JOBS;

const fn word(words: &'static [&'static str]) -> Shape {
    Shape::Scalar(Scalar::Word(words))
}

const fn integer(min: u64, max: u64) -> Shape {
    Shape::Scalar(Scalar::Integer { min, max })
}

const fn duration(max_minutes: u64) -> Shape {
    Shape::Scalar(Scalar::Duration { max: Duration::from_secs(max_minutes * 60) })
}

const COMMAND_STARTS: Shape = Shape::List(Scalar::CommandStart);
/// Under a month, so that "5M", which is five months, is not taken for five minutes.
const DURATION: Shape = duration(30 * 24 * 60);
const FILE: Shape = Shape::Scalar(Scalar::ProjectFile);
const FLAG: Shape = Shape::Scalar(Scalar::Flag);
const GLOBS: Shape = Shape::List(Scalar::Glob);
const NAME: Shape = Shape::Scalar(Scalar::Name);
const POSITIVE: Shape = Shape::Scalar(Scalar::Positive);
const SECRET_URL: Shape = Shape::Scalar(Scalar::UrlOrVariable);
const SEVERITY: Shape = word(&["error", "warning", "off"]);
const URL: Shape = Shape::Scalar(Scalar::Url);

pub const ROOT: &[Key] = &[
    Key::new("agent", Shape::Table(AGENT), "The coding agent that does the tasks."),
    Key::new("suite", Shape::Tables(SUITE), "The test suites. With none, they are detected."),
    Key::new("run", Shape::Table(RUN), "Options that every run has."),
    Key::new("git", Shape::Table(GIT), "Commits and pull requests."),
    Key::new("worktree", Shape::Table(WORKTREE), "What a new worktree gets."),
    Key::new("sync", Shape::Table(SYNC), "Runs that are kept on a remote."),
    Key::new("gate", Shape::Table(GATE), "What a task must pass before it is ticked."),
    Key::new("ralph", Shape::Table(RALPH), "How failed attempts are corrected."),
    Key::new("decisions", Shape::Table(DECISIONS), "When the run asks for a decision."),
    Key::new("spec", Shape::Table(SPEC), "How spec files are written."),
    Key::new("budget", Shape::Table(BUDGET), "Limits on a whole run."),
    Key::new("sandbox", Shape::Table(SANDBOX), "The sandbox for test suites."),
    Key::new("http", Shape::Table(HTTP), "The HTTP API and the dashboard."),
    Key::new("webhooks", Shape::Table(WEBHOOKS), "Outgoing requests."),
    Key::new("notify", Shape::Table(NOTIFY), "Who is told when a run ends or needs a person."),
    Key::new("memory", Shape::Table(MEMORY), "Where the records of past runs are kept."),
    Key::new("supervisor", Shape::Table(SUPERVISOR), "How crashed actors are restarted."),
];

const AGENT_KINDS: &[&str] =
    &["auto", "claude", "codex", "gemini", "opencode", "copilot", "cursor", "acp", "command"];

/// The keys that describe one agent, and then the given ones.
macro_rules! agent_keys {
    ($($more:expr),* $(,)?) => {&[
        Key::new("kind", word(AGENT_KINDS), "Which agent; auto takes the first that is installed."),
        Key::new("command", Shape::Command, "Needed for acp and command; else replaces the program."),
        Key::new("args", Shape::List(Scalar::Argument), "Extra arguments for the agent."),
        Key::new("model", NAME, "The model to ask the agent for."),
        Key::new("timeout", DURATION, "The time limit of one call."),
        Key::new("idle_timeout", DURATION, "How long a call may go without output."),
        Key::new("retry_delay", duration(60), "The first wait after an outage or a limit."),
        Key::new("permissions", word(&["shell", "listed"]), "Which commands a task may run."),
        Key::new("allow", COMMAND_STARTS, "Commands to list, or to take off the denied ones."),
        Key::new("deny", COMMAND_STARTS, "Extra commands to deny."),
        Key::new("sandbox", FLAG, "Turns on the agent's own sandbox."),
        $($more),*
    ]};
}

const ONE_AGENT: &[Key] = agent_keys![];

const AGENT: &[Key] = agent_keys![
    Key::new("implement", Shape::Table(ONE_AGENT), "The agent that writes code and tests."),
    Key::new("review", Shape::Table(ONE_AGENT), "The agent that reviews a task's work."),
    Key::new("analyze", Shape::Table(ONE_AGENT), "The agent that analyses a failure."),
    Key::new(
        "plan",
        Shape::Table(ONE_AGENT),
        "The agent that drafts a spec, and that orders tasks for --jobs."
    ),
    Key::new("fallback", Shape::Tables(ONE_AGENT), "Used while those before are limited or down."),
];

const RUNNERS: &[&str] = &[
    "vitest",
    "jest",
    "node",
    "pytest",
    "cargo",
    "nextest",
    "go",
    "maven",
    "gradle",
    "dotnet",
    "mocha",
    "bun",
    "playwright",
    "rspec",
    "phpunit",
    "command",
];

const SUITE: &[Key] = &[
    Key::new("runner", word(RUNNERS), "The test runner; command if left out."),
    Key::new("command", Shape::Command, "Replaces the runner's usual command."),
    Key::new("dir", Shape::Scalar(Scalar::ProjectDir), "The folder in which the suite runs."),
    Key::new("prepare", Shape::Command, "Runs first, with network."),
    Key::new("network", FLAG, "Lets the sandboxed suite use the network."),
    Key::new("timeout", DURATION, "The time limit of one run of the suite."),
    Key::new("parallel", FLAG, "Lets the suite run in several lanes at once."),
];

const RUN: &[Key] = &[
    Key::new("branch", Shape::Scalar(Scalar::FlagOrName), "As --branch: true, or a name."),
    Key::new("worktree", FLAG, "As --worktree."),
    Key::new("pr", FLAG, "As --pr."),
    Key::new("sync", NAME, "As --sync."),
    Key::new("unattended", FLAG, "As --unattended."),
    Key::new("include_optional", FLAG, "As --include-optional."),
    Key::new("tdd", FLAG, "As --tdd."),
    Key::new("keep_going", FLAG, "As --keep-going."),
    Key::new("overnight", FLAG, "As --overnight."),
    Key::new("until", NAME, "As --until."),
    Key::new("jobs", integer(1, MAX_JOBS as u64), "As --jobs."),
];

const GIT: &[Key] = &[
    Key::new("message", Shape::Scalar(Scalar::Subject), "The subject of each commit."),
    Key::new("forge", word(&["auto", "gh", "glab", "tea"]), "What opens pull requests."),
    Key::new("max_file_size", Shape::Scalar(Scalar::Size), "The largest file that a task may add."),
    Key::new("max_new_files", integer(1, u32::MAX as u64), "How many files a task may add."),
];

const WORKTREE: &[Key] = &[
    Key::new("copy", GLOBS, "Untracked files that a worktree gets."),
    Key::new("setup", Shape::Command, "Runs once in a new worktree, to install dependencies."),
];

const SYNC: &[Key] = &[
    Key::new("lease", duration(MAX_LEASE.as_secs() / 60), "How long a silent machine keeps a run."),
    Key::new("max_wait", DURATION, "How long an unreachable remote is waited for."),
];

const GATE: &[Key] = &[
    Key::new("checks", Shape::Commands, "Extra commands that must exit 0."),
    Key::new("plan_checks", FLAG, "Whether a plan's validation commands run as checks too."),
    Key::new("review", word(&["always", "auto", "off"]), "Which tasks get a separate review."),
    Key::new("protected", GLOBS, "Extra files that an attempt may not change."),
    Key::new("registry", FILE, "The test registry."),
    Key::new(
        "min_property_runs",
        integer(0, UNBOUNDED),
        "The minimum number of cases for a property test.",
    ),
    Key::new("strength", Shape::Scalar(Scalar::DurationOrOff), "The time for mutation testing."),
    Key::new("min_strength", integer(0, 100), "The per cent of mutants that tests must catch."),
    Key::new("data_plane_command", Shape::Command, "Refreshes data-plane-current.yaml."),
    Key::new("severity", Shape::Table(STATIC_CHECKS), "Overrides a static check's severity."),
];

const STATIC_CHECKS: &[Key] = &[
    Key::new("hallucination", SEVERITY, "An import of a file or package that does not exist."),
    Key::new("stack", SEVERITY, "A new test file of another framework, or that no suite runs."),
    Key::new("incomplete", SEVERITY, "Placeholders such as `todo!()`, outside tests."),
    Key::new("drift", SEVERITY, "Changes far from the paths that the task names."),
    Key::new("coupling", SEVERITY, "Tests with no assertion, or that use private names."),
    Key::new("patterns", SEVERITY, "New files named or placed unlike their neighbours."),
    Key::new("dependencies", SEVERITY, "Many new dependencies that the spec does not name."),
    Key::new("size", SEVERITY, "A change far larger than its task."),
    Key::new("secrets", SEVERITY, "Keys and tokens."),
    Key::new("conflicts", SEVERITY, "Conflict markers."),
];

const RALPH: &[Key] =
    &[Key::new("max_attempts", integer(0, 100), "Corrections per task, after the first try.")];

const DECISIONS: &[Key] = &[
    Key::new(
        "ask_at",
        word(&["low", "medium", "high", "critical"]),
        "Ask at this severity or higher.",
    ),
    Key::new("security_paths", GLOBS, "Security-sensitive files."),
    Key::new("architecture_paths", GLOBS, "Files that define the architecture."),
    Key::new("deployment_paths", GLOBS, "Files that affect deployment."),
];

const SPEC: &[Key] = &[Key::new(
    "markers",
    word(&["standard", "kiro"]),
    "The checkbox markers of queued and running tasks.",
)];

const BUDGET: &[Key] = &[
    Key::new("max_cost_usd", POSITIVE, "The limit on the cost that the agent reports."),
    Key::new("max_tokens", integer(1, UNBOUNDED), "The limit on the agent's tokens."),
    Key::new("max_time", DURATION, "The time limit of a run."),
];

const SANDBOX: &[Key] = &[
    Key::new("mode", word(&["auto", "require", "off"]), "Whether suites must run in the sandbox."),
    Key::new(
        "backend",
        word(&["auto", "bubblewrap", "seatbelt", "docker", "podman"]),
        "What confines them.",
    ),
    Key::new("image", NAME, "The container image, for docker and podman."),
    Key::new("memory", Shape::Scalar(Scalar::Size), "A suite's memory limit."),
    Key::new("cpus", POSITIVE, "A suite's CPU limit."),
    Key::new("processes", integer(1, 1 << 22), "A suite's process limit."),
    Key::new("writable", Shape::List(Scalar::Path), "Extra folders that a suite may write to."),
];

const HTTP: &[Key] = &[
    Key::new("listen", Shape::Scalar(Scalar::Address), "Where to listen; off if left out."),
    Key::new("rate_limit", integer(1, u32::MAX as u64), "Requests per minute for each client."),
];

const WEBHOOKS: &[Key] = &[
    Key::new("callback", URL, "Notified of every finished run."),
    Key::new("research", URL, "Queried when a task has used up its corrections."),
    Key::new("learning", URL, "Notified of the outcome of each correction."),
    Key::new("research_timeout", duration(5), "How long to wait for research."),
    Key::new("headers", Shape::Headers, "Header names, and the variables that hold their values."),
];

const NOTIFY: &[Key] = &[
    Key::new("command", Shape::Command, "Gets each notification as JSON on stdin."),
    Key::new("desktop", FLAG, "Shows each on the desktop."),
    Key::new("slack", SECRET_URL, "A Slack incoming webhook."),
    Key::new("discord", SECRET_URL, "A Discord webhook."),
    Key::new("ntfy", SECRET_URL, "An ntfy topic."),
];

const MEMORY: &[Key] = &[
    Key::new("devlog", FILE, "An entry for each correction."),
    Key::new("insight_graph", FILE, "Past failures and what fixed them."),
    Key::new("rationales", FILE, "The reasons for past decisions."),
    Key::new("telemetry", FILE, "Counts of failures and corrections."),
];

const STRATEGIES: &[&str] = &["one_for_one", "one_for_all", "rest_for_one", "simple_one_for_one"];

const CHILD_NAMES: &[&str] =
    &["log", "events", "parser", "workers", "test_runner", "ralph_loop", "task_manager"];

const SUPERVISOR: &[Key] = &[
    Key::new("strategy", word(STRATEGIES), "Which actors restart when one crashes.")
        .coded(ConfigErrorCode::Strategy),
    Key::new("max_restarts", integer(0, 1_000_000), "The restart limit within max_seconds.")
        .coded(ConfigErrorCode::RestartLimits),
    Key::new("max_seconds", integer(1, UNBOUNDED), "The period over which restarts are counted.")
        .coded(ConfigErrorCode::RestartLimits),
    Key::new("child", Shape::Children(CHILD_NAMES, CHILD), "Settings for individual actors."),
];

const CHILD: &[Key] = &[
    Key::new("restart", word(&["permanent", "transient", "temporary"]), "When it is restarted.")
        .coded(ConfigErrorCode::Restart),
    Key::new("shutdown", Shape::Scalar(Scalar::Shutdown), "How long it may take to stop.")
        .coded(ConfigErrorCode::Shutdown),
];
