//! Codex, as `codex exec`.

use serde_json::Value;

use super::{Dialect, Invocation, Setting};
use crate::adapters::agents::access::Access;
use crate::adapters::agents::account::{Account, Remedies};
use crate::adapters::agents::arguments::{Flag, Meaning, Takes};
use crate::adapters::agents::json::Fields;
use crate::adapters::agents::trouble::Trouble;
use crate::domain::agent::Usage;

#[derive(Default)]
pub struct Codex;

impl Dialect for Codex {
    const REPORTS_COST: bool = false;
    const REMEDIES: Remedies = Remedies {
        login: "Run `codex login`",
        allow_edits: "Check that Codex's own sandbox works on this machine, or change \
                      `--sandbox` in `agent.args`",
    };
    const FLAGS: &[Flag] = &[
        Flag(&["--json", "--skip-git-repo-check"], Takes::Nothing, Meaning::Reserved),
        Flag(&["-m", "--model"], Takes::One, Meaning::Model),
        Flag(&["-s", "--sandbox"], Takes::One, Meaning::Mode),
        Flag(&["--approve-for-me", "--full-auto"], Takes::Nothing, Meaning::Mode),
        Flag(&["--add-dir"], Takes::One, Meaning::Grant),
        Flag(
            &["--dangerously-bypass-approvals-and-sandbox", "--yolo"],
            Takes::Nothing,
            Meaning::Bypass,
        ),
    ];

    fn invocation(setting: &Setting) -> Invocation {
        let mut line = Invocation::new(["exec", "--json", "--skip-git-repo-check"]);
        if setting.user.chooses_mode() {
            return line;
        }
        let sandbox = if setting.access == Access::Read { "read-only" } else { "workspace-write" };
        line.push(["--sandbox", sandbox]);
        if setting.access == Access::Develop {
            // Adding a dependency takes the network and the package manager's cache.
            line.push(["--config", "sandbox_workspace_write.network_access=true"]);
            line.push(setting.caches.iter().map(|cache| format!("--add-dir={}", cache.display())));
        }
        line
    }

    fn read_event(&mut self, event: &Value, account: &mut Account) {
        let item = &event["item"];
        match (event.text("/type"), item.text("/type")) {
            ("item.started", "command_execution") => account.uses_tool("Run", item),
            ("item.started", "mcp_tool_call") => {
                account.uses_tool(item.text("/tool"), &item["arguments"])
            }
            ("item.completed", "agent_message") => account.says(item.text("/text")),
            ("item.completed", "file_change") => {
                for change in item.items("/changes") {
                    account.uses_tool("Edit", change);
                    if matches!(item.text("/status"), "failed" | "declined") {
                        account.refused_edit(change.text("/path"));
                    }
                }
            }
            ("error", _) => account.retries_unless_hopeless(trouble(event.text("/message"))),
            ("turn.failed", _) => account.fails(trouble(event.text("/error/message"))),
            ("turn.completed", _) => {
                let (read, written) = ("/usage/input_tokens", "/usage/output_tokens");
                account.usage += Usage::new(event.count(read), event.count(written), None);
                account.finishes();
            }
            _ => {}
        }
    }
}

/// Codex gives its errors as text alone, with the HTTP status inside.
fn trouble(message: &str) -> Trouble {
    let status = ["unexpected status ", "last status: "]
        .into_iter()
        .find_map(|phrase| message.split_once(phrase)?.1.get(..3)?.parse().ok());
    Trouble::reported(status, message)
}
