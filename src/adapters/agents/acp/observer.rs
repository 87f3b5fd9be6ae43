//! Reads what an ACP agent sends, and answers its requests for permission.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    ContentBlock, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SelectedPermissionOutcome, SessionUpdate, ToolCallContent, ToolCallId, ToolCallUpdate,
    ToolKind,
};
use agent_client_protocol::{Error, ErrorCode};
use serde_json::Value;

use crate::adapters::agents::access::{Access, is_inside};
use crate::adapters::agents::account::Account;
use crate::adapters::agents::call::AgentCall;
use crate::adapters::agents::json::Fields;
use crate::adapters::agents::trouble::{Cause, Trouble};
use crate::domain::agent::Usage;

const TOOLS_REMEMBERED: usize = 64;

/// What is known of a tool call. Each message about one carries only what has changed.
struct Tool {
    id: ToolCallId,
    kind: ToolKind,
    reaches_outside: bool,
}

pub struct Observer {
    pub account: Account,
    access: Access,
    root: PathBuf,
    tools: VecDeque<Tool>,
    has_rejected: bool,
}

impl Observer {
    pub fn new(call: &AgentCall) -> Self {
        let (account, access, root) = (Account::new(call), call.role.into(), call.root.clone());
        Self { account, access, root, tools: VecDeque::new(), has_rejected: false }
    }

    pub fn read_update(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(piece) = chunk.content {
                    self.account.says_more(&piece.text);
                }
            }
            SessionUpdate::ToolCall(call) => {
                let input = call.raw_input.as_ref().filter(|_| !call.title.contains(' '));
                self.account.uses_tool(&call.title, input.unwrap_or(&Value::Null));
                self.learn(&call.into());
            }
            SessionUpdate::ToolCallUpdate(update) => _ = self.learn(&update),
            SessionUpdate::UsageUpdate(usage) => {
                // The cost is the session's so far, and a session is one call.
                let cost = usage.cost.filter(|cost| cost.currency == "USD" && cost.amount >= 0.0);
                let total = &mut self.account.usage.cost_usd;
                *total = cost.map(|cost| cost.amount).or(*total);
            }
            _ => {}
        }
    }

    /// Chooses by kind, since ids and names differ between agents, and never grants for always.
    pub fn answer(&mut self, request: &RequestPermissionRequest) -> RequestPermissionOutcome {
        let access = self.access;
        let tool = self.learn(&request.tool_call);
        let is_allowed = match tool.kind {
            ToolKind::Read | ToolKind::Search | ToolKind::Think => true,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
                access >= Access::Edit && !tool.reaches_outside
            }
            ToolKind::Execute | ToolKind::Fetch => access >= Access::Develop,
            _ => false,
        };
        let offered = |kind| request.options.iter().find(|option| option.kind == kind);
        let allowance = offered(PermissionOptionKind::AllowOnce).filter(|_| is_allowed);
        self.has_rejected |= allowance.is_none();
        match allowance.or_else(|| offered(PermissionOptionKind::RejectOnce)) {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        }
    }

    pub fn read_response(&mut self, response: &Value) {
        let usage = &response["usage"];
        // Agents differ on whether `inputTokens` takes in cached tokens. The total always does.
        let written = usage.sum(&["/outputTokens", "/thoughtTokens"]);
        let read = usage.count("/totalTokens").saturating_sub(written);
        self.account.usage += Usage::new(read.max(usage.count("/inputTokens")), written, None);
        let stopped = |cause, reason| Trouble::new(cause, &format!("it stopped with `{reason}`"));
        match response.text("/stopReason") {
            "end_turn" => self.account.finishes(),
            // Some agents end their turn so when a request is rejected.
            "cancelled" if self.has_rejected => self.account.finishes(),
            reason @ "max_tokens" => self.account.fails(stopped(Cause::Context, reason)),
            reason => self.account.fails(stopped(Cause::Other, reason)),
        }
    }

    pub fn read_error(&mut self, error: &Error) {
        // Some agents give the HTTP status as the code, and others name the error in `data`.
        let status = u64::try_from(i32::from(error.code)).ok();
        let data = error.data.as_ref().map(Value::to_string).unwrap_or_default();
        let text = format!("{} {data}", error.message);
        let cause = match error.code {
            ErrorCode::AUTH_REQUIRED => Cause::Login,
            _ => Cause::of(status, &text),
        };
        self.account.fails(Trouble::new(cause, &text));
    }

    fn learn(&mut self, update: &ToolCallUpdate) -> &Tool {
        let known = self.tools.iter().position(|tool| tool.id == update.tool_call_id);
        let mut tool = known.and_then(|at| self.tools.remove(at)).unwrap_or_else(|| Tool {
            id: update.tool_call_id.clone(),
            kind: ToolKind::Other,
            reaches_outside: false,
        });
        tool.kind = update.fields.kind.unwrap_or(tool.kind);
        tool.reaches_outside |= paths(update).any(|path| !is_inside(&self.root, path));
        self.tools.truncate(TOOLS_REMEMBERED);
        self.tools.push_front_mut(tool)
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
