//! Codex, as `codex exec`.

mod hook;
mod schema;
mod sessions;

use std::path::Path;

use async_trait::async_trait;
use serde_json::Value;

use super::{AgentInvocation, EndedCall, HeadlessCli, InvocationParams};
use crate::adapters::agents::access::AgentAccess;
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::program::AgentProgram;
use crate::adapters::agents::reported_error::ReportedError;
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::adapters::blocking;
use crate::adapters::process::{Ending, ignore_lines};
use crate::domain::agent::Usage;
use crate::domain::error::Result;
use crate::domain::text::one_line;

/// `codex exec` prefers it to a stored login.
const KEY_VARIABLE: &str = "CODEX_API_KEY";

#[derive(Default)]
pub struct Codex;

#[async_trait]
impl HeadlessCli for Codex {
    const REPORTS_COST: bool = false;
    const HINTS: AgentHints = AgentHints {
        login: "Run `codex login`",
        allow_edits: "Check that Codex's own sandbox works on this machine, or set \
                      `agent.sandbox` to false",
    };
    const FLAGS: &[KnownFlag] = &[
        KnownFlag(&["--json", "--skip-git-repo-check"], FlagArity::Zero, FlagKind::Reserved),
        KnownFlag(&["-m", "--model"], FlagArity::One, FlagKind::Model),
        KnownFlag(&["-s", "--sandbox"], FlagArity::One, FlagKind::Mode),
        KnownFlag(&["--approve-for-me", "--full-auto"], FlagArity::Zero, FlagKind::Mode),
        KnownFlag(&["--add-dir"], FlagArity::One, FlagKind::Grant),
        KnownFlag(
            &["--dangerously-bypass-approvals-and-sandbox", "--yolo"],
            FlagArity::Zero,
            FlagKind::Bypass,
        ),
    ];

    async fn examine(program: &AgentProgram, root: &Path) -> Result<Vec<String>> {
        // Arguments can choose another provider or sandbox, and the queries do not take them.
        if !program.is_unwrapped() || !program.settings.args.is_empty() {
            let may_bill = program.has_variable(KEY_VARIABLE);
            return Ok(Vec::from_iter(may_bill.then(|| program.billing_warning(KEY_VARIABLE))));
        }
        let (login, sandbox) = tokio::join!(check_login(program, root), try_sandbox(program, root));
        Ok(login?.into_iter().chain(sandbox).collect())
    }

    fn invocation(&mut self, params: &InvocationParams) -> AgentInvocation {
        let InvocationParams { call, access, user, .. } = params;
        let mut line = AgentInvocation::new(["exec", "--json", "--skip-git-repo-check"]);
        match access {
            _ if user.chooses_mode() => {}
            AgentAccess::Read => line.push(["--sandbox", "read-only"]),
            _ if !params.has_sandbox => line.push(["--sandbox", "danger-full-access"]),
            AgentAccess::Edit => line.push(["--sandbox", "workspace-write"]),
            AgentAccess::Develop => {
                line.push(["--sandbox", "workspace-write"]);
                // Adding a dependency needs the network and the package manager's cache.
                line.push(["--config", "sandbox_workspace_write.network_access=true"]);
                line.push(params.caches().iter().map(|it| format!("--add-dir={}", it.display())));
            }
        }
        if *access > AgentAccess::Read && !user.has(FlagKind::Bypass) {
            line.push(["--config".to_owned(), hook::setting(params.commands)]);
        }
        if let Some(schema) = call.answer_schema.clone().and_then(schema::strict) {
            line.push_file(
                "--output-schema",
                params.scratch.join("answer.json"),
                schema.to_string(),
            );
        }
        // `resume` does not take every flag of `exec`, so it comes after them all.
        line.last_args
            .extend(call.conversation_id.iter().flat_map(|id| ["resume".into(), id.clone()]));
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        let item = &event["item"];
        match (event.text("/type"), item.text("/type")) {
            ("thread.started", _) => tracker.set_conversation_id(event.text("/thread_id")),
            ("item.completed", "command_execution") if is_denied(item) => {
                tracker.record_denial(item.text("/command"))
            }
            ("item.completed", "reasoning") => tracker.mark_working(),
            ("item.started", "command_execution") => tracker.record_tool_use("Run", item),
            ("item.started", "mcp_tool_call") => {
                tracker.record_tool_use(item.text("/tool"), &item["arguments"])
            }
            ("item.completed", "agent_message") => tracker.add_message(item.text("/text")),
            ("item.completed", "file_change") => {
                for change in item.items("/changes") {
                    tracker.record_tool_use("Edit", change);
                    if matches!(item.text("/status"), "failed" | "declined") {
                        tracker.track_tool("", "Edit", change, true);
                        tracker.deny_tool("");
                    }
                }
            }
            ("error", _) => {
                tracker.mark_retrying_unless_fatal(classify_error(event.text("/message")))
            }
            ("turn.failed", _) => tracker.mark_failed(classify_error(event.text("/error/message"))),
            ("turn.completed", _) => {
                tracker.usage = tracker.added_usage(tokens(&event["usage"]));
                tracker.mark_finished();
            }
            _ => {}
        }
    }

    fn read_log(&mut self, line: &str, tracker: &mut CallTracker) {
        if let Some(command) = hook::denied_command(line) {
            tracker.record_denial(command);
        }
    }

    async fn complete_usage(&self, call: &EndedCall<'_>, tracker: &mut CallTracker) {
        let home = call.params.program.folder("CODEX_HOME", ".codex");
        let Some((home, id)) = home.zip(tracker.conversation_id().map(str::to_owned)) else {
            return;
        };
        let began = call.began;
        let recorded = blocking(move || Ok(sessions::usage_since(&home, &id, began))).await;
        if let Some(usage) = recorded.ok().filter(|it| it.tokens() > tracker.usage.tokens()) {
            tracker.usage = usage;
        }
    }
}

fn tokens(usage: &Value) -> Usage {
    Usage::new(usage.count("/input_tokens"), usage.count("/output_tokens"), None)
}

/// Whether a command was declined, or failed on a write that the sandbox forbids.
fn is_denied(command: &Value) -> bool {
    match command.text("/status") {
        "failed" => command.text("/aggregated_output").contains("Read-only file system"),
        status => status == "declined",
    }
}

/// Gives a warning if a key would be billed in place of a subscription.
async fn check_login(program: &AgentProgram, root: &Path) -> Result<Option<String>> {
    let status = program.ask(program.query(&["login", "status"], root), &mut ignore_lines).await;
    if let Some(status) = status.filter(|status| status.ending.is_success()) {
        let has_plan = [status.stdout, status.stderr].concat().contains("using ChatGPT");
        let is_billed = has_plan && program.has_variable(KEY_VARIABLE);
        return Ok(is_billed.then(|| program.billing_warning(KEY_VARIABLE)));
    }
    // That knows only of a stored login. The slower report also knows of keys and other providers.
    let report = program.ask(program.query(&["doctor", "--json"], root), &mut ignore_lines).await;
    let report: Value =
        report.and_then(|it| serde_json::from_str(&it.stdout).ok()).unwrap_or_default();
    let check = &report["checks"]["auth.credentials"];
    match check.text("/status") {
        "fail" => Err(Codex::HINTS.not_logged_in(&program.name, check.text("/summary"))),
        _ => Ok(None),
    }
}

async fn try_sandbox(program: &AgentProgram, root: &Path) -> Option<String> {
    let trial = program.query(&["sandbox", "--", "true"], root);
    let trial = program.ask(trial, &mut ignore_lines).await?;
    // With 2 it refuses the arguments, which differ between releases.
    let has_failed = matches!(trial.ending, Ending::Exited(1 | 3..));
    (has_failed && program.settings.sandbox).then(|| {
        let cause = one_line(trial.stderr.lines().last().unwrap_or_default(), 200);
        format!(
            "codex's own sandbox does not start here, so its commands would fail: {cause}. To do \
             without it, set `agent.sandbox` to false."
        )
    })
}

/// Classifies an error. Codex reports only text, which contains the HTTP status.
fn classify_error(message: &str) -> ReportedError {
    let status = ["unexpected status ", "last status: "]
        .into_iter()
        .find_map(|phrase| message.split_once(phrase)?.1.get(..3)?.parse().ok());
    ReportedError::from_status(status, message)
}
