//! Gemini CLI, with its prompt on stdin.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{AgentInvocation, HeadlessCli, InvocationParams};
use crate::adapters::agents::access::{
    AgentAccess, FILE_COMMANDS, PUBLISHING_COMMANDS, development_commands,
};
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::reported_error::{ReportedError, ReportedErrorKind};
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::domain::agent::Usage;

const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];
const SHELL_TOOL: &str = "run_shell_command";
const DENY: &str = "decision = \"deny\"\npriority = 999";
const MAX_TRACKED_EDITS: usize = 32;

#[derive(Default)]
pub struct Gemini {
    /// The ids and paths of the latest edits, since a result names only the id.
    edits: VecDeque<(String, String)>,
    /// The error from the final event. Its HTTP status arrives later, as the exit code.
    error: Option<String>,
}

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

    fn invocation(params: &InvocationParams) -> AgentInvocation {
        let mut line = AgentInvocation::new(["--output-format", "stream-json", "--skip-trust"]);
        if !params.user.chooses_mode() {
            let mode = if params.access == AgentAccess::Read { "default" } else { "auto_edit" };
            line.push(["--approval-mode", mode]);
        }
        if !params.user.has(FlagKind::Bypass) {
            line.file = Some(("--policy", policy(params)));
            // Passing any policy stops it from loading the user's own.
            line.push(params.home.map(|home| {
                format!("--policy={}", home.join(".gemini").join("policies").display())
            }));
        }
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        match event.text("/type") {
            "message" if event["role"] == "assistant" => {
                tracker.append_to_message(event.text("/content"))
            }
            "tool_use" => {
                tracker.record_tool_use(event.text("/tool_name"), &event["parameters"]);
                if EDIT_TOOLS.contains(&event.text("/tool_name")) {
                    let path = event.text("/parameters/file_path");
                    self.edits.truncate(MAX_TRACKED_EDITS);
                    self.edits.push_front((event.text("/tool_id").into(), path.into()));
                }
            }
            "tool_result" => {
                let edit = self.edits.iter().find(|(id, _)| id == event.text("/tool_id"));
                if let Some((_, path)) = edit
                    && let "policy_violation" | "tool_not_registered" = event.text("/error/type")
                {
                    tracker.record_refused_edit(path);
                }
            }
            "result" => {
                let (read, written) = ("/stats/input_tokens", "/stats/output_tokens");
                // The total also counts thinking, which is billed as output.
                let rest = event.count("/stats/total_tokens").saturating_sub(event.count(read));
                tracker.usage = Usage::new(event.count(read), event.count(written).max(rest), None);
                if event["status"] == "success" {
                    tracker.mark_finished();
                } else {
                    self.error = Some(event.text("/error/message").to_owned());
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
            41 => tracker.mark_failed(ReportedError::new(ReportedErrorKind::Login, message)),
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
            let allowed = development_commands(params.test_commands).chain(FILE_COMMANDS);
            rules.push(format!(
                "toolName = {SHELL_TOOL:?}\ncommandPrefix = {}\nallowRedirection = true\n\
                 decision = \"allow\"\npriority = 0",
                json!(allowed.collect::<Vec<_>>()),
            ));
            rules.push(format!(
                "toolName = {SHELL_TOOL:?}\ncommandPrefix = {}\n{DENY}",
                json!(PUBLISHING_COMMANDS),
            ));
        }
    }
    rules.push(format!("toolName = {}\n{DENY}", json!(denied)));
    rules.iter().map(|rule| format!("[[rule]]\n{rule}\n")).collect()
}
