//! `doctor`: what a run needs, and what is missing.

use serde_json::json;

use super::Exit;
use super::console::{BAD, CAUTION, GOOD, paint};
use super::session::Session;
use crate::control::setup::{self, Examined, Health};
use crate::domain::error::{ErrorCode, Result};
use crate::domain::text::plain;

pub async fn doctor(session: &Session) -> Result<Exit> {
    let found = setup::examine(&session.layout, session.config_file.as_deref()).await?;
    let can_run = found.iter().all(|it| it.health != Health::Missing);
    session.console.result(&json!({"canRun": can_run, "checks": found}), || {
        found.iter().map(line).collect::<Vec<_>>().join("\n")
    });
    Ok(if can_run { 0 } else { ErrorCode::AgentUnavailable.exit_code() })
}

fn line(Examined { name, health, detail }: &Examined) -> String {
    let health = match health {
        Health::Ok => paint(GOOD, "ok     "),
        Health::Warning => paint(CAUTION, "warning"),
        Health::Missing => paint(BAD, "missing"),
    };
    format!("{health} {name:8}{}", plain(detail))
}
