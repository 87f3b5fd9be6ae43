//! opencode, as `opencode run`.

use serde_json::{Map, Value, json};

use super::{Dialect, Invocation, Setting};
use crate::adapters::agents::access::{
    Access, FILE_COMMANDS, PUBLISHING_COMMANDS, development_commands,
};
use crate::adapters::agents::account::{Account, Remedies};
use crate::adapters::agents::arguments::{Flag, Meaning, Takes};
use crate::adapters::agents::json::Fields;
use crate::adapters::agents::trouble::{Cause, Trouble};
use crate::domain::agent::Usage;

const EDIT_TOOLS: [&str; 4] = ["edit", "write", "patch", "apply_patch"];
const UNKNOWN_MODEL: &str = "ProviderModelNotFoundError";

#[derive(Default)]
pub struct Opencode;

impl Dialect for Opencode {
    const REPORTS_COST: bool = true;
    const REMEDIES: Remedies = Remedies {
        login: "Run `opencode auth login`",
        allow_edits: "Set `permission.edit` to \"allow\" in opencode.json",
    };
    const FLAGS: &[Flag] = &[
        Flag(&["--format", "--dir", "--log-level", "--title"], Takes::One, Meaning::Reserved),
        Flag(&["-m", "--model"], Takes::One, Meaning::Model),
        Flag(&["--agent"], Takes::One, Meaning::Grant),
        Flag(&["--auto", "--dangerously-skip-permissions"], Takes::Nothing, Meaning::Bypass),
    ];

    fn invocation(setting: &Setting) -> Invocation {
        // Without a title it spends a request on making one up.
        let mut line = Invocation::new(["run", "--format", "json", "--title", "specorch"]);
        line.push(["--print-logs", "--log-level", "ERROR"]);
        line.push([format!("--dir={}", setting.root.display())]);
        if !setting.user.gives(Meaning::Bypass) {
            line.variable = Some(("OPENCODE_PERMISSION", permissions(setting).to_string()));
        }
        line
    }

    fn read_event(&mut self, event: &Value, account: &mut Account) {
        let part = &event["part"];
        match event.text("/type") {
            "step_start" => account.goes_on(),
            "text" => account.says(part.text("/text")),
            "tool_use" => read_tool_use(part, account),
            "step_finish" => {
                let read = ["/tokens/input", "/tokens/cache/read", "/tokens/cache/write"];
                let written = ["/tokens/output", "/tokens/reasoning"];
                account.usage +=
                    Usage::new(part.sum(&read), part.sum(&written), part["cost"].as_f64());
                // There is no final event: any step can be the last.
                account.may_finish();
            }
            "error" => account.fails(trouble(&event["error"])),
            _ => {}
        }
    }

    /// Some errors are told only in its log: above all why it waits, for hours, to retry.
    fn read_log(&mut self, line: &str, account: &mut Account) {
        let field = |key: &str| {
            let (_, rest) = line.split_once(&format!(" {key}="))?;
            serde_json::Deserializer::from_str(rest).into_iter::<String>().next()?.ok()
        };
        if let Some(error) = field("error").filter(|error| error.starts_with(UNKNOWN_MODEL)) {
            return account.gives_up(Trouble::new(Cause::Setup, &error));
        }
        // A `small` request is for a title or the like, and the work goes on without it.
        if field("message").is_some_and(|message| message == "stream error")
            && !line.contains(" small=true ")
            && let Some(error) = field("error.error")
        {
            let trouble = Trouble::reported(None, error.trim_start_matches("AI_APICallError: "));
            match trouble.cause {
                Cause::UsageLimit => account.gives_up(trouble),
                _ => account.retries(trouble),
            }
        }
    }
}

fn read_tool_use(part: &Value, account: &mut Account) {
    let (tool, input) = (part.text("/tool"), &part["state"]["input"]);
    account.uses_tool(tool, input);
    let error = part.text("/state/error");
    let is_refused = error.starts_with("The user has specified a rule")
        || error.starts_with("The user rejected");
    // A tool that a rule takes away altogether is reported as a call of `invalid`.
    let is_withheld = tool == "invalid" && input.text("/error").contains("unavailable tool");
    if (is_refused && EDIT_TOOLS.contains(&tool))
        || (is_withheld && EDIT_TOOLS.contains(&input.text("/tool")))
    {
        account.refused_edit(input.text("/filePath"));
    }
}

fn trouble(error: &Value) -> Trouble {
    let message = error.first_text(&["/data/message", "/name"]);
    let cause = match error.text("/name") {
        "ContextOverflowError" => Cause::Context,
        "ProviderAuthError" => Cause::Login,
        UNKNOWN_MODEL => Cause::Setup,
        _ => {
            let text = format!("{message} {}", error.text("/data/responseBody"));
            Cause::of(error["data"]["statusCode"].as_u64(), &text)
        }
    };
    Trouble::new(cause, message)
}

/// Rules to lay over its own, which allow everything. The last rule that matches wins.
///
/// They deny and never ask, since an unanswered question ends the whole call.
fn permissions(setting: &Setting) -> Value {
    match setting.access {
        Access::Read => json!({"edit": "deny", "bash": "deny", "external_directory": "deny"}),
        Access::Edit => json!({"bash": "deny", "external_directory": "deny"}),
        Access::Develop => {
            let rule = |verdict| move |command| (format!("{command} *"), json!(verdict));
            let allowed = development_commands(setting.test_commands).chain(FILE_COMMANDS);
            let mut commands = Map::from_iter([("*".to_owned(), json!("deny"))]);
            commands.extend(allowed.map(rule("allow")));
            commands.extend(PUBLISHING_COMMANDS.map(rule("deny")));
            json!({"bash": commands, "external_directory": "deny"})
        }
    }
}
