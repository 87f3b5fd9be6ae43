//! Codex, as `codex exec`.

use serde_json::Value;

use super::{AgentInvocation, HeadlessCli, InvocationParams};
use crate::adapters::agents::access::AgentAccess;
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::reported_error::ReportedError;
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::domain::agent::Usage;

#[derive(Default)]
pub struct Codex;

impl HeadlessCli for Codex {
    const REPORTS_COST: bool = false;
    const HINTS: AgentHints = AgentHints {
        login: "Run `codex login`",
        allow_edits: "Check that Codex's own sandbox works on this machine, or change \
                      `--sandbox` in `agent.args`",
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

    fn invocation(params: &InvocationParams) -> AgentInvocation {
        let mut line = AgentInvocation::new(["exec", "--json", "--skip-git-repo-check"]);
        if params.user.chooses_mode() {
            return line;
        }
        let sandbox =
            if params.access == AgentAccess::Read { "read-only" } else { "workspace-write" };
        line.push(["--sandbox", sandbox]);
        if params.access == AgentAccess::Develop {
            // Adding a dependency needs the network and the package manager's cache.
            line.push(["--config", "sandbox_workspace_write.network_access=true"]);
            line.push(params.caches.iter().map(|cache| format!("--add-dir={}", cache.display())));
        }
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        let item = &event["item"];
        match (event.text("/type"), item.text("/type")) {
            ("item.started", "command_execution") => tracker.record_tool_use("Run", item),
            ("item.started", "mcp_tool_call") => {
                tracker.record_tool_use(item.text("/tool"), &item["arguments"])
            }
            ("item.completed", "agent_message") => tracker.add_message(item.text("/text")),
            ("item.completed", "file_change") => {
                for change in item.items("/changes") {
                    tracker.record_tool_use("Edit", change);
                    if matches!(item.text("/status"), "failed" | "declined") {
                        tracker.record_refused_edit(change.text("/path"));
                    }
                }
            }
            ("error", _) => {
                tracker.mark_retrying_unless_fatal(classify_error(event.text("/message")))
            }
            ("turn.failed", _) => tracker.mark_failed(classify_error(event.text("/error/message"))),
            ("turn.completed", _) => {
                let (read, written) = ("/usage/input_tokens", "/usage/output_tokens");
                tracker.usage += Usage::new(event.count(read), event.count(written), None);
                tracker.mark_finished();
            }
            _ => {}
        }
    }
}

/// Classifies an error. Codex reports only text, which contains the HTTP status.
fn classify_error(message: &str) -> ReportedError {
    let status = ["unexpected status ", "last status: "]
        .into_iter()
        .find_map(|phrase| message.split_once(phrase)?.1.get(..3)?.parse().ok());
    ReportedError::from_status(status, message)
}
