//! Claude Code, as `claude --print`.

use jiff::Timestamp;
use serde_json::Value;

use super::{Dialect, Invocation, Setting};
use crate::adapters::agents::access::{Access, PUBLISHING_COMMANDS, development_commands};
use crate::adapters::agents::account::{Account, Remedies};
use crate::adapters::agents::arguments::{Flag, Meaning, Takes};
use crate::adapters::agents::json::Fields;
use crate::adapters::agents::trouble::{Cause, Reset, Trouble};
use crate::domain::agent::Usage;

const EDIT_TOOLS: [&str; 3] = ["Edit", "MultiEdit", "Write"];

#[derive(Default)]
pub struct Claude {
    /// The model's latest reply, whose usage comes again with each of its blocks.
    reply_id: String,
    /// The `error` field of that reply.
    reply_error: String,
    limit_resets_at: Option<Timestamp>,
}

impl Dialect for Claude {
    const REPORTS_COST: bool = true;
    const REMEDIES: Remedies = Remedies {
        login: "Run `claude` and log in, or set ANTHROPIC_API_KEY",
        allow_edits: "Remove the rule that denies Edit or Write from Claude Code's settings, or \
                      change `--permission-mode` in `agent.args`",
    };
    const FLAGS: &[Flag] = &[
        Flag(&["--output-format", "--input-format"], Takes::One, Meaning::Reserved),
        Flag(&["--model"], Takes::One, Meaning::Model),
        Flag(&["--permission-mode"], Takes::One, Meaning::Mode),
        Flag(&["--allowedTools", "--allowed-tools", "--tools"], Takes::Many, Meaning::Grant),
        Flag(&["--allow-dangerously-skip-permissions"], Takes::Nothing, Meaning::Grant),
        Flag(&["--dangerously-skip-permissions"], Takes::Nothing, Meaning::Bypass),
    ];

    fn invocation(setting: &Setting) -> Invocation {
        let mut line = Invocation::new(["--print", "--output-format", "stream-json", "--verbose"]);
        let rule = |command: &str| format!("Bash({command} *)");
        match setting.access {
            // Plan mode still runs some commands, so the tools themselves are taken away.
            Access::Read => line.push(["--tools", "Read,Grep,Glob", "--disallowedTools", "mcp__*"]),
            _ if setting.user.gives(Meaning::Bypass) => {}
            Access::Edit => line.push(["--tools", "Read,Grep,Glob,Edit,Write"]),
            // `acceptEdits` allows file commands by itself, and only inside the project.
            Access::Develop => {
                line.push(["--allowedTools"]);
                line.push(development_commands(setting.test_commands).map(rule));
                line.push(["--disallowedTools"]);
                line.push(PUBLISHING_COMMANDS.map(rule));
            }
        }
        if !setting.user.chooses_mode() {
            let mode = if setting.access == Access::Read { "dontAsk" } else { "acceptEdits" };
            line.push(["--permission-mode", mode]);
        }
        line
    }

    fn read_event(&mut self, event: &Value, account: &mut Account) {
        match (event.text("/type"), event.text("/subtype")) {
            ("system", "init") => {
                let can_edit = |tool: &Value| tool == "Edit" || tool == "Write";
                if event["tools"].as_array().is_some_and(|tools| !tools.iter().any(can_edit)) {
                    account.refused_edit("");
                }
            }
            ("system", "api_retry") => {
                let (error, status) = (event.text("/error"), event["error_status"].as_u64());
                let shown = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
                let trouble = trouble(error, status, &format!("{error}{shown}"));
                // A login that expires in mid-conversation is renewed by the first retry.
                if !self.reply_id.is_empty() && event.count("/attempt") == 1 {
                    account.retries(trouble);
                } else {
                    account.retries_unless_hopeless(trouble);
                }
            }
            ("rate_limit_event", _) => {
                self.limit_resets_at = event["rate_limit_info"]["resetsAt"]
                    .as_i64()
                    .filter(|_| event.text("/rate_limit_info/status") == "rejected")
                    .and_then(|seconds| Timestamp::from_second(seconds).ok());
            }
            ("assistant", _) => self.read_reply(event, account),
            ("result", _) => self.read_result(event, account),
            _ => {}
        }
    }
}

impl Claude {
    fn read_reply(&mut self, event: &Value, account: &mut Account) {
        event.text("/error").clone_into(&mut self.reply_error);
        if self.reply_id != event.text("/message/id") {
            event.text("/message/id").clone_into(&mut self.reply_id);
            account.usage += tokens(&event["message"]["usage"]);
        }
        for block in event.items("/message/content") {
            match block.text("/type") {
                "text" => account.says(block.text("/text")),
                "tool_use" => account.uses_tool(block.text("/name"), &block["input"]),
                _ => {}
            }
        }
    }

    fn read_result(&self, event: &Value, account: &mut Account) {
        account.usage = total_usage(event);
        for denial in event.items("/permission_denials") {
            if EDIT_TOOLS.contains(&denial.text("/tool_name")) {
                account.refused_edit(denial.text("/tool_input/file_path"));
            }
        }
        // `subtype` reads "success" even when the service failed.
        if event["is_error"] == false {
            account.set_message(event.text("/result"));
            return account.finishes();
        }
        let message = event.first_text(&["/result", "/errors/0", "/subtype"]);
        let mut trouble = match event.text("/terminal_reason") {
            "prompt_too_long" => Trouble::new(Cause::Context, message),
            "max_turns" | "budget_exhausted" => Trouble::new(Cause::Other, message),
            _ => trouble(&self.reply_error, event["api_error_status"].as_u64(), message),
        };
        trouble.reset = self.limit_resets_at.map(Reset::At).or(trouble.reset);
        account.fails(trouble);
    }
}

fn trouble(error: &str, status: Option<u64>, message: &str) -> Trouble {
    let cause = match error {
        "authentication_failed" => Cause::Login,
        "billing_error" => Cause::Credit,
        "rate_limit" => Cause::Busy,
        _ => Cause::of(status, message),
    };
    Trouble::new(cause, message)
}

fn tokens(usage: &Value) -> Usage {
    let read = ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
    Usage::new(usage.sum(&read), usage.count("/output_tokens"), None)
}

/// `modelUsage` takes in what subagents used, and `usage` does not.
fn total_usage(result: &Value) -> Usage {
    let mut total = Usage::default();
    for model in result["modelUsage"].as_object().into_iter().flat_map(|models| models.values()) {
        let read = ["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"];
        total += Usage::new(model.sum(&read), model.count("/outputTokens"), None);
    }
    if total.tokens() == 0 {
        total = tokens(&result["usage"]);
    }
    total += Usage::new(0, 0, result["total_cost_usd"].as_f64());
    total
}
