//! Reads usage from Codex's session files. Its events give none for subagents, or for a turn that
//! does not complete.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use ignore::{DirEntry, WalkBuilder};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::tokens;
use crate::adapters::agents::json::JsonFields;
use crate::domain::agent::Usage;

const RECORD_TYPE: &str = "token_usage_record";
/// File times can be this coarse.
const FILE_TIME_ERROR: SignedDuration = SignedDuration::from_secs(2);

/// What the session `id` and its subagents, each in a file of its own, have used since `began`.
pub fn usage_since(home: &Path, id: &str, began: Timestamp) -> Usage {
    let is_recent = |entry: &DirEntry| {
        let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file());
        let modified = metadata.and_then(|it| Timestamp::try_from(it.modified().ok()?).ok());
        modified.is_some_and(|time| began.duration_since(time) < FILE_TIME_ERROR)
    };
    let files = WalkBuilder::new(home.join("sessions")).standard_filters(false).build().flatten();
    let files = files.filter(is_recent).filter_map(|entry| File::open(entry.path()).ok());
    let lines = files.flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    let mut total = Usage::default();
    for line in lines.filter(|line| line.contains(RECORD_TYPE)) {
        let record: Value = serde_json::from_str(&line).unwrap_or_default();
        if record.text("/type") == RECORD_TYPE
            && record.text("/payload/session_id") == id
            && record.text("/timestamp").parse().is_ok_and(|time: Timestamp| time >= began)
        {
            total += tokens(&record["payload"]["usage"]);
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn only_this_sessions_new_records_count_in_whichever_file() {
        let (home, began) = (tempfile::tempdir().unwrap(), Timestamp::UNIX_EPOCH);
        let record = |session: &str, second: i64, read: u64| {
            let payload = json!({"session_id": session, "usage": {"input_tokens": read}});
            let time = Timestamp::from_second(second).unwrap();
            format!("{}\n", json!({"type": RECORD_TYPE, "timestamp": time, "payload": payload}))
        };
        let day = home.path().join("sessions/1970/01/01");
        fs::create_dir_all(&day).unwrap();
        fs::write(day.join("main.jsonl"), record("a", -1, 1) + &record("a", 1, 20)).unwrap();
        fs::write(day.join("subagent.jsonl"), record("a", 2, 300) + "{token_usage_record").unwrap();
        fs::write(day.join("other.jsonl"), record("b", 2, 4000)).unwrap();
        assert_eq!(usage_since(home.path(), "a", began).tokens(), 320);
    }
}
