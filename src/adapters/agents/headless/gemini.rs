//! Gemini CLI, with its prompt on stdin.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{Dialect, Invocation, Setting};
use crate::adapters::agents::access::{
    Access, FILE_COMMANDS, PUBLISHING_COMMANDS, development_commands,
};
use crate::adapters::agents::account::{Account, Remedies};
use crate::adapters::agents::arguments::{Flag, Meaning, Takes};
use crate::adapters::agents::json::Fields;
use crate::adapters::agents::trouble::{Cause, Trouble};
use crate::domain::agent::Usage;

const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];
const SHELL_TOOL: &str = "run_shell_command";
const DENY: &str = "decision = \"deny\"\npriority = 999";
const EDITS_REMEMBERED: usize = 32;

#[derive(Default)]
pub struct Gemini {
    /// The ids and paths of the latest edits, since a result names only the id.
    edits: VecDeque<(String, String)>,
    /// The error of the final event, whose status comes later, as the exit code.
    error: Option<String>,
}

impl Dialect for Gemini {
    const REPORTS_COST: bool = false;
    const REMEDIES: Remedies = Remedies {
        login: "Run `gemini` and sign in, or set GEMINI_API_KEY",
        allow_edits: "Remove the policy that denies write_file or replace from Gemini CLI's \
                      settings, or change `--approval-mode` in `agent.args`",
    };
    const FLAGS: &[Flag] = &[
        Flag(&["-o", "--output-format"], Takes::One, Meaning::Reserved),
        Flag(&["-m", "--model"], Takes::One, Meaning::Model),
        Flag(&["--approval-mode"], Takes::One, Meaning::Mode),
        Flag(&["--allowed-tools", "--admin-policy"], Takes::Many, Meaning::Grant),
        Flag(&["-y", "--yolo"], Takes::Nothing, Meaning::Bypass),
    ];

    fn invocation(setting: &Setting) -> Invocation {
        let mut line = Invocation::new(["--output-format", "stream-json", "--skip-trust"]);
        if !setting.user.chooses_mode() {
            let mode = if setting.access == Access::Read { "default" } else { "auto_edit" };
            line.push(["--approval-mode", mode]);
        }
        if !setting.user.gives(Meaning::Bypass) {
            line.file = Some(("--policy", policy(setting)));
            // Naming any policy stops it from loading the user's own.
            line.push(setting.home.map(|home| {
                format!("--policy={}", home.join(".gemini").join("policies").display())
            }));
        }
        line
    }

    fn read_event(&mut self, event: &Value, account: &mut Account) {
        match event.text("/type") {
            "message" if event["role"] == "assistant" => account.says_more(event.text("/content")),
            "tool_use" => {
                account.uses_tool(event.text("/tool_name"), &event["parameters"]);
                if EDIT_TOOLS.contains(&event.text("/tool_name")) {
                    let path = event.text("/parameters/file_path");
                    self.edits.truncate(EDITS_REMEMBERED);
                    self.edits.push_front((event.text("/tool_id").into(), path.into()));
                }
            }
            "tool_result" => {
                let edit = self.edits.iter().find(|(id, _)| id == event.text("/tool_id"));
                if let Some((_, path)) = edit
                    && let "policy_violation" | "tool_not_registered" = event.text("/error/type")
                {
                    account.refused_edit(path);
                }
            }
            "result" => {
                let (read, written) = ("/stats/input_tokens", "/stats/output_tokens");
                // The total also counts thinking, which is billed as output.
                let rest = event.count("/stats/total_tokens").saturating_sub(event.count(read));
                account.usage = Usage::new(event.count(read), event.count(written).max(rest), None);
                if event["status"] == "success" {
                    account.finishes();
                } else {
                    self.error = Some(event.text("/error/message").to_owned());
                }
            }
            _ => {}
        }
    }

    fn read_log(&mut self, line: &str, account: &mut Account) {
        if let Some(notice) = line.strip_prefix("Attempt ")
            && let Some((_, error)) = notice.split_once(" failed")
        {
            let status = error.strip_prefix(" with status ").and_then(|s| s.get(..3)?.parse().ok());
            account.retries(Trouble::reported(status, line));
        }
    }

    fn read_exit(&mut self, code: i32, stderr: &str, account: &mut Account) {
        let message = self.error.as_deref().unwrap_or(stderr);
        // A failed request makes it exit with the HTTP status, modulo 256.
        let status = u64::try_from(code).ok().filter(|code| *code >= 144).map(|code| code + 256);
        match code {
            41 => account.fails(Trouble::new(Cause::Login, message)),
            52 | 55 => account.fails(Trouble::new(Cause::Setup, message)),
            _ if self.error.is_some() => account.fails(Trouble::reported(status, message)),
            _ => {}
        }
    }
}

/// The rules for its policy engine. The user's own outrank what we allow, but not what we deny.
fn policy(setting: &Setting) -> String {
    // Leaving plan mode approves everything from then on.
    let mut denied = vec!["enter_plan_mode", "exit_plan_mode"];
    let mut rules = Vec::new();
    match setting.access {
        Access::Read => denied.extend(EDIT_TOOLS.into_iter().chain([SHELL_TOOL, "mcp_*"])),
        Access::Edit => denied.push(SHELL_TOOL),
        Access::Develop => {
            let allowed = development_commands(setting.test_commands).chain(FILE_COMMANDS);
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
