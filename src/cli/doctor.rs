//! `doctor`: what a run needs, and what is missing.

use serde_json::json;

use super::ExitStatusCode;
use super::console::{BAD, CAUTION, GOOD, paint};
use super::session::Session;
use crate::control::setup::{self, Diagnosis, Readiness};
use crate::domain::error::{ErrorCode, Result};
use crate::domain::text::plain;

pub async fn doctor(session: &Session, notify: bool) -> Result<ExitStatusCode> {
    let (layout, config_file) = (&session.layout, session.config_file.as_deref());
    let mut found = setup::examine(layout, config_file).await?;
    let sent =
        if notify { setup::try_notifications(layout, config_file).await? } else { Vec::new() };
    let is_all_sent = sent.iter().all(|it| it.health == Readiness::Ok);
    found.retain(|it| sent.iter().all(|sent| sent.name != it.name));
    found.extend(sent);
    let can_run = found.iter().all(|it| it.health != Readiness::Missing);
    session.console.result(&json!({"canRun": can_run, "checks": found}), || {
        found.iter().map(line).collect::<Vec<_>>().join("\n")
    });
    Ok(if can_run && is_all_sent { 0 } else { ErrorCode::AgentUnavailable.exit_code() })
}

fn line(Diagnosis { name, health, detail }: &Diagnosis) -> String {
    let health = match health {
        Readiness::Ok => paint(GOOD, "ok     "),
        Readiness::Warning => paint(CAUTION, "warning"),
        Readiness::Missing => paint(BAD, "missing"),
    };
    format!("{health} {name:8}{}", plain(detail))
}
