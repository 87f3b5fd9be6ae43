//! Gemini CLI, with its prompt on stdin.

use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{AgentInvocation, HeadlessCli, InvocationParams};
use crate::adapters::agents::access::AgentAccess;
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::command_rules::FILE_COMMANDS;
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::program::AgentProgram;
use crate::adapters::agents::reported_error::{ReportedError, ReportedErrorKind};
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::adapters::process::{Ending, ignore_lines};
use crate::domain::agent::Usage;
use crate::domain::error::Result;
use crate::domain::outage::names_outage;

const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];
const SHELL_TOOL: &str = "run_shell_command";
const DENY: &str = "decision = \"deny\"\npriority = 999";
const EXIT_NOT_LOGGED_IN: i32 = 41;

#[derive(Default)]
pub struct Gemini {
    /// The error from the final event. Its HTTP status arrives later, as the exit code.
    error: Option<String>,
}

#[async_trait]
impl HeadlessCli for Gemini {
    const REPORTS_COST: bool = false;
    const HINTS: AgentHints = AgentHints {
        login: "Run `gemini` and sign in, or set GEMINI_API_KEY",
        allow_edits: "Remove the policy that denies write_file or replace from Gemini CLI's \
                      settings, or change `--approval-mode` in `agent.args`",
    };
    const FLAGS: &[KnownFlag] = &[
        KnownFlag(&["-o", "--output-format"], FlagArity::One, FlagKind::Reserved),
        KnownFlag(&["-m", "--model"], FlagArity::One, FlagKind::Model),
        KnownFlag(&["--approval-mode"], FlagArity::One, FlagKind::Mode),
        KnownFlag(&["--allowed-tools", "--admin-policy"], FlagArity::Many, FlagKind::Grant),
        KnownFlag(&["-y", "--yolo"], FlagArity::Zero, FlagKind::Bypass),
    ];

    /// With no prompt, it checks its login and then exits.
    async fn examine(program: &AgentProgram, root: &Path) -> Result<Vec<String>> {
        // Of a key it could tell only that it is there.
        if !program.is_unwrapped() || program.has_variable("GEMINI_API_KEY") {
            return Ok(Vec::new());
        }
        let query = program.query(&["--output-format", "stream-json", "--skip-trust"], root);
        match program.ask(query, &mut ignore_lines).await {
            Some(it)
                if it.ending == Ending::Exited(EXIT_NOT_LOGGED_IN) && !names_outage(&it.stderr) =>
            {
                Err(Self::HINTS.not_logged_in(&program.name, &it.stderr))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn invocation(&mut self, params: &InvocationParams) -> AgentInvocation {
        let mut line = AgentInvocation::new(["--output-format", "stream-json", "--skip-trust"]);
        if !params.user.chooses_mode() {
            let mode = if params.access == AgentAccess::Read { "default" } else { "auto_edit" };
            line.push(["--approval-mode", mode]);
        }
        if !params.user.has(FlagKind::Bypass) {
            line.push_file("--policy", params.scratch.join("policy.toml"), policy(params));
            // Passing any policy stops it from loading the user's own.
            let own = params.program.folder("GEMINI_CLI_HOME", "");
            line.push(
                own.map(|home| format!("--policy={}", home.join(".gemini/policies").display())),
            );
        }
        line.push(params.call.conversation_id.iter().map(|id| format!("--resume={id}")));
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        match event.text("/type") {
            "init" => {
                tracker.set_model(event.text("/model"));
                tracker.set_conversation_id(event.text("/session_id"));
            }
            "message" if event["role"] == "assistant" => {
                tracker.append_to_message(event.text("/content"))
            }
            "tool_use" => {
                let (tool, input) = (event.text("/tool_name"), &event["parameters"]);
                tracker.record_tool_use(tool, input);
                tracker.track_tool(event.text("/tool_id"), tool, input, EDIT_TOOLS.contains(&tool));
            }
            "tool_result" => {
                if let "policy_violation" | "tool_not_registered" = event.text("/error/type") {
                    tracker.deny_tool(event.text("/tool_id"));
                }
            }
            "result" => {
                let (read, written) = ("/stats/input_tokens", "/stats/output_tokens");
                // The total also counts thinking, which is billed as output.
                let rest = event.count("/stats/total_tokens").saturating_sub(event.count(read));
                tracker.usage = Usage::new(event.count(read), event.count(written).max(rest), None);
                if event["status"] == "success" {
                    tracker.mark_finished();
                } else if event.text("/error/type") != "FatalCancellationError" {
                    let message = event.text("/error/message");
                    tracker.mark_failed(ReportedError::from_status(None, message));
                    self.error = Some(message.to_owned());
                }
            }
            _ => {}
        }
    }

    fn read_log(&mut self, line: &str, tracker: &mut CallTracker) {
        if let Some(notice) = line.strip_prefix("Attempt ")
            && let Some((_, error)) = notice.split_once(" failed")
        {
            let status = error.strip_prefix(" with status ").and_then(|s| s.get(..3)?.parse().ok());
            tracker.mark_retrying(ReportedError::from_status(status, line));
        }
    }

    fn read_exit(&mut self, code: i32, stderr: &str, tracker: &mut CallTracker) {
        let message = self.error.as_deref().unwrap_or(stderr);
        // A failed request makes it exit with the HTTP status, modulo 256.
        let status = u64::try_from(code).ok().filter(|code| *code >= 144).map(|code| code + 256);
        match code {
            EXIT_NOT_LOGGED_IN if names_outage(message) => {
                tracker.mark_failed(ReportedError::new(ReportedErrorKind::Outage, message))
            }
            EXIT_NOT_LOGGED_IN => {
                tracker.mark_failed(ReportedError::new(ReportedErrorKind::Login, message))
            }
            52 | 55 => tracker.mark_failed(ReportedError::new(ReportedErrorKind::Setup, message)),
            _ if self.error.is_some() => {
                tracker.mark_failed(ReportedError::from_status(status, message))
            }
            _ => {}
        }
    }
}

/// Builds the rules for Gemini's policy engine. The user's rules override what we allow, but not
/// what we deny.
fn policy(params: &InvocationParams) -> String {
    // Leaving plan mode approves everything from then on.
    let mut denied = vec!["enter_plan_mode", "exit_plan_mode"];
    let mut rules = Vec::new();
    match params.access {
        AgentAccess::Read => denied.extend(EDIT_TOOLS.into_iter().chain([SHELL_TOOL, "mcp_*"])),
        AgentAccess::Edit => denied.push(SHELL_TOOL),
        AgentAccess::Develop => {
            let only_listed = params.commands.allowed.as_ref().map(|listed| {
                let starts = listed.iter().map(String::as_str).chain(FILE_COMMANDS);
                format!("commandPrefix = {}\n", json!(starts.collect::<Vec<_>>()))
            });
            rules.push(format!(
                "toolName = {SHELL_TOOL:?}\n{}allowRedirection = true\n\
                 decision = \"allow\"\npriority = 0",
                only_listed.unwrap_or_default(),
            ));
            rules.extend(params.commands.simple_denied_patterns().map(|pattern| {
                format!("toolName = {SHELL_TOOL:?}\ncommandRegex = {}\n{DENY}", json!(pattern))
            }));
        }
    }
    rules.push(format!("toolName = {}\n{DENY}", json!(denied)));
    rules.iter().map(|rule| format!("[[rule]]\n{rule}\n")).collect()
}
