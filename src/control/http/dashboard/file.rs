//! The dashboard as one file, with what the service would have answered inside it.

use std::fmt::Write;

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::{ASSETS, File};
use crate::adapters::reports::{ProjectRecords, SummaryScope};
use crate::control::disk;
use crate::control::tasks::{Archive, MAX_REPLY_BYTES};
use crate::domain::error::{Error, Result};
use crate::domain::status::Status;

/// For all the diffs, and again for all the transcripts. The file stays fit for an email.
const MAX_TEXT_BYTES: usize = 8 << 20;

/// The page about one spec; by default, about all that have lately run. It blocks.
pub fn report_file(archive: &Archive, wanted: Option<&str>, live: &Status) -> Result<String> {
    let mut data = recording(archive, wanted, live)?;
    archive.launcher.redactor().redact_json(&mut data);
    page(&data)
}

fn recording(archive: &Archive, wanted: Option<&str>, live: &Status) -> Result<Value> {
    let reports = ProjectRecords::open(&archive.layout)?.with_time_of(live);
    let main = disk::locate(&archive.layout, wanted, reports.queue().run.as_ref())?;
    let scope = wanted.map_or(SummaryScope::Project, |_| SummaryScope::Spec(&main));
    let summary = reports.report(&main, scope)?.summary;
    let (mut timeline, mut locations) = reports.sitting(scope)?;
    timeline.other_runs.clear();
    locations.extend((!locations.contains(&main)).then(|| main.clone()));
    // The summary says what is wrong with a spec that cannot be read.
    let all: Vec<_> =
        locations.iter().filter_map(|it| archive.tasks_at(&reports, it).ok()).collect();
    let task_count: usize = all.iter().map(|tasks| tasks.spec.tasks.len()).sum();
    let max_bytes = (MAX_TEXT_BYTES / task_count.max(1)).min(MAX_REPLY_BYTES);
    let mut specs = Map::new();
    for tasks in all {
        let (attempts, mut details) = (tasks.attempts()?, Map::new());
        for id in tasks.spec.tasks.iter().map(|task| &task.id) {
            details.insert(id.to_string(), json!(tasks.detail(id, &attempts, max_bytes)?));
        }
        let spec = json!({"spec": tasks.spec, "report": tasks.report, "tasks": details});
        specs.insert(tasks.report.spec, spec);
    }
    let status = Status { socket: None, ..live.clone() };
    Ok(json!({
        "madeAt": Timestamp::now(), "status": status, "summary": summary,
        "timeline": timeline.in_brief(), "specs": specs,
    }))
}

fn page(data: &Value) -> Result<String> {
    // Only a `<` could end the element that holds the data.
    let data = data.to_string().replace('<', "\\u003c");
    // The data cannot hold its own digest, so nothing in it can pass for one of our scripts.
    let nonce = Sha256::digest(&data).iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    });
    let of_type = |name| ASSETS.iter().filter(move |file| file.content_type.starts_with(name));
    let style: String = of_type("text/css").map(|file| file.content).collect();
    let icon: String = of_type("image/").map(|file| data_url(file, file.content)).collect();
    // A module in a data URL has no folder, so each goes by its file's name alone.
    let relative = Regex::new(r#"from "\.[./\w]*/([\w-]+\.js)""#)
        .map_err(|cause| Error::unexpected("make the page", cause))?;
    let module = |file: &File| {
        let name = file.path.rsplit('/').next().unwrap_or(file.path).to_owned();
        (name, json!(data_url(file, &relative.replace_all(file.content, r#"from "$1""#))))
    };
    let modules = json!({"imports": Map::from_iter(of_type("text/javascript").map(module))});
    Ok(format!(
        include_str!("file.html"),
        nonce = nonce,
        icon = icon,
        style = style,
        modules = modules,
        data = data
    ))
}

fn data_url(file: &File, content: &str) -> String {
    let content_type = file.content_type.replace(' ', "");
    format!("data:{content_type},{}", utf8_percent_encode(content, NON_ALPHANUMERIC))
}
