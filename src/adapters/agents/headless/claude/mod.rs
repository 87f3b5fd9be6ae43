//! Claude Code, as `claude --print`.

mod login;
mod permissions;

use std::collections::VecDeque;
use std::path::Path;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use super::{AgentInvocation, HeadlessCli, InvocationParams};
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::call::AgentCall;
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::program::AgentProgram;
use crate::adapters::agents::reported_error::{LimitReset, ReportedError, ReportedErrorKind};
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::domain::agent::Usage;
use crate::domain::error::Result;

const EDIT_TOOLS: [&str; 4] = ["Edit", "MultiEdit", "NotebookEdit", "Write"];
const MAX_TRACKED_REPLIES: usize = 64;
/// It refuses a budget of nothing.
const MIN_BUDGET_USD: f64 = 0.0001;

const PROTECTED_PATH_HINT: &str = "Claude Code lets only a person edit its own settings, .git and a \
    few other files, whatever its rules allow. Make that edit yourself, or choose another agent \
    with `--agent`";

#[derive(Default)]
pub struct Claude {
    /// The latest replies, whose usage is repeated with each content block. Subagents' interleave.
    reply_ids: VecDeque<String>,
    /// The `error` field of the latest reply.
    reply_error: String,
    limit_resets_at: Option<Timestamp>,
    /// What the results so far have reported. It replaces the sum of replies, which has no cost.
    reported: Usage,
    has_our_budget: bool,
}

#[async_trait]
impl HeadlessCli for Claude {
    const REPORTS_COST: bool = true;
    const REPORTS_ON_INTERRUPT: bool = true;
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

    async fn examine(program: &AgentProgram, root: &Path) -> Result<Vec<String>> {
        login::examine(program, root).await
    }

    async fn can_turn_on_sandbox(program: &AgentProgram, call: &AgentCall) -> bool {
        permissions::can_turn_on_sandbox(program, call).await
    }

    fn invocation(&mut self, params: &InvocationParams) -> AgentInvocation {
        let InvocationParams { call, user, .. } = params;
        let mut line =
            AgentInvocation::new(["--print", "--output-format", "stream-json", "--verbose"]);
        permissions::add(&mut line, params);
        if let Some(left) = call.budget_left.filter(|_| !user.passes("--max-budget-usd")) {
            self.has_our_budget = true;
            line.push([format!("--max-budget-usd={}", left.max(MIN_BUDGET_USD))]);
        }
        line.push(call.answer_schema.iter().map(|schema| format!("--json-schema={schema}")));
        line.push(call.conversation_id.iter().map(|id| format!("--resume={id}")));
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        match (event.text("/type"), event.text("/subtype")) {
            ("system", "init") => {
                tracker.set_model(event.text("/model"));
                tracker.set_conversation_id(event.text("/session_id"));
                let can_edit = |tool: &Value| tool == "Edit" || tool == "Write";
                if event["tools"].as_array().is_some_and(|tools| !tools.iter().any(can_edit)) {
                    tracker.record_refused_edit("");
                }
            }
            ("system", "permission_denied") => {
                if event.text("/decision_reason_type") == "safetyCheck" {
                    tracker.edit_hint = Some(PROTECTED_PATH_HINT);
                }
                tracker.deny_tool(event.text("/tool_use_id"));
            }
            ("system", "api_retry") => {
                let (error, status) = (event.text("/error"), event["error_status"].as_u64());
                // With no status, there was no response at all.
                let error =
                    if error == "unknown" && status.is_none() { "network error" } else { error };
                let shown = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
                let reported = classify_error(error, status, &format!("{error}{shown}"));
                // A login that expires during a call is renewed by the first retry.
                if !self.reply_ids.is_empty() && event.count("/attempt") == 1 {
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
        // An error is given as a reply, though the model did not write it.
        if !self.reply_error.is_empty() {
            return;
        }
        let id = event.text("/message/id");
        if !self.reply_ids.iter().any(|known| known == id) {
            self.reply_ids.truncate(MAX_TRACKED_REPLIES);
            self.reply_ids.push_front(id.to_owned());
            tracker.usage += tokens(&event["message"]["usage"]);
        }
        for block in event.items("/message/content") {
            match block.text("/type") {
                "text" => tracker.add_message(block.text("/text")),
                "tool_use" => {
                    let (tool, input) = (block.text("/name"), &block["input"]);
                    tracker.record_tool_use(tool, input);
                    tracker.track_tool(block.text("/id"), tool, input, EDIT_TOOLS.contains(&tool));
                }
                _ => {}
            }
        }
    }

    fn read_result(&mut self, event: &Value, tracker: &mut CallTracker) {
        // The totals of a resumed conversation include its earlier calls.
        match event.get("model_usage_since_last_result") {
            Some(added) => self.reported += model_usage(added),
            None => self.reported = tracker.added_usage(total_usage(event)),
        }
        tracker.usage = self.reported;
        for denial in event.items("/permission_denials") {
            let (id, tool) = (denial.text("/tool_use_id"), denial.text("/tool_name"));
            tracker.track_tool(id, tool, &denial["tool_input"], EDIT_TOOLS.contains(&tool));
            tracker.deny_tool(id);
        }
        // `subtype` reads "success" even when the service failed.
        if event["is_error"] == false {
            tracker.set_message(event.text("/result"));
            return tracker.mark_finished();
        }
        let message = event.first_text(&["/result", "/errors/0", "/subtype"]);
        let mut reported = match event.text("/terminal_reason") {
            "prompt_too_long" => ReportedError::new(ReportedErrorKind::ContextTooLong, message),
            // It was interrupted, for a cause that is known to whoever did that.
            reason if reason.starts_with("aborted") => return,
            "budget_exhausted" if self.has_our_budget => {
                ReportedError::new(ReportedErrorKind::Budget, message)
            }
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
        "server_error" if status != Some(529) => ReportedErrorKind::Outage,
        _ => ReportedErrorKind::classify(status, message),
    };
    ReportedError::new(kind, message)
}

fn tokens(usage: &Value) -> Usage {
    let read = ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
    Usage::new(usage.sum(&read), usage.count("/output_tokens"), None)
}

/// Sums the usage of each model, which includes subagents'.
fn model_usage(models: &Value) -> Usage {
    let mut total = Usage::default();
    for model in models.as_object().into_iter().flat_map(|models| models.values()) {
        let read = ["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"];
        total +=
            Usage::new(model.sum(&read), model.count("/outputTokens"), model["costUSD"].as_f64());
    }
    total
}

fn total_usage(result: &Value) -> Usage {
    let by_model = model_usage(&result["modelUsage"]);
    let total = if by_model.tokens() == 0 { tokens(&result["usage"]) } else { by_model };
    Usage { cost_usd: result["total_cost_usd"].as_f64().filter(|cost| *cost >= 0.0), ..total }
}
