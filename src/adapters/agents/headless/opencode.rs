//! opencode, as `opencode run`.

use serde_json::{Map, Value, json};

use super::{AgentInvocation, HeadlessCli, InvocationParams};
use crate::adapters::agents::access::{
    AgentAccess, FILE_COMMANDS, PUBLISHING_COMMANDS, development_commands,
};
use crate::adapters::agents::arguments::{FlagArity, FlagKind, KnownFlag};
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::reported_error::{ReportedError, ReportedErrorKind};
use crate::adapters::agents::tracker::{AgentHints, CallTracker};
use crate::domain::agent::Usage;

const EDIT_TOOLS: [&str; 4] = ["edit", "write", "patch", "apply_patch"];
const UNKNOWN_MODEL: &str = "ProviderModelNotFoundError";

#[derive(Default)]
pub struct Opencode;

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

    fn invocation(params: &InvocationParams) -> AgentInvocation {
        // Without a title, opencode makes an extra request to generate one.
        let mut line = AgentInvocation::new(["run", "--format", "json", "--title", "specorch"]);
        line.push(["--print-logs", "--log-level", "ERROR"]);
        line.push([format!("--dir={}", params.root.display())]);
        if !params.user.has(FlagKind::Bypass) {
            line.variable = Some(("OPENCODE_PERMISSION", permissions(params).to_string()));
        }
        line
    }

    fn read_event(&mut self, event: &Value, tracker: &mut CallTracker) {
        let part = &event["part"];
        match event.text("/type") {
            "step_start" => tracker.mark_working(),
            "text" => tracker.add_message(part.text("/text")),
            "tool_use" => read_tool_use(part, tracker),
            "step_finish" => {
                let read = ["/tokens/input", "/tokens/cache/read", "/tokens/cache/write"];
                let written = ["/tokens/output", "/tokens/reasoning"];
                tracker.usage +=
                    Usage::new(part.sum(&read), part.sum(&written), part["cost"].as_f64());
                // There is no final event: any step can be the last.
                tracker.mark_between_steps();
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
}

fn read_tool_use(part: &Value, tracker: &mut CallTracker) {
    let (tool, input) = (part.text("/tool"), &part["state"]["input"]);
    tracker.record_tool_use(tool, input);
    let error = part.text("/state/error");
    let is_refused = error.starts_with("The user has specified a rule")
        || error.starts_with("The user rejected");
    // A tool that a rule removes entirely is reported as a call of `invalid`.
    let is_withheld = tool == "invalid" && input.text("/error").contains("unavailable tool");
    if (is_refused && EDIT_TOOLS.contains(&tool))
        || (is_withheld && EDIT_TOOLS.contains(&input.text("/tool")))
    {
        tracker.record_refused_edit(input.text("/filePath"));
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
    match params.access {
        AgentAccess::Read => json!({"edit": "deny", "bash": "deny", "external_directory": "deny"}),
        AgentAccess::Edit => json!({"bash": "deny", "external_directory": "deny"}),
        AgentAccess::Develop => {
            let rule = |verdict| move |command| (format!("{command} *"), json!(verdict));
            let allowed = development_commands(params.test_commands).chain(FILE_COMMANDS);
            let mut commands = Map::from_iter([("*".to_owned(), json!("deny"))]);
            commands.extend(allowed.map(rule("allow")));
            commands.extend(PUBLISHING_COMMANDS.map(rule("deny")));
            json!({"bash": commands, "external_directory": "deny"})
        }
    }
}
