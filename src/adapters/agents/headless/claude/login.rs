//! Asks Claude Code which login a call would use.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::{Value, json};

use super::Claude;
use crate::adapters::agents::access::AgentAccess;
use crate::adapters::agents::arguments::UserArguments;
use crate::adapters::agents::headless::HeadlessCli;
use crate::adapters::agents::json::JsonFields;
use crate::adapters::agents::program::AgentProgram;
use crate::domain::error::Result;

const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
/// It can carry a gateway's credential, which the account does not show.
const HEADERS_VARIABLE: &str = "ANTHROPIC_CUSTOM_HEADERS";

#[derive(Default)]
struct Login {
    account: Option<Value>,
    has_custom_headers: bool,
}

pub async fn examine(program: &AgentProgram, root: &Path) -> Result<Vec<String>> {
    let Login { account, has_custom_headers } = query(program, root).await;
    let Some(account) = account else {
        let may_bill = program.has_variable(KEY_VARIABLE);
        return Ok(Vec::from_iter(may_bill.then(|| program.billing_warning(KEY_VARIABLE))));
    };
    match (account.text("/tokenSource"), account.text("/apiKeySource")) {
        _ if account.text("/apiProvider") != "firstParty" => Ok(Vec::new()),
        ("none", "") if !has_custom_headers => {
            Err(Claude::HINTS.not_logged_in(&program.name, "it has no login and no API key"))
        }
        ("claude.ai" | "CLAUDE_CODE_OAUTH_TOKEN", key @ (KEY_VARIABLE | "apiKeyHelper")) => {
            Ok(vec![program.billing_warning(key)])
        }
        _ => Ok(Vec::new()),
    }
}

/// Opens a session and sends no prompt. `claude auth status` would miss a key in the project's
/// settings.
async fn query(program: &AgentProgram, root: &Path) -> Login {
    let mut login =
        Login { account: None, has_custom_headers: program.has_variable(HEADERS_VARIABLE) };
    if !program.is_unwrapped() {
        return login;
    }
    let user = UserArguments::filter(&[], &program.settings.args, Claude::FLAGS, AgentAccess::Read);
    let ours = "--print --verbose --input-format=stream-json --output-format=stream-json \
                --no-session-persistence --strict-mcp-config";
    let args: Vec<_> = ours.split(' ').chain(user.args.iter().map(String::as_str)).collect();
    let requests = ["get_settings", "initialize"].map(|subtype| {
        let request = json!({"subtype": subtype});
        format!(
            "{}\n",
            json!({"type": "control_request", "request_id": subtype, "request": request})
        )
    });
    let mut read = |_, line: &str| {
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        let response = &event["response"]["response"];
        login.has_custom_headers |= line.contains(HEADERS_VARIABLE);
        login.account = response.get("account").cloned().or(login.account.take());
        ControlFlow::Continue(())
    };
    program.ask(program.query(&args, root).stdin(requests.concat()), &mut read).await;
    login
}
