//! opencode, as `opencode run`.

use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::{AgentInvocation, EndedCall, HeadlessCli, InvocationParams};
use crate::adapters::agents::access::AgentAccess;
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::command_rules::FILE_COMMANDS;
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::reported_error::{ReportedError, ReportedErrorKind};
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::adapters::process::{Ending, ignore_lines};
use crate::domain::agent::Usage;

const EDIT_TOOLS: [&str; 4] = ["edit", "write", "patch", "apply_patch"];
const UNKNOWN_MODEL: &str = "ProviderModelNotFoundError";

#[derive(Default)]
pub struct Opencode {
    has_used_subagent: bool,
}

#[async_trait]
impl HeadlessCli for Opencode {
    const REPORTS_COST: bool = true;
    const HINTS: AgentHints = AgentHints {
        login: "Run `opencode auth login`",
        allow_edits: "Set `permission.edit` to \"allow\" in opencode.json",
    };
    const FLAGS: &[KnownFlag] = &[
        KnownFlag(
            &["--format", "--dir", "--log-level", "--title"],
            FlagArity::One,
            FlagKind::Reserved,
        ),
        KnownFlag(&["-m", "--model"], FlagArity::One, FlagKind::Model),
        KnownFlag(&["--agent"], FlagArity::One, FlagKind::Grant),
        KnownFlag(&["--auto", "--dangerously-skip-permissions"], FlagArity::Zero, FlagKind::Bypass),
    ];

    fn invocation(&mut self, params: &InvocationParams) -> AgentInvocation {
        // Without a title, opencode makes an extra request to generate one.
        let mut line = AgentInvocation::new(["run", "--format", "json", "--title", "specorch"]);
        line.push(["--print-logs", "--log-level", "ERROR"]);
        line.push([format!("--dir={}", params.call.root.display())]);
        line.push(params.call.conversation_id.iter().map(|id| format!("--session={id}")));
        if !params.user.has(FlagKind::Bypass) {
            line.variable = Some(("OPENCODE_PERMISSION", permissions(params).to_string()));
        }
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        let part = &event["part"];
        match event.text("/type") {
            "step_start" => {
                tracker.set_conversation_id(event.text("/sessionID"));
                tracker.mark_working();
            }
            "text" => tracker.add_message(part.text("/text")),
            "tool_use" => {
                self.has_used_subagent |= part.text("/tool") == "task";
                read_tool_use(part, tracker);
            }
            "step_finish" => {
                let read = ["/tokens/input", "/tokens/cache/read", "/tokens/cache/write"];
                let written = ["/tokens/output", "/tokens/reasoning"];
                tracker.usage +=
                    Usage::new(part.sum(&read), part.sum(&written), part["cost"].as_f64());
                // There is no final event: any step can be the last.
                tracker.mark_step_ended(part.text("/reason") == "stop");
            }
            "error" => tracker.mark_failed(classify_error(&event["error"])),
            _ => {}
        }
    }

    /// Reads errors that appear only in the log, including the cause of a long retry wait.
    fn read_log(&mut self, line: &str, tracker: &mut CallTracker) {
        let field = |key: &str| {
            let (_, rest) = line.split_once(&format!(" {key}="))?;
            serde_json::Deserializer::from_str(rest).into_iter::<String>().next()?.ok()
        };
        if let Some(error) = field("error").filter(|error| error.starts_with(UNKNOWN_MODEL)) {
            return tracker.mark_fatal(ReportedError::new(ReportedErrorKind::Setup, &error));
        }
        // A `small` request is auxiliary, such as for a title, so its failure is not fatal.
        if field("message").is_some_and(|message| message == "stream error")
            && !line.contains(" small=true ")
            && let Some(error) = field("error.error")
        {
            let reported =
                ReportedError::from_status(None, error.trim_start_matches("AI_APICallError: "));
            match reported.kind {
                ReportedErrorKind::UsageLimit => tracker.mark_fatal(reported),
                _ => tracker.mark_retrying(reported),
            }
        }
    }

    /// Adds what subagents used, which only its database has.
    async fn complete_usage(&self, call: &EndedCall<'_>, tracker: &mut CallTracker) {
        let InvocationParams { program, call: request, .. } = call.params;
        // A subagent is reported only when it ends.
        let was_cut_short = matches!(call.ending, Ending::TimedOut | Ending::IdleTimeout);
        let Some(id) = tracker.conversation_id() else { return };
        if !(self.has_used_subagent || was_cut_short) || !program.is_unwrapped() {
            return;
        }
        let sql = format!(
            "with recursive sub(id) as (select id from session where parent_id = '{id}' \
             union select session.id from session join sub on parent_id = sub.id) \
             select sum(tokens_input + tokens_cache_read + tokens_cache_write) as read, \
             sum(tokens_output + tokens_reasoning) as written, sum(cost) as cost \
             from session where id in sub and time_created >= {}",
            call.began.as_millisecond()
        );
        let query = program.query(&["db", "--format", "json", &sql], &request.root);
        let Ok(answer) = program.launcher.run(query, &request.cancel, &mut ignore_lines).await
        else {
            return;
        };
        let rows: Value = serde_json::from_str(&answer.stdout).unwrap_or_default();
        let cost = rows[0]["cost"].as_f64();
        tracker.usage += Usage::new(rows.count("/0/read"), rows.count("/0/written"), cost);
    }
}

fn read_tool_use(part: &Value, tracker: &mut CallTracker) {
    let (tool, input) = (part.text("/tool"), &part["state"]["input"]);
    tracker.record_tool_use(tool, input);
    let error = part.text("/state/error");
    let is_refused = error.starts_with("The user has specified a rule")
        || error.starts_with("The user rejected");
    // A tool that a rule removes entirely is reported as a call of `invalid`.
    let is_withheld = tool == "invalid" && input.text("/error").contains("unavailable tool");
    if is_refused || is_withheld {
        let tool = if is_withheld { input.text("/tool") } else { tool };
        tracker.track_tool(part.text("/callID"), tool, input, EDIT_TOOLS.contains(&tool));
        tracker.deny_tool(part.text("/callID"));
    }
}

fn classify_error(error: &Value) -> ReportedError {
    let message = error.first_text(&["/data/message", "/name"]);
    let kind = match error.text("/name") {
        "ContextOverflowError" => ReportedErrorKind::ContextTooLong,
        "ProviderAuthError" => ReportedErrorKind::Login,
        UNKNOWN_MODEL => ReportedErrorKind::Setup,
        _ => {
            let text = format!("{message} {}", error.text("/data/responseBody"));
            ReportedErrorKind::classify(error["data"]["statusCode"].as_u64(), &text)
        }
    };
    ReportedError::new(kind, message)
}

/// Rules that override opencode's defaults, which allow everything. The last match wins.
///
/// They deny and never ask, since an unanswered question ends the whole call.
fn permissions(params: &InvocationParams) -> Value {
    let mut rules = match params.access {
        AgentAccess::Read => json!({"edit": "deny", "bash": "deny", "external_directory": "deny"}),
        AgentAccess::Edit => json!({"bash": "deny", "external_directory": "deny"}),
        AgentAccess::Develop => {
            json!({"bash": command_rules(params), "external_directory": folder_rules(params)})
        }
    };
    // Its default is to ask about these.
    rules["read"] = json!({"*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"});
    rules
}

fn command_rules(params: &InvocationParams) -> Map<String, Value> {
    let InvocationParams { commands, .. } = params;
    let mut rules = Map::new();
    rules.insert("*".into(), if commands.allowed.is_some() { "deny" } else { "allow" }.into());
    if let Some(listed) = &commands.allowed {
        let starts = listed.iter().map(String::as_str).chain(FILE_COMMANDS);
        rules.extend(starts.map(|start| (format!("{start} *"), "allow".into())));
    }
    // It matches a command together with the variables that are set before it.
    let denied = commands.denied_globs().flat_map(|glob| [format!("*=* {glob}"), glob]);
    rules.extend(denied.map(|glob| (glob, "deny".into())));
    rules
}

/// Outside the project, a task may need scratch files and its dependencies' sources.
fn folder_rules(params: &InvocationParams) -> Map<String, Value> {
    let temporary = params.program.launcher.variable("TMPDIR").unwrap_or_else(|| "/tmp".into());
    let folders = params.caches().into_iter().chain([temporary.into()]);
    let allowed = folders.map(|folder| (folder.join("*").display().to_string(), "allow".into()));
    [("*".into(), "deny".into())].into_iter().chain(allowed).collect()
}
