//! `doctor`: what a run needs, and what is missing.

use serde_json::json;

use super::ExitStatusCode;
use super::console::{BAD, CAUTION, GOOD, paint};
use super::session::Session;
use crate::control::setup::{self, Diagnosis, Readiness};
use crate::domain::error::{ErrorCode, Result};
use crate::domain::text::plain;

pub async fn doctor(session: &Session) -> Result<ExitStatusCode> {
    let found = setup::examine(&session.layout, session.config_file.as_deref()).await?;
    let can_run = found.iter().all(|it| it.health != Readiness::Missing);
    session.console.result(&json!({"canRun": can_run, "checks": found}), || {
        found.iter().map(line).collect::<Vec<_>>().join("\n")
    });
    Ok(if can_run { 0 } else { ErrorCode::AgentUnavailable.exit_code() })
}

fn line(Diagnosis { name, health, detail }: &Diagnosis) -> String {
    let health = match health {
        Readiness::Ok => paint(GOOD, "ok     "),
        Readiness::Warning => paint(CAUTION, "warning"),
        Readiness::Missing => paint(BAD, "missing"),
    };
    format!("{health} {name:8}{}", plain(detail))
}
