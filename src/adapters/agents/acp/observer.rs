//! Reads an ACP agent's updates and answers its permission requests.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    ContentBlock, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SelectedPermissionOutcome, SessionUpdate, ToolCallContent, ToolCallId, ToolCallUpdate,
    ToolKind,
};
use agent_client_protocol::{Error, ErrorCode};
use serde::Deserialize;
use serde_json::Value;

use crate::adapters::agents::access::{AgentAccess, is_inside};
use crate::adapters::agents::call::AgentCall;
use crate::adapters::agents::command_rules::CommandRules;
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::reported_error::{ReportedError, ReportedErrorKind};
use crate::adapters::agents::tracker::CallTracker;
use crate::domain::agent::Usage;

const MAX_TRACKED_TOOLS: usize = 64;

/// The accumulated state of a tool call. Each update carries only the fields that changed.
struct AcpToolCall {
    id: ToolCallId,
    kind: ToolKind,
    reaches_outside: bool,
    title: String,
    command: Option<String>,
}

pub struct AcpObserver {
    pub tracker: CallTracker,
    access: AgentAccess,
    root: PathBuf,
    commands: CommandRules,
    tools: VecDeque<AcpToolCall>,
    has_rejected: bool,
}

impl AcpObserver {
    pub fn new(call: &AgentCall, commands: CommandRules) -> Self {
        let (tracker, access, root) = (CallTracker::new(call), call.role.into(), call.root.clone());
        Self { tracker, access, root, commands, tools: VecDeque::new(), has_rejected: false }
    }

    pub fn read_update(&mut self, update: SessionUpdate) {
        track(&update, &mut self.tracker);
        match update {
            SessionUpdate::ToolCall(call) => _ = self.update_tool(&call.into()),
            SessionUpdate::ToolCallUpdate(update) => _ = self.update_tool(&update),
            SessionUpdate::UsageUpdate(usage) => {
                // The cost is cumulative for the session.
                let cost = usage.cost.filter(|cost| cost.currency == "USD" && cost.amount >= 0.0);
                let added = self.tracker.added_usage(Usage::new(0, 0, cost.map(|it| it.amount)));
                self.tracker.usage.cost_usd = added.cost_usd.or(self.tracker.usage.cost_usd);
            }
            _ => {}
        }
    }

    /// Answers a permission request. The option is chosen by kind, since ids and names differ
    /// between agents, and "allow always" is never chosen.
    pub fn answer(&mut self, request: &RequestPermissionRequest) -> RequestPermissionOutcome {
        let access = self.access;
        let tool = self.update_tool(&request.tool_call);
        // Where there is no input, the title of a command is the command, at times in backticks.
        let action =
            tool.command.clone().unwrap_or_else(|| tool.title.trim_matches('`').to_owned());
        let is_allowed = match tool.kind {
            ToolKind::Read | ToolKind::Search | ToolKind::Think => true,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
                access >= AgentAccess::Edit && !tool.reaches_outside
            }
            ToolKind::Execute => access >= AgentAccess::Develop && !self.commands.denies(&action),
            ToolKind::Fetch => access >= AgentAccess::Develop,
            _ => false,
        };
        let offered = |kind| request.options.iter().find(|option| option.kind == kind);
        let allowance = offered(PermissionOptionKind::AllowOnce).filter(|_| is_allowed);
        if allowance.is_none() {
            self.has_rejected = true;
            self.tracker.record_denial(if action.is_empty() { "an unnamed tool" } else { &action });
        }
        match allowance.or_else(|| offered(PermissionOptionKind::RejectOnce)) {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        }
    }

    pub fn read_response(&mut self, response: &Value) {
        let usage = &response["usage"];
        // Agents differ on whether `inputTokens` includes cached tokens. The total always does.
        let written = usage.sum(&["/outputTokens", "/thoughtTokens"]);
        let read = usage.count("/totalTokens").saturating_sub(written);
        self.tracker.usage += Usage::new(read.max(usage.count("/inputTokens")), written, None);
        let stopped =
            |kind, reason| ReportedError::new(kind, &format!("it stopped with `{reason}`"));
        match response.text("/stopReason") {
            "end_turn" => self.tracker.mark_finished(),
            // Some agents report this stop reason when a request is rejected.
            "cancelled" if self.has_rejected => self.tracker.mark_finished(),
            reason @ "max_tokens" => {
                self.tracker.mark_failed(stopped(ReportedErrorKind::ContextTooLong, reason))
            }
            reason => self.tracker.mark_failed(stopped(ReportedErrorKind::Other, reason)),
        }
    }

    pub fn read_error(&mut self, error: &Error) {
        // Some agents give the HTTP status as the code, and others name the error in `data`.
        let status = u64::try_from(i32::from(error.code)).ok();
        let data = error.data.as_ref().map(Value::to_string).unwrap_or_default();
        let text = format!("{} {data}", error.message);
        let kind = match error.code {
            ErrorCode::AUTH_REQUIRED => ReportedErrorKind::Login,
            _ => ReportedErrorKind::classify(status, &text),
        };
        self.tracker.mark_failed(ReportedError::new(kind, &text));
    }

    fn update_tool(&mut self, update: &ToolCallUpdate) -> &AcpToolCall {
        let known = self.tools.iter().position(|tool| tool.id == update.tool_call_id);
        let mut tool = known.and_then(|at| self.tools.remove(at)).unwrap_or_else(|| AcpToolCall {
            id: update.tool_call_id.clone(),
            kind: ToolKind::Other,
            reaches_outside: false,
            title: String::new(),
            command: None,
        });
        tool.kind = update.fields.kind.unwrap_or(tool.kind);
        tool.title = update.fields.title.clone().unwrap_or(tool.title);
        tool.command = update.fields.raw_input.as_ref().and_then(command).or(tool.command);
        tool.reaches_outside |= paths(update).any(|path| !is_inside(&self.root, path));
        self.tools.truncate(MAX_TRACKED_TOOLS);
        self.tools.push_front_mut(tool)
    }
}

/// Reads one line of a transcript.
pub fn read_message(message: &Value, tracker: &mut CallTracker) {
    if let Ok(update) = SessionUpdate::deserialize(&message["params"]["update"]) {
        track(&update, tracker);
    }
}

/// Notes what the agent says and does.
fn track(update: &SessionUpdate, tracker: &mut CallTracker) {
    match update {
        SessionUpdate::AgentMessageChunk(chunk)
            if let ContentBlock::Text(piece) = &chunk.content =>
        {
            tracker.append_to_message(&piece.text);
        }
        SessionUpdate::ToolCall(call) => {
            let input = call.raw_input.as_ref().filter(|_| !call.title.contains(' '));
            tracker.record_tool_use(&call.title, input.unwrap_or(&Value::Null));
        }
        _ => {}
    }
}

/// The command in a tool's input: a line, or the words of one, such as `sh -c LINE`.
fn command(input: &Value) -> Option<String> {
    let words: Vec<_> = input.items("/command").iter().filter_map(Value::as_str).collect();
    match words[..] {
        [] => input["command"].as_str().map(str::to_owned),
        [_, "-c" | "-lc", line] => Some(line.to_owned()),
        _ => Some(words.join(" ")),
    }
}

fn paths(update: &ToolCallUpdate) -> impl Iterator<Item = &Path> {
    let located = update.fields.locations.iter().flatten().map(|location| location.path.as_path());
    let changed = update.fields.content.iter().flatten().filter_map(|content| match content {
        ToolCallContent::Diff(diff) => Some(diff.path.as_path()),
        _ => None,
    });
    located.chain(changed)
}
