//! Claude Code, as `claude --print`.

use jiff::Timestamp;
use serde_json::Value;

use super::{AgentInvocation, HeadlessCli, InvocationParams};
use crate::adapters::agents::access::{AgentAccess, PUBLISHING_COMMANDS, development_commands};
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::reported_error::{LimitReset, ReportedError, ReportedErrorKind};
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::domain::agent::Usage;

const EDIT_TOOLS: [&str; 3] = ["Edit", "MultiEdit", "Write"];

#[derive(Default)]
pub struct Claude {
    /// The model's latest reply. Its usage is repeated with each of its content blocks.
    reply_id: String,
    /// The `error` field of that reply.
    reply_error: String,
    limit_resets_at: Option<Timestamp>,
}

impl HeadlessCli for Claude {
    const REPORTS_COST: bool = true;
    const HINTS: AgentHints = AgentHints {
        login: "Run `claude` and log in, or set ANTHROPIC_API_KEY",
        allow_edits: "Remove the rule that denies Edit or Write from Claude Code's settings, or \
                      change `--permission-mode` in `agent.args`",
    };
    const FLAGS: &[KnownFlag] = &[
        KnownFlag(&["--output-format", "--input-format"], FlagArity::One, FlagKind::Reserved),
        KnownFlag(&["--model"], FlagArity::One, FlagKind::Model),
        KnownFlag(&["--permission-mode"], FlagArity::One, FlagKind::Mode),
        KnownFlag(
            &["--allowedTools", "--allowed-tools", "--tools"],
            FlagArity::Many,
            FlagKind::Grant,
        ),
        KnownFlag(&["--allow-dangerously-skip-permissions"], FlagArity::Zero, FlagKind::Grant),
        KnownFlag(&["--dangerously-skip-permissions"], FlagArity::Zero, FlagKind::Bypass),
    ];

    fn invocation(params: &InvocationParams) -> AgentInvocation {
        let mut line =
            AgentInvocation::new(["--print", "--output-format", "stream-json", "--verbose"]);
        let rule = |command: &str| format!("Bash({command} *)");
        match params.access {
            // Plan mode still runs some commands, so the tools are removed instead.
            AgentAccess::Read => {
                line.push(["--tools", "Read,Grep,Glob", "--disallowedTools", "mcp__*"])
            }
            _ if params.user.has(FlagKind::Bypass) => {}
            AgentAccess::Edit => line.push(["--tools", "Read,Grep,Glob,Edit,Write"]),
            // `acceptEdits` allows file commands by itself, and only inside the project.
            AgentAccess::Develop => {
                line.push(["--allowedTools"]);
                line.push(development_commands(params.test_commands).map(rule));
                line.push(["--disallowedTools"]);
                line.push(PUBLISHING_COMMANDS.map(rule));
            }
        }
        if !params.user.chooses_mode() {
            let mode = if params.access == AgentAccess::Read { "dontAsk" } else { "acceptEdits" };
            line.push(["--permission-mode", mode]);
        }
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        match (event.text("/type"), event.text("/subtype")) {
            ("system", "init") => {
                let can_edit = |tool: &Value| tool == "Edit" || tool == "Write";
                if event["tools"].as_array().is_some_and(|tools| !tools.iter().any(can_edit)) {
                    tracker.record_refused_edit("");
                }
            }
            ("system", "api_retry") => {
                let (error, status) = (event.text("/error"), event["error_status"].as_u64());
                let shown = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
                let reported = classify_error(error, status, &format!("{error}{shown}"));
                // A login that expires during a call is renewed by the first retry.
                if !self.reply_id.is_empty() && event.count("/attempt") == 1 {
                    tracker.mark_retrying(reported);
                } else {
                    tracker.mark_retrying_unless_fatal(reported);
                }
            }
            ("rate_limit_event", _) => {
                self.limit_resets_at = event["rate_limit_info"]["resetsAt"]
                    .as_i64()
                    .filter(|_| event.text("/rate_limit_info/status") == "rejected")
                    .and_then(|seconds| Timestamp::from_second(seconds).ok());
            }
            ("assistant", _) => self.read_reply(event, tracker),
            ("result", _) => self.read_result(event, tracker),
            _ => {}
        }
    }
}

impl Claude {
    fn read_reply(&mut self, event: &Value, tracker: &mut CallTracker) {
        event.text("/error").clone_into(&mut self.reply_error);
        if self.reply_id != event.text("/message/id") {
            event.text("/message/id").clone_into(&mut self.reply_id);
            tracker.usage += tokens(&event["message"]["usage"]);
        }
        for block in event.items("/message/content") {
            match block.text("/type") {
                "text" => tracker.add_message(block.text("/text")),
                "tool_use" => tracker.record_tool_use(block.text("/name"), &block["input"]),
                _ => {}
            }
        }
    }

    fn read_result(&self, event: &Value, tracker: &mut CallTracker) {
        tracker.usage = total_usage(event);
        for denial in event.items("/permission_denials") {
            if EDIT_TOOLS.contains(&denial.text("/tool_name")) {
                tracker.record_refused_edit(denial.text("/tool_input/file_path"));
            }
        }
        // `subtype` reads "success" even when the service failed.
        if event["is_error"] == false {
            tracker.set_message(event.text("/result"));
            return tracker.mark_finished();
        }
        let message = event.first_text(&["/result", "/errors/0", "/subtype"]);
        let mut reported = match event.text("/terminal_reason") {
            "prompt_too_long" => ReportedError::new(ReportedErrorKind::ContextTooLong, message),
            "max_turns" | "budget_exhausted" => {
                ReportedError::new(ReportedErrorKind::Other, message)
            }
            _ => classify_error(&self.reply_error, event["api_error_status"].as_u64(), message),
        };
        reported.reset = self.limit_resets_at.map(LimitReset::At).or(reported.reset);
        tracker.mark_failed(reported);
    }
}

fn classify_error(error: &str, status: Option<u64>, message: &str) -> ReportedError {
    let kind = match error {
        "authentication_failed" => ReportedErrorKind::Login,
        "billing_error" => ReportedErrorKind::Credit,
        "rate_limit" => ReportedErrorKind::Busy,
        _ => ReportedErrorKind::classify(status, message),
    };
    ReportedError::new(kind, message)
}

fn tokens(usage: &Value) -> Usage {
    let read = ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
    Usage::new(usage.sum(&read), usage.count("/output_tokens"), None)
}

/// Sums `modelUsage`, which includes subagents. `usage` does not.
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
