//! GitHub Copilot CLI, with its prompt on stdin.

use async_trait::async_trait;
use serde_json::Value;

use super::{AgentInvocation, EndedCall, HeadlessCli, InvocationParams};
use crate::adapters::agents::access::AgentAccess;
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::command_rules::FILE_COMMANDS;
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::reported_error::{ReportedError, ReportedErrorKind};
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::domain::agent::Usage;

const EDIT_TOOLS: [&str; 3] = ["create", "edit", "apply_patch"];
const USAGE_FILE: &str = "usage.json";
/// It denies a command that names a path outside its folders, even `/usr/bin/env`.
const SYSTEM_FOLDERS: [&str; 3] = ["/bin", "/dev", "/usr"];

#[derive(Default)]
pub struct Copilot {
    has_begun: bool,
    /// The model has yet to answer a tool. Interrupted then, it may still report a success.
    is_in_turn: bool,
    /// The error that ended the turn, if the result is a failure.
    error: Option<ReportedError>,
}

#[async_trait]
impl HeadlessCli for Copilot {
    const REPORTS_COST: bool = false;
    const REPORTS_ON_INTERRUPT: bool = true;
    const HINTS: AgentHints = AgentHints {
        login: "Run `copilot login`, or set COPILOT_GITHUB_TOKEN",
        allow_edits: "Remove the rule that denies `write` from `agent.args` or Copilot's settings",
    };
    const FLAGS: &[KnownFlag] = &[
        KnownFlag(&["--output-format", "--usage-output-file"], FlagArity::One, FlagKind::Reserved),
        KnownFlag(&["--no-ask-user"], FlagArity::Zero, FlagKind::Reserved),
        KnownFlag(&["--model"], FlagArity::One, FlagKind::Model),
        KnownFlag(&["--allow-tool"], FlagArity::Many, FlagKind::Grant),
        KnownFlag(&["--allow-all-paths", "--allow-all-urls"], FlagArity::Zero, FlagKind::Grant),
        KnownFlag(&["--allow-all-tools"], FlagArity::Zero, FlagKind::Mode),
        KnownFlag(&["--allow-all", "--yolo"], FlagArity::Zero, FlagKind::Bypass),
    ];

    fn invocation(&mut self, params: &InvocationParams) -> AgentInvocation {
        let InvocationParams { call, user, commands, .. } = params;
        let mut line = AgentInvocation::new(["--output-format", "json", "--no-ask-user"]);
        line.push([format!("--usage-output-file={}", params.scratch.join(USAGE_FILE).display())]);
        line.push(call.conversation_id.iter().map(|id| format!("--resume={id}")));
        let rule =
            |flag, start: &str| format!("--{flag}-tool=shell({}:*)", start.trim_end_matches('*'));
        match params.access {
            AgentAccess::Read => line.push(["--deny-tool=write", "--deny-tool=shell"]),
            _ if user.has(FlagKind::Bypass) => {}
            AgentAccess::Edit => line.push(["--allow-tool=write", "--deny-tool=shell"]),
            AgentAccess::Develop => {
                match &commands.allowed {
                    _ if user.chooses_mode() => {}
                    None => line.push(["--allow-all-tools", "--allow-all-urls"]),
                    Some(listed) => {
                        let starts = listed.iter().map(String::as_str).chain(FILE_COMMANDS);
                        line.push(["--allow-tool=write"]);
                        line.push(starts.map(|start| rule("allow", start)));
                    }
                }
                line.push(commands.denied.iter().map(|start| rule("deny", start)));
                let folders = params.caches().into_iter().chain(SYSTEM_FOLDERS.map(Into::into));
                line.push(folders.map(|folder| format!("--add-dir={}", folder.display())));
            }
        }
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        self.has_begun = true;
        let data = &event["data"];
        match event.text("/type") {
            "assistant.message" => {
                self.is_in_turn = false;
                tracker.set_model(data.text("/model"));
                tracker.add_message(data.text("/content"));
            }
            "tool.execution_start" => {
                self.is_in_turn = true;
                let (tool, input) = (data.text("/toolName"), &data["arguments"]);
                tracker.record_tool_use(tool, input);
                tracker.track_tool(
                    data.text("/toolCallId"),
                    tool,
                    input,
                    EDIT_TOOLS.contains(&tool),
                );
            }
            "tool.execution_complete" if data.text("/error/code") == "denied" => {
                tracker.deny_tool(data.text("/toolCallId"))
            }
            "model.call_failure" => tracker.mark_retrying(classify_error(data)),
            "session.error" => self.error = Some(classify_error(data)),
            "result" => {
                tracker.set_conversation_id(event.text("/sessionId"));
                match self.error.take() {
                    _ if event["exitCode"] == 0 => tracker.mark_step_ended(!self.is_in_turn),
                    Some(reported) => tracker.mark_failed(reported),
                    None => {}
                }
            }
            _ => {}
        }
    }

    /// A missing login is reported before any event, and only as text.
    fn read_exit(&mut self, code: i32, stderr: &str, tracker: &mut CallTracker) {
        let reported = ReportedError::from_status(None, stderr);
        if code != 0
            && !self.has_begun
            && stderr.starts_with("Error: ")
            && reported.kind != ReportedErrorKind::Other
        {
            tracker.mark_failed(reported);
        }
    }

    async fn complete_usage(&self, call: &EndedCall<'_>, tracker: &mut CallTracker) {
        let text = tokio::fs::read(call.params.scratch.join(USAGE_FILE)).await.unwrap_or_default();
        let report: Value = serde_json::from_slice(&text).unwrap_or_default();
        let mut total = Usage::default();
        for (_, model) in report["modelMetrics"].as_object().into_iter().flatten() {
            let (read, written) = ("/usage/inputTokens", "/usage/outputTokens");
            total += Usage::new(model.count(read), model.count(written), None);
        }
        tracker.usage = tracker.added_usage(total);
    }
}

fn classify_error(error: &Value) -> ReportedError {
    let message = error.first_text(&["/message", "/errorMessage"]);
    let kind = match error.text("/errorType") {
        "authentication" => ReportedErrorKind::Login,
        "rate_limit" => ReportedErrorKind::Busy,
        _ => ReportedErrorKind::classify(error["statusCode"].as_u64(), message),
    };
    ReportedError::new(kind, message)
}
