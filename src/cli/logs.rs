//! `logs`: the execution log, read from its files, so it needs no service.

use std::io::{self, Write};

use jiff::Timestamp;
use serde_json::json;

use super::ExitStatusCode;
use super::args::LogsArgs;
use super::console::{FAINT, Format, STRONG, paint};
use super::session::Session;
use crate::adapters::records::{self, LogFollower};
use crate::domain::error::Result;
use crate::domain::log::{LogEntry, LogQuery};
use crate::domain::text::plain;

pub async fn logs(session: &Session, args: LogsArgs) -> Result<ExitStatusCode> {
    let query = LogQuery {
        task: args.task,
        event_type: args.event_type,
        since: args.since,
        until: args.until,
        limit: None,
    };
    let format = session.console.format();
    if args.follow {
        let mut follower = LogFollower::new(&session.layout, &query)?;
        while writeln!(anstream::stdout(), "{}", line(&follower.next().await?, format)).is_ok() {}
        return Ok(0);
    }
    // The log may be far larger than memory, so even its JSON array is written as it is read.
    let mut out = io::BufWriter::new(anstream::stdout());
    let (mut before, between, end) = match format {
        Format::Json => ("[\n", ",\n", "\n]\n"),
        Format::Text => ("", "\n", "\n"),
    };
    for entry in records::entries(&session.layout, &query) {
        if write!(out, "{before}{}", line(&entry?, format)).is_err() {
            return Ok(0);
        }
        before = between;
    }
    let _ = match (before == between, format) {
        (true, _) => write!(out, "{end}"),
        (false, Format::Json) => writeln!(out, "[]"),
        (false, Format::Text) => writeln!(anstream::stderr(), "No entry of the log matches."),
    };
    Ok(0)
}

fn line(entry: &LogEntry, format: Format) -> String {
    if format == Format::Json {
        return json!(entry).to_string();
    }
    let (time, kind) = (format!("{:.0}", entry.timestamp), json!(entry.event_type));
    let task = entry.task_id.as_ref().map(|task| format!("[{task}] ")).unwrap_or_default();
    let kind = format!("{:20}", kind.as_str().unwrap_or_default());
    format!(
        "{} {} {}",
        paint(FAINT, time),
        paint(STRONG, kind),
        plain(&format!("{task}{}", entry.message))
    )
}

/// A time in RFC 3339, a date in UTC, or how long ago.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let ago = || Timestamp::now().checked_sub(humantime::parse_duration(text).ok()?).ok();
    let exact = [text.to_owned(), format!("{text}Z"), format!("{text}T00:00Z")]
        .into_iter()
        .find_map(|text| text.parse().ok());
    exact
        .or_else(ago)
        .ok_or_else(|| "expected a time such as 2026-01-31T09:00:00Z, 2026-01-31 or 2h".to_owned())
}
