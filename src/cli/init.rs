//! `init`: writes `specorch.toml` from what it detects.

use serde_json::json;
use toml::Value;

use super::ExitStatusCode;
use super::session::Session;
use crate::control::setup::{self, Detected};
use crate::domain::error::Result;
use crate::domain::settings::SuiteSettings;
use crate::domain::text::plain;

pub async fn init(session: &Session) -> Result<ExitStatusCode> {
    session.refuse_if_started_by_run()?;
    let detected = setup::detect(&session.layout);
    let text = configuration(&detected);
    let written = setup::write(&session.layout, &text).await?;
    let suites: Vec<_> = detected
        .suites
        .iter()
        .map(|it| json!({"runner": it.runner, "dir": it.dir, "command": it.command}))
        .collect();
    let value = json!({"written": written, "agent": detected.agent, "suites": suites, "checks": detected.checks});
    session.console.result(&value, || {
        let written: Vec<_> = written.iter().map(|path| path.display().to_string()).collect();
        plain(&format!(
            "{text}\nWrote {}. Commit that; next `specorch doctor`, then `specorch run`.",
            written.join(" and ")
        ))
    });
    Ok(0)
}

fn configuration(detected: &Detected) -> String {
    let mut text = String::from("# `specorch init --defaults` explains every key.\n\n[agent]\n");
    text += &match detected.agent {
        Some(kind) => format!("kind = {}\n", json!(kind)),
        None => "# None is installed yet: claude, codex, gemini, opencode, copilot or cursor, or set acp or command.\nkind = \"auto\"\n".to_owned(),
    };
    if detected.suites.is_empty() {
        text += "\n# No test suite is here yet. With no [[suite]], one is detected as soon as there is one.\n";
    }
    text.extend(detected.suites.iter().map(suite));
    let checks = Value::from(detected.checks.clone());
    text + &format!(
        "\n[gate]\n# These must pass after every task, so make sure that they pass now.\nchecks = {checks}\n"
    )
}

fn suite(suite: &SuiteSettings) -> String {
    let (command, dir) =
        (Value::from(suite.command.clone()), Value::from(suite.dir.to_string_lossy().as_ref()));
    format!("\n[[suite]]\nrunner = {}\ncommand = {command}\ndir = {dir}\n", json!(suite.runner))
}
